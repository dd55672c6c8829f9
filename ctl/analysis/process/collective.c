/* A process that waits for other ranks. Where NCCL spins is of no use to anybody. */
#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"
#include "snapshot/nccl.h"
#include "snapshot/operation.h"

static bool is_about_the_wait(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    if (finding->kind == FINDING_FAULT || finding->kind == FINDING_PROGRESSING ||
        (finding->kind == FINDING_LONG_LOOP && finding->progress.waits_go_on) ||
        finding->priority == PRIORITY_BREAKPOINT)
        return false;
    if (finding->kernel)
        return nccl_is_kernel(symbolizer_kernel_symbol(
            diagnosis->gpu.symbolizer, (uint32_t)(finding->kernel - snapshot->kernels.items)));
    if (finding->kind == FINDING_STREAM_WAIT)
        return finding->wait == operation_signal_wait(snapshot);
    const struct snapshot_operation *first = operation_unfinished(snapshot);
    if (finding->kind == FINDING_IDLE)
        return first && first->state == SNAPSHOT_STATE_CALLED &&
               elapsed(first->time, snapshot->time) >= SECOND;
    return finding->kind == FINDING_UNKNOWN && first && operations_are_sound(&snapshot->nccl) &&
           (snapshot->look == SNAPSHOT_LOOK_COLLECTIVE || operation_running(snapshot));
}

/* NCCL joins its streams and the program's with events, so each such wait follows from this one. */
static void drop_event_waits(struct diagnosis *diagnosis)
{
    for (size_t i = diagnosis->findings.count; i-- > 0;) {
        struct finding *finding = &diagnosis->findings.items[i];
        if (finding->kind == FINDING_STREAM_WAIT && finding->role != ROLE_CAUSE &&
            finding->wait->kind == SNAPSHOT_WAIT_EVENT)
            vector_remove(&diagnosis->findings, finding);
    }
}

void find_collective_wait(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    struct finding found = {.kind = FINDING_COLLECTIVE_WAIT, .priority = PRIORITY_COLLECTIVE};
    size_t kept = 0;
    vector_each (finding, &diagnosis->findings) {
        if (!is_about_the_wait(diagnosis, finding))
            diagnosis->findings.items[kept++] = *finding;
        else if (!found.kernel)
            found.kernel = finding->kernel;
    }
    if (kept == diagnosis->findings.count)
        return;
    diagnosis->findings.count = kept;
    drop_event_waits(diagnosis);
    warps_each (view, ((struct warp_range){diagnosis->gpu.warps.items, diagnosis->gpu.warps.count}))
        found.warps += &snapshot->kernels.items[view->warp->kernel] == found.kernel;
    if (operations_are_sound(&snapshot->nccl))
        found.operation = operation_running(snapshot) ?: operation_unfinished(snapshot);
    finding_add(diagnosis, &found);
}
