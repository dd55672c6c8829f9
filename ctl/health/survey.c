#include "ctl/health/survey.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/prefix.h"
#include "base/scope.h"
#include "snapshot/xid.h"

enum {
    NVML_SUCCESS = 0,
    NVML_GPU_IS_LOST = 15,
    NVML_CORRECTED = 0,
    NVML_UNCORRECTED = 1,
    NVML_SINCE_DRIVER_LOAD = 0,
    NVML_EVENT_XID = 8,
    XID_FALLEN_OFF_THE_BUS = 79,
    EVENT_LIMIT = 256,
    LOG_RECORD_SIZE = 8192, /* /dev/kmsg refuses a read shorter than its record */
    LOG_READ_LIMIT = 1 << 18,
};

struct nvml_pci {
    char short_address[16];
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned product;
    unsigned subsystem;
    char address[32];
};

struct nvml_event {
    void *gpu;
    unsigned long long type;
    unsigned long long xid;
    unsigned instances[2];
};

/* The first five are required. */
struct nvml {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*open)(unsigned index, void **gpu);
    int (*pci)(void *gpu, struct nvml_pci *pci);
    int (*uuid)(void *gpu, char *uuid, unsigned size);
    int (*ecc)(void *gpu, int type, int period, unsigned long long *count);
    int (*retirement)(void *gpu, int *pending);
    int (*rows)(void *gpu, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                unsigned *failed);
    int (*events_create)(void **events);
    int (*events_watch)(void *gpu, unsigned long long types, void *events);
    int (*events_wait)(void *events, struct nvml_event *event, unsigned milliseconds);
    int (*events_free)(void *events);
};

/* The library is never unloaded: the job may be using it too. */
static bool nvml_load(const char *path, struct nvml *nvml)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    *nvml = (struct nvml){
        .init = dlsym(library, "nvmlInit_v2"),
        .shutdown = dlsym(library, "nvmlShutdown"),
        .count = dlsym(library, "nvmlDeviceGetCount_v2"),
        .open = dlsym(library, "nvmlDeviceGetHandleByIndex_v2"),
        .pci = dlsym(library, "nvmlDeviceGetPciInfo_v3"),
        .uuid = dlsym(library, "nvmlDeviceGetUUID"),
        .ecc = dlsym(library, "nvmlDeviceGetTotalEccErrors"),
        .retirement = dlsym(library, "nvmlDeviceGetRetiredPagesPendingStatus"),
        .rows = dlsym(library, "nvmlDeviceGetRemappedRows"),
        .events_create = dlsym(library, "nvmlEventSetCreate"),
        .events_watch = dlsym(library, "nvmlDeviceRegisterEvents"),
        .events_wait = dlsym(library, "nvmlEventSetWait_v2"),
        .events_free = dlsym(library, "nvmlEventSetFree"),
    };
    return nvml->init && nvml->shutdown && nvml->count && nvml->open && nvml->pci;
}

static void add_xid(struct health_gpu *gpu, uint32_t xid, bool names_job)
{
    if (!names_job && xid_classify(xid) == XID_APPLICATION)
        return;
    gpu->health.lost |= xid == XID_FALLEN_OFF_THE_BUS;
    for (size_t i = 0; i < gpu->xid_count; i++) {
        if (gpu->xids[i] == xid)
            return;
    }
    if (gpu->xid_count < HEALTH_XID_LIMIT)
        gpu->xids[gpu->xid_count++] = xid;
}

static bool succeeded(int status, bool *lost)
{
    *lost |= status == NVML_GPU_IS_LOST;
    return status == NVML_SUCCESS;
}

static int64_t read_error_count(const struct nvml *nvml, void *gpu, int type, bool *lost)
{
    unsigned long long count;
    if (!nvml->ecc || !succeeded(nvml->ecc(gpu, type, NVML_SINCE_DRIVER_LOAD, &count), lost))
        return -1;
    return (int64_t)MINIMUM(count, INT64_MAX);
}

static void read_memory_health(const struct nvml *nvml, void *gpu, struct snapshot_health *health)
{
    health->available = true;
    health->corrected_errors = read_error_count(nvml, gpu, NVML_CORRECTED, &health->lost);
    health->uncorrected_errors = read_error_count(nvml, gpu, NVML_UNCORRECTED, &health->lost);

    /* Ampere and later remap rows; earlier GPUs retire pages. */
    unsigned rows[2];
    unsigned remapping;
    unsigned failed;
    int retiring;
    if (nvml->rows &&
        succeeded(nvml->rows(gpu, &rows[0], &rows[1], &remapping, &failed), &health->lost)) {
        health->retirement_pending = remapping;
        health->remapping_failed = failed;
    } else if (nvml->retirement && succeeded(nvml->retirement(gpu, &retiring), &health->lost)) {
        health->retirement_pending = retiring;
    }
}

/* NVML keeps no history: this sees the Xids that a GPU raises while it is being surveyed. */
static void drain_events(const struct nvml *nvml, void *events, void *const *handles,
                         struct health_survey *survey)
{
    struct nvml_event event;
    for (int n = 0; n < EVENT_LIMIT && nvml->events_wait(events, &event, 0) == NVML_SUCCESS; n++) {
        for (size_t i = 0; i < survey->count; i++) {
            if (handles[i] == event.gpu && event.type == NVML_EVENT_XID)
                add_xid(&survey->gpus[i], (uint32_t)event.xid, false);
        }
    }
}

void health_survey_nvml(const char *library, struct health_survey *survey)
{
    struct nvml nvml;
    if (!nvml_load(library, &nvml) || !succeeded(nvml.init(), &survey->some_lost))
        return;
    void *events = NULL;
    bool watching = nvml.events_create && nvml.events_watch && nvml.events_wait &&
                    nvml.events_free && nvml.events_create(&events) == NVML_SUCCESS;
    unsigned count = 0;
    nvml.count(&count);

    void *handles[HEALTH_GPU_LIMIT] = {0};
    for (unsigned index = 0; index < MINIMUM(count, HEALTH_GPU_LIMIT); index++) {
        void *handle;
        struct nvml_pci pci;
        if (!succeeded(nvml.open(index, &handle), &survey->some_lost) ||
            !succeeded(nvml.pci(handle, &pci), &survey->some_lost))
            continue;
        if (watching)
            nvml.events_watch(handle, NVML_EVENT_XID, events);
        handles[survey->count] = handle;
        struct health_gpu *gpu = &survey->gpus[survey->count++];
        *gpu = (struct health_gpu){.domain = pci.domain, .bus = pci.bus, .device = pci.device};
        if (nvml.uuid && nvml.uuid(handle, gpu->uuid, sizeof gpu->uuid - 1) != NVML_SUCCESS)
            gpu->uuid[0] = '\0';
        read_memory_health(&nvml, handle, &gpu->health);
    }
    if (watching) {
        drain_events(&nvml, events, handles, survey);
        nvml.events_free(events);
    }
    nvml.shutdown();
}

/* Reads a number and steps past the separators that follow it. */
static uint64_t take_number(char **text, int base, const char *separators)
{
    uint64_t value = strtoull(*text, text, base);
    *text += strspn(*text, separators);
    return value;
}

/* "NVRM: Xid (PCI:0000:3b:00): 79, pid=4711, name=python, ..." */
static void read_message(char *text, uint32_t pid, struct health_survey *survey)
{
    static const char marker[] = "NVRM: Xid (";
    static const char pid_marker[] = ", pid=";
    if (!starts_with(text, marker))
        return;
    text += strlen(marker);
    if (starts_with(text, "PCI:"))
        text += strlen("PCI:");
    uint64_t domain = take_number(&text, 16, ":");
    uint64_t bus = take_number(&text, 16, ":");
    uint64_t device = take_number(&text, 16, "");
    text = strstr(text, "): "); /* under MIG an instance comes first */
    if (!text)
        return;
    text += strlen("): ");
    uint32_t xid = (uint32_t)take_number(&text, 10, "");
    bool names_job = pid && starts_with(text, pid_marker) &&
                     strtoull(text + strlen(pid_marker), NULL, 10) == pid;
    for (struct health_gpu *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
        if (xid && gpu->domain == domain && gpu->bus == bus && gpu->device == device)
            add_xid(gpu, xid, names_job);
    }
}

/* "4,1207,81723456,-;MESSAGE" has a level, a sequence number and microseconds. Returns whether the
 * record shows that none since `since` has been overwritten. */
static bool read_record(char *record, int64_t since, uint32_t pid, struct health_survey *survey)
{
    char *message = strchr(record, ';');
    if (!message || !isdigit((unsigned char)*record))
        return false;
    take_number(&record, 10, ",");
    uint64_t sequence = take_number(&record, 10, ",");
    if ((int64_t)take_number(&record, 10, ",") < since / MICROSECOND)
        return true;
    read_message(message + 1, pid, survey);
    return sequence == 0;
}

void health_survey_log(const char *path, int64_t since, uint32_t pid, struct health_survey *survey)
{
    SCOPED_CLOSE int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char records[LOG_RECORD_SIZE + 1];
    bool reaches_back = false;
    for (int n = 0; log >= 0 && n < LOG_READ_LIMIT; n++) {
        ssize_t size = read(log, records, LOG_RECORD_SIZE);
        if (size < 0 && errno == EPIPE) { /* records were overwritten meanwhile */
            reaches_back = false;
            continue;
        }
        if (size <= 0) {
            survey->log_read = reaches_back && (size == 0 || errno == EAGAIN);
            return;
        }
        records[size] = '\0';
        for (char *rest = records; rest;)
            reaches_back |= read_record(strsep(&rest, "\n"), since, pid, survey);
    }
}
