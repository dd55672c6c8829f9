// spin-wait: each lane waits for one peer's flag. One peer never reports, so one lane spins and the
// rest of its warp is stuck at the shuffle that follows.
#include "example.cuh"

constexpr int peers = 32;
constexpr int silent_peer = 5;

__device__ unsigned load_acquire(const unsigned *flag)
{
    unsigned value;
    asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
    return value;
}

__global__ void gather(unsigned *total, const unsigned *flags)
{
    unsigned value;
    do {
        value = load_acquire(&flags[threadIdx.x]); // waits here
    } while (value == 0);
    for (int distance = warpSize / 2; distance > 0; distance /= 2) {
        value += __shfl_down_sync(0xffffffff, value, distance);
    }
    if (threadIdx.x == 0) {
        *total = value;
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *flags = example::device<unsigned>(peers);
    unsigned *total = example::device<unsigned>();
    for (int peer = 0; peer < peers; peer++) {
        example::store(&flags[peer], peer != silent_peer);
    }
    gather<<<1, peers, 0, example::stream()>>>(total, flags);
    example::expect("address", &flags[silent_peer]);
    example::expect("value", 0L);
    example::hang();
}
