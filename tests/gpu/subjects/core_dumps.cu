// Enables the driver's core dumps by a call, hangs until a line of input, and then faults.
//
//   core_dumps global|late|context FILE
#include <cuda.h>

#include <cstring>

#include "example.cuh"

__global__ void await_flag(const volatile unsigned *word)
{
    while (*word == 0) {
    }
}

__global__ void copy_from(const unsigned *nowhere, unsigned *word)
{
    *word = *nowhere;
}

static CUresult enable(decltype(cuCoredumpSetAttribute) *set, char *path)
{
    unsigned flags = CU_COREDUMP_SKIP_GLOBAL_MEMORY | CU_COREDUMP_SKIP_LOCAL_MEMORY;
    bool on = true;
    size_t sizes[] = {sizeof flags, sizeof on, strlen(path) + 1};
    // Without the flags the file is merely larger.
    set(CU_COREDUMP_GENERATION_FLAGS, &flags, &sizes[0]);
    CUresult status = set(CU_COREDUMP_ENABLE_ON_EXCEPTION, &on, &sizes[1]);
    return status != CUDA_SUCCESS ? status : set(CU_COREDUMP_FILE, path, &sizes[2]);
}

int main(int argc, char **argv)
{
    example::check(argc != 3, "reading the arguments");
    bool global = strcmp(argv[1], "global") == 0;
    CHECK(cuInit(0));
    CUresult status = global ? enable(cuCoredumpSetAttributeGlobal, argv[2]) : CUDA_SUCCESS;
    example::start(argc, argv);
    unsigned *flag = example::pinned<unsigned>();
    if (!global)
        status = enable(strcmp(argv[1], "late") == 0 ? cuCoredumpSetAttributeGlobal
                                                     : cuCoredumpSetAttribute,
                        argv[2]);
    example::expect("enabling", status);
    await_flag<<<1, 64, 0, example::stream()>>>(flag);
    example::hang_until_stored(flag, 1);
    copy_from<<<1, 1, 0, example::stream()>>>(nullptr, flag);
    int ended = example::finish();
    // The driver may still be writing.
    example::pause("faulted");
    return ended;
}
