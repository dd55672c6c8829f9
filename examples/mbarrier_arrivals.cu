// mbarrier-wait: a cuda::barrier counts on the whole block, but a bounds check sends one warp home.
#include <cuda/barrier>

#include "example.cuh"

constexpr int threads = 128;
constexpr int items = 96;

__global__ void reverse(float *values, int count)
{
    __shared__ float staged[threads];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> written;
    if (threadIdx.x == 0) {
        init(&written, blockDim.x);
    }
    __syncthreads();
    if (threadIdx.x >= count) {
        return;
    }
    staged[threadIdx.x] = values[threadIdx.x];
    written.arrive_and_wait(); // waits here
    values[threadIdx.x] = staged[count - 1 - threadIdx.x];
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    reverse<<<1, threads, 0, example::stream()>>>(example::device<float>(threads), items);
    example::expect("phase", 0L);
    example::expect("expected_arrivals", threads);
    example::expect("pending_arrivals", threads - items);
    example::expect("pending_bytes", 0L);
    example::hang();
}
