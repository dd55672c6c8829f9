// For each line of input, makes a batch of empty launches and waits for them. It prints, in
// nanoseconds, the mean time of a call, the time of the wait, and the mean time with the wait.
//
// A line "pairs N" makes N batches with the agent's hooks and N that bypass them, in turn, and
// prints the lists of such times.
//
//   launches BATCH
#include <dlfcn.h>
#include <time.h>

#include <cstdio>
#include <cstdlib>
#include <string>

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

static void time_pairs(cudaStream_t stream, int launches, int pairs)
{
    void *library = dlopen("./libbypass.so", RTLD_NOW);
    if (library == nullptr) {
        puts(dlerror());
        exit(1);
    }
    auto bypass_agent = reinterpret_cast<void (*)(bool)>(dlsym(library, "bypass_agent"));
    std::string calls[2];
    std::string batches[2];
    for (int turn = 0; turn < 2 * pairs; turn++) {
        bool bypass = (turn + 1) / 2 % 2; // each goes first in every other pair
        bypass_agent(bypass);
        times measured = time_batch(stream, launches);
        calls[bypass] += " " + std::to_string(measured.call);
        batches[bypass] += " " + std::to_string(measured.batch);
    }
    bypass_agent(false);
    printf("hooked call:%s\nbypassed call:%s\n", calls[0].c_str(), calls[1].c_str());
    printf("hooked batch:%s\nbypassed batch:%s\n", batches[0].c_str(), batches[1].c_str());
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
        int pairs = 0;
        if (sscanf(line, "pairs %d", &pairs) == 1) {
            time_pairs(stream, launches, pairs);
            continue;
        }
        times measured = time_batch(stream, launches);
        printf("call %d: %ld\n", batch, measured.call);
        printf("wait %d: %ld\n", batch, measured.wait);
        printf("batch %d: %ld\n", batch, measured.batch);
    }
    return 0;
}
