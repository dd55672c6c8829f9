// spin-wait: every thread polls a sequence number in host memory that stopped one short.
#include "example.cuh"

constexpr unsigned published = 41;

extern "C" __global__ void await_sequence(volatile unsigned *sequence, unsigned wanted,
                                          unsigned *passed)
{
    while (*sequence != wanted) { // waits here
    }
    atomicAdd(passed, 1);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *sequence = example::pinned<unsigned>();
    unsigned *passed = example::device<unsigned>();
    *sequence = published;
    await_sequence<<<1, 64, 0, example::stream()>>>(sequence, published + 1, passed);
    example::expect("address", sequence);
    example::expect("value", published);
    example::hang_until_stored(sequence, published + 1);
    example::expect("passed", example::load(passed));
    return example::finish();
}
