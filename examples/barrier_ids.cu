// barrier-wait: producers and consumers mean to meet, but name different barriers.
#include "example.cuh"

constexpr int threads = 256;

__global__ void hand_over(float *values)
{
    __shared__ float staged[threads / 2];
    if (threadIdx.x < threads / 2) {
        staged[threadIdx.x] = values[threadIdx.x];
        asm volatile("bar.sync 1, %0;" ::"n"(threads) : "memory"); // waits here
    } else {
        asm volatile("bar.sync 2, %0;" ::"n"(threads) : "memory");
        values[threadIdx.x] = staged[threadIdx.x - threads / 2];
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    hand_over<<<4, threads, 0, example::stream()>>>(example::device<float>(threads));
    example::hang();
}
