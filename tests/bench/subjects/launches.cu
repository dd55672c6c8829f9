// For each line of input, makes a batch of empty launches and waits for them. It prints, in
// nanoseconds, the mean time of a call, the time of the wait, and the mean time with the wait.
//
//   launches BATCH [N]   with N, it records an event after every Nth launch, as pacing does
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

int main(int argc, char **argv)
{
    int launches = atoi(argv[1]);
    int spacing = argc > 2 ? atoi(argv[2]) : 0;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaFuncAttributes loaded;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK(cudaFuncGetAttributes(&loaded, never_launched));
    puts("ready");
    char line[16];
    for (int batch = 0; fgets(line, sizeof line, stdin) != nullptr; batch++) {
        double started = now();
        for (int launch = 1; launch <= launches; launch++) {
            empty<<<1, 1, 0, stream>>>();
            if (spacing != 0 && launch % spacing == 0) {
                CHECK(cudaEventRecord(event, stream));
            }
        }
        double issued = now();
        CHECK(cudaStreamSynchronize(stream));
        double ended = now();
        printf("call %d: %.0f\n", batch, (issued - started) / launches);
        printf("wait %d: %.0f\n", batch, ended - issued);
        printf("batch %d: %.0f\n", batch, (ended - started) / launches);
    }
    return 0;
}
