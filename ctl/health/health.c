#include "ctl/health/health.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"
#include "ctl/health/survey.h"
#include "snapshot/xid.h"

/* Older Xids are likelier to be an earlier job's than the cause of this stall. */
#define XID_LOOKBACK (600 * SECOND)

enum query_state {
    QUERY_RUNNING,
    QUERY_DONE,
    QUERY_ABANDONED, /* the thread frees it */
};

/* A survey on a thread of its own, which the caller can leave behind. */
struct health_query {
    struct health_sources sources;
    pthread_t thread;
    struct health_survey survey;
    _Atomic enum query_state state;
};

/* While one is stuck, another would only get stuck too. */
static atomic_int abandoned_queries;

static void *query_run(void *argument)
{
    struct health_query *query = argument;
    health_survey_nvml(query->sources.library, &query->survey);
    if (atomic_exchange(&query->state, QUERY_DONE) == QUERY_ABANDONED) {
        free(query);
        abandoned_queries--;
    }
    return NULL;
}

static bool query_start(struct health_query *query)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&query->thread, NULL, query_run, query) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

/* False when the query was abandoned, and so is no longer the caller's. */
static bool query_await(struct health_query *query)
{
    struct timespec deadline = clock_timespec(clock_wall() + query->sources.patience);
    if (pthread_timedjoin_np(query->thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(query->thread);
    if (atomic_exchange(&query->state, QUERY_ABANDONED) == QUERY_DONE)
        return true;
    abandoned_queries++;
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
        if (gpu->bus != device->pci_bus || gpu->device != device->pci_device ||
            (device->pci_domain != SNAPSHOT_NONE && gpu->domain != device->pci_domain))
            continue;
        if (match) {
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
    if (match)
        device->pci_domain = match->domain;
    else
        match = &lost;
    free(device->health.uuid);
    vector_deinit(&device->health.xids);
    device->health = match->health;
    device->health.log_read = survey->log_read;
    device->health.uuid = *match->uuid ? strdup(match->uuid) : NULL;
    for (size_t i = 0; i < match->xid_count; i++)
        vector_append(&device->health.xids, match->xids[i]);
}

/* A GPU that cannot be read is not among the snapshot's devices, and is the likeliest to be ill. */
static void describe_host(struct snapshot *snapshot, const struct health_survey *survey)
{
    if (survey->some_lost)
        snapshot_note(snapshot, "NVML says that a GPU of this host has fallen off the bus.");
    for (const struct health_gpu *gpu = survey->gpus; gpu < survey->gpus + survey->count; gpu++) {
        for (size_t i = 0; i < gpu->xid_count; i++) {
            if (xid_classify(gpu->xids[i]) != XID_HARMLESS)
                snapshot_note(snapshot, "This host's GPU at %04x:%02x:%02x (%s) raised Xid %u.",
                              gpu->domain, gpu->bus, gpu->device,
                              *gpu->uuid ? gpu->uuid : "UUID unknown", gpu->xids[i]);
        }
    }
}

struct health_query *health_begin_from(const struct health_sources *sources)
{
    struct health_query *query = abandoned_queries > 0 ? NULL : calloc(1, sizeof *query);
    if (!query)
        return NULL;
    query->sources = *sources;
    if (query_start(query))
        return query;
    free(query);
    return NULL;
}

struct health_query *health_begin(void)
{
    static const struct health_sources system = {
        .library = "libnvidia-ml.so.1", .kernel_log = "/dev/kmsg", .patience = 2 * SECOND};
    return health_begin_from(&system);
}

void health_finish(struct health_query *query, struct snapshot *snapshot)
{
    if (!query || !query_await(query)) {
        if (abandoned_queries > 0 || query)
            snapshot_note(snapshot, "The GPU's health is unknown: NVML did not answer in time, so "
                                    "the driver is busy or failing.");
        return;
    }
    struct health_survey *survey = &query->survey;
    if (survey->count)
        health_survey_log(query->sources.kernel_log, stall_start(snapshot) - XID_LOOKBACK,
                          snapshot->pid, survey);
    vector_each (device, &snapshot->devices)
        describe_device(snapshot, device, survey);
    if (snapshot->devices.count == 0)
        describe_host(snapshot, survey);
    free(query);
}
