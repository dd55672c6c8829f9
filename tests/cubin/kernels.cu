// Several kernels in one image. The tests find their places by the comments that end some lines.
#include "helpers.cuh"

struct Large {
    char bytes[6000];
};

__device__ int counters[8];
__constant__ float weights[4] = {1, 2, 3, 4};

namespace ops
{

__device__ __noinline__ int sum(int *cells, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += cells[i]; // in sum
    return total;
}

template <typename T>
__global__ void __launch_bounds__(128) scale(T *values, short count, double by)
{
    __shared__ int tile[32];
    tile[threadIdx.x] = product((int *)values); // scale's product
    // no code
    __syncthreads(); // barrier
    values[0] = by * sum((int *)values, tile[count]) + weights[count] + counters[count];
}

template __global__ void scale(int *, short, double);
template __global__ void scale(float *, short, double);

} // namespace ops

// between functions
//
//
//

extern "C" __global__ void simple(int *cells)
{
    *cells = product(cells); // simple's product
}

__global__ void large(int *index, Large table)
{
    *index = table.bytes[*index];
}
