/* fault: an exception that was caught while attached. */
#include "ctl/analysis/process/rules.h"
#include "snapshot/exception.h"

enum {
    FAULT_LIMIT = 4
};

static const struct warp_view *find_view(const struct gpu_state *gpu, uint32_t warp)
{
    vector_each (view, &gpu->warps)
        if (view->warp - gpu->replay.sample->warps.items == warp)
            return view;
    return NULL;
}

/* Many warps usually make one mistake at once. */
static bool is_same_mistake(const struct snapshot_fault *a, const struct snapshot_fault *b)
{
    return a->device == b->device && a->code == b->code && a->pc == b->pc;
}

/* The hardware reports the end of the stack as a bad local address. */
static bool has_overflowed(const struct snapshot_fault *fault, const struct warp_view *view)
{
    const struct snapshot_probe *probe = view->thread ? view->thread->probe : NULL;
    if (fault->code != EXCEPTION_OUT_OF_RANGE_ADDRESS || !probe)
        return false;
    for (size_t i = 1; i < probe->callers.count; i++) {
        if (probe->callers.items[i] == probe->callers.items[0])
            return true;
    }
    return false;
}

static void add_fault(struct diagnosis *diagnosis, const struct snapshot_fault *fault)
{
    const struct gpu_state *gpu = &diagnosis->gpu;
    struct finding finding = {FINDING_FAULT, PRIORITY_FAULT, .fault.record = fault};
    const struct warp_view *view = find_view(gpu, fault->warp);
    if (view) {
        finding.example = view;
        finding.kernel = &gpu->snapshot->kernels.items[view->warp->kernel];
        finding.pc =
            fault->pc ? fault->pc : snapshot_lane_pc(gpu->replay.sample, view->warp, fault->lane);
        finding.fault.stack_overflow = has_overflowed(fault, view);
        vector_each (other, &gpu->snapshot->faults)
            finding.warps += is_same_mistake(other, fault);
    }
    finding_add(diagnosis, &finding);
}

bool find_faults(struct diagnosis *diagnosis)
{
    const struct snapshot_fault *reported[FAULT_LIMIT];
    size_t count = 0;
    /* Those whose warp is still there can say more. */
    for (int exited = 0; exited < 2; exited++) {
        vector_each (fault, &diagnosis->gpu.snapshot->faults) {
            bool skip = count == FAULT_LIMIT || (fault->warp == SNAPSHOT_NONE) != exited;
            for (size_t i = 0; i < count; i++)
                skip |= is_same_mistake(reported[i], fault);
            if (skip)
                continue;
            reported[count++] = fault;
            add_fault(diagnosis, fault);
        }
    }
    return count > 0;
}
