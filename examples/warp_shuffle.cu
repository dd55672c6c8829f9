// warp-wait: the lanes that have an element shuffle with a full mask, while the others go on to the
// block's barrier.
#include "example.cuh"

__global__ void pair_sums(const int *in, int count, int *out)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = 0;
    if (threadIdx.x < count) {
        int value = in[threadIdx.x];
        sums[threadIdx.x] = value + __shfl_down_sync(~0u, value, 1); // waits here
    }
    __syncthreads();
    out[threadIdx.x] = sums[63 - threadIdx.x];
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    int *data = example::device<int>(128);
    pair_sums<<<1, 64, 0, example::stream()>>>(data, 44, data + 64);
    example::expect("lanes", 0xfff);
    example::expect("missing_lanes", 0xfffff000);
    example::hang();
}
