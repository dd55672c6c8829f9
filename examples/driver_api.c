// spin-wait in a program that uses the driver API alone. It loads spin_flag.cubin, named by its
// argument, and releases the kernel at a line of input or after five minutes.
#include <cuda.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define CHECK(call) check((call), #call)

enum {
    LIMIT_MILLISECONDS = 300000,
    THREADS = 64
};

static void check(CUresult status, const char *call)
{
    if (status != CUDA_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", call, status);
        _exit(1);
    }
}

static CUfunction load_kernel(const char *path)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuCtxCreate(&context, NULL, 0, device));
    CHECK(cuModuleLoad(&module, path));
    CHECK(cuModuleGetFunction(&kernel, module, "await_sequence"));
    return kernel;
}

static void *release_on_input(void *sequence)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    poll(&input, 1, LIMIT_MILLISECONDS);
    __atomic_store_n((unsigned *)sequence, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s spin_flag.cubin\n", argv[0]);
        return 2;
    }
    CUfunction kernel = load_kernel(argv[1]);
    volatile unsigned *sequence;
    CUdeviceptr passed;
    CHECK(cuMemAllocHost((void **)&sequence, sizeof *sequence));
    CHECK(cuMemAlloc(&passed, sizeof(unsigned)));
    CHECK(cuMemsetD32(passed, 0, 1));
    *sequence = 0;

    unsigned wanted = 1;
    void *arguments[] = {&sequence, &wanted, &passed};
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, NULL, arguments, NULL));
    printf("address: %p\nvalue: 0\nready\n", (void *)sequence);
    fflush(stdout);

    pthread_t releaser;
    if (pthread_create(&releaser, NULL, release_on_input, (void *)sequence) != 0) {
        return 1;
    }
    CHECK(cuCtxSynchronize());
    pthread_join(releaser, NULL);
    unsigned count = 0;
    CHECK(cuMemcpyDtoH(&count, passed, sizeof count));
    return count == THREADS ? 0 : 1;
}
