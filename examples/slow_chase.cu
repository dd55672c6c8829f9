// progressing: a very long chain of dependent loads. It looks like a spin loop, but its address
// keeps changing.
#include "example.cuh"

constexpr unsigned nodes = 1 << 22;
constexpr unsigned stride = 4099;
constexpr unsigned long long hops = 1ULL << 33;

__global__ void link_nodes(unsigned *next)
{
    unsigned node = blockIdx.x * blockDim.x + threadIdx.x;
    next[node] = (node + stride) % nodes;
}

__global__ void chase(const unsigned *next, unsigned long long count, unsigned *last)
{
    unsigned node = threadIdx.x;
#pragma unroll 1
    for (unsigned long long hop = 0; hop < count; hop++) {
        node = next[node];
    }
    last[threadIdx.x] = node;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *next = example::device<unsigned>(nodes);
    unsigned *last = example::device<unsigned>(32);
    link_nodes<<<nodes / 256, 256, 0, example::stream()>>>(next);
    chase<<<1, 32, 0, example::stream()>>>(next, hops, last);
    example::hang();
}
