/* What holds for findings of every kind: which is the cause, how sure it is, and since when. */
#include <string.h>

#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"
#include "snapshot/calls.h"
#include "snapshot/nccl.h"

/* For which a call that only sometimes waits for the GPU must have lasted. */
#define HELD_CALL_TIME (100 * MILLISECOND)

static struct warp_range warps_of(const struct finding *finding)
{
    const struct gpu_state *gpu = finding->gpu;
    struct warp_range rest = {gpu->warps.items, gpu->warps.count};
    for (struct warp_range warps; warps_next_kernel(&rest, &warps);)
        if (&gpu->snapshot->kernels.items[warps.warps->warp->kernel] == finding->kernel)
            return warps;
    return rest;
}

/* A word in global memory can be written by the host or another GPU, so a plain spin is never
 * proven. With one sample, a copy or an arrival may be on its way. */
static bool is_proven(const struct finding *finding)
{
    bool clustered = finding->kernel && dim3_volume(finding->kernel->cluster) > 1;
    bool twice = finding->gpu->snapshot->samples.count > 1;
    switch (finding->kind) {
    case FINDING_FAULT:
        return true;
    case FINDING_SPIN_WAIT:
    case FINDING_MBARRIER_WAIT:
    case FINDING_BARRIER_WAIT:
        return twice && warps_wait_for_each_other(clustered ? warps_of(finding) : finding->block);
    case FINDING_CLUSTER_WAIT:
        return twice && warps_wait_for_each_other(warps_of(finding));
    case FINDING_WARP_WAIT:
    case FINDING_REGISTER_WAIT:
        return twice && finding->proven;
    case FINDING_NOT_RESIDENT: {
        const struct sass_simulation *simulation = &finding->example->thread->simulation;
        return twice && !simulation->timed && !simulation->counted && simulation->poll_count == 1 &&
               warps_of(finding).count == finding->gpu->warps.count;
    }
    default:
        return finding->proven;
    }
}

static const struct snapshot_call *find_held_call(const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    const struct snapshot_launch *launch = finding->launch;
    const struct snapshot_stream *stream =
        launch ? host_find_stream(snapshot, launch->stream, launch->stream_id) : NULL;
    vector_each (call, &snapshot->calls)
        if (stream && call->call && call->waits_for_context &&
            call->waits_for_context == stream->context && call->since >= launch->time &&
            call_kind_of(call->call) != CALL_CONTEXT_WAIT &&
            elapsed(call->since, snapshot->time) >= HELD_CALL_TIME)
            return call;
    return NULL;
}

/* It had finished when the stream last moved, or became busy. */
static int64_t time_of_previous_launch(const struct snapshot *snapshot,
                                       const struct snapshot_launch *launch)
{
    int64_t began = snapshot->time - host_waited(snapshot, launch);
    for (const struct snapshot_launch *other = launch; other-- > snapshot->launches.items;)
        if (other->finished && other->handle == launch->handle && other->stream == launch->stream)
            return MAXIMUM(elapsed(other->time, began), MILLISECOND);
    return 0;
}

static bool is_collective(const struct finding *finding)
{
    const struct gpu_state *gpu = finding->gpu;
    return finding->kernel &&
           nccl_is_kernel(symbolizer_kernel_symbol(
               gpu->symbolizer, (uint32_t)(finding->kernel - gpu->snapshot->kernels.items)));
}

/* A collective waits for other ranks, which are most likely held up by what is found here. */
static void put_own_cause_first(struct diagnosis *diagnosis)
{
    struct finding *first = diagnosis->findings.items;
    vector_each (finding, &diagnosis->findings) {
        if (finding->role != ROLE_CAUSE || !finding->kernel)
            return;
        if (is_collective(finding))
            continue;
        struct finding own = *finding;
        memmove(first + 1, first, (size_t)(finding - first) * sizeof *first);
        *first = own;
        return;
    }
}

/* The finding about the block that a cluster waits for tells why, and is no victim of it. */
static enum role role_beside(const struct finding *cause, const struct finding *other)
{
    bool same_kernel = cause->kernel && cause->kernel == other->kernel;
    return same_kernel && cause->kind != FINDING_CLUSTER_WAIT && other->kind != FINDING_ENDLESS_LOOP
               ? ROLE_VICTIM
               : ROLE_STATE;
}

static void keep_working_tallies(struct finding *finding)
{
    size_t kept = 0;
    for (size_t i = 0; i < finding->tally_count; i++)
        if (finding->tallies[i].example->state == STATE_WORKING)
            finding->tallies[kept++] = finding->tallies[i];
    finding->tally_count = kept;
}

void weigh_findings(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    put_own_cause_first(diagnosis);
    const struct finding *cause = NULL;
    vector_each (finding, &diagnosis->findings) {
        if (finding->kind == FINDING_STREAM_WAIT)
            finding->waited = host_wait_lasted(snapshot, finding->wait);
        else if (finding->kind != FINDING_FAULT && (finding->kernel || finding->launch))
            finding->waited = host_waited(snapshot, finding->launch);
        if (finding->kind == FINDING_LONG_LOOP && finding->launch)
            finding->progress.earlier = time_of_previous_launch(snapshot, finding->launch);
        if (cause && cause->kernel == finding->kernel && finding->priority == PRIORITY_PROGRESS)
            keep_working_tallies(finding);
        if (finding->role != ROLE_CAUSE)
            continue;
        finding->proven = is_proven(finding);
        /* Each fault is one of its own. */
        if (cause && finding->kind != FINDING_FAULT)
            finding->role = role_beside(cause, finding);
        else if (finding->kind == FINDING_SPIN_WAIT && !finding->proven)
            finding->held_call = find_held_call(finding);
        /* What else its blocks do is told once, with the cause. */
        if (finding->role == ROLE_VICTIM && finding->kind != FINDING_CLUSTER_WAIT)
            finding->tally_count = 0;
        cause = cause ? cause : finding;
    }
}
