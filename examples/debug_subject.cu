// A correct program to practise on, built with -G. It has structs, arrays, templates, inlined and
// called functions, a divergent branch, a barrier, and every kind of memory.
#include "example.cuh"

constexpr int blocks = 2;
constexpr int threads = 64;

struct Settings {
    int offset;
    float weights[3];
    short tag;
};

__device__ int bias = 100;
__constant__ int primes[4] = {2, 3, 5, 7};

__device__ __forceinline__ int twice(int number)
{
    return number + number; // inside twice
}

__device__ __noinline__ int polynomial(int base, int factor)
{
    int product = base * factor;      // first line of polynomial
    int shifted = product + twice(3); // second line of polynomial
    return shifted;
}

namespace ops
{

template <typename T> __global__ void ramp(T *values)
{
    values[threadIdx.x] = static_cast<T>(threadIdx.x); // inside ramp
}

} // namespace ops

__global__ void transform(const int *input, unsigned *total, int factor, Settings settings)
{
    __shared__ int tile[threads];
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    int history[3] = {index, index + 1, twice(index)};
    int value = input[threadIdx.x];          // load
    value = polynomial(value, factor);       // call
    tile[threadIdx.x] = value;               // after the call
    __syncthreads();                         // barrier
    value = tile[threads - 1 - threadIdx.x]; // after the barrier
    if (threadIdx.x % 2 == 1) {
        value += primes[index % 4]; // odd lanes
    } else {
        value += history[index % 3];
    }
    atomicAdd(total, value + settings.offset + bias); // result
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    cudaStream_t stream = example::stream();
    int *input = example::device<int>(threads);
    unsigned *total = example::device<unsigned>();
    example::expect("input", input);
    ops::ramp<<<1, threads, 0, stream>>>(example::device<float>(threads));
    ops::ramp<<<1, threads, 0, stream>>>(input);
    transform<<<blocks, threads, 0, stream>>>(input, total, 3, {10, {0.5f, 1.5f, 2.5f}, -2});
    int status = example::finish();
    example::expect("total", example::load(total));
    return status;
}
