/* unknown: the facts, and what was missing. */
#include "ctl/analysis/process/causes.h"

enum {
    ROW_LIMIT = 5
};

struct gap {
    const char *name; /* of what is missing */
    const char *summary;
    const char *advice;
};

static bool has_breakpoint(struct crowd warps)
{
    crowd_each (view, warps)
        if (view->warp->at_breakpoint)
            return true;
    return false;
}

static struct gap find_gap(const struct inquiry *inquiry)
{
    const struct scene *scene = inquiry->scene;
    unsigned stances = crowd_stances(inquiry->warps);
    const struct warp_view *unseen = crowd_find(inquiry->warps, STANCE(UNSEEN));
    if (unseen && !replay_code(&scene->replay, inquiry->kernel_index, unseen->pc).cubin)
        return (struct gap){
            "code", "the kernel's code is not in the snapshot, or is for a GPU older than sm_80",
            NULL};
    if (stances & STANCE(ENDLESS))
        return (struct gap){"cause", "warps run a loop that polls nothing and that nothing can end",
                            "A flag that is not read through a volatile or atomic access is read "
                            "once, before the loop."};
    if (stances == STANCE(GRID_WAIT))
        return (struct gap){"cause",
                            "the kernel waits for the one before it in its stream to finish", NULL};
    if (scene->snapshot->samples.count == 1)
        return (struct gap){"second-sample",
                            "not every warp waits, and one sample cannot tell slow from stuck",
                            "A dump of the running process takes two samples."};
    if (!(stances & ~(STANCE(UNSEEN) | STANCE(BARRIER))))
        return (struct gap){
            "registers", "no warp's registers were captured, so what they do cannot be told", NULL};
    return (struct gap){
        "cause",
        "nothing changed between the samples, yet no warp can be shown to wait for anything",
        "Look for a loop that cannot converge, as on a NaN, and for a flag that is polled through "
        "a cache."};
}

void report_unexplained(const struct inquiry *inquiry)
{
    struct gap gap = {"second-sample",
                      "the GPU is stopped at a breakpoint, so its warps are held, not stuck", NULL};
    enum rank rank = RANK_BREAKPOINT;
    if (!has_breakpoint(inquiry->warps)) {
        gap = find_gap(inquiry);
        rank = inquiry->scene->snapshot->samples.count > 1 ? RANK_STALLED : RANK_UNKNOWN;
    }
    if (crowd_stances(inquiry->warps) == STANCE(GRID_WAIT) &&
        inquiry->warps.count < inquiry->scene->warps.count)
        rank = RANK_VICTIM;
    json_object *finding = finding_add(inquiry->findings, "unknown", rank);
    finding_summarize(finding, "%s", gap.summary);
    finding_set_kernel(finding, inquiry->scene, inquiry->kernel_index, inquiry->warps.count);
    json_set_text(finding, "missing", gap.name);
    json_set_text(finding, "advice", gap.advice);
    finding_crowd_rows(finding, inquiry->scene, inquiry->warps, STANCES_ALL, ROW_LIMIT);
}
