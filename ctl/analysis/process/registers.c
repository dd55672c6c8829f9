/* register-wait: warpgroups ask for more registers than their block has. */
#include "ctl/analysis/process/rules.h"

enum {
    REGISTER_GRANULE = 8
};

/* A block gets the same number for each thread at its launch. The driver tells only what a warp has
 * now. */
static uint32_t launched_with(const struct kernel_view *kernel)
{
    const struct cubin_kernel *facts =
        symbolizer_kernel_facts(kernel->gpu->symbolizer, kernel->index);
    return facts ? (facts->registers + REGISTER_GRANULE - 1) / REGISTER_GRANULE * REGISTER_GRANULE
                 : 0;
}

static struct register_pool gather(const struct kernel_view *kernel, struct warp_range block)
{
    const uint64_t group_threads = (uint64_t)WARPGROUP_WARPS * WARP_LANES;
    uint64_t groups = (dim3_volume(kernel->facts->block) + group_threads - 1) / group_threads;
    struct register_pool pool = {.groups = MINIMUM(groups, (uint64_t)WARPGROUP_LIMIT)};
    warps_each (view, block) {
        size_t group = view->warp->first_thread / group_threads % WARPGROUP_LIMIT;
        uint32_t held = view->thread ? (uint32_t)view->thread->probe->registers.count : 0;
        pool.held[group] = MAXIMUM(pool.held[group], held);
        if (view->state == STATE_REGISTERS && view->thread)
            pool.requested[group] = view->thread->requested_registers;
    }
    pool.available = (uint32_t)pool.groups * launched_with(kernel);
    for (size_t group = 0; group < pool.groups; group++)
        pool.wanted += MAXIMUM(pool.held[group], pool.requested[group]);
    return pool;
}

/* A warp that still has its first share may be held up before it gives some back. */
static bool may_yet_release(const struct kernel_view *kernel, struct warp_range block)
{
    uint32_t share = launched_with(kernel);
    warps_each (view, block) {
        if (view->state == STATE_REGISTERS)
            continue;
        struct sass_code code = replay_code(&kernel->gpu->replay, kernel->index, view->pc);
        if ((!view->thread || view->thread->probe->registers.count >= share) &&
            sass_may_release_registers(&code, view->pc))
            return true;
    }
    return false;
}

bool find_register_wait(const struct kernel_view *kernel)
{
    struct finding finding = {FINDING_REGISTER_WAIT, PRIORITY_REGISTERS, .kernel = kernel->facts};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        const struct warp_view *asking = warps_find(block, STATE(REGISTERS));
        if (!asking)
            continue;
        finding.warps += warps_count(block, STATE(REGISTERS));
        finding_tally(&finding, block, ~(STATE(REGISTERS) | STATES_POLLING));
        if (finding.blocks++ == 0) {
            finding.example = asking;
            finding.block = block;
        }
    }
    if (!finding.example || kernel->unsettled)
        return false;
    finding.pc = finding.example->pc;
    finding.registers = gather(kernel, finding.block);
    bool is_cause = !may_yet_release(kernel, finding.block);
    finding.priority = is_cause ? PRIORITY_REGISTERS : PRIORITY_VICTIM;
    finding.proven = is_cause && warps_wait_for_each_other(finding.block);
    finding_add(kernel->diagnosis, &finding);
    return is_cause;
}
