// endless-loop: each thread counts the pages of its chain, and one chain leads back into itself.
#include "example.cuh"

constexpr int pages = 32;

__global__ void link_pages(int *next)
{
    int page = threadIdx.x;
    next[page] = page == 20 ? 17 : page % 8 == 7 ? -1 : page + 1;
}

__global__ void count_pages(const int *next, int *counts)
{
    int count = 0;
    for (int page = threadIdx.x; page >= 0; page = next[page]) { // waits here
        count++;
    }
    counts[threadIdx.x] = count;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    int *next = example::device<int>(pages);
    int *counts = example::device<int>(pages);
    link_pages<<<1, pages, 0, example::stream()>>>(next);
    count_pages<<<1, pages, 0, example::stream()>>>(next, counts);
    example::expect("lanes", 0x1f0000);
    example::hang();
}
