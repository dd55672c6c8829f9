#include "ctl/analysis/process/host.h"

#include <string.h>

#include "base/clock.h"
#include "snapshot/calls.h"

/* The host look ends at the first motion anywhere, before other streams have had their turn. */
#define STILL_BESIDE_MOTION SECOND

static bool is_other_gpu(const struct snapshot *snapshot, const struct snapshot_stream *stream,
                         const struct snapshot_kernel *kernel)
{
    return stream->device != kernel->device && snapshot_device(snapshot, stream->device);
}

const struct snapshot_launch *host_find_launch(struct symbolizer *symbolizer,
                                               const struct snapshot_kernel *kernel)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    const char *symbol =
        symbolizer_kernel_symbol(symbolizer, (uint32_t)(kernel - snapshot->kernels.items));
    const struct snapshot_launch *graph = NULL;
    vector_each (launch, &snapshot->launches) {
        const struct snapshot_stream *stream =
            host_find_stream(snapshot, launch->stream, launch->stream_id);
        if (launch->finished || (stream && stream->id && is_other_gpu(snapshot, stream, kernel)))
            continue;
        if (symbol && launch->kernel && strcmp(launch->kernel, symbol) == 0 &&
            dim3_equal(launch->grid, kernel->grid) && dim3_equal(launch->block, kernel->block))
            return launch;
        if (!graph && call_kind_of(launch->call) == CALL_GRAPH_LAUNCH)
            graph = launch;
    }
    return graph;
}

const struct snapshot_launch *host_running_launch(const struct snapshot *snapshot,
                                                  const struct snapshot_stream *stream)
{
    vector_each (launch, &snapshot->launches)
        if (same_stream(launch->stream, launch->stream_id, stream->handle, stream->id) &&
            !launch->finished)
            return launch;
    return NULL;
}

const struct snapshot_launch *host_looping_graph(const struct snapshot *snapshot)
{
    vector_each (stream, &snapshot->streams) {
        const struct snapshot_launch *launch = host_running_launch(snapshot, stream);
        if (launch && launch->conditional)
            return launch;
    }
    return NULL;
}

const struct snapshot_stream *host_find_stream(const struct snapshot *snapshot, uint64_t handle,
                                               uint32_t id)
{
    const struct snapshot_stream *found = NULL;
    vector_each (stream, &snapshot->streams)
        if (same_stream(handle, id, stream->handle, stream->id) &&
            (!found || stream->confirmed_busy > found->confirmed_busy))
            found = stream;
    return found;
}

static int64_t time_since(const struct snapshot *snapshot, int64_t queued,
                          const struct snapshot_stream *stream)
{
    int64_t since = MAXIMUM(queued, stream ? stream->progress : 0);
    return since > 0 ? elapsed(since, snapshot->time) : 0;
}

int64_t host_waited(const struct snapshot *snapshot, const struct snapshot_launch *launch)
{
    if (launch)
        return time_since(snapshot, launch->time,
                          host_find_stream(snapshot, launch->stream, launch->stream_id));
    int64_t moved = 0;
    vector_each (stream, &snapshot->streams)
        moved = MAXIMUM(moved, stream->progress);
    return time_since(snapshot, moved, NULL);
}

int64_t host_wait_lasted(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    return time_since(snapshot, wait->time,
                      host_find_stream(snapshot, wait->stream, wait->stream_id));
}

static bool is_on_stream(const struct snapshot_call *call, const struct snapshot_wait *wait)
{
    return call && wait && wait->stream &&
           same_stream(call->stream, call->stream_id, wait->stream, wait->stream_id);
}

const struct snapshot_call *host_blocked_call(const struct snapshot *snapshot,
                                              const struct snapshot_wait *wait)
{
    const struct snapshot_call *best = NULL;
    vector_each (call, &snapshot->calls) {
        bool related = is_on_stream(call, wait);
        bool best_related = is_on_stream(best, wait);
        if (!best || related > best_related ||
            (related == best_related && call->since < best->since))
            best = call;
    }
    return best;
}

size_t host_busy_streams(const struct snapshot *snapshot)
{
    size_t count = 0;
    vector_each (stream, &snapshot->streams)
        count += stream->confirmed_busy;
    return count;
}

int64_t host_since_launch(const struct snapshot *snapshot)
{
    int64_t latest = 0;
    vector_each (launch, &snapshot->launches)
        latest = MAXIMUM(latest, launch->time);
    return latest ? elapsed(latest, snapshot->time) : NEVER;
}

bool stream_stands_still(const struct snapshot *snapshot, const struct snapshot_stream *stream)
{
    return stream->confirmed_busy && !stream->moved && !stream->only_events &&
           (snapshot->look != SNAPSHOT_LOOK_MOVING ||
            elapsed(stream->progress, snapshot->time) >= STILL_BESIDE_MOTION);
}
