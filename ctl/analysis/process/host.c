#include "ctl/analysis/process/host.h"

#include <string.h>

#include "base/clock.h"
#include "snapshot/calls.h"

const struct snapshot_launch *host_find_launch(struct symbolizer *symbolizer,
                                               const struct snapshot_kernel *kernel)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    const char *symbol =
        symbolizer_kernel_symbol(symbolizer, (uint32_t)(kernel - snapshot->kernels.items));
    const struct snapshot_launch *graph = NULL;
    vector_each (launch, &snapshot->launches) {
        if (launch->finished)
            continue;
        if (symbol && launch->kernel && strcmp(launch->kernel, symbol) == 0 &&
            dim3_equal(launch->grid, kernel->grid) && dim3_equal(launch->block, kernel->block))
            return launch;
        if (!graph && call_kind_of(launch->call) == CALL_GRAPH_LAUNCH)
            graph = launch;
    }
    return graph;
}

const struct snapshot_launch *host_running_launch(const struct snapshot *snapshot, uint64_t stream)
{
    vector_each (launch, &snapshot->launches)
        if (launch->stream == stream && !launch->finished)
            return launch;
    return NULL;
}

const struct snapshot_call *host_blocked_call(const struct snapshot *snapshot, uint64_t stream)
{
    const struct snapshot_call *best = NULL;
    vector_each (call, &snapshot->calls) {
        bool related = stream && call->stream == stream;
        bool best_related = best && stream && best->stream == stream;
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
