#include "ctl/analysis/process/looping.h"

#include <string.h>

#include "ctl/analysis/process/motion.h"
#include "cubin/sass/formula.h"
#include "snapshot/evidence/pc_groups.h"

enum {
    STEP_BUDGET = 1 << 20,    /* instructions run in software, for all threads */
    SHORT_LOOP_ROUNDS = 4096, /* that surely end between two samples */
};

struct examiner {
    const struct replay *first;
    struct replay last;
    struct functions functions;
    uint32_t budget;
    struct position before;
    struct position after;
    struct position lane;
};

/* A wait's own rounds, and the pauses within them, are no progress: only loops around it count. */
static size_t telling_depth(struct examiner *examiner, const struct thread *thread)
{
    if (thread->moved)
        return SASS_DEPTH_LIMIT;
    if (!state_polls(thread->state))
        return 0;
    const struct position *before = &examiner->before;
    struct sass_nest nest =
        position_nest_at(before, &examiner->functions, thread_poll(thread)->instruction.pc);
    struct sass_index retries;
    if (nest.depth == 0 || !position_is_in(before, nest.loops[nest.depth - 1]) ||
        thread_poll(thread)->scans ||
        sass_find_index(nest.loops[nest.depth - 1], &before->machine, &retries))
        return 0;
    return nest.depth - 1;
}

/* An inner loop's index tells only if each loop around it has one too. */
static struct advance find_advance(struct examiner *examiner, const struct thread *thread)
{
    const struct position *before = &examiner->before;
    const struct position *after = &examiner->after;
    size_t limit = before->caller_may_loop || before->function != after->function
                       ? 0
                       : telling_depth(examiner, thread);
    for (size_t depth = 0; depth < limit; depth++) {
        if (depth == before->nest.depth || !position_is_in(after, before->nest.loops[depth]))
            return (struct advance){.kind = thread->moved && before->machine.pc != after->machine.pc
                                                ? ADVANCE_CODE
                                                : ADVANCE_NONE};
        struct sass_index from;
        struct sass_index to;
        if (!sass_find_index(before->nest.loops[depth], &before->machine, &from) ||
            !sass_find_index(before->nest.loops[depth], &after->machine, &to) ||
            from.exit != to.exit || from.bound != to.bound || from.stride != to.stride ||
            to.rounds_left > from.rounds_left ||
            (to.may_stall && from.rounds_left - to.rounds_left <= 1))
            break;
        if (from.value != to.value)
            return (struct advance){ADVANCE_INDEX, depth == 0, from.value, to};
    }
    return (struct advance){.kind = ADVANCE_NONE};
}

static bool has_state(const struct sass_loop *loop)
{
    for (size_t word = 0; word < COUNT_OF(loop->carried.bits); word++)
        if (loop->carried.bits[word])
            return true;
    return false;
}

static struct endless explain(const struct sass_loop *loop, const struct sass_recurrence *rounds)
{
    struct endless endless = {
        .reason = rounds->period > 1 ? ENDLESS_CYCLE : ENDLESS_UNCHANGED,
        .pc = loop->function->nodes[loop->header].instruction.pc,
        .rounds = *rounds,
    };
    if (rounds->links)
        endless.reason = ENDLESS_LINKS;
    else if (rounds->has_nan || rounds->has_infinity)
        endless.reason = rounds->has_nan ? ENDLESS_NAN : ENDLESS_INFINITY;
    else if (!has_state(loop))
        endless.reason = ENDLESS_INVARIANT;
    return endless;
}

/* A loop that reads is endless only while memory stays as it is, which is also true of any wait. */
static bool waits_for_nobody(const struct sass_loop *loop, const struct sass_recurrence *rounds)
{
    if (!loop->has_exit)
        return !loop->body.polls;
    if (!rounds->reads)
        return true;
    return !rounds->polls && (rounds->links || (rounds->indexed && !loop->body.global_stores &&
                                                !loop->body.polls && !loop->body.clock));
}

/* One that is held inside the loop does not go round it. */
static bool goes_round(const struct snapshot_sample *sample, const struct thread *thread)
{
    bool block_is_here =
        thread->state == STATE_BARRIER && !thread->barrier.id && !thread->barrier.count;
    vector_each (warp, &sample->warps)
        block_is_here =
            block_is_here && (!warps_share_block(warp, thread->warp) ||
                              (warp->pc == thread->pc && warp->lane_pcs == SNAPSHOT_NONE));
    if (block_is_here)
        return true;
    if (state_polls(thread->state))
        return thread->moved || !thread_poll(thread)->instruction.coherent;
    return thread->stirred || thread->state == STATE_WORKING || thread->state == STATE_ENDLESS ||
           thread->state == STATE_FOLLOWING;
}

static bool repeats(struct examiner *examiner, const struct sass_loop *loop,
                    const struct position *position, struct sass_recurrence *rounds)
{
    struct sass_index index;
    return position_is_in(position, loop) && !sass_find_index(loop, &position->machine, &index) &&
           sass_find_recurrence(loop, &position->machine, &examiner->budget, rounds);
}

static bool is_still_there(const struct examiner *examiner, const struct thread *thread)
{
    const struct snapshot_sample *sample = examiner->last.sample;
    uint32_t warp = sample_find_warp(sample, thread->warp);
    return warp != SNAPSHOT_NONE &&
           sample->warps.items[warp].valid_lanes >> thread->probe->lane & 1;
}

static bool is_endless_alone(struct examiner *examiner, struct thread *thread,
                             const struct sass_loop *loop)
{
    struct sass_recurrence rounds;
    struct sass_recurrence again;
    if (!repeats(examiner, loop, &examiner->before, &rounds) || !rounds.decided ||
        !waits_for_nobody(loop, &rounds))
        return false;
    /* A volatile read of shared memory looks like any other. */
    if (state_polls(thread->state) && !thread->moved && !rounds.links &&
        polls_shared_memory(thread))
        return false;
    bool confirmed = thread->later ? repeats(examiner, loop, &examiner->after, &again) &&
                                         again.signature == rounds.signature
                                   : is_still_there(examiner, thread) && !rounds.estimated;
    if (!confirmed)
        return false;
    thread->endless = explain(loop, &rounds);
    /* A store that these rounds have passed by may yet hit what they read. */
    thread->endless.certain =
        !rounds.estimated && !(rounds.reads && (loop->deciding.polls || loop->body.global_stores));
    return true;
}

static bool is_needed(const struct sass_loop *loop, const struct position *position, size_t slot)
{
    uint32_t node = sass_node_at(loop->function, position->machine.pc);
    return sass_slots_have(&loop->needed[node - loop->first], slot);
}

/* Within a round, a register may not hold its part of the state: `whole` says whether all must. */
static bool have_the_same_state(const struct sass_loop *loop, const struct position *a,
                                const struct position *b, bool whole)
{
    for (size_t slot = 0; slot < SASS_SLOT_COUNT; slot++) {
        if (!sass_slots_have(&loop->carried, slot))
            continue;
        struct sass_value left = a->machine.slots[slot];
        struct sass_value right = b->machine.slots[slot];
        bool held = is_needed(loop, a, slot) && is_needed(loop, b, slot);
        if (held ? !left.known || !right.known || left.bits != right.bits : whole)
            return false;
    }
    return true;
}

static bool is_soon_at_the_top(const struct sass_loop *loop, const struct position *position)
{
    const struct sass_nest *nest = &position->nest;
    struct sass_index index;
    return nest->depth == loop->depth + 1 ||
           (nest->depth == loop->depth + 2 &&
            sass_find_index(nest->loops[loop->depth + 1], &position->machine, &index) &&
            index.rounds_left <= SHORT_LOOP_ROUNDS);
}

/* Whether the thread's own part of a collective loop's state has stayed or come round again. */
static bool stagnates(struct examiner *examiner, const struct sass_loop *loop,
                      struct sass_recurrence *rounds)
{
    const struct position *before = &examiner->before;
    const struct position *after = &examiner->after;
    if (!has_state(loop) || !position_is_in(after, loop) || !is_soon_at_the_top(loop, before) ||
        !is_soon_at_the_top(loop, after))
        return false;
    for (size_t depth = 0; depth < loop->depth; depth++)
        if (!have_the_same_state(before->nest.loops[depth], before, after, false))
            return false;
    struct sass_recurrence earlier;
    if (repeats(examiner, loop, before, &earlier) && repeats(examiner, loop, after, rounds))
        return earlier.signature == rounds->signature;
    *rounds = (struct sass_recurrence){.period = 1};
    for (size_t slot = 0; slot < SASS_SLOT_PREDICATE && loop->deciding.reals; slot++) {
        uint64_t bits = sass_slots_have(&loop->carried, slot) ? after->machine.slots[slot].bits : 0;
        rounds->has_nan |= sass_word_is_nan((uint32_t)bits);
        rounds->has_infinity |= sass_word_is_infinite((uint32_t)bits);
    }
    return have_the_same_state(loop, before, after, true);
}

static bool shared_memory_stays(const struct examiner *examiner, const struct thread *thread)
{
    const struct snapshot *snapshot = examiner->first->snapshot;
    const struct snapshot_memory *a =
        replay_shared_memory(snapshot, examiner->first->sample, thread->warp);
    const struct snapshot_memory *b =
        replay_shared_memory(snapshot, examiner->last.sample, thread->warp);
    if (!a || !b || a->address != b->address || a->bytes.size != b->bytes.size)
        return false;
    size_t start = MINIMUM(REPLAY_SYSTEM_SHARED - a->address, a->bytes.size);
    return memcmp(a->bytes.data + start, b->bytes.data + start, a->bytes.size - start) == 0;
}

/* Each thread of the block must be in a cycle of its own, or hold what `thread` does. A search over
 * reals is the same in every thread, so for that a whole warp and some others are enough. */
static bool block_stagnates(struct examiner *examiner, const struct thread *thread,
                            const struct sass_loop *loop, struct sass_recurrence *rounds)
{
    const struct snapshot_sample *sample = examiner->last.sample;
    size_t threads = 0;
    size_t examined = 0;
    bool all_alike = true;
    vector_each (warp, &sample->warps)
        if (warps_share_block(warp, thread->warp))
            threads += (size_t)__builtin_popcount(warp->valid_lanes);
    vector_each (probe, &sample->probes) {
        if (!warps_share_block(&sample->warps.items[probe->warp], thread->warp))
            continue;
        struct position *lane = &examiner->lane;
        struct sass_recurrence own;
        if (examined++ == threads ||
            !position_init(lane, &examiner->functions, &examiner->last, probe) ||
            !position_is_in(lane, loop))
            return false;
        bool cycles = repeats(examiner, loop, lane, &own) && !own.polls;
        bool alike = have_the_same_state(loop, lane, &examiner->after, false);
        /* One that holds the same may be moving all the same, if its own state says so. */
        if (!cycles && (!alike || rounds->signature))
            return false;
        all_alike &= alike;
        if (cycles && own.links && own.value_count > rounds->value_count)
            *rounds = own;
    }
    if (examined < threads && !(examined >= WARP_LANES && all_alike && loop->deciding.reals))
        return false;
    /* What a search reduces through shared memory differs with the place in its round. A solver
     * that clears a flag first looks the same, so the numbers must show why it cannot end. */
    return rounds->links || !loop->deciding.shared_loads ||
           (loop->shared_is_scratch && (rounds->has_nan || rounds->has_infinity)) ||
           shared_memory_stays(examiner, thread);
}

static const struct thread *shown_endless(const thread_list *threads, const struct thread *thread,
                                          const struct sass_loop *loop)
{
    vector_each (other, threads)
        if (other->endless.together && other->warp->kernel == thread->warp->kernel &&
            other->endless.pc == loop->function->nodes[loop->header].instruction.pc)
            return other;
    return NULL;
}

static bool is_endless_together(struct examiner *examiner, struct thread *thread,
                                const struct sass_loop *loop)
{
    struct sass_recurrence rounds;
    if (!thread->later || !sass_loop_is_collective(loop) || !stagnates(examiner, loop, &rounds) ||
        !block_stagnates(examiner, thread, loop, &rounds))
        return false;
    /* A state that stays tells only if something else shows that the block had time to run. */
    if (rounds.period == 1 && !thread->stirred && thread->pc == thread->later->pc)
        return false;
    thread->endless = explain(loop, &rounds);
    thread->endless.together = true;
    return true;
}

static bool locate(struct examiner *examiner, const struct thread *thread)
{
    return position_init(&examiner->before, &examiner->functions, examiner->first, thread->probe) &&
           (!thread->later || position_init(&examiner->after, &examiner->functions, &examiner->last,
                                            thread->later->probe));
}

static void make_endless(struct thread *thread)
{
    thread->state = STATE_ENDLESS;
    thread->moved = false;
}

/* Whether the shared memory that steers a loop may be written by those who run it. */
static bool feeds_itself(const struct thread *thread, const struct sass_loop *loop)
{
    const struct sass_uses *body = &loop->body;
    return loop->deciding.shared_loads && !loop->deciding.global_loads && body->shared_stores &&
           !body->polls &&
           (body->barriers || loop->deciding.collective || thread->simulation.advances);
}

/* A thread that has done its part of a collective loop reads the same words until the others have.
 */
static bool only_seems_to_poll(const struct thread *thread, const struct sass_nest *nest)
{
    bool seems = thread->state == STATE_FOLLOWING ||
                 (thread->state == STATE_POLLING && !thread_poll(thread)->instruction.coherent);
    const struct sass_loop *loop = nest->loops[nest->depth - 1];
    bool searches = sass_loop_is_collective(loop) && has_state(loop) &&
                    (loop->deciding.global_loads || loop->deciding.reals);
    return seems && !loop->body.clock && (searches || feeds_itself(thread, loop));
}

/* Whether an index or the clock ends each of the outermost `depth` loops around a thread. */
static bool is_bounded(const struct position *position, size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        const struct sass_loop *loop = position->nest.loops[i];
        struct sass_index index;
        if (!loop->deciding.clock && !sass_find_index(loop, &position->machine, &index))
            return false;
    }
    return !position->caller_may_loop;
}

static bool waits_in_open_loop(struct examiner *examiner, const struct thread *thread)
{
    const struct position *before = &examiner->before;
    struct sass_nest nest =
        position_nest_at(before, &examiner->functions, thread_poll(thread)->instruction.pc);
    size_t around = nest.depth ? nest.depth - 1 : before->nest.depth;
    return around > before->nest.depth || !is_bounded(before, around);
}

static void examine(struct examiner *examiner, struct thread *thread)
{
    if (!locate(examiner, thread))
        return;
    if (thread->state == STATE_TIMED) {
        if (is_bounded(&examiner->before, examiner->before.nest.depth))
            return;
        thread->state = STATE_WORKING;
    }
    if (thread->state == STATE_POLLING && thread->moved)
        thread->waits_in_open_loop = waits_in_open_loop(examiner, thread);
    if (thread->later)
        thread->advance = find_advance(examiner, thread);
    thread->moved |= thread->advance.kind != ADVANCE_NONE;
    const struct sass_nest *nest = &examiner->before.nest;
    for (size_t depth = 0; depth < nest->depth && thread->advance.kind == ADVANCE_NONE; depth++) {
        if ((goes_round(examiner->first->sample, thread) &&
             is_endless_alone(examiner, thread, nest->loops[depth])) ||
            is_endless_together(examiner, thread, nest->loops[depth])) {
            make_endless(thread);
            return;
        }
    }
    /* A register that a round writes twice does not stir the thread, but may hold the state. */
    for (size_t depth = 0; depth < nest->depth && thread->state == STATE_WORKING; depth++)
        thread->moved |=
            thread->later && position_is_in(&examiner->after, nest->loops[depth]) &&
            !have_the_same_state(nest->loops[depth], &examiner->before, &examiner->after, false);
    if (nest->depth > 0 && only_seems_to_poll(thread, nest)) {
        thread->state = STATE_WORKING;
        thread->moved |= thread->later && (thread->stirred || thread->pc != thread->later->pc);
    }
}

/* Only one block has all its threads read. The others share its fate if they look the same. */
static void follow_block(struct examiner *examiner, const thread_list *threads,
                         struct thread *thread)
{
    if (thread->state == STATE_ENDLESS || thread->advance.kind != ADVANCE_NONE ||
        !locate(examiner, thread))
        return;
    for (size_t depth = 0; depth < examiner->before.nest.depth; depth++) {
        const struct sass_loop *loop = examiner->before.nest.loops[depth];
        const struct thread *shown = shown_endless(threads, thread, loop);
        struct sass_recurrence rounds;
        if (shown && (warps_share_block(shown->warp, thread->warp) ||
                      (thread->later && stagnates(examiner, loop, &rounds)))) {
            thread->endless = shown->endless;
            make_endless(thread);
        }
    }
}

void threads_examine_loops(thread_list *threads, const struct replay *replay)
{
    SCOPED_FREE struct examiner *examiner = calloc(1, sizeof *examiner);
    if (!examiner)
        return;
    examiner->first = replay;
    examiner->last = replay_last(replay);
    examiner->budget = STEP_BUDGET;
    bool together = false;
    vector_each (thread, threads) {
        examine(examiner, thread);
        together |= thread->endless.together;
    }
    for (size_t i = 0; together && i < threads->count; i++)
        follow_block(examiner, threads, &threads->items[i]);
    functions_deinit(&examiner->functions);
}
