// fault: the kernel's last act is a store to a bad address, so the warp may be gone by the time
// that the GPU notices.
#include "example.cuh"

__global__ void publish(float *output)
{
    *output = 1.0f; // faults here
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    publish<<<1, 1, 0, example::stream()>>>(example::device<float>() + (1ULL << 36));
    return example::finish();
}
