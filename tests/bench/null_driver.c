/* A libcuda.so.1 whose calls succeed and do nothing, so that timing a launch times the hook alone.
 * It has what the agent needs to keep history and to pace. Any thread. */
#include <stdatomic.h>
#include <stdint.h>

#include "tests/bench/null_driver.h"

#define SUCCEEDS(name) \
    int name(void);    \
    int name(void)     \
    {                  \
        return 0;      \
    }

/* Defines a call that stores `value` through the one of `parameters` that is named `out`. */
#define ANSWERS(name, parameters, value) \
    int name parameters;                 \
    int name parameters                  \
    {                                    \
        *out = (value);                  \
        return 0;                        \
    }

#define UNUSED __attribute__((unused))
#define CONTEXT ((void *)0x10)

SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuMemHostRegister_v2)
SUCCEEDS(cuStreamQuery)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
ANSWERS(cuCtxGetCurrent, (void **out), CONTEXT)
ANSWERS(cuCtxGetDevice, (int *out), 0)
ANSWERS(cuStreamGetFlags, (void *stream UNUSED, unsigned *out), 1)
ANSWERS(cuMemHostGetDevicePointer_v2, (void **out, void *host), host)
ANSWERS(cuStreamWriteValue64_v2, (void *stream UNUSED, _Atomic uint64_t *out, uint64_t value),
        value)
ANSWERS(cuStreamGetCtx, (void *stream UNUSED, void **out), CONTEXT)
ANSWERS(cuStreamIsCapturing, (void *stream UNUSED, int *out), 0)
ANSWERS(cuFuncGetName, (const char **out, void *function UNUSED), "empty")

/* An agent that could never attach would not pace. It only looks these up, as long as the driver's
 * own core dumps are enabled. */
SUCCEEDS(cudbgApiAttach)
SUCCEEDS(cudbgApiDetach)
SUCCEEDS(cudbgGetAPI)
SUCCEEDS(cudbgGetAPIVersion)
uint32_t cudbgIpcFlag;
uint32_t cudbgApiClientPid;
uint32_t cudbgApiClientRevision;
uint32_t cudbgSessionId;
uint32_t cudbgDebuggerInitialized;
uint32_t cudbgAttachHandlerAvailable;
uint32_t cudbgResumeForAttachDetach;
uint32_t cudbgDebuggerCapabilities;

/* The kernel has no parameters, so every index is an invalid value. */
int cuFuncGetParamInfo(void);
int cuFuncGetParamInfo(void)
{
    return 1;
}

int cuInit(unsigned flags UNUSED)
{
    return 0;
}

int cuStreamCreate(void **stream, unsigned flags UNUSED)
{
    static atomic_uintptr_t streams;
    *stream = (void *)((atomic_fetch_add(&streams, 1) + 1) * 0x100);
    return 0;
}

int cuLaunchKernel(void *function UNUSED, unsigned grid_x UNUSED, unsigned grid_y UNUSED,
                   unsigned grid_z UNUSED, unsigned block_x UNUSED, unsigned block_y UNUSED,
                   unsigned block_z UNUSED, unsigned shared_bytes UNUSED, void *stream UNUSED,
                   void **arguments UNUSED, void **extra UNUSED)
{
    return 0;
}
