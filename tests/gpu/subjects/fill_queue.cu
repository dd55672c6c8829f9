// Counts the calls that are accepted behind a kernel that spins.
//
//   fill_queue MIX STREAMS [ROUNDS]
//
// Each letter of MIX is a call (see `issue`), which is made on each stream in turn. After ROUNDS of
// that, the last stream takes all calls. It prints "ready" once the count stands still, and after a
// line of input the count.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "example.cuh"

constexpr int stream_limit = 64;
constexpr int small_bytes = 256;
constexpr int pageable_bytes = 60000;
constexpr int large_bytes = 1 << 20;
constexpr std::chrono::milliseconds stillness(400);

struct HugeArgument {
    unsigned char bytes[32000];
};

static cudaStream_t streams[stream_limit];
static cudaGraphExec_t plain_graphs[stream_limit];
static cudaGraphExec_t copying_graph;
static cudaEvent_t untimed, timed;
static char *device, *pinned, pageable[pageable_bytes];
static unsigned *flag, *count;
static unsigned launched;
static std::atomic<long> accepted;
static std::atomic<bool> released;

__global__ void await_flag(const volatile unsigned *word)
{
    while (*word == 0) {
    }
}

__global__ void tick(unsigned *total)
{
    atomicAdd(total, 1);
}

__global__ void tick_huge(unsigned *total, const __grid_constant__ HugeArgument argument)
{
    atomicAdd(total, 1 + argument.bytes[sizeof argument.bytes - 1]);
}

static void do_nothing(void *)
{
}

static cudaError_t issue(char letter, int index)
{
    static HugeArgument huge;
    cudaStream_t stream = streams[index];
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {1, 1, 0, stream, &early, letter == 'p' ? 1U : 0U};
    switch (letter) {
    case 'L':
    case 'p':
        launched++;
        return cudaLaunchKernelEx(&launch, tick, count);
    case 'H':
        launched++;
        return cudaLaunchKernelEx(&launch, tick_huge, count, huge);
    case 'G':
        launched++;
        return cudaGraphLaunch(plain_graphs[index], stream);
    case 'g':
        launched += 2;
        return cudaGraphLaunch(copying_graph, stream);
    case 'D':
        return cudaMemcpyAsync(device, device + small_bytes, small_bytes, cudaMemcpyDeviceToDevice,
                               stream);
    case 'U':
        return cudaMemcpyAsync(device, pinned, small_bytes, cudaMemcpyHostToDevice, stream);
    case 'u':
        return cudaMemcpyAsync(device, pinned, large_bytes, cudaMemcpyHostToDevice, stream);
    case 'Q':
        return cudaMemcpyAsync(device, pageable, pageable_bytes, cudaMemcpyHostToDevice, stream);
    case 'S':
        return cudaMemsetAsync(device, 0, small_bytes, stream);
    case 'E':
        return cudaEventRecord(timed, stream);
    case 'e':
        return cudaEventRecord(untimed, stream);
    case 'F':
        return cudaLaunchHostFunc(stream, do_nothing, nullptr);
    default:
        return cudaErrorInvalidValue;
    }
}

static cudaGraphExec_t capture(const char *mix, int index)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    unsigned before = launched;
    CHECK(cudaStreamBeginCapture(streams[index], cudaStreamCaptureModeGlobal));
    for (; *mix != '\0'; mix++) {
        CHECK(issue(*mix, index));
    }
    CHECK(cudaStreamEndCapture(streams[index], &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    launched = before;
    return executable;
}

// Makes each call once: loading a kernel or a graph later would wait for the one that spins.
static void prepare(const char *mix, int stream_count)
{
    flag = example::pinned<unsigned>();
    count = example::device<unsigned>();
    device = example::device<char>(large_bytes);
    pinned = example::pinned<char>(large_bytes);
    CHECK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    CHECK(cudaEventCreate(&timed));
    for (int index = 0; index < stream_count; index++) {
        CHECK(cudaStreamCreateWithFlags(&streams[index], cudaStreamNonBlocking));
        plain_graphs[index] = capture("L", index);
    }
    copying_graph = capture("LUL", 0);
    for (int index = 0; index < stream_count; index++) {
        for (const char *letter = mix; *letter != '\0'; letter++) {
            CHECK(issue(*letter, index));
        }
    }
    CHECK(cudaDeviceSynchronize());
}

static void report_and_release()
{
    for (long last = -1; accepted != last || last == 0;) {
        last = accepted;
        std::this_thread::sleep_for(stillness);
    }
    example::pause("ready");
    example::expect("accepted", accepted);
    released = true;
    __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    example::check(argc - optind < 2, "reading the arguments");
    const char *mix = argv[optind];
    int stream_count = atoi(argv[optind + 1]);
    long rounds = argc - optind > 2 ? atol(argv[optind + 2]) : LONG_MAX;
    example::check(stream_count < 1 || stream_count > stream_limit, "reading the streams");
    prepare(mix, stream_count);
    const char *scale = getenv("CUDA_SCALE_LAUNCH_QUEUES");
    printf("scale: %s\n", scale != nullptr ? scale : "none");
    example::expect("address", flag);
    example::expect("value", 0L);

    await_flag<<<1, 32, 0, streams[0]>>>(flag);
    CHECK(cudaEventRecord(untimed, streams[0]));
    for (int index = 1; index < stream_count; index++) {
        CHECK(cudaStreamWaitEvent(streams[index], untimed));
    }
    std::thread reporter(report_and_release);
    for (; !released; accepted++) {
        long round = accepted / stream_count;
        int index = round < rounds ? accepted % stream_count : stream_count - 1;
        CHECK(issue(mix[round % strlen(mix)], index));
    }
    reporter.join();
    int status = example::finish();
    example::check(example::load(count) != launched, "counting the kernels");
    return status;
}
