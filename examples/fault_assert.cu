// fault: one thread fails an assertion.
#include <cassert>

#include "example.cuh"

__global__ void embed(int vocabulary)
{
    int token = blockIdx.x == 1 && threadIdx.x == 37 ? vocabulary : 0;
    assert(token < vocabulary); // faults here
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    embed<<<2, 64, 0, example::stream()>>>(50000);
    return example::finish();
}
