// mbarrier-wait: the consumer rounds the number of tiles up and the producer rounds it down, so the
// last phase never completes.
#include <cuda/ptx>

#include "example.cuh"

constexpr int tile_items = 32;
constexpr int items = 3 * tile_items + 5;

__global__ void pipeline(const float *input, float *output, int count)
{
    __shared__ float tile[tile_items];
    __shared__ cuda::std::uint64_t full;
    __shared__ cuda::std::uint64_t empty;
    int lane = threadIdx.x % warpSize;
    if (threadIdx.x == 0) {
        cuda::ptx::mbarrier_init(&full, tile_items);
        cuda::ptx::mbarrier_init(&empty, tile_items);
    }
    __syncthreads();
    if (threadIdx.x < warpSize) {
        for (int step = 0; step < count / tile_items; step++) {
            tile[lane] = input[step * tile_items + lane];
            cuda::ptx::mbarrier_arrive(&full);
            while (!cuda::ptx::mbarrier_try_wait_parity(&empty, step & 1)) {
            }
        }
        return;
    }
    for (int step = 0; step * tile_items < count; step++) {
        while (!cuda::ptx::mbarrier_try_wait_parity(&full, step & 1)) { // waits here
        }
        output[lane] += tile[lane];
        cuda::ptx::mbarrier_arrive(&empty);
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *input = example::device<float>(items);
    float *output = example::device<float>(tile_items);
    pipeline<<<1, 2 * tile_items, 0, example::stream()>>>(input, output, items);
    example::expect("phase", items / tile_items % 2);
    example::expect("expected_arrivals", tile_items);
    example::expect("pending_arrivals", tile_items);
    example::expect("pending_bytes", 0L);
    example::hang();
}
