#include "backlog.cuh"

#include <cstdio>

#include "example.cuh"

namespace
{

constexpr int max_streams = 64;
constexpr int copy_bytes = 256;
constexpr int large_argument_bytes = 32000;

enum Call {
    launch,
    device_copy,
    host_copy,
    fill,
    event,
    graph,
    call_kinds
};

struct LargeArgument {
    unsigned char bytes[large_argument_bytes];
};

BacklogOptions options;
cudaStream_t streams[max_streams];
cudaEvent_t marker;
cudaGraphExec_t graphs[max_streams];
unsigned *counter;
unsigned expected_count;
char *device_buffer;
char *host_buffer;

} // namespace

__global__ void count_small(unsigned *total, unsigned amount)
{
    atomicAdd(total, amount);
}

__global__ void count_large(unsigned *total, const __grid_constant__ LargeArgument argument)
{
    atomicAdd(total, argument.bytes[large_argument_bytes - 1]);
}

static void launch_count(cudaStream_t stream)
{
    if (options.large_arguments) {
        static LargeArgument argument;
        argument.bytes[large_argument_bytes - 1] = 1;
        count_large<<<1, 1, 0, stream>>>(counter, argument);
    } else {
        count_small<<<1, 1, 0, stream>>>(counter, 1);
    }
    CHECK(cudaGetLastError());
}

static void issue(int kind, int index)
{
    cudaStream_t stream = streams[index];
    switch (kind) {
    case launch:
        launch_count(stream);
        expected_count++;
        break;
    case device_copy:
        CHECK(cudaMemcpyAsync(device_buffer, device_buffer + copy_bytes, copy_bytes,
                              cudaMemcpyDeviceToDevice, stream));
        break;
    case host_copy:
        CHECK(cudaMemcpyAsync(device_buffer, host_buffer, copy_bytes, cudaMemcpyHostToDevice,
                              stream));
        break;
    case fill:
        CHECK(cudaMemsetAsync(device_buffer, 0, copy_bytes, stream));
        break;
    case event:
        CHECK(cudaEventRecord(marker, stream));
        break;
    default:
        CHECK(cudaGraphLaunch(graphs[index], stream));
        expected_count++;
    }
}

static void issue_round_robin(int calls)
{
    for (int call = 0; call < calls; call++) {
        issue(call / options.streams % call_kinds, call % options.streams);
    }
}

static cudaGraphExec_t capture_count(cudaStream_t stream)
{
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_count(stream);
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiate(&executable, captured));
    return executable;
}

void backlog_prepare(const BacklogOptions &wanted, cudaStream_t first)
{
    options = wanted;
    if (options.calls == 0) {
        return;
    }
    example::check(options.streams < 1 || options.streams > max_streams, "--streams (1 to 64)");
    counter = example::device<unsigned>();
    device_buffer = example::device<char>(2 * copy_bytes);
    host_buffer = example::pinned<char>(copy_bytes);
    CHECK(cudaEventCreateWithFlags(&marker, cudaEventDisableTiming));
    streams[0] = first;
    for (int index = 0; index < options.streams; index++) {
        if (index > 0) {
            CHECK(cudaStreamCreateWithFlags(&streams[index], cudaStreamNonBlocking));
        }
        graphs[index] = capture_count(streams[index]);
    }
    issue_round_robin(options.streams * call_kinds);
    CHECK(cudaDeviceSynchronize());
}

void backlog_issue()
{
    if (options.calls == 0) {
        return;
    }
    CHECK(cudaEventRecord(marker, streams[0]));
    for (int index = 1; index < options.streams; index++) {
        CHECK(cudaStreamWaitEvent(streams[index], marker));
    }
    issue_round_robin(options.calls);
    puts("queued");
}

bool backlog_verify()
{
    if (options.calls == 0) {
        return true;
    }
    CHECK(cudaDeviceSynchronize());
    return example::load(counter) == expected_count;
}
