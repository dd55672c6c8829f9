// not-resident: a counting barrier over 1,000 blocks, of which the GPU's thread limit admits fewer.
#include "example.cuh"

constexpr int blocks = 1000;
constexpr int threads = 1024;

__device__ void grid_barrier(unsigned *arrived)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (*(volatile unsigned *)arrived < gridDim.x) { // waits here
        }
    }
    __syncthreads();
}

__global__ void reduce(unsigned *arrived, float *partial)
{
    atomicAdd(&partial[blockIdx.x], 1.0f);
    grid_barrier(arrived);
    if (blockIdx.x == 0 && threadIdx.x < gridDim.x) {
        atomicAdd(&partial[gridDim.x], partial[threadIdx.x]);
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *arrived = example::device<unsigned>();
    float *partial = example::device<float>(blocks + 1);
    example::expect("resident_blocks", example::resident_blocks((void *)reduce, threads));
    example::expect("total_blocks", blocks);
    reduce<<<blocks, threads, 0, example::stream()>>>(arrived, partial);
    example::hang();
}
