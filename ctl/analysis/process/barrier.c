/* barrier-wait: warps of a block at barriers that cannot complete. */
#include "ctl/analysis/process/rules.h"
#include "snapshot/evidence/pc_groups.h"

static struct barriers gather(struct warp_range block)
{
    struct barriers barriers = {0};
    warps_each (view, block) {
        if (view->state != STATE_BARRIER)
            continue;
        if (view->barrier.id >= BARRIER_IDS) {
            barriers.unknown_id = true;
            continue;
        }
        struct arrivals *arrivals = &barriers.at[view->barrier.id];
        barriers.ids |= 1U << view->barrier.id;
        arrivals->warps |= warp_bit(view);
        arrivals->count = MAXIMUM(arrivals->count, view->barrier.count);
        arrivals->needed = arrivals->count ? arrivals->count : block.count * WARP_LANES;
        if (view->lanes == view->warp->valid_lanes)
            arrivals->arrived += WARP_LANES;
    }
    return barriers;
}

/* A warp that has just been let through shows at the same address as one that waits. */
static bool has_just_completed(struct warp_range block)
{
    struct barriers barriers = gather(block);
    for (size_t id = 0; id < BARRIER_IDS; id++)
        if (barriers.at[id].warps && barriers.at[id].arrived >= barriers.at[id].needed)
            return true;
    return false;
}

/* Whether every warp of the block waits for another of them. */
static bool is_deadlocked(const struct kernel_view *kernel, struct warp_range block)
{
    const unsigned waiting = STATE(BARRIER) | STATE(WARP_WAIT);
    unsigned states = warps_states(block);
    if (kernel->unsettled || !(states & waiting) || (states & ~(waiting | STATE(CLUSTER))))
        return false;
    /* Where the block polls together, its warps are at barriers much of the time. */
    bool has_pollers = warps_find(kernel->warps, STATES_POLLING);
    warps_each (view, block)
        if (has_pollers && view->thread && view->state == STATE_BARRIER &&
            thread_relays(view->thread))
            return false;
    /* Nothing holds a whole block at one __syncthreads(). */
    bool together = states == STATE(BARRIER) && block.warps->barrier.count == 0;
    warps_each (view, block)
        together &= view->barrier.pc == block.warps->barrier.pc &&
                    view->barrier.id == block.warps->barrier.id &&
                    view->lanes == view->warp->valid_lanes;
    if (together && block.warps->barrier.id == 0)
        return false;
    /* A second sample in which nothing moved shows that it has not. */
    return kernel->gpu->snapshot->samples.count > 1 || !has_just_completed(block);
}

/* A warp in a polling loop that begins right after a barrier looks as if it were still there. */
static bool is_held(const struct warp_view *view)
{
    const struct thread *thread = view->thread;
    return view->state == STATE_BARRIER && view->barrier.count && view->barrier.id < BARRIER_IDS &&
           view->lanes == view->warp->valid_lanes && thread &&
           !(thread->simulation.outcome == SASS_POLLS && thread->simulation.starts_in_loop);
}

static bool may_arrive(const struct gpu_state *gpu, const struct snapshot_warp *warp, uint32_t ids)
{
    for (uint32_t left = warp->valid_lanes; left;) {
        uint64_t pc = snapshot_lane_pc(gpu->replay.sample, warp, lowest_lane(left));
        left &= ~snapshot_lanes_at(gpu->replay.sample, warp, pc);
        struct sass_code code = replay_code(&gpu->replay, warp->kernel, pc);
        if (sass_may_arrive(&code, pc, ids))
            return true;
    }
    return false;
}

/* Whether warps wait at counted barriers that no other warp's code leads to, as consumers do whose
 * producer then runs out of stages. */
static bool is_deserted(const struct kernel_view *kernel, struct warp_range block)
{
    uint32_t ids = 0;
    warps_each (view, block)
        ids |= is_held(view) ? 1U << view->barrier.id : 0;
    if (!ids || kernel->unsettled || kernel->gpu->snapshot->samples.count == 1 ||
        has_just_completed(block))
        return false;
    warps_each (view, block)
        if (!is_held(view) && may_arrive(kernel->gpu, view->warp, ids))
            return false;
    return true;
}

bool find_barrier_waits(const struct kernel_view *kernel)
{
    struct finding finding = {.kind = FINDING_BARRIER_WAIT, .kernel = kernel->facts};
    struct warp_range held_up = {0};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (is_deadlocked(kernel, block) || is_deserted(kernel, block)) {
            finding.block = finding.blocks++ ? finding.block : block;
            finding.warps += block.count;
        } else if (!held_up.count && warps_find(block, STATE(BARRIER))) {
            held_up = block;
        }
    }
    if (finding.blocks > 0) {
        /* With the rest of the block at the cluster's barrier, that finding tells more. */
        finding.priority =
            warps_find(finding.block, STATE(CLUSTER)) ? PRIORITY_MBARRIER : PRIORITY_DEADLOCK;
        finding_tally(&finding, finding.block, STATES_ALL);
    } else if (held_up.count && warps_find(held_up, ~STATE(BARRIER))) {
        finding.priority = PRIORITY_VICTIM;
        finding.block = held_up;
        finding.warps = warps_count(kernel->warps, STATE(BARRIER));
    } else {
        return false;
    }
    finding.barriers = gather(finding.block);
    finding_add(kernel->diagnosis, &finding);
    return finding.blocks > 0;
}
