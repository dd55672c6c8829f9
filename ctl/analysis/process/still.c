/* Blocks that are stuck by themselves, whatever the rest of their kernel does. */
#include "ctl/analysis/process/rules.h"

static bool waits_within(const struct warp_view *view)
{
    if (view->lane_states & STATES_BUSY)
        return false;
    if (!state_polls(view->state))
        return 1U << view->state &
               (STATE(BARRIER) | STATE(WARP_WAIT) | STATE(REGISTERS) | STATE(CLUSTER));
    const struct sass_simulation *simulation = &view->thread->simulation;
    for (size_t i = 0; i < simulation->poll_count; i++)
        if (simulation->polls[i].instruction.address.space != SASS_SPACE_SHARED)
            return false;
    return !simulation->timed && !simulation->counted && thread_poll(view->thread)->value.known;
}

bool warps_wait_for_each_other(struct warp_range warps)
{
    warps_each (view, warps)
        if (!waits_within(view))
            return false;
    return true;
}

/* In a kernel that runs, warps are at barriers much of the time. So at each place in the block, a
 * thread of that very block must have stayed as it was. */
static bool stands_still(const struct gpu_state *gpu, struct warp_range block)
{
    warps_each (view, block) {
        bool shown = false;
        vector_each (thread, &gpu->threads) {
            if (!thread->later || !warps_share_block(thread->warp, view->warp))
                continue;
            if (thread->stirred || thread->moved)
                return false;
            shown |= thread->pc == view->pc ||
                     (state_polls(view->state) && wait_for_the_same(view->thread, thread));
        }
        if (!shown)
            return false;
    }
    return true;
}

struct warp_range find_stuck_blocks(const struct kernel_view *kernel)
{
    struct diagnosis *diagnosis = kernel->diagnosis;
    const struct gpu_state *gpu = kernel->gpu;
    if (dim3_volume(kernel->facts->cluster) > 1)
        return (struct warp_range){0};
    if (!diagnosis->still_warps.count &&
        !vector_extend(&diagnosis->still_warps, gpu->warps.count)) {
        diagnosis->failed = true;
        return (struct warp_range){0};
    }
    struct warp_view *copies =
        diagnosis->still_warps.items + (kernel->warps.warps - gpu->warps.items);
    size_t count = 0;
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (!warps_wait_for_each_other(block) || !stands_still(gpu, block))
            continue;
        warps_each (view, block)
            copies[count++] = *view;
    }
    return (struct warp_range){copies, count};
}
