// Does what each line of input names, then prints "done" and a count. It takes the agent through
// the corners of a program's life at the moments that a test chooses.
#include <cuda.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <thread>

#include "example.cuh"

constexpr int limit_seconds = 300;
constexpr int page_bytes = 4096;
constexpr int captured_launches = 3000;
constexpr int burst = 20;
constexpr int entering_microseconds = 20000;

alignas(page_bytes) static unsigned page[page_bytes / sizeof(unsigned)];
static volatile unsigned *const flag = page;
static unsigned *device_flag;
static unsigned *ticks;
static CUcontext extra_context;
static cudaStream_t capturing;
static std::thread *looper;
static std::thread *waiter;
static std::atomic<bool> looping;

__global__ void spin(const volatile unsigned *word)
{
    while (*word == 0) {
    }
}

__global__ void tick(unsigned *count)
{
    atomicAdd(count, 1);
}

__global__ void chatter()
{
    for (int call = 0; call < 100; call++) {
        printf("%s", "");
    }
}

static void prepare()
{
    if (ticks == nullptr) {
        CHECK(cudaMalloc(&ticks, sizeof *ticks));
        CHECK(cudaHostRegister(page, page_bytes, cudaHostRegisterMapped));
        CHECK(cudaHostGetDevicePointer(&device_flag, page, 0));
    }
}

static void start_spinning()
{
    prepare();
    *flag = 0;
    spin<<<1, 64>>>(device_flag);
}

// Another thread waits for the kernel, which makes it a hang that may be attached to.
static void start_hanging()
{
    static std::atomic<bool> entering;
    CUcontext context;
    start_spinning();
    CHECK(cuCtxGetCurrent(&context));
    entering = false;
    waiter = new std::thread([context] {
        CHECK(cuCtxSetCurrent(context));
        entering = true;
        CHECK(cuStreamSynchronize(CU_STREAM_LEGACY));
    });
    while (!entering) {
        std::this_thread::yield();
    }
    usleep(entering_microseconds);
}

static void end_spinning()
{
    *flag = 1;
    if (waiter != nullptr) {
        waiter->join();
        delete waiter;
        waiter = nullptr;
    }
}

static void release()
{
    end_spinning();
    CHECK(cudaDeviceSynchronize());
}

static void tick_once()
{
    prepare();
    tick<<<1, 1>>>(ticks);
    CHECK(cudaDeviceSynchronize());
}

static void chatter_once()
{
    chatter<<<1, 64>>>();
    CHECK(cudaDeviceSynchronize());
}

static void take_lock(void *lock)
{
    std::lock_guard<std::mutex> held(*static_cast<std::mutex *>(lock));
}

// With `contended`, a launch that the agent holds back also keeps a host function from returning.
template <bool contended> static void call_host()
{
    static std::mutex launching, other;
    for (int call = 0; call < burst; call++) {
        CHECK(cudaLaunchHostFunc(nullptr, take_lock, contended ? &launching : &other));
        std::lock_guard<std::mutex> held(launching);
        tick<<<1, 1>>>(ticks);
    }
    CHECK(cudaDeviceSynchronize());
}

static void switch_context()
{
    CUcontext context;
    CHECK(cudaSetDevice(0));
    CHECK(cuCtxPopCurrent(&context));
    CHECK(cuCtxPushCurrent(context));
    CHECK(cuCtxSetCurrent(context));
}

// This and the next make only calls that the agent does not hook, and so cannot hold back.
static void churn_event()
{
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CHECK(cudaEventDestroy(event));
}

static void update_graph()
{
    static cudaGraphExec_t executable;
    static cudaGraphNode_t node;
    void *arguments[] = {&ticks};
    cudaKernelNodeParams launch = {reinterpret_cast<void *>(tick), 1, 1, 0, arguments, nullptr};
    if (executable == nullptr) {
        cudaGraph_t graph;
        CHECK(cudaGraphCreate(&graph, 0));
        CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
        CHECK(cudaGraphInstantiate(&executable, graph));
    }
    CHECK(cudaGraphExecKernelNodeSetParams(executable, node, &launch));
}

// Another thread does `step` again and again, until "join".
template <void (*step)()> static void start_loop()
{
    looping = true;
    looper = new std::thread([] {
        while (looping) {
            step();
        }
    });
}

static void join_loop()
{
    looping = false;
    looper->join();
}

static void reset_device()
{
    end_spinning();
    CHECK(cudaDeviceReset());
    ticks = nullptr;
}

static void forget_memory()
{
    release();
    if (ticks != nullptr) {
        CHECK(cudaHostUnregister(page));
        ticks = nullptr;
    }
}

static void create_context()
{
    forget_memory();
    CHECK(cuCtxCreate(&extra_context, nullptr, 0, 0));
}

static void destroy_context()
{
    forget_memory();
    CHECK(cuCtxDestroy(extra_context));
}

static void run_module()
{
    CUmodule module;
    CUfunction kernel;
    prepare();
    CHECK(cuModuleLoad(&module, "spin_flag.cubin"));
    CHECK(cuModuleGetFunction(&kernel, module, "await_sequence"));
    unsigned wanted = *flag;
    void *arguments[] = {&device_flag, &wanted, &ticks};
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(cuCtxSynchronize());
    CHECK(cuModuleUnload(module));
}

static void begin_capture()
{
    CHECK(cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
    for (int launch = 0; launch < captured_launches; launch++) {
        tick<<<1, 1, 0, capturing>>>(ticks);
    }
}

static void replay_capture()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    size_t nodes = 0;
    unsigned count = 0;
    CHECK(cudaStreamEndCapture(capturing, &graph));
    release();
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaMemsetAsync(ticks, 0, sizeof *ticks, capturing));
    CHECK(cudaGraphLaunch(executable, capturing));
    CHECK(cudaStreamSynchronize(capturing));
    CHECK(cudaMemcpy(&count, ticks, sizeof count, cudaMemcpyDeviceToHost));
    example::check(nodes != captured_launches || count != captured_launches, "the replay");
}

// Says whether a copy on a stream of its own finishes within a second.
static void try_copy()
{
    static cudaStream_t stream;
    static int attempt;
    prepare();
    if (stream == nullptr) {
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    CHECK(cudaMemcpyAsync(ticks, &page[1], sizeof *ticks, cudaMemcpyHostToDevice, stream));
    cudaError_t status = cudaErrorNotReady;
    for (int milliseconds = 0; status != cudaSuccess && milliseconds < 1000; milliseconds++) {
        usleep(1000);
        status = cudaStreamQuery(stream);
    }
    cudaGetLastError();
    printf("copy %d: %s\n", ++attempt, status == cudaSuccess ? "finished" : "waits");
}

static void fork_children()
{
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    example::check(waitpid(child, &status, 0) != child || status != 0, "fork");
    CHECK(system("true"));
}

static void leave()
{
    end_spinning();
    exit(0);
}

static void leave_from_thread()
{
    std::thread(leave).join();
}

static const struct {
    const char *name;
    void (*run)();
} commands[] = {
    {"spin\n", start_hanging},
    {"spin-unawaited\n", start_spinning},
    {"release\n", release},
    {"tick\n", tick_once},
    {"reset\n", reset_device},
    {"context\n", create_context},
    {"destroy\n", destroy_context},
    {"module\n", run_module},
    {"capture\n", begin_capture},
    {"replay\n", replay_capture},
    {"fork\n", fork_children},
    {"copy\n", try_copy},
    {"exit\n", leave},
    {"exit-from-thread\n", leave_from_thread},
    {"loop\n", start_loop<tick_once>},
    {"chatter\n", start_loop<chatter_once>},
    {"call-host\n", start_loop<call_host<false>>},
    {"call-host-locked\n", start_loop<call_host<true>>},
    {"switch-contexts\n", start_loop<switch_context>},
    {"churn-events\n", start_loop<churn_event>},
    {"update-graph\n", start_loop<update_graph>},
    {"join\n", join_loop},
};

static void carry_out(const char *line)
{
    for (const auto &command : commands) {
        if (strcmp(line, command.name) == 0) {
            command.run();
            CHECK(cudaGetLastError());
            return;
        }
    }
    example::check(1, line);
}

// This thread has queued work, so it must be parked while it waits: in read() it would count as one
// that could still release a kernel.
static std::string next_line()
{
    std::string line;
    sem_t done;
    sem_init(&done, 0, 0);
    std::thread reader([&] {
        for (char letter = 0; letter != '\n' && read(STDIN_FILENO, &letter, 1) == 1;) {
            line += letter;
        }
        sem_post(&done);
    });
    while (sem_wait(&done) != 0) {
    }
    reader.join();
    return line;
}

int main()
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    alarm(limit_seconds);
    CHECK(cudaFree(nullptr));
    puts("ready");
    std::string line;
    for (int count = 1; !(line = next_line()).empty(); count++) {
        carry_out(line.c_str());
        printf("done %d\n", count);
    }
    leave();
}
