// A kernel that occupies every warp slot (8,448 on an H100). One thread of each block polls a flag
// in host memory, and the others wait behind it. Once released, it computes a checked result.
#include "example.cuh"

constexpr int threads = 1024;

__device__ void await_flag(const volatile unsigned *flag)
{
    while (*flag == 0) { // waits here
    }
}

__global__ void fill(const unsigned *flag, unsigned *total)
{
    if (threadIdx.x == 0) {
        await_flag(flag); // calls here
    }
    __syncthreads(); // the others wait here
    atomicAdd(total, threadIdx.x);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *flag = example::pinned<unsigned>();
    unsigned *total = example::device<unsigned>();
    int blocks = example::resident_blocks((void *)fill, threads);
    fill<<<blocks, threads, 0, example::stream()>>>(flag, total);
    example::expect("blocks", blocks);
    example::expect("warps", blocks * threads / 32);
    example::expect("address", flag);
    example::expect("value", 0L);
    example::hang_until_stored(flag, 1);
    example::check(example::load(total) != blocks * (threads * (threads - 1U) / 2), "the sum");
    return example::finish();
}
