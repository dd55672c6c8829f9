// Loops that work rather than wait, and arithmetic of many kinds. Compiled; never run.
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>

extern "C" __global__ void chase(const unsigned *next, unsigned *out, long long steps)
{
    unsigned at = threadIdx.x;
#pragma unroll 1
    for (long long step = 0; step < steps; step++)
        at = next[at];
    *out = at;
}

struct node {
    node *volatile next;
};

extern "C" __global__ void walk(node *list, node **out)
{
    while (list->next)
        list = list->next;
    *out = list;
}

extern "C" __global__ void work_until_told(volatile int *stop, float *data, int count)
{
    for (int i = 0; !*stop; i = i + 1 == count ? 0 : i + 1)
        data[i] = data[i] * 1.5f + 1;
}

extern "C" __global__ void delay(long long cycles)
{
    long long start = clock64();
    while (clock64() - start < cycles) {
    }
}

extern "C" __global__ void forever()
{
    for (;;)
        __nanosleep(1000);
}

extern "C" __global__ void product(const float *a, const float *b, float *c, int n)
{
    __shared__ float left[16][16], right[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
    for (int base = 0; base < n; base += 16) {
        left[threadIdx.y][threadIdx.x] = a[row * n + base + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(base + threadIdx.y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

extern "C" __global__ void tensor_product(const half *a, const half *b, float *c, int n)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + k, n);
        load_matrix_sync(right, b + k, n);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(c, sum, n, mem_row_major);
}

extern "C" __global__ void arithmetic(int64_t *wide, int *narrow, double *real, half2 *halves,
                                      int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int x = narrow[i];
    int64_t y = wide[(size_t)i * n];
    narrow[i] = x / n + __popc(x) + __clz(x) + __brev(x) + __byte_perm(x, n, 0x3021) + abs(x >> n);
    wide[i - 9] = y % n + (y << x) + max(y, (int64_t)n) + __umul64hi(y, y) + ((uint64_t)y >> 7);
    real[i] = sqrt(real[i]) + x + __expf(y) + fminf(x, real[0]);
    halves[i] = __hfma2(halves[i], halves[n], __float2half2_rn(x));
    atomicAdd(real, 1.0);
    atomicAdd(halves, halves[1]);
    atomicMax(narrow, x);
}

__device__ __noinline__ int recurse(int *values, int depth)
{
    int scratch[16];
    for (int i = 0; i < 16; i++)
        scratch[values[i] & 15] = i;
    return depth ? recurse(scratch, depth - 1) + scratch[depth & 15] : atomicAdd(values, 1);
}

extern "C" __global__ void calls(int *out, int (*function)(int))
{
    assert(out[0] > 0);
    switch (out[1]) {
    case 0:
        printf("%d\n", out[2]);
        break;
    case 1:
        out[3] = recurse(out, out[2]);
        break;
    case 2:
        out[4] = function(out[2]);
        break;
    case 3:
        __trap();
    case 4:
        out[5] = out[9] * 3;
        break;
    case 5:
        __brkpt();
    }
}

extern "C" __global__ void iterate_unless_told(volatile int *stop, float *out, long long count)
{
    float x = threadIdx.x;
#pragma unroll 1
    for (long long i = 0; i < count && !*stop; i++)
        x = x * 0.999f + 1;
    *out = x;
}
