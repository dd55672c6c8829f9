/* long-loop, for one launch of a graph that goes on and on. */
#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"

/* For which a graph may run one kernel after another before it is taken to loop. */
#define LONGEST_GRAPH (10 * SECOND)

static bool runs_again(const struct gpu_state *gpu, const struct snapshot_kernel *kernel)
{
    vector_each (other, &gpu->snapshot->kernels)
        if (other != kernel && other->device == kernel->device && other->entry == kernel->entry)
            return true;
    return false;
}

void check_graph_loop(const struct gpu_state *gpu, struct finding *finding)
{
    const struct snapshot *snapshot = gpu->snapshot;
    const struct snapshot_launch *launch = finding->kernel
                                               ? host_find_launch(gpu->symbolizer, finding->kernel)
                                               : host_looping_graph(snapshot);
    const struct snapshot_stream *stream =
        launch ? host_find_stream(snapshot, launch->stream, launch->stream_id) : NULL;
    if (!stream || launch->kernel || !stream_stands_still(snapshot, stream))
        return;
    /* Each round of a conditional node looks like the same kernel, so no progress within it tells.
     * A graph can also launch itself again from the GPU. */
    if (launch->conditional || (finding->kernel && runs_again(gpu, finding->kernel) &&
                                host_waited(snapshot, launch) > LONGEST_GRAPH)) {
        if (finding->kind == FINDING_UNKNOWN)
            finding->progress = (struct progress){0};
        finding->kind = FINDING_LONG_LOOP;
        finding->priority = PRIORITY_PROGRESS;
        finding->launch = launch;
        finding->progress.evidence = EVIDENCE_KERNEL_FINISHED;
    }
}
