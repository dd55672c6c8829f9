// idle: the GPU has finished everything, and the host waits for its next batch.
#include "example.cuh"

__global__ void scale(float *values, float factor)
{
    values[threadIdx.x] *= factor;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *values = example::device<float>(128);
    for (int batch = 0; batch < 3; batch++) {
        scale<<<1, 128, 0, example::stream()>>>(values, 0.5f);
    }
    CHECK(cudaStreamSynchronize(example::stream()));
    example::pause("ready");
    return example::finish();
}
