// progressing: a grid of two billion short blocks, which keep retiring.
#include "example.cuh"

constexpr unsigned blocks = 2000000000;
constexpr int threads = 256;

__global__ void iterate(float *escaped, int rounds)
{
    float value = (blockIdx.x % 1000 + threadIdx.x + 1) * 1e-4f;
    for (int round = 0; round < rounds; round++) {
        value = 3.9f * value * (1.0f - value);
    }
    if (value > 1.0f) {
        *escaped = value;
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    iterate<<<blocks, threads, 0, example::stream()>>>(example::device<float>(), 20000);
    example::hang();
}
