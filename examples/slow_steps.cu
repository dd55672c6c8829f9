// progressing: a healthy loop of short kernels. Each ends before a dump has stopped the GPU, so the
// dump may find no warp at all.
#include <pthread.h>
#include <unistd.h>

#include "example.cuh"

__global__ void step(float *state, int rounds)
{
    float value = state[threadIdx.x];
    for (int round = 0; round < rounds; round++) {
        value = 0.5f * value + 1.0f;
    }
    state[threadIdx.x] = value;
}

static void *run_steps(void *state)
{
    for (;;) {
        step<<<1, 64, 0, example::stream()>>>(static_cast<float *>(state), 1000000);
        CHECK(cudaStreamSynchronize(example::stream()));
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    pthread_t worker;
    CHECK(pthread_create(&worker, nullptr, run_steps, example::device<float>(64)));
    example::pause("ready");
    _exit(0);
}
