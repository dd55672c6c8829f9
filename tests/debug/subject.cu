// What the tests of the debugger's commands and of the adapter look at. The comments are markers.
struct Settings {
    int offset;
    float weights[3];
};

__device__ int primes[4] = {2, 3, 5, 7};
__device__ char greeting[] = "tab\there";

__device__ __forceinline__ int twice(int number)
{
    return number * primes[0]; // in twice
}

__device__ __noinline__ int polynomial(int base)
{
    int product = base * primes[1]; // in polynomial
    return product + greeting[base];
}

extern "C" __global__ void transform(int *data, int factor, Settings settings)
{
    __shared__ int tile[64];
    int value = data[threadIdx.x] * factor; // load
    value = polynomial(value);              // call
    tile[threadIdx.x] = twice(value);       // store
    __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x] + value + settings.offset; // result
}
