// Linked with kernels.cu, so that one image holds two line programs.

__device__ __forceinline__ int triple(volatile int *cell)
{
    return *cell * 3; // triple
}

__global__ void another(int *cell)
{
    *cell = triple(cell);
}
