// fault: one thread reads a word from an odd address.
#include "example.cuh"

__global__ void read_header(const char *packet, unsigned *output, int offset)
{
    const char *field = packet + (blockIdx.x == 1 && threadIdx.x == 37 ? offset : 0);
    output[threadIdx.x] = 1 + *reinterpret_cast<const unsigned *>(field); // faults here
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    char *packet = example::device<char>(64);
    read_header<<<2, 64, 0, example::stream()>>>(packet, example::device<unsigned>(64), 1);
    return example::finish();
}
