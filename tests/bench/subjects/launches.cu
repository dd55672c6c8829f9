// For each line of input, prints the mean time of a batch of empty launches, in nanoseconds. Its
// last argument is the size of a batch.
#include <time.h>

#include <cstdio>
#include <cstdlib>

#include "example.cuh"

__global__ void empty()
{
}

__global__ void never_launched(unsigned *word)
{
    *word = 1;
}

static double now()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static double time_batch(cudaStream_t stream, int launches)
{
    double started = now();
    for (int launch = 0; launch < launches; launch++) {
        empty<<<1, 1, 0, stream>>>();
    }
    CHECK(cudaStreamSynchronize(stream));
    return (now() - started) / launches;
}

int main(int argc, char **argv)
{
    int launches = atoi(argv[argc - 1]);
    cudaStream_t stream;
    cudaFuncAttributes loaded;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaFuncGetAttributes(&loaded, never_launched));
    time_batch(stream, launches);
    puts("ready");
    char line[16];
    for (int batch = 0; fgets(line, sizeof line, stdin) != nullptr; batch++) {
        printf("batch %d: %.0f\n", batch, time_batch(stream, launches));
    }
    return 0;
}
