// fault: one thread gives up with a trap.
#include "example.cuh"

__global__ void give_up(unsigned *output)
{
    if (blockIdx.x == 1 && threadIdx.x == 37) {
        __trap(); // faults here
    }
    output[threadIdx.x] = 1;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    give_up<<<2, 64, 0, example::stream()>>>(example::device<unsigned>(64));
    return example::finish();
}
