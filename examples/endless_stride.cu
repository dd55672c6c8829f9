// endless-loop: a stride that is computed in 32 bits has wrapped to 0.
#include "example.cuh"

__global__ void sum_column(const float *cells, size_t count, unsigned rows, unsigned pitch,
                           float *sums)
{
    unsigned stride = rows * pitch;
    float sum = 0;
    for (size_t i = threadIdx.x; i < count; i += stride) { // waits here
        sum += cells[i] + 1;
    }
    sums[threadIdx.x] = sum;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *cells = example::device<float>(1024);
    float *sums = example::device<float>(64);
    sum_column<<<1, 64, 0, example::stream()>>>(cells, 1024, 1 << 16, 1 << 16, sums);
    example::hang();
}
