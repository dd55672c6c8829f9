// The smallest subject for a breakpoint: one thread, one kernel, no helpers.
#include <cstdio>

__global__ void hello()
{
    printf("Hello from the GPU\n");
}

int main()
{
    hello<<<1, 1>>>();
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
