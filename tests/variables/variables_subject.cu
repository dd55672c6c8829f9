// Variables of every kind. The tests find their places by the comments that end some lines.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum class Mode : unsigned char {
    idle,
    busy = 5
};
enum Sign {
    minus = -1,
    plus = 1
};
typedef long long ticks;

struct Base {
    int id;
};

struct Node : Base {
    Node *next;
    unsigned low : 3;
    int high : 5;
    union {
        float real;
        unsigned bits;
    };
    char label[8];

    __device__ __noinline__ int total(int extra)
    {
        return id + extra; // method
    }
};

struct Pair {
    short first;
    double second;
};

__device__ Node nodes[2];
__device__ int grid[2][3];
__device__ int many[1000];
__device__ Mode mode;
__device__ Sign sign;
__device__ ticks elapsed;
__device__ __half half_value;
__device__ __nv_bfloat16 brain_value;
__device__ const char *greeting;
__device__ int (*handler)(int);
__device__ int shadowed;
__constant__ float weights[4];
namespace physics
{
__device__ double gravity;
}

__device__ __forceinline__ int twice(int number)
{
    int doubled = number + number;
    return doubled + 1; // inlined
}

__device__ __noinline__ int leaf(int &counter)
{
    return ++counter; // leaf
}

__device__ __noinline__ int middle(int depth)
{
    int cell = depth;
    int kept = depth * 7;
    int result = leaf(cell); // calls leaf
    return result + kept;
}

__global__ void subject(int *out, const float scale, Pair pair, bool flag)
{
    __shared__ int tile[32];
    extern __shared__ float spare[];
    int history[3] = {out[0], out[1], out[2]};
    long long wide = out[3] * 5000000000LL;
    short narrow = (short)out[4];
    bool odd = out[5] & 1;
    double precise = out[6] * 0.5;
    float2 point = make_float2(scale, scale);
    int shadowed = twice(out[7]); // calls twice
    int *cell = &tile[3];
    {
        int shadowed = out[8];
        tile[threadIdx.x] = shadowed; // inner block
    }
    out[9] = middle(shadowed); // calls middle
    out[10] = history[out[0]] + wide + narrow + odd + precise + point.x + shadowed + *cell; // sum
    out[11] = nodes[0].total(flag) + pair.first + grid[1][2] + many[5] + (int)mode + sign +
              elapsed + (float)half_value + (float)brain_value + greeting[0] +
              (handler != nullptr) + ::shadowed + weights[out[0]] + physics::gravity + spare[0];
}

// More live values than registers.
__global__ void __maxnreg__(24) crowded(long long *out)
{
    long long a = out[0], b = out[1], c = out[2], d = out[3], e = out[4], f = out[5], g = out[6];
    long long h = out[7], i = out[8], j = out[9], k = out[10], l = out[11], m = out[12];
    __syncthreads(); // spilled
    *out = a + b + c + d + e + f + g + h + i + j + k + l + m;
}

extern "C" __global__ void untyped(int *out, short count, Pair pair)
{
    out[count] = pair.first; // untyped
}

__global__ void prepare()
{
    nodes[0].id = 7;
    nodes[0].next = &nodes[1];
    nodes[1].low = 5;
    nodes[1].high = -3;
    nodes[1].real = 2.5f;
    grid[1][2] = 12;
    mode = Mode::busy;
    sign = minus;
    elapsed = -9;
    half_value = 1.5f;
    greeting = "hello";
    shadowed = 77;
    physics::gravity = 9.75;
}

// The GPU suite runs this beside cuda-gdb.
int main()
{
    const int numbers[26] = {1, 20, 30, -4, -5, 7, 9, 11, 13, 0, 0,
                             0, 2,  3,  4,  5,  6, 7, 8,  9,  1, 2};
    const float constants[4] = {0.5f, 1.5f, 2.5f, 3.5f};
    int *out;
    cudaMalloc(&out, sizeof numbers);
    cudaMemcpy(out, numbers, sizeof numbers, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(weights, constants, sizeof constants);
    prepare<<<1, 1>>>();
    subject<<<1, 1, sizeof(float)>>>(out, 0.25f, {-2, 6.5}, true);
    crowded<<<1, 1>>>((long long *)out);
    return cudaDeviceSynchronize() != cudaSuccess;
}
