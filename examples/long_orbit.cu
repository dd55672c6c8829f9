// long-loop: a generator runs until it gives one certain number. Its state never repeats, and
// nothing tells how far off that number is.
#include "example.cuh"

__global__ void find_draw(unsigned long long wanted, unsigned long long *draws)
{
    unsigned long long state = threadIdx.x + 1;
    unsigned long long count = 0;
    while (state != wanted) { // waits here
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        count++;
    }
    draws[threadIdx.x] = count;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    auto *draws = example::device<unsigned long long>(32);
    find_draw<<<1, 32, 0, example::stream()>>>(1ULL << 40, draws);
    example::hang();
}
