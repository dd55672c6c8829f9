// spin-wait: the thread that is to raise the kernel's flag first frees memory, which waits for the
// kernel.
#include <thread>

#include "example.cuh"

__global__ void await_table(const volatile unsigned *filled)
{
    while (*filled == 0) { // waits here
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *filled = example::pinned<unsigned>();
    char *staging = example::device<char>(4 << 20);
    await_table<<<1, 32, 0, example::stream()>>>(filled);
    std::thread([=] {
        cudaFree(staging);
        *filled = 1;
    }).detach();
    example::expect("address", filled);
    example::expect("value", 0L);
    example::hang();
}
