#include "tests/standin/nvml/nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define EXPORTED(declaration)                               \
    __attribute__((visibility("default"))) int declaration; \
    int declaration

enum {
    NOT_SUPPORTED = 3,
    TIMEOUT = 10,
    GPU_IS_LOST = 15,
    EVENT_XID = 8,
    PCI_SIZE = 68,
    PCI_DOMAIN_WORD = 4,
    PCI_BUS_WORD = 5,
};

struct mock_nvml mock_nvml;

/* For a process that is no test: MOCK_NVML is `ill`, for a GPU with errors, or `hang`. */
__attribute__((constructor)) static void read_variable(void)
{
    const char *wanted = getenv("MOCK_NVML");
    if (!wanted)
        return;
    mock_nvml.hang = strcmp(wanted, "hang") == 0;
    mock_nvml.gpus[mock_nvml.count++] = (struct mock_gpu){.bus = 1, .errors = {0, 2}};
}

EXPORTED(nvmlInit_v2(void))
{
    mock_nvml.initializations++;
    mock_nvml.open_handles++;
    while (mock_nvml.hang)
        clock_sleep(MILLISECOND);
    return 0;
}

EXPORTED(nvmlShutdown(void))
{
    mock_nvml.open_handles--;
    return 0;
}

EXPORTED(nvmlDeviceGetCount_v2(unsigned *count))
{
    *count = mock_nvml.count;
    return 0;
}

EXPORTED(nvmlDeviceGetHandleByIndex_v2(unsigned index, struct mock_gpu **gpu))
{
    *gpu = &mock_nvml.gpus[index];
    return (*gpu)->lost ? GPU_IS_LOST : 0;
}

EXPORTED(nvmlDeviceGetPciInfo_v3(const struct mock_gpu *gpu, unsigned *words))
{
    memset(words, 0, PCI_SIZE);
    words[PCI_DOMAIN_WORD] = gpu->domain;
    words[PCI_BUS_WORD] = gpu->bus;
    return 0;
}

EXPORTED(nvmlDeviceGetUUID(const struct mock_gpu *gpu, char *uuid, unsigned size))
{
    snprintf(uuid, size, "GPU-%x-%x", gpu->domain, gpu->bus);
    return 0;
}

EXPORTED(nvmlDeviceGetTotalEccErrors(const struct mock_gpu *gpu, int type, int lifetime,
                                     unsigned long long *count))
{
    *count = gpu->errors[type];
    return gpu->without_ecc || lifetime ? NOT_SUPPORTED : 0;
}

EXPORTED(nvmlDeviceGetRetiredPagesPendingStatus(const struct mock_gpu *gpu, unsigned *pending))
{
    *pending = gpu->pending;
    return gpu->retires_pages ? 0 : NOT_SUPPORTED;
}

EXPORTED(nvmlDeviceGetRemappedRows(const struct mock_gpu *gpu, unsigned *corrected,
                                   unsigned *uncorrected, unsigned *pending, unsigned *failed))
{
    if (gpu->retires_pages)
        return NOT_SUPPORTED;
    *corrected = 0;
    *uncorrected = 0;
    *pending = gpu->pending;
    *failed = gpu->failed;
    return 0;
}

EXPORTED(nvmlEventSetCreate(struct mock_nvml **events))
{
    *events = &mock_nvml;
    mock_nvml.open_handles++;
    return 0;
}

EXPORTED(nvmlDeviceRegisterEvents(struct mock_gpu *gpu, unsigned long long types,
                                  const struct mock_nvml *events))
{
    gpu->watched = events && (types & EVENT_XID);
    return 0;
}

EXPORTED(nvmlEventSetWait_v2(struct mock_nvml *events, uint64_t *event, unsigned milliseconds))
{
    for (struct mock_gpu *gpu = events->gpus; gpu < events->gpus + events->count; gpu++) {
        if (gpu->watched && gpu->xid) {
            event[0] = (uintptr_t)gpu;
            event[1] = EVENT_XID;
            event[2] = gpu->xid;
            gpu->xid = 0;
            return 0;
        }
    }
    clock_sleep(milliseconds * MILLISECOND);
    return TIMEOUT;
}

EXPORTED(nvmlEventSetFree(struct mock_nvml *events))
{
    events->open_handles--;
    return 0;
}
