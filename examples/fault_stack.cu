// fault: recursion that is deeper than the thread's stack.
#include "example.cuh"

__device__ __noinline__ unsigned descend(unsigned depth)
{
    volatile unsigned frame[16];
    frame[depth % 16] = depth;
    return depth == 0 ? 0 : descend(depth - 1) ^ frame[depth % 16];
}

__global__ void recurse(unsigned *output, unsigned depth)
{
    *output = descend(depth);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    recurse<<<1, 1, 0, example::stream()>>>(example::device<unsigned>(), 1000000);
    return example::finish();
}
