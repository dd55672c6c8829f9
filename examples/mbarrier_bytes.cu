// mbarrier-wait: the barrier is told to expect a whole tile, but the bulk copy brings half of one.
#include "example.cuh"

constexpr int tile_bytes = 2048;
constexpr int copied_bytes = 1024;

__device__ bool try_wait(unsigned barrier, unsigned parity)
{
    unsigned done;
    asm volatile("{ .reg .pred p;\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return done;
}

__global__ void load_tile(const float *input, float *output)
{
    __shared__ alignas(128) float tile[tile_bytes / sizeof(float)];
    __shared__ unsigned long long full;
    unsigned barrier = __cvta_generic_to_shared(&full);
    unsigned destination = __cvta_generic_to_shared(tile);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier));
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                     "r"(tile_bytes));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1], %2, [%3];" ::"r"(destination),
                     "l"(input), "r"(copied_bytes), "r"(barrier)
                     : "memory");
    }
    __syncthreads();
    while (!try_wait(barrier, 0)) { // waits here
    }
    output[threadIdx.x] = tile[threadIdx.x];
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *input = example::device<float>(tile_bytes);
    float *output = example::device<float>(tile_bytes);
    load_tile<<<2, 128, 0, example::stream()>>>(input, output);
    example::expect("phase", 0L);
    example::expect("expected_arrivals", 1);
    example::expect("pending_arrivals", 0L);
    example::expect("pending_bytes", tile_bytes - copied_bytes);
    example::hang();
}
