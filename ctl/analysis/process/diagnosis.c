#include "ctl/analysis/process/diagnosis.h"

#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"

static bool has_breakpoint(struct warp_range warps)
{
    warps_each (view, warps)
        if (view->warp->at_breakpoint)
            return true;
    return false;
}

/* With a programmatic dependent launch, the producer waits so, and the rest of its block for it. */
static bool waits_for_earlier_kernel(const struct kernel_view *kernel)
{
    return warps_lane_states(kernel->warps) & STATE(GRID_WAIT);
}

static enum gap find_gap(const struct kernel_view *kernel)
{
    unsigned states = warps_states(kernel->warps);
    const struct warp_view *unseen = warps_find(kernel->warps, STATE(UNSEEN));
    if (has_breakpoint(kernel->warps))
        return GAP_BREAKPOINT;
    if (unseen && !replay_code(&kernel->gpu->replay, kernel->index, unseen->pc).cubin)
        return GAP_CODE;
    if (waits_for_earlier_kernel(kernel))
        return GAP_GRID_WAIT;
    if (kernel->gpu->snapshot->samples.count == 1)
        return GAP_SECOND_SAMPLE;
    if (kernel->unsettled)
        return GAP_TURN;
    return states & ~(STATE(UNSEEN) | STATE(BARRIER)) ? GAP_NO_WAIT : GAP_REGISTERS;
}

static void add_unexplained(const struct kernel_view *kernel)
{
    struct finding finding = {.kind = FINDING_UNKNOWN,
                              .kernel = kernel->facts,
                              .warps = kernel->warps.count,
                              .gap = find_gap(kernel)};
    if (finding.gap == GAP_GRID_WAIT && kernel->warps.count < kernel->gpu->warps.count)
        finding.priority = PRIORITY_VICTIM;
    else if (finding.gap == GAP_BREAKPOINT)
        finding.priority = PRIORITY_BREAKPOINT;
    else
        finding.priority = kernel->gpu->snapshot->samples.count > 1 && !kernel->unsettled
                               ? PRIORITY_STALLED
                               : PRIORITY_UNKNOWN;
    if (finding.gap != GAP_BREAKPOINT && finding.priority != PRIORITY_VICTIM)
        check_graph_loop(kernel->gpu, &finding);
    finding_tally(&finding, kernel->warps, STATES_ALL);
    finding_add(kernel->diagnosis, &finding);
}

/* Returns whether one of them is a cause. */
static bool find_waits(const struct kernel_view *kernel)
{
    bool explained = find_endless_loops(kernel);
    explained |= find_register_wait(kernel);
    explained |= find_warp_wait(kernel);
    explained |= find_polling(kernel) && !kernel->unsettled;
    explained |= find_cluster_wait(kernel);
    return find_barrier_waits(kernel) || explained;
}

/* Waits come and go in a kernel that runs, so only those that have stood still count. */
static void examine_running_kernel(struct kernel_view *kernel)
{
    struct kernel_view stuck = *kernel;
    stuck.warps = find_stuck_blocks(kernel);
    kernel->unsettled = kernel->under_way = true;
    find_endless_loops(kernel);
    if (stuck.warps.count == 0 || !find_waits(&stuck))
        find_polling(kernel);
    /* Only a late block holds its cluster for long. */
    if (warps_find(kernel->warps, STATE(TIMED)))
        find_cluster_wait(kernel);
}

static void examine_kernel(struct kernel_view *kernel)
{
    const struct gpu_state *gpu = kernel->gpu;
    bool one_sample = gpu->snapshot->samples.count == 1;
    if (one_sample && has_breakpoint((struct warp_range){gpu->warps.items, gpu->warps.count})) {
        add_unexplained(kernel);
        return;
    }
    bool comparable = samples_are_comparable(kernel);
    if (comparable && find_progress(kernel)) {
        examine_running_kernel(kernel);
        return;
    }
    kernel->unsettled =
        one_sample ? (warps_lane_states(kernel->warps) & STATES_BUSY) != 0 : !comparable;
    kernel->unsettled |= waits_for_earlier_kernel(kernel);
    if (!find_waits(kernel))
        add_unexplained(kernel);
}

/* The job may be healthy, so only a host function that is running can be a cause. */
static void examine_host_look(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    bool moving = snapshot->look == SNAPSHOT_LOOK_MOVING;
    int64_t progress = 0;
    vector_each (stream, &snapshot->streams) {
        moving |= stream->moved;
        progress = MAXIMUM(progress, stream->progress);
    }
    struct finding finding = {.priority = PRIORITY_PROGRESS,
                              .interval = progress && !moving ? elapsed(progress, snapshot->time)
                                                              : snapshot->watched};
    if (snapshot->look == SNAPSHOT_LOOK_IDLE) {
        finding.kind = FINDING_IDLE;
    } else if (moving) {
        finding.kind = FINDING_PROGRESSING;
        finding.progress.evidence = EVIDENCE_LAUNCHES;
    } else {
        finding.gap = GAP_UNREAD;
    }
    finding_add(diagnosis, &finding);
    if (snapshot->look == SNAPSHOT_LOOK_REFUSED)
        find_stream_waits(diagnosis);
}

static void examine(struct diagnosis *diagnosis)
{
    const struct gpu_state *gpu = &diagnosis->gpu;
    if (find_faults(diagnosis))
        return;
    if (gpu->snapshot->look != SNAPSHOT_LOOK_GPU && gpu->warps.count == 0) {
        examine_host_look(diagnosis);
        return;
    }
    struct warp_range rest = {gpu->warps.items, gpu->warps.count};
    for (struct warp_range warps; warps_next_kernel(&rest, &warps);) {
        uint32_t index = warps.warps->warp->kernel;
        examine_kernel(&(struct kernel_view){diagnosis, gpu, warps, index,
                                             .facts = &gpu->snapshot->kernels.items[index]});
    }
    bool explained = find_later_kernels(diagnosis);
    explained |= find_stream_waits(diagnosis);
    if (gpu->warps.count == 0 && !explained)
        explain_empty_gpu(diagnosis);
}

static void add_context(const struct diagnosis *diagnosis, struct finding *finding)
{
    const struct snapshot_device *device =
        snapshot_device(diagnosis->gpu.snapshot, finding->kernel->device);
    finding->launch = host_find_launch(diagnosis->gpu.symbolizer, finding->kernel);
    finding->unverified =
        finding->kind != FINDING_FAULT && device && device->architecture != VERIFIED_ARCHITECTURE;
    vector_each (other, &diagnosis->findings)
        finding->other_kernel_moves |=
            (other->kind == FINDING_PROGRESSING || other->kind == FINDING_LONG_LOOP) &&
            other->kernel != finding->kernel;
}

bool diagnosis_init(struct diagnosis *diagnosis, struct symbolizer *symbolizer)
{
    if (!gpu_state_init(&diagnosis->gpu, symbolizer))
        return false;
    examine(diagnosis);
    find_collective_wait(diagnosis);
    find_host_deadlocks(diagnosis);
    if (diagnosis->failed)
        return false;
    vector_each (finding, &diagnosis->findings)
        if (finding->kernel && finding->priority != PRIORITY_VICTIM)
            add_context(diagnosis, finding);
    weigh_findings(diagnosis);
    const struct finding *first = diagnosis->findings.items;
    diagnosis->blocked = host_blocked_call(symbolizer->snapshot,
                                           first->kind == FINDING_STREAM_WAIT ? first->wait : NULL);
    return true;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
    gpu_state_deinit(&diagnosis->gpu);
    vector_deinit(&diagnosis->findings);
    vector_deinit(&diagnosis->still_warps);
}
