/* warp-wait: lanes at a shuffle, a vote or __syncwarp whose mask names lanes that are elsewhere. */
#include "ctl/analysis/process/rules.h"
#include "snapshot/evidence/pc_groups.h"

enum {
    REACH = 4 /* instructions from a WARPSYNC to the one that it is there for */
};

/* SASS_BARRIER when it only gathers the warp for a block's barrier. */
static enum sass_operation purpose_of(struct sass_code *code, uint64_t pc)
{
    struct sass_instruction next;
    for (uint64_t i = 1; i <= REACH && sass_fetch(code, pc + i * SASS_INSTRUCTION_SIZE, &next);
         i++) {
        if (next.operation == SASS_SHUFFLE || next.operation == SASS_VOTE ||
            next.operation == SASS_COLLECTIVE || next.operation == SASS_BARRIER)
            return next.operation;
        if (next.operation >= SASS_LOAD)
            break;
    }
    return SASS_WARP_BARRIER;
}

static uint32_t mask_of(const struct gpu_state *gpu, const struct snapshot_warp *warp,
                        const struct sass_instruction *sync)
{
    const struct sass_operand *mask = &sync->sources[0];
    /* WARPSYNC.ALL has no operand. */
    if (mask->kind == SASS_OPERAND_IMMEDIATE)
        return mask->value ? (uint32_t)mask->value : UINT32_MAX;
    vector_each (thread, &gpu->threads)
        if (thread->warp == warp && thread->pc == sync->pc && mask->kind == SASS_OPERAND_SLOT &&
            mask->slot < thread->probe->registers.count)
            return thread->probe->registers.items[mask->slot];
    return 0;
}

/* Lanes that compute or poll may still come. */
static bool is_stopped(const struct gpu_state *gpu, const struct snapshot_warp *warp, uint64_t pc)
{
    struct thread unprobed = {.pc = pc, .warp = warp};
    thread_find_stop(&unprobed, &gpu->replay);
    return unprobed.state != STATE_UNSEEN;
}

/* Gives the address of the instruction that they wait at, or 0. */
static uint64_t find_lanes(const struct gpu_state *gpu, const struct warp_view *view,
                           struct lanes *found)
{
    const struct snapshot_sample *sample = gpu->replay.sample;
    const struct snapshot_warp *warp = view->warp;
    uint64_t culprit = 0;
    if (warp->lane_pcs == SNAPSHOT_NONE ||
        !(1U << view->state & (STATE(WARP_WAIT) | STATE(BARRIER) | STATE(CLUSTER))))
        return 0;
    for (uint32_t left = warp->valid_lanes; left;) {
        uint64_t pc = snapshot_lane_pc(sample, warp, lowest_lane(left));
        struct lanes lanes = {.waiting = snapshot_lanes_at(sample, warp, pc)};
        left &= ~lanes.waiting;
        struct sass_code code = replay_code(&gpu->replay, warp->kernel, pc);
        struct sass_instruction sync;
        if (!is_stopped(gpu, warp, pc))
            return 0;
        if (!sass_fetch(&code, pc, &sync) || sync.operation != SASS_WARP_BARRIER)
            continue;
        lanes.operation = purpose_of(&code, pc);
        lanes.mask = mask_of(gpu, warp, &sync);
        lanes.missing = (lanes.mask ? lanes.mask : UINT32_MAX) & warp->valid_lanes & ~lanes.waiting;
        if (lanes.operation == SASS_BARRIER || !lanes.missing ||
            (culprit && lanes.operation >= found->operation))
            continue;
        lanes.missing_pc = snapshot_lane_pc(sample, warp, lowest_lane(lanes.missing));
        *found = lanes;
        culprit = pc;
    }
    return culprit;
}

bool find_warp_wait(const struct kernel_view *kernel)
{
    struct finding finding = {FINDING_WARP_WAIT, PRIORITY_LANES, .kernel = kernel->facts};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; !kernel->unsettled && warps_next_block(&rest, &block);) {
        size_t earlier = finding.warps;
        warps_each (view, block) {
            struct lanes lanes;
            uint64_t pc = find_lanes(kernel->gpu, view, &lanes);
            finding.warps += pc != 0;
            if (pc && (!finding.example || (lanes.mask && !finding.lanes.mask))) {
                finding.example = view;
                finding.block = block;
                finding.pc = pc;
                finding.lanes = lanes;
            }
        }
        finding.blocks += finding.warps > earlier;
        if (finding.warps > earlier)
            finding_tally(&finding, block, STATE(BARRIER));
    }
    if (!finding.example)
        return false;
    finding.proven = finding.lanes.mask && warps_wait_for_each_other(finding.block);
    finding_add(kernel->diagnosis, &finding);
    return true;
}
