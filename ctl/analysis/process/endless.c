/* endless-loop: one finding for each loop that warps are shown never to leave. */
#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"
#include "snapshot/calls.h"

enum {
    LOOP_LIMIT = 4
};

static bool is_in_loop(const struct warp_view *view, uint64_t pc)
{
    return view->state == STATE_ENDLESS && view->thread->endless.pc == pc;
}

/* Only a warp's own probe can say which lanes have those values. */
static unsigned merit(const struct warp_view *view)
{
    return view->thread->warp == view->warp ? 1U + view->thread->endless.certain : 0;
}

/* What the loop reads could still be written by whatever else runs, or by the host. */
static bool is_proven(const struct kernel_view *kernel, const struct endless *endless)
{
    const struct gpu_state *gpu = kernel->gpu;
    if (!endless->certain || !endless->rounds.reads)
        return endless->certain;
    const struct snapshot_allocation *allocation =
        address_find_allocation(gpu->snapshot, endless->rounds.link_address);
    return endless->rounds.links && !kernel->unsettled && kernel->warps.count == gpu->warps.count &&
           !(allocation && call_kind_of(allocation->call) == CALL_HOST_MEMORY);
}

static void add_loop(const struct kernel_view *kernel, uint64_t pc)
{
    struct finding finding = {FINDING_ENDLESS_LOOP, PRIORITY_ENDLESS, .kernel = kernel->facts};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        size_t earlier = finding.warps;
        warps_each (view, block) {
            if (!is_in_loop(view, pc))
                continue;
            finding.warps++;
            if (!finding.example || merit(view) > merit(finding.example)) {
                finding.example = view;
                finding.block = block;
            }
        }
        if (finding.warps > earlier) {
            finding.blocks++;
            finding_tally(&finding, block, ~(STATE(ENDLESS) | STATES_POLLING));
        }
    }
    if (!finding.example)
        return;
    finding.pc = warp_waiting_pc(finding.example);
    finding.proven = is_proven(kernel, &finding.example->thread->endless);
    finding_add(kernel->diagnosis, &finding);
}

bool find_endless_loops(const struct kernel_view *kernel)
{
    uint64_t loops[LOOP_LIMIT];
    size_t count = 0;
    warps_each (view, kernel->warps) {
        size_t index = 0;
        while (index < count && !is_in_loop(view, loops[index]))
            index++;
        if (view->state == STATE_ENDLESS && index == count && count < LOOP_LIMIT) {
            loops[count++] = view->thread->endless.pc;
            add_loop(kernel, loops[index]);
        }
    }
    return count > 0;
}
