#include "ctl/analysis/process/thread.h"

#include "ctl/analysis/process/address.h"
#include "snapshot/calls.h"
#include "snapshot/evidence/pc_groups.h"

static bool is_warp_sync(struct sass_code *code, uint64_t pc)
{
    struct sass_instruction instruction;
    return sass_fetch(code, pc, &instruction) &&
           (instruction.operation == SASS_WARP_BARRIER || instruction.operation == SASS_RECONVERGE);
}

static bool stop_at_barrier(struct thread *thread, const struct replay *replay,
                            const struct sass_instruction *barrier)
{
    struct snapshot_probe unprobed = {
        .warp = (uint32_t)(thread->warp - replay->sample->warps.items), .pc = thread->pc};
    struct replay_barrier operands = replay_barrier(
        replay, thread->probe && !thread->probe->steps ? thread->probe : &unprobed, barrier);
    if (operands.guard.known && !operands.guard.bits)
        return false;
    thread->barrier = (struct barrier_stop){
        .pc = barrier->pc,
        .id = operands.id.known ? (uint32_t)operands.id.bits : SNAPSHOT_NONE,
        .count = operands.count.known ? (uint32_t)operands.count.bits : 0,
    };
    return true;
}

void thread_find_stop(struct thread *thread, const struct replay *replay)
{
    struct sass_code code = replay_code(replay, thread->warp->kernel, thread->pc);
    struct sass_instruction instruction;
    thread->state = STATE_UNSEEN;
    if (sass_find_register_request(&code, thread->pc, &instruction)) {
        thread->state = STATE_REGISTERS;
        thread->requested_registers = instruction.modifier;
    } else if (sass_find_barrier(&code, thread->pc, &instruction) &&
               stop_at_barrier(thread, replay, &instruction)) {
        thread->state = STATE_BARRIER;
    } else if (!sass_fetch(&code, thread->pc, &instruction)) {
        return;
    } else if (instruction.operation == SASS_CLUSTER_WAIT) {
        thread->state = STATE_CLUSTER;
    } else if (instruction.operation == SASS_GRID_WAIT) {
        thread->state = STATE_GRID_WAIT;
    } else if (thread->warp->lane_pcs != SNAPSHOT_NONE &&
               (is_warp_sync(&code, thread->pc) ||
                is_warp_sync(&code, thread->pc - SASS_INSTRUCTION_SIZE))) {
        thread->state = STATE_WARP_WAIT;
    }
}

void thread_find_distant_barrier(struct thread *thread, const struct replay *replay)
{
    struct sass_code code = replay_code(replay, thread->warp->kernel, thread->pc);
    struct sass_instruction barrier;
    if (sass_find_barrier_behind(&code, thread->pc, &barrier) &&
        stop_at_barrier(thread, replay, &barrier))
        thread->state = STATE_BARRIER;
}

static enum warp_state state_of_simulation(const struct sass_simulation *simulation)
{
    static const enum warp_state states[] = {
        [SASS_LOST] = STATE_UNSEEN,       [SASS_WORKS] = STATE_WORKING,
        [SASS_TIMED] = STATE_TIMED,       [SASS_ENDLESS] = STATE_ENDLESS,
        [SASS_FOLLOWS] = STATE_FOLLOWING, [SASS_POLLS] = STATE_POLLING,
    };
    if (simulation->outcome == SASS_POLLS &&
        simulation->polls[0].instruction.operation == SASS_MBARRIER_TEST)
        return STATE_MBARRIER;
    return states[simulation->outcome];
}

bool thread_relays(const struct thread *thread)
{
    const struct sass_simulation *simulation = &thread->simulation;
    if (simulation->outcome == SASS_POLLS)
        return simulation->synchronizes && simulation->starts_in_loop &&
               !simulation->polls[0].instruction.coherent &&
               simulation->polls[0].instruction.address.space == SASS_SPACE_SHARED;
    return simulation->outcome == SASS_FOLLOWS && simulation->starts_in_loop;
}

static bool stays_in_place(const struct thread *thread, const struct snapshot *snapshot)
{
    const struct snapshot_sample *last = &snapshot->samples.items[snapshot->samples.count - 1];
    uint32_t warp = sample_find_warp(last, thread->warp);
    return warp != SNAPSHOT_NONE && &last->warps.items[warp] != thread->warp &&
           snapshot_lane_pc(last, &last->warps.items[warp], thread->probe->lane) == thread->pc;
}

/* What lies beyond a stop says nothing of the thread, unless the place is part of its loop. */
static bool is_passing_through(const struct thread *thread, const struct snapshot *snapshot)
{
    const struct sass_simulation *simulation = &thread->simulation;
    if (simulation->outcome != SASS_POLLS || !simulation->starts_in_loop)
        return false;
    if (thread->state != STATE_BARRIER)
        return thread->state == STATE_WARP_WAIT;
    if (simulation->synchronizes)
        return !thread_relays(thread);
    /* A loop begins right after the barrier. A thread in it is seldom at its top twice. */
    return dim3_volume(snapshot->kernels.items[thread->warp->kernel].block) <= WARP_LANES ||
           !stays_in_place(thread, snapshot);
}

static bool is_in_host_memory(const struct sass_poll *poll, const struct snapshot *snapshot)
{
    const struct snapshot_allocation *allocation =
        address_find_allocation(snapshot, poll->address.bits);
    return allocation && call_kind_of(allocation->call) == CALL_HOST_MEMORY;
}

/* Of two flags that one loop checks alike, the host's is the one that says "give up". */
static void prefer_device_memory(struct sass_simulation *simulation,
                                 const struct snapshot *snapshot)
{
    struct sass_poll first = simulation->polls[0];
    const struct sass_poll *second = &simulation->polls[1];
    if (simulation->poll_count < 2 || first.test.right.bits != 0 || !second->instruction.coherent ||
        !is_in_host_memory(&first, snapshot) || is_in_host_memory(second, snapshot))
        return;
    simulation->polls[0] = *second;
    simulation->polls[1] = first;
}

void thread_init(struct thread *thread, const struct replay *replay,
                 const struct snapshot_probe *probe)
{
    const struct snapshot_warp *warp = &replay->sample->warps.items[probe->warp];
    *thread = (struct thread){
        .probe = probe, .warp = warp, .pc = snapshot_lane_pc(replay->sample, warp, probe->lane)};
    thread_find_stop(thread, replay);
    replay_simulate(replay, probe, &thread->simulation);
    prefer_device_memory(&thread->simulation, replay->snapshot);

    if (thread->state == STATE_UNSEEN || is_passing_through(thread, replay->snapshot))
        thread->state = state_of_simulation(&thread->simulation);
    if (thread->state == STATE_WORKING && probe->registers.count == 0)
        thread->state = STATE_UNSEEN;
}

unsigned thread_quality(const struct thread *thread)
{
    const struct sass_poll *poll = &thread->simulation.polls[0];
    if (!state_polls(thread->state))
        return thread->probe->registers.count > 0;
    return 2U + poll->address.known + poll->value.known + poll->firm;
}

bool wait_for_the_same(const struct thread *a, const struct thread *b)
{
    const struct sass_poll *first = thread_poll(a);
    const struct sass_poll *second = thread_poll(b);
    if (a->state != b->state)
        return false;
    if (first->address.known && second->address.known) {
        if (first->address.bits == second->address.bits)
            return polls_shared_memory(a) == polls_shared_memory(b);
        if (a->state == STATE_MBARRIER)
            return false;
    }
    return first->instruction.pc == second->instruction.pc;
}
