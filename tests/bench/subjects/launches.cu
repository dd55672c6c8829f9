// For each line of input, makes a batch of empty launches and waits for them. It prints, in
// nanoseconds, the mean time of a call, the time of the wait, and the mean time with the wait.
//
//   launches BATCH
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

struct times {
    long call;
    long wait;
    long batch;
};

static long now()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static times time_batch(cudaStream_t stream, int launches)
{
    long started = now();
    for (int launch = 0; launch < launches; launch++) {
        empty<<<1, 1, 0, stream>>>();
    }
    long issued = now();
    CHECK(cudaStreamSynchronize(stream));
    long ended = now();
    return {(issued - started) / launches, ended - issued, (ended - started) / launches};
}

int main(int, char **argv)
{
    int launches = atoi(argv[1]);
    cudaStream_t stream;
    cudaFuncAttributes loaded;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaFuncGetAttributes(&loaded, never_launched));
    puts("ready");
    char line[32];
    for (int batch = 0; fgets(line, sizeof line, stdin) != nullptr; batch++) {
        times measured = time_batch(stream, launches);
        printf("call %d: %ld\n", batch, measured.call);
        printf("wait %d: %ld\n", batch, measured.wait);
        printf("batch %d: %ld\n", batch, measured.batch);
    }
    return 0;
}
