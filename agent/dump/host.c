#include "agent/dump/host.h"

#include "agent/dump/report.h"
#include "agent/gpu/capture.h"
#include "agent/queue/poller.h"
#include "agent/record/callbacks.h"
#include "agent/record/history.h"
#include "agent/record/kernels.h"
#include "agent/runtime/process.h"
#include "agent/stacks/launch_stacks.h"
#include "base/scope.h"

#define REFRESH_PATIENCE (100 * MILLISECOND)

static int by_time(const void *left, const void *right)
{
    const struct snapshot_wait *a = left;
    const struct snapshot_wait *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void host_describe(struct snapshot *snapshot, const char *trigger)
{
    process_describe(snapshot);
    snapshot->trigger = strdup(trigger);
    snapshot->time = clock_wall();
    threads_describe(snapshot);
    streams_describe(snapshot, clock_now() - 2 * REFRESH_PATIENCE);
    history_describe(snapshot);
    callbacks_describe(snapshot);
    kernels_describe(snapshot);
    if (snapshot->waits.count)
        qsort(snapshot->waits.items, snapshot->waits.count, sizeof *snapshot->waits.items, by_time);
}

void host_examine(struct snapshot *snapshot, const char *trigger, bool may_use_loader)
{
    poller_refresh(clock_now() + REFRESH_PATIENCE);
    host_describe(snapshot, trigger);
    vector_each (wait, &snapshot->waits) {
        if (wait->running_thread && may_use_loader) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            wait->symbol = stack_name_address((const void *)wait->address);
    }
}

void host_recheck(struct snapshot *snapshot)
{
    int64_t began = clock_now();
    poller_refresh(began + REFRESH_PATIENCE);
    vector_deinit(&snapshot->streams);
    streams_describe(snapshot, began);
    history_describe_progress(snapshot);
}

char *host_save(struct session *session, const char *trigger)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    host_describe(&snapshot, trigger);
    struct capture capture = {.session = session, .snapshot = &snapshot, .evidence = true};
    struct error error;
    if (!capture_sample(&capture, true, &error))
        capture_fail(&capture, &error);
    capture_finish(&capture);
    return report_save(&snapshot);
}
