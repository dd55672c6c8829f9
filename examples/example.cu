#include "example.cuh"

#include <getopt.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "backlog.cuh"

namespace example
{
namespace
{

constexpr int grace_seconds = 30;
constexpr char usage[] = "Options:\n"
                         "  --seconds N        give up waiting after N seconds (default 300)\n"
                         "  --pause            wait for a line of input before the first launch\n"
                         "  --behind N         issue N mixed calls behind the hang\n"
                         "  --streams N        spread them over N streams\n"
                         "  --large-arguments  give their kernels 32 KB of arguments\n";

struct Release {
    unsigned *word;
    unsigned value;
};

int limit_seconds = 300;
bool pause_first;
BacklogOptions backlog;
cudaStream_t work_stream;
cudaStream_t side_stream;
unsigned *staging;

void read_options(int argc, char **argv)
{
    static const option options[] = {
        {"seconds", required_argument, nullptr, 't'},
        {"pause", no_argument, nullptr, 'p'},
        {"behind", required_argument, nullptr, 'b'},
        {"streams", required_argument, nullptr, 's'},
        {"large-arguments", no_argument, nullptr, 'l'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    for (int letter; (letter = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
        switch (letter) {
        case 't':
            limit_seconds = atoi(optarg);
            break;
        case 'p':
            pause_first = true;
            break;
        case 'b':
            backlog.calls = atoi(optarg);
            break;
        case 's':
            backlog.streams = atoi(optarg);
            break;
        case 'l':
            backlog.large_arguments = true;
            break;
        default:
            fputs(usage, letter == 'h' ? stdout : stderr);
            exit(letter == 'h' ? 0 : 2);
        }
    }
}

// A background job that read its terminal would be stopped, and /dev/null would end it at once.
bool input_is_ours()
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0) {
        return false;
    }
    return S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode) ||
           tcgetpgrp(STDIN_FILENO) == getpgrp();
}

void wait_for_input()
{
    pollfd input = {input_is_ours() ? STDIN_FILENO : -1, POLLIN, 0};
    char letter = 0;
    while (letter != '\n') {
        int ready = poll(&input, 1, limit_seconds * 1000);
        if (ready == 0 || (ready > 0 && read(STDIN_FILENO, &letter, 1) <= 0)) {
            return;
        }
    }
}

void *release_on_input(void *argument)
{
    const Release *release = static_cast<const Release *>(argument);
    wait_for_input();
    if (release->word == nullptr) {
        // The runtime's exit handlers could wait for the kernel.
        _exit(0);
    }
    __atomic_store_n(release->word, release->value, __ATOMIC_SEQ_CST);
    return nullptr;
}

void wait_for_work(Release release)
{
    pthread_t releaser;
    CHECK(cudaGetLastError());
    CHECK(pthread_create(&releaser, nullptr, release_on_input, &release));
    puts("ready");
    backlog_issue();
    CHECK(backlog.streams > 1 ? cudaDeviceSynchronize() : cudaStreamSynchronize(work_stream));
    puts("finished");
    pthread_join(releaser, nullptr);
    check(!backlog_verify(), "counting the kernels queued behind");
}

} // namespace

void start(int argc, char **argv)
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    read_options(argc, argv);
    alarm(limit_seconds + grace_seconds);
    CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    CHECK(cudaStreamCreateWithFlags(&work_stream, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
    staging = pinned<unsigned>();
    backlog_prepare(backlog, work_stream);
    if (pause_first) {
        pause("paused");
    }
}

void check(int status, const char *call)
{
    if (status != 0) {
        fprintf(stderr, "%s failed with status %d\n", call, status);
        _exit(1);
    }
}

cudaStream_t stream()
{
    return work_stream;
}

void *device_bytes(size_t size)
{
    void *memory = nullptr;
    CHECK(cudaMalloc(&memory, size));
    CHECK(cudaMemsetAsync(memory, 0, size, side_stream));
    CHECK(cudaStreamSynchronize(side_stream));
    return memory;
}

void *pinned_bytes(size_t size)
{
    void *memory = nullptr;
    CHECK(cudaMallocHost(&memory, size));
    memset(memory, 0, size);
    return memory;
}

void store(unsigned *word, unsigned value)
{
    *staging = value;
    CHECK(cudaMemcpyAsync(word, staging, sizeof *word, cudaMemcpyHostToDevice, side_stream));
    CHECK(cudaStreamSynchronize(side_stream));
}

unsigned load(const unsigned *word)
{
    CHECK(cudaMemcpyAsync(staging, word, sizeof *word, cudaMemcpyDeviceToHost, side_stream));
    CHECK(cudaStreamSynchronize(side_stream));
    return *staging;
}

int resident_blocks(const void *kernel, int threads, size_t shared_bytes)
{
    int multiprocessors;
    int blocks_each;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, kernel, threads, shared_bytes));
    return multiprocessors * blocks_each;
}

void expect(const char *name, const void *address)
{
    printf("%s: %p\n", name, address);
}

void expect(const char *name, long value)
{
    printf("%s: %ld\n", name, value);
}

void pause(const char *prompt)
{
    puts(prompt);
    wait_for_input();
}

void hang()
{
    wait_for_work({});
    _exit(0);
}

void hang_until_stored(unsigned *word, unsigned value)
{
    wait_for_work({word, value});
}

int finish()
{
    cudaError_t launched = cudaGetLastError();
    cudaError_t status = launched != cudaSuccess ? launched : cudaDeviceSynchronize();
    printf("result: %s\n", cudaGetErrorName(status));
    return status == cudaSuccess ? 0 : 1;
}

} // namespace example
