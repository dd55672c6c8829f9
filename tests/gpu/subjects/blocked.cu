// Real hangs, which differ in the call that the thread is blocked in. It prints "returned" after
// that call. A line of input releases the kernel.
//
//   blocked KIND
#include <cuda.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>

#include "example.cuh"

constexpr size_t spare_bytes = 8 << 20;
constexpr std::chrono::milliseconds heartbeat_time(200);
constexpr char cubin[] = "spin_flag.cubin";

static unsigned *flag;
static unsigned *passed;
static cudaStream_t other;
static std::thread *releaser;

__global__ void await_flag(const volatile unsigned *word)
{
    while (*word == 0) {
    }
}

static void launch()
{
    example::expect("address", flag);
    example::expect("value", 0L);
    await_flag<<<1, 64, 0, example::stream()>>>(flag);
}

static void release()
{
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
}

static void hang()
{
    releaser = new std::thread([] {
        example::pause("ready");
        release();
    });
    launch();
}

static void in_free()
{
    void *spare = example::device_bytes(spare_bytes);
    hang();
    CHECK(cudaFree(spare));
}

static void in_download()
{
    unsigned pageable;
    hang();
    CHECK(cudaMemcpyAsync(&pageable, passed, sizeof pageable, cudaMemcpyDeviceToHost,
                          example::stream()));
}

static void in_event()
{
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    hang();
    CHECK(cudaEventRecord(event, example::stream()));
    CHECK(cudaEventSynchronize(event));
}

// The cubin's kernel, with nothing to wait for.
static void launch_loaded(CUfunction kernel)
{
    unsigned wanted = 0;
    unsigned *zero = passed + 1;
    void *arguments[] = {&zero, &wanted, &passed};
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, other, arguments, nullptr));
}

static void in_module_load()
{
    CUmodule module;
    CUfunction kernel;
    hang();
    CHECK(cuModuleLoad(&module, cubin));
    CHECK(cuModuleGetFunction(&kernel, module, "await_sequence"));
    launch_loaded(kernel);
}

// A library's code reaches the context with its first launch.
static void in_first_launch()
{
    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadFromFile(&library, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "await_sequence"));
    hang();
    launch_loaded(reinterpret_cast<CUfunction>(kernel));
}

static void beside_heartbeat()
{
    std::thread([] {
        for (;;) {
            std::this_thread::sleep_for(heartbeat_time);
        }
    }).detach();
    hang();
    CHECK(cudaDeviceSynchronize());
}

// Not blocked at all: after one line of input it queues more work, and after another it releases.
static void reading_input()
{
    launch();
    example::pause("ready");
    for (int call = 0; call < 3; call++) {
        CHECK(cudaMemsetAsync(passed, 0, 2 * sizeof *passed, other));
    }
    example::pause("queued");
    release();
}

static const struct {
    const char *name;
    void (*run)();
} kinds[] = {
    {"free", in_free},
    {"download", in_download},
    {"event", in_event},
    {"module_load", in_module_load},
    {"first_launch", in_first_launch},
    {"launch", hang}, // under CUDA_LAUNCH_BLOCKING
    {"heartbeat", beside_heartbeat},
    {"input", reading_input},
};

int main(int argc, char **argv)
{
    example::start(argc, argv);
    example::check(argc - optind != 1, "reading the arguments");
    flag = example::pinned<unsigned>();
    passed = example::device<unsigned>(2);
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    for (const auto &kind : kinds) {
        if (strcmp(kind.name, argv[optind]) == 0) {
            kind.run();
            puts("returned");
            if (releaser != nullptr) {
                releaser->join();
            }
            return example::finish();
        }
    }
    example::check(1, argv[optind]);
}
