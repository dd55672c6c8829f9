/* fault: an exception that was caught while attached. */
#include "ctl/analysis/process/rules.h"
#include "snapshot/exception.h"

enum {
    FAULT_LIMIT = 4
};

static const struct warp_view *find_view(const struct gpu_state *gpu, uint32_t warp)
{
    vector_each (view, &gpu->warps)
        if (view->warp == &gpu->replay.sample->warps.items[warp])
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

static void report_fault(const struct gpu_state *gpu, struct findings *findings,
                         const struct snapshot_fault *fault)
{
    const char *name = fault->name ? fault->name : "exception";
    json_object *finding = finding_add(findings, "fault", PRIORITY_FAULT);
    json_set_text(finding, "exception", name);
    json_set_integer(finding, "code", fault->code);
    json_set_integer(finding, "device", fault->device);
    json_set_integer(finding, "sm", fault->sm);
    if (fault->pc)
        json_set_hex(finding, "pc", fault->pc);
    const struct warp_view *view =
        fault->warp == SNAPSHOT_NONE ? NULL : find_view(gpu, fault->warp);
    if (!view) {
        finding_summarize(finding, "%s on SM %u, in a warp that has since exited", name, fault->sm);
        return;
    }

    size_t warps = 0;
    vector_each (other, &gpu->snapshot->faults)
        warps += is_same_mistake(other, fault);
    const struct snapshot_kernel *kernel = &gpu->snapshot->kernels.items[view->warp->kernel];
    struct dim3 thread =
        dim3_unflatten((uint64_t)view->warp->first_thread + fault->lane, kernel->block);
    if (has_overflowed(fault, view)) {
        name = "likely stack overflow (a bad local address in a recursion)";
        json_set_boolean(finding, "stack_overflow", true);
        json_set_text(finding, "advice", "Bound the recursion, or raise cudaLimitStackSize.");
    }
    finding_summarize(finding, "%s in thread %s of block %s", name,
                      phrase_index(thread, kernel->block).text,
                      phrase_index(view->warp->block, kernel->grid).text);
    finding_set_kernel(finding, gpu, view->warp->kernel, warps);
    json_set_dim3(finding, "block", view->warp->block);
    json_set_dim3(finding, "thread", thread);
    struct warp_view place = *view;
    place.state = STATE_WORKING;
    place.pc =
        fault->pc ? fault->pc : snapshot_lane_pc(gpu->replay.sample, view->warp, fault->lane);
    finding_warps_row(finding, &place, warps, "faulted here");
}

bool find_faults(const struct gpu_state *gpu, struct findings *findings)
{
    const struct snapshot_fault *reported[FAULT_LIMIT];
    size_t count = 0;
    /* Those whose warp is still there can say more. */
    for (int exited = 0; exited < 2; exited++) {
        vector_each (fault, &gpu->snapshot->faults) {
            bool skip = count == FAULT_LIMIT || (fault->warp == SNAPSHOT_NONE) != exited;
            for (size_t i = 0; i < count; i++)
                skip |= is_same_mistake(reported[i], fault);
            if (skip)
                continue;
            reported[count++] = fault;
            report_fault(gpu, findings, fault);
        }
    }
    return count > 0;
}
