// barrier-wait: one block is deadlocked at two barriers, while the other has minutes of work.
#include "example.cuh"

__global__ void two_roles(unsigned long long rounds, float *out)
{
    float value = threadIdx.x;
    if (blockIdx.x == 0) {
        for (unsigned long long round = 0; round < rounds; round++) {
            value = value * 0.999f + 1;
        }
    } else if (threadIdx.x < 32) {
        asm volatile("bar.sync 1, 64;" ::: "memory"); // waits here
    } else {
        asm volatile("bar.sync 2, 64;" ::: "memory");
    }
    out[threadIdx.x] = value;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    two_roles<<<2, 64, 0, example::stream()>>>(1ULL << 38, example::device<float>(64));
    example::hang();
}
