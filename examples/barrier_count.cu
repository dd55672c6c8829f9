// barrier-wait: four workers' barrier also counts a loader warp, which leaves without arriving when
// it has nothing to load. The other warps wait for the workers at __syncthreads().
#include "example.cuh"

constexpr int threads = 256;
constexpr int worker_warps = 4;

__global__ void specialize(float *values, int to_load, int barrier, int members)
{
    __shared__ float staged[32];
    int warp = threadIdx.x / warpSize;
    if (warp == worker_warps) {
        if (to_load == 0) {
            return;
        }
        staged[threadIdx.x % warpSize] = values[threadIdx.x % to_load];
    }
    if (warp <= worker_warps) {
        __barrier_sync_count(barrier, members); // waits here
        values[threadIdx.x] += staged[threadIdx.x % warpSize];
    }
    __syncthreads();
    values[threads + threadIdx.x] = values[threads - 1 - threadIdx.x];
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *values = example::device<float>(2 * threads);
    specialize<<<1, threads, 0, example::stream()>>>(values, 0, 3, (worker_warps + 1) * 32);
    example::hang();
}
