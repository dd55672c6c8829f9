// Healthy programs in which a kernel waits for work that is queued later, so that an attach in
// between would deadlock them. Each prints "waiting" once its kernel is launched.
//
//   healthy [--pause] KIND MILLISECONDS
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>

#include "example.cuh"

constexpr int nearly_full = 1010; // the driver takes 1,021
constexpr int after_burst = 800;
constexpr int burst = 20000;
constexpr int chain = 5000;
constexpr int many_streams = 40;
constexpr int marker_spacing = 64;
constexpr int long_kernels = 30;
constexpr std::chrono::milliseconds step_time(10);

static std::chrono::milliseconds delay;
static cudaStream_t other;
static unsigned *flag;
static unsigned *count;
static unsigned launched;

__global__ void await_later_work(const volatile unsigned *word, unsigned *total)
{
    while (word != nullptr && *word == 0) {
    }
    atomicAdd(total, 1);
}

__device__ long long nanoseconds()
{
    long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void work(long long duration, unsigned *total)
{
    for (long long start = nanoseconds(); nanoseconds() - start < duration;) {
    }
    atomicAdd(total, 1);
}

static void launch_work(cudaStream_t stream, std::chrono::nanoseconds duration = {})
{
    work<<<1, 1, 0, stream>>>(duration.count(), count);
    launched++;
}

static void launch_many(int launches, bool dependent = false)
{
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {1, 1, 0, example::stream(), &early, dependent ? 1U : 0U};
    for (int index = 0; index < launches; index++) {
        CHECK(cudaLaunchKernelEx(&launch, work, 0LL, count));
    }
    launched += launches;
}

static void launch_waiter()
{
    await_later_work<<<1, 1, 0, example::stream()>>>(flag, count);
    launched++;
    puts("waiting");
}

static void release()
{
    CHECK(cudaMemsetAsync(flag, 1, sizeof *flag, other));
}

static void release_later()
{
    std::this_thread::sleep_for(delay);
    release();
}

static void late_signal()
{
    launch_waiter();
    release_later();
}

static void polling()
{
    launch_waiter();
    for (auto end = std::chrono::steady_clock::now() + delay;
         std::chrono::steady_clock::now() < end;) {
        example::check(cudaStreamQuery(example::stream()) != cudaErrorNotReady, "the query");
    }
    cudaGetLastError();
    release();
}

template <bool queued_before> static void from_another_thread()
{
    std::promise<void> started;
    std::thread releaser([&started] {
        if (queued_before) {
            launch_work(other);
            CHECK(cudaStreamSynchronize(other));
        }
        started.set_value();
        release_later();
    });
    started.get_future().wait();
    launch_waiter();
    CHECK(cudaDeviceSynchronize());
    releaser.join();
}

static void persistent()
{
    launch_waiter();
    for (auto end = std::chrono::steady_clock::now() + delay;
         std::chrono::steady_clock::now() < end;) {
        launch_work(other);
        CHECK(cudaStreamSynchronize(other));
        std::this_thread::sleep_for(step_time);
    }
    release();
}

template <int before, int behind, bool dependent> static void deep_queue()
{
    launch_many(before, dependent);
    launch_waiter();
    launch_many(behind, dependent);
    release_later();
}

// The thread is in a synchronization, but not one that waits for the waiting kernel.
static void other_stream()
{
    launch_waiter();
    launch_work(other, delay);
    CHECK(cudaStreamSynchronize(other));
    release();
}

// More streams than the driver has queues, so that some share the destroyed one's.
static void destroyed_stream()
{
    cudaStream_t streams[many_streams];
    for (cudaStream_t &stream : streams) {
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    await_later_work<<<1, 1, 0, streams[0]>>>(flag, count);
    launched++;
    puts("waiting");
    CHECK(cudaStreamDestroy(streams[0]));
    for (int index = 1; index < many_streams; index++) {
        launch_work(streams[index]);
        CHECK(cudaStreamSynchronize(streams[index]));
    }
    release_later();
    CHECK(cudaDeviceSynchronize());
}

// In one of the rounds a marker is due just after the waiting kernel.
static void download_behind()
{
    unsigned *pinned;
    CHECK(cudaMallocHost(&pinned, sizeof *pinned));
    for (int before = marker_spacing - 4; before <= marker_spacing + 2; before++) {
        CHECK(cudaMemsetAsync(flag, 0, sizeof *flag, other));
        CHECK(cudaDeviceSynchronize());
        launch_many(before);
        launch_waiter();
        CHECK(cudaMemcpyAsync(pinned, count, sizeof *count, cudaMemcpyDeviceToHost,
                              example::stream()));
        release();
        CHECK(cudaDeviceSynchronize());
    }
}

// Nothing waits for later work here: each kernel merely takes long.
static void slow_kernels()
{
    for (int index = 0; index < long_kernels; index++) {
        launch_work(example::stream(), delay);
        CHECK(cudaStreamSynchronize(example::stream()));
    }
}

static const struct {
    const char *name;
    void (*run)();
} kinds[] = {
    {"late_signal", late_signal},
    {"polling", polling},
    {"known_thread", from_another_thread<true>},
    {"new_thread", from_another_thread<false>},
    {"persistent", persistent},
    {"deep_queue", deep_queue<0, nearly_full, false>},
    {"after_burst", deep_queue<burst, after_burst, false>},
    {"dependent_chain", deep_queue<chain, after_burst, true>},
    {"other_stream", other_stream},
    {"destroyed_stream", destroyed_stream},
    {"download_behind", download_behind},
    {"slow_kernels", slow_kernels},
};

// Loading a kernel later would wait for the running one.
static void load_everything()
{
    await_later_work<<<1, 1, 0, example::stream()>>>(nullptr, count);
    launched++;
    launch_many(2, true);
    CHECK(cudaMemsetAsync(flag, 0, sizeof *flag, other));
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    example::check(argc - optind != 2, "reading the arguments");
    delay = std::chrono::milliseconds(atoi(argv[optind + 1]));
    flag = example::device<unsigned>();
    count = example::device<unsigned>();
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    load_everything();
    for (const auto &kind : kinds) {
        if (strcmp(kind.name, argv[optind]) == 0) {
            kind.run();
            int status = example::finish();
            example::expect("launched", launched);
            example::expect("ran", example::load(count));
            example::pause("done");
            return status;
        }
    }
    example::check(1, argv[optind]);
}
