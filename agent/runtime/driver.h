/* The part of the driver API that the agent itself calls, declared here so that building needs no
 * cuda.h. Handles are words. These calls bypass the hooks. Any thread, after driver_load. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define DRIVER_LIBRARY "libcuda.so.1"

typedef uintptr_t word;

/* CUresult */
enum {
    DRIVER_SUCCESS = 0,
    DRIVER_DEINITIALIZED = 4,
    DRIVER_STUB_LIBRARY = 34,
    DRIVER_UNCORRECTABLE_ECC = 214,
    DRIVER_CONTAINED = 226,
    DRIVER_NOT_READY = 600,
    DRIVER_ILLEGAL_ADDRESS = 700,
    DRIVER_LAUNCH_TIMEOUT = 702,
    DRIVER_ASSERT = 710,
    DRIVER_HARDWARE_STACK_ERROR = 714,
    DRIVER_ILLEGAL_INSTRUCTION = 715,
    DRIVER_MISALIGNED_ADDRESS = 716,
    DRIVER_INVALID_ADDRESS_SPACE = 717,
    DRIVER_INVALID_PC = 718,
    DRIVER_LAUNCH_FAILED = 719,
    DRIVER_TENSOR_MEMORY_LEAK = 721,
    DRIVER_NOT_SUPPORTED = 801,
    DRIVER_MPS_CLIENT_TERMINATED = 810,
    DRIVER_EXTERNAL_DEVICE = 911,
};

enum {
    DRIVER_STREAM_LEGACY = 1,
    DRIVER_STREAM_PER_THREAD = 2,
    DRIVER_STREAM_NON_BLOCKING = 1,
    DRIVER_EVENT_NO_TIMING = 2,
    DRIVER_CAPTURE_RELAXED = 2,
    DRIVER_POINTER_MEMORY_TYPE = 2,
    DRIVER_HOST_DEVICE_MAP = 2,
    DRIVER_DEVICE_SM_COUNT = 16,
    DRIVER_DEVICE_PCI_BUS = 33,
    DRIVER_DEVICE_PCI_DEVICE = 34,
    DRIVER_DEVICE_THREADS_PER_SM = 39,
    DRIVER_DEVICE_PCI_DOMAIN = 50,
    DRIVER_DEVICE_MAJOR = 75,
    DRIVER_DEVICE_MINOR = 76,
    DRIVER_DEVICE_SHARED_PER_SM = 81,
    DRIVER_DEVICE_REGISTERS_PER_SM = 82,
    DRIVER_DEVICE_BLOCKS_PER_SM = 106,
    DRIVER_DEVICE_MPS_ENABLED = 133,
};

/* CUstreamBatchMemOpParams */
struct batch_operation {
    uint32_t operation;
    word address;
    uint64_t value;
    uint32_t flags;
    uint64_t padding[2];
};

enum {
    BATCH_WAIT_32 = 1,
    BATCH_WAIT_64 = 4,
};

#define DRIVER_FUNCTIONS(X)                                                                       \
    X(context_current, cuCtxGetCurrent, (word *))                                                 \
    X(context_set, cuCtxSetCurrent, (word))                                                       \
    X(context_device, cuCtxGetDevice, (int *))                                                    \
    X(device_count, cuDeviceGetCount, (int *))                                                    \
    X(device_attribute, cuDeviceGetAttribute, (int *, int, int))                                  \
    X(stream_create, cuStreamCreate, (word *, unsigned))                                          \
    X(stream_context, cuStreamGetCtx, (word, word *))                                             \
    X(stream_flags, cuStreamGetFlags, (word, unsigned *))                                         \
    X(stream_write, cuStreamWriteValue64_v2, (word, word, uint64_t, unsigned))                    \
    X(event_create, cuEventCreate, (word *, unsigned))                                            \
    X(event_record, cuEventRecord, (word, word))                                                  \
    X(event_query, cuEventQuery, (word))                                                          \
    X(host_register, cuMemHostRegister_v2, (void *, size_t, unsigned))                            \
    X(host_device_pointer, cuMemHostGetDevicePointer_v2, (word *, void *, unsigned))              \
    X(primary_state, cuDevicePrimaryCtxGetState, (int, unsigned *, int *))                        \
    X(primary_retain, cuDevicePrimaryCtxRetain, (word *, int))                                    \
    X(primary_release, cuDevicePrimaryCtxRelease_v2, (int))                                       \
    X(green_context, cuCtxFromGreenCtx, (word *, word))                                           \
    X(device_name, cuDeviceGetName, (char *, int, int))                                           \
    X(stream_query, cuStreamQuery, (word))                                                        \
    X(stream_synchronize, cuStreamSynchronize, (word))                                            \
    X(stream_capturing, cuStreamIsCapturing, (word, int *))                                       \
    X(stream_capture, cuStreamGetCaptureInfo_v2,                                                  \
      (word, int *, uint64_t *, word *, void *, void *))                                          \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int *))                          \
    X(function_name, cuFuncGetName, (const char **, word))                                        \
    X(function_parameter, cuFuncGetParamInfo, (word, size_t, size_t *, size_t *))                 \
    X(kernel_name, cuKernelGetName, (const char **, word))                                        \
    X(kernel_parameter, cuKernelGetParamInfo, (word, size_t, size_t *, size_t *))                 \
    X(graph_nodes, cuGraphGetNodes, (word, word *, size_t *))                                     \
    X(node_type, cuGraphNodeGetType, (word, int *))                                               \
    X(node_kernel, cuGraphKernelNodeGetParams_v2, (word, void *))                                 \
    X(node_child, cuGraphChildGraphNodeGetGraph, (word, word *))                                  \
    X(node_batch, cuGraphBatchMemOpNodeGetParams, (word, void *))                                 \
    X(node_event, cuGraphEventWaitNodeGetEvent, (word, word *))                                   \
    X(node_host, cuGraphHostNodeGetParams, (word, void *))                                        \
    X(pointer_attributes, cuPointerGetAttributes, (unsigned, int *, void **, word))               \
    X(module_load, cuModuleLoadData, (word *, const void *))                                      \
    X(module_function, cuModuleGetFunction, (word *, word, const char *))                         \
    X(launch, cuLaunchKernel,                                                                     \
      (word, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, word, void **, \
       void **))                                                                                  \
    X(error_name, cuGetErrorName, (int, const char **))

/* A function that this driver lacks returns DRIVER_NOT_SUPPORTED. */
struct driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define DRIVER_MEMBER(member, symbol, parameters) int(*member) parameters;
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
};

extern struct driver driver;

bool driver_load(struct error *error);

/* An export of the driver, or NULL, also when the program has not loaded it. Needs no
 * driver_load. */
void *driver_symbol(const char *name);

/* Whether the error has ended its context for good. */
static inline bool driver_is_sticky(int result)
{
    return result == DRIVER_UNCORRECTABLE_ECC || result == DRIVER_ILLEGAL_ADDRESS ||
           result == DRIVER_LAUNCH_TIMEOUT || result == DRIVER_ASSERT ||
           (result >= DRIVER_HARDWARE_STACK_ERROR && result <= DRIVER_LAUNCH_FAILED) ||
           result == DRIVER_CONTAINED || result == DRIVER_TENSOR_MEMORY_LEAK ||
           result == DRIVER_MPS_CLIENT_TERMINATED || result == DRIVER_EXTERNAL_DEVICE;
}

/* The calling thread's, or 0. */
static inline word driver_context(void)
{
    word context = 0;
    driver.context_current(&context);
    return context;
}

/* Lets the calling thread query and wait while another captures, until the scope ends. In the
 * default mode such a call would invalidate that capture. */
#define DRIVER_RELAXED \
    __attribute__((unused, cleanup(driver_restore_mode))) int capture_mode_ = driver_relax()
int driver_relax(void);
void driver_restore_mode(int *mode);
