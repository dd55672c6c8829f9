// Work on a green context's stream.
//
//   green hang    a kernel that spins there until a line of input
//   green order   a healthy job: a kernel waits there for work that the host queues later, and
//                 context-wide events order the rest
#include <cuda.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "example.cuh"

constexpr unsigned green_sms = 16;
constexpr unsigned rounds = 8;
constexpr std::chrono::milliseconds delay(200);

static CUgreenCtx green;
static CUstream green_stream;

__global__ void await_value(const volatile unsigned *word, unsigned wanted)
{
    while (*word < wanted) {
    }
}

__global__ void increment(volatile unsigned *word)
{
    *word = *word + 1;
}

static void create_green()
{
    CUdevice device;
    CUdevResource all = {};
    CUdevResource part = {};
    CUdevResourceDesc description;
    unsigned groups = 1;
    CHECK(cuCtxGetDevice(&device));
    CHECK(cuDeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(cuDevSmResourceSplitByCount(&part, &groups, &all, nullptr, 0, green_sms));
    CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
    CHECK(cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuGreenCtxStreamCreate(&green_stream, green, CU_STREAM_NON_BLOCKING, 0));
}

static void hang(unsigned *flag)
{
    example::expect("address", flag);
    await_value<<<1, 64, 0, green_stream>>>(flag, 1);
    CHECK(cudaGetLastError());
    std::thread releaser([flag] {
        example::pause("ready");
        __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
    });
    CHECK(cudaDeviceSynchronize());
    releaser.join();
}

static void order(unsigned *flag)
{
    CUcontext primary;
    CUevent event;
    unsigned *count = example::pinned<unsigned>();
    CHECK(cuCtxGetCurrent(&primary));
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    // Loading a kernel later would wait for the one that spins.
    increment<<<1, 1, 0, example::stream()>>>(count);
    CHECK(cudaDeviceSynchronize());
    example::expect("rounds", static_cast<long>(rounds));
    for (unsigned round = 1; round <= rounds; round++) {
        await_value<<<1, 32, 0, green_stream>>>(flag, round);
        std::this_thread::sleep_for(delay);
        increment<<<1, 1, 0, example::stream()>>>(flag);
        CHECK(cuGreenCtxRecordEvent(green, event));
        CHECK(cuCtxWaitEvent(primary, event));
        increment<<<1, 1, 0, example::stream()>>>(count);
        CHECK(cuCtxRecordEvent(primary, event));
        CHECK(cuEventSynchronize(event));
        example::check(*count != round + 1, "the order of the work");
    }
    CHECK(cudaDeviceSynchronize());
    example::pause("done");
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    example::check(argc - optind != 1, "reading the arguments");
    unsigned *flag = example::pinned<unsigned>();
    create_green();
    (strcmp(argv[optind], "hang") == 0 ? hang : order)(flag);
    CHECK(cuStreamDestroy(green_stream));
    CHECK(cuGreenCtxDestroy(green));
    return example::finish();
}
