#include "health/health.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/scope.h"
#include "health/health_survey.h"

/* Older Xids are likelier to be an earlier job's than the cause of this stall. */
#define XID_LOOKBACK (600 * SECOND)

enum errand_state {
    ERRAND_RUNNING,
    ERRAND_DONE,
    ERRAND_ABANDONED, /* the thread frees it */
};

/* A survey on a thread of its own, which the caller can leave behind. */
struct health_errand {
    struct health_sources sources;
    pthread_t thread;
    struct health_survey survey;
    _Atomic enum errand_state state;
};

/* While one is stuck, another would only get stuck too. */
static atomic_int abandoned_errands;

static void *errand_run(void *argument)
{
    struct health_errand *errand = argument;
    health_survey_nvml(errand->sources.library, &errand->survey);
    if (atomic_exchange(&errand->state, ERRAND_DONE) == ERRAND_ABANDONED) {
        free(errand);
        abandoned_errands--;
    }
    return NULL;
}

static bool errand_start(struct health_errand *errand)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&errand->thread, NULL, errand_run, errand) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

/* False when the errand was abandoned, and so is no longer the caller's. */
static bool errand_await(struct health_errand *errand)
{
    struct timespec deadline = clock_timespec(clock_wall() + errand->sources.patience);
    if (pthread_timedjoin_np(errand->thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(errand->thread);
    if (atomic_exchange(&errand->state, ERRAND_ABANDONED) == ERRAND_DONE)
        return true;
    abandoned_errands++;
    return false;
}

/* When the oldest unfinished work last moved, by clock_now(). */
static int64_t stall_start(const struct snapshot *snapshot)
{
    int64_t now = clock_wall();
    int64_t start = now;
    vector_each (stream, &snapshot->streams) {
        if (stream->progress > 0)
            start = MINIMUM(start, stream->progress);
    }
    return clock_now() - (now - start);
}

static void describe_device(struct snapshot *snapshot, struct snapshot_device *device,
                            const struct health_survey *survey)
{
    const struct health_gpu *match = NULL;
    for (const struct health_gpu *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
        if (gpu->bus != device->pci_bus || gpu->device != device->pci_device)
            continue;
        if (match) {
            /* The debugger API gives no PCI domain. */
            snapshot_note(snapshot,
                          "The health of GPU %u is unknown: several GPUs here differ in their PCI "
                          "domain alone.",
                          device->index);
            return;
        }
        match = gpu;
    }
    if (!match && !survey->some_lost)
        return;
    static const struct health_gpu lost = {
        .health = {
            .available = true, .corrected_errors = -1, .uncorrected_errors = -1, .lost = true}};
    if (!match)
        match = &lost;
    vector_deinit(&device->health.xids);
    device->health = match->health;
    for (size_t i = 0; i < match->xid_count; i++)
        vector_append(&device->health.xids, match->xids[i]);
}

/* A GPU that cannot be read is not among the snapshot's devices, and is the likeliest to be ill. */
static void describe_host(struct snapshot *snapshot, const struct health_survey *survey)
{
    if (survey->some_lost)
        snapshot_note(snapshot, "NVML says that a GPU of this host has fallen off the bus.");
    for (const struct health_gpu *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
        for (size_t i = 0; i < gpu->xid_count; i++)
            snapshot_note(snapshot, "This host's GPU at %04x:%02x:%02x raised Xid %u.", gpu->domain,
                          gpu->bus, gpu->device, gpu->xids[i]);
    }
}

struct health_errand *health_begin_from(const struct health_sources *sources)
{
    struct health_errand *errand = abandoned_errands > 0 ? NULL : calloc(1, sizeof *errand);
    if (!errand)
        return NULL;
    errand->sources = *sources;
    if (errand_start(errand))
        return errand;
    free(errand);
    return NULL;
}

struct health_errand *health_begin(void)
{
    static const struct health_sources system = {
        .library = "libnvidia-ml.so.1", .kernel_log = "/dev/kmsg", .patience = 2 * SECOND};
    return health_begin_from(&system);
}

void health_finish(struct health_errand *errand, struct snapshot *snapshot)
{
    if (!errand || !errand_await(errand)) {
        if (abandoned_errands > 0 || errand)
            snapshot_note(snapshot, "The GPU's health is unknown: NVML did not answer in time, so "
                                    "the driver is busy or failing.");
        return;
    }
    struct health_survey *survey = &errand->survey;
    if (survey->count)
        health_survey_log(errand->sources.kernel_log, stall_start(snapshot) - XID_LOOKBACK, survey);
    vector_each (device, &snapshot->devices)
        describe_device(snapshot, device, survey);
    if (snapshot->devices.count == 0)
        describe_host(snapshot, survey);
    free(errand);
}
