// fault: one thread follows a bad index far outside its table.
#include "example.cuh"

__global__ void look_up(const float *table, float *output, size_t bad_index)
{
    size_t index = blockIdx.x == 1 && threadIdx.x == 37 ? bad_index : threadIdx.x;
    output[threadIdx.x] = 2.0f * table[index]; // faults here
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *table = example::device<float>(64);
    look_up<<<2, 64, 0, example::stream()>>>(table, table, 1ULL << 36);
    return example::finish();
}
