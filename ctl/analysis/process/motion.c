#include "ctl/analysis/process/motion.h"

#include "snapshot/evidence/pc_groups.h"

struct replay replay_last(const struct replay *replay)
{
    struct replay last = *replay;
    last.sample = &replay->snapshot->samples.items[replay->snapshot->samples.count - 1];
    return last;
}

/* Marks the registers written on the way from one place to another; false when no way is found. */
static bool mark_written(struct sass_code *code, uint64_t from, uint64_t to, bool *written)
{
    struct sass_path path;
    if (!sass_find_path(code, from, to, &path))
        return false;
    for (size_t i = 0; i < path.length; i++) {
        struct sass_instruction instruction;
        if (sass_fetch(code, path.pcs[i], &instruction))
            sass_mark_written(&instruction, written);
    }
    return true;
}

static bool registers_differ(const struct thread *before, const struct thread *after,
                             const bool *ignored)
{
    const struct snapshot_probe *a = before->probe;
    const struct snapshot_probe *b = after->probe;
    const size_t limit = SASS_SLOT_UNIFORM;
    for (size_t i = 0; i < MINIMUM(MINIMUM(a->registers.count, b->registers.count), limit); i++)
        if (a->registers.items[i] != b->registers.items[i] && !ignored[i])
            return true;
    /* Uniform registers are the whole warp's, whose other lanes may be counting retries. */
    if (before->warp->lane_pcs != SNAPSHOT_NONE || after->warp->lane_pcs != SNAPSHOT_NONE)
        return false;
    for (size_t i = 0;
         i < MINIMUM(MINIMUM(a->uniform_registers.count, b->uniform_registers.count), limit); i++)
        if (a->uniform_registers.items[i] != b->uniform_registers.items[i] &&
            !ignored[SASS_SLOT_UNIFORM + i])
            return true;
    return false;
}

/* A loop that goes nowhere still shows different registers at different places, but only those that
 * it writes both on the way there and on the way back. */
static bool registers_moved(const struct replay *replay, const struct thread *before,
                            const struct thread *after)
{
    bool there[SASS_SLOT_COUNT] = {false};
    bool back[SASS_SLOT_COUNT] = {false};
    struct sass_code code = replay_code(replay, before->warp->kernel, before->pc);
    if (before->pc != after->pc && !(mark_written(&code, before->pc, after->pc, there) &&
                                     mark_written(&code, after->pc, before->pc, back)))
        return true;
    for (size_t slot = 0; slot < SASS_SLOT_COUNT; slot++)
        there[slot] &= back[slot];
    return registers_differ(before, after, there);
}

/* A pipeline's barriers soon come back to the same phase. Only a register that the wait leaves
 * alone then shows that the thread has been elsewhere. */
static bool has_come_back(const struct thread *thread)
{
    const struct sass_simulation *wait = &thread->simulation;
    return thread->state == STATE_MBARRIER && !wait->timed && !wait->counted && !wait->guessed &&
           registers_differ(thread, thread->later, wait->written);
}

static bool polls_one_word_in_both(const struct thread *thread)
{
    const struct thread *later = thread->later;
    return later && state_polls(thread->state) &&
           (state_polls(later->state) || thread_relays(later)) && !thread_poll(thread)->scans &&
           !thread_poll(later)->scans;
}

bool thread_passed_its_wait(const struct thread *thread)
{
    if (!polls_one_word_in_both(thread))
        return false;
    const struct sass_poll *a = thread_poll(thread);
    const struct sass_poll *b = thread_poll(thread->later);
    return values_differ(a->address, b->address) || values_differ(a->test.right, b->test.right);
}

bool thread_saw_its_word_change(const struct thread *thread)
{
    if (!polls_one_word_in_both(thread) || thread_passed_its_wait(thread))
        return false;
    const struct sass_poll *a = thread_poll(thread);
    const struct sass_poll *b = thread_poll(thread->later);
    return !a->modifies && !b->modifies && values_differ(a->value, b->value);
}

static bool has_pollers(const thread_list *threads, uint32_t kernel)
{
    vector_each (thread, threads)
        if (thread->warp->kernel == kernel && state_polls(thread->state))
            return true;
    return false;
}

static bool has_moved(const thread_list *threads, const struct thread *before,
                      const struct replay *replay)
{
    const struct thread *after = before->later;
    /* Their registers may count the rounds of another thread's wait. */
    if ((thread_relays(before) || thread_relays(after)) && before->state != STATE_POLLING &&
        has_pollers(threads, before->warp->kernel))
        return false;
    if (state_polls(before->state) && (state_polls(after->state) || thread_relays(after)))
        return thread_passed_its_wait(before) || thread_saw_its_word_change(before) ||
               has_come_back(before);
    if (before->state == after->state &&
        (1U << before->state & (STATE(ENDLESS) | STATE(TIMED) | STATE(REGISTERS))))
        return before->state == STATE_TIMED;
    /* Without the code, a spin's retry counter looks like work. */
    if (before->simulation.outcome == SASS_LOST &&
        !replay_code(replay, before->warp->kernel, before->pc).cubin)
        return false;
    /* How far past its barrier a waiting warp shows is a matter of cycles. */
    if (before->state == STATE_BARRIER && after->state == STATE_BARRIER &&
        before->barrier.pc == after->barrier.pc && before->pc != after->pc)
        return false;
    /* A loop may keep all its state in shared memory. */
    if (before->state == STATE_BARRIER && before->pc != after->pc &&
        !has_pollers(threads, before->warp->kernel))
        return true;
    if (before->state == STATE_WORKING && before->simulation.advances && before->pc != after->pc)
        return true;
    return before->stirred;
}

static const struct snapshot_probe *find_again(const struct snapshot_sample *sample,
                                               const struct thread *thread)
{
    uint32_t warp = sample_find_warp(sample, thread->warp);
    vector_each (probe, &sample->probes)
        if (probe->warp == warp && probe->lane == thread->probe->lane && probe->registers.count > 0)
            return probe;
    return NULL;
}

bool threads_compare(thread_list *threads, thread_list *later, const struct replay *replay)
{
    if (replay->snapshot->samples.count < 2 || threads->count == 0)
        return true;
    if (!vector_extend(later, threads->count))
        return false;
    struct replay last = replay_last(replay);
    vector_each (thread, threads) {
        const struct snapshot_probe *probe = thread->probe->registers.count && !thread->probe->steps
                                                 ? find_again(last.sample, thread)
                                                 : NULL;
        if (!probe)
            continue;
        struct thread *after = &later->items[thread - threads->items];
        thread_init(after, &last, probe);
        thread->later = after;
        thread->stirred = registers_moved(replay, thread, after);
        thread->moved = has_moved(threads, thread, replay);
    }
    return true;
}
