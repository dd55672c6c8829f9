/* unknown: the facts, and what was missing. */
#include "ctl/analysis/process/rules.h"

enum {
    ROW_LIMIT = 5
};

struct gap {
    const char *name; /* of what is missing */
    const char *summary;
    const char *advice;
};

static bool has_breakpoint(struct warp_range warps)
{
    warps_each (view, warps)
        if (view->warp->at_breakpoint)
            return true;
    return false;
}

static struct gap find_gap(const struct kernel_view *kernel)
{
    const struct gpu_state *gpu = kernel->gpu;
    unsigned states = warps_states(kernel->warps);
    const struct warp_view *unseen = warps_find(kernel->warps, STATE(UNSEEN));
    if (unseen && !replay_code(&gpu->replay, kernel->index, unseen->pc).cubin)
        return (struct gap){
            "code", "the kernel's code is not in the snapshot, or is for a GPU older than sm_80",
            NULL};
    if (states & STATE(ENDLESS))
        return (struct gap){"cause", "warps run a loop that polls nothing and that nothing can end",
                            "A flag that is not read through a volatile or atomic access is read "
                            "once, before the loop."};
    if (states == STATE(GRID_WAIT))
        return (struct gap){"cause",
                            "the kernel waits for the one before it in its stream to finish", NULL};
    if (gpu->snapshot->samples.count == 1)
        return (struct gap){"second-sample",
                            "not every warp waits, and one sample cannot tell slow from stuck",
                            "A dump of the running process takes two samples."};
    if (!(states & ~(STATE(UNSEEN) | STATE(BARRIER))))
        return (struct gap){
            "registers", "no warp's registers were captured, so what they do cannot be told", NULL};
    return (struct gap){
        "cause",
        "nothing changed between the samples, yet no warp can be shown to wait for anything",
        "Look for a loop that cannot converge, as on a NaN, and for a flag that is polled through "
        "a cache."};
}

void report_unexplained(const struct kernel_view *kernel)
{
    struct gap gap = {"second-sample",
                      "the GPU is stopped at a breakpoint, so its warps are held, not stuck", NULL};
    enum priority priority = PRIORITY_BREAKPOINT;
    if (!has_breakpoint(kernel->warps)) {
        gap = find_gap(kernel);
        priority = kernel->gpu->snapshot->samples.count > 1 ? PRIORITY_STALLED : PRIORITY_UNKNOWN;
    }
    if (warps_states(kernel->warps) == STATE(GRID_WAIT) &&
        kernel->warps.count < kernel->gpu->warps.count)
        priority = PRIORITY_VICTIM;
    json_object *finding = finding_add(kernel->findings, "unknown", priority);
    finding_summarize(finding, "%s", gap.summary);
    finding_set_kernel(finding, kernel->gpu, kernel->index, kernel->warps.count);
    json_set_text(finding, "missing", gap.name);
    json_set_text(finding, "advice", gap.advice);
    finding_warps_rows(finding, kernel->gpu, kernel->warps, STATES_ALL, ROW_LIMIT);
}
