// Queues as many launches as its last argument says behind a kernel, and only then releases it.
#include <cstdlib>

#include "example.cuh"

__global__ void gate(const volatile unsigned *open, unsigned *passed)
{
    while (*open == 0) {
    }
    atomicAdd(passed, 1);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned launches = atoi(argv[argc - 1]);
    unsigned *open = example::pinned<unsigned>();
    unsigned *passed = example::device<unsigned>();
    for (unsigned launch = 0; launch <= launches; launch++) {
        gate<<<1, 1, 0, example::stream()>>>(open, passed);
    }
    __atomic_store_n(open, 1, __ATOMIC_SEQ_CST);
    int status = example::finish();
    example::check(example::load(passed) != launches + 1, "counting the launches");
    return status;
}
