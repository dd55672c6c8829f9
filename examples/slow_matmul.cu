// progressing: a tiled product of large matrices, launched on too few blocks, that takes minutes.
#include "example.cuh"

constexpr int tile = 16;
constexpr int order = 12288;

__global__ void multiply(const float *left, const float *right, float *product, int size)
{
    __shared__ float left_tile[tile][tile];
    __shared__ float right_tile[tile][tile];
    int tiles = size / tile;
    for (int index = blockIdx.x; index < tiles * tiles; index += gridDim.x) {
        int row = index / tiles * tile + threadIdx.y;
        int column = index % tiles * tile + threadIdx.x;
        float sum = 0;
        for (int base = 0; base < size; base += tile) {
            left_tile[threadIdx.y][threadIdx.x] = left[row * size + base + threadIdx.x];
            right_tile[threadIdx.y][threadIdx.x] = right[(base + threadIdx.y) * size + column];
            __syncthreads();
            for (int step = 0; step < tile; step++) {
                sum += left_tile[threadIdx.y][step] * right_tile[step][threadIdx.x];
            }
            __syncthreads();
        }
        product[row * size + column] = sum;
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *matrix = example::device<float>(order * order);
    float *square = example::device<float>(order * order);
    multiply<<<2, dim3(tile, tile), 0, example::stream()>>>(matrix, matrix, square, order);
    example::hang();
}
