#include "ctl/analysis/process/gpu_state.h"

#include "ctl/analysis/process/looping.h"
#include "ctl/analysis/process/motion.h"
#include "snapshot/evidence/pc_groups.h"

enum {
    /* Above any thread_quality. */
    LIKENESS_SAME_END = 8,
    LIKENESS_SAME_ROLE = 16,
    LIKENESS_SAME_WARP = 32,
    /* As many as the agent takes. A file with more costs no more time. */
    THREAD_LIMIT = 640,
};

static bool add_threads(struct gpu_state *gpu)
{
    const struct snapshot_sample *sample = gpu->replay.sample;
    for (size_t i = 0; i < MINIMUM(sample->probes.count, (size_t)THREAD_LIMIT); i++) {
        struct thread *thread = vector_push(&gpu->threads);
        if (!thread)
            return false;
        thread_init(thread, &gpu->replay, &sample->probes.items[i]);
    }
    vector_each (relay, &gpu->threads) {
        if (relay->state != STATE_POLLING || !thread_relays(relay))
            continue;
        vector_each (source, &gpu->threads)
            if (source->warp->kernel == relay->warp->kernel && state_polls(source->state) &&
                source->simulation.synchronizes && !thread_relays(source))
                relay->state = STATE_FOLLOWING;
    }
    if (!threads_compare(&gpu->threads, &gpu->later_threads, &gpu->replay))
        return false;
    threads_examine_loops(&gpu->threads, &gpu->replay);
    vector_each (thread, &gpu->threads)
        if (thread->state == STATE_WORKING && thread->later && !thread->stirred &&
            thread->later->pc == thread->pc)
            thread_find_distant_barrier(thread, &gpu->replay);
    return true;
}

/* Warps with the same number in their blocks usually play the same part, and the first a special
 * one. */
static unsigned likeness(const struct thread *thread, const struct pc_member *member)
{
    unsigned score = thread_quality(thread) + 1;
    if (thread->probe->warp == member->warp)
        return score + LIKENESS_SAME_WARP;
    if (thread->warp->first_thread == member->first_thread)
        return score + LIKENESS_SAME_ROLE;
    return score + (thread->warp->first_thread && member->first_thread ? LIKENESS_SAME_END : 0);
}

/* The probed threads at a place or, without any, elsewhere in the same polling loop. */
static size_t find_witnesses(const struct gpu_state *gpu, const struct pc_member *group,
                             const struct thread **witnesses)
{
    size_t count = 0;
    vector_each (thread, &gpu->threads)
        if (thread->warp->kernel == group->kernel && thread->pc == group->pc)
            witnesses[count++] = thread;
    struct sass_code code = replay_code(&gpu->replay, group->kernel, group->pc);
    uint64_t poll;
    if (count > 0 || !sass_find_poll(&code, group->pc, &poll))
        return count;
    vector_each (thread, &gpu->threads)
        if (thread->warp->kernel == group->kernel && state_polls(thread->state) &&
            thread->simulation.polls[0].instruction.pc == poll)
            witnesses[count++] = thread;
    return count;
}

/* Lanes at an mbarrier may wait for one that polls global memory, as other warps may. */
static unsigned precedence(enum warp_state state, const struct thread *thread)
{
    return state == STATE_POLLING && !polls_shared_memory(thread) ? STATE_MBARRIER + 1 : state;
}

static void join_member(struct warp_view *view, const struct pc_member *member,
                        const struct thread *thread)
{
    view->lane_states |= 1U << thread->state;
    if (view->lanes && thread->state == view->state && thread->state != STATE_WARP_WAIT) {
        view->lanes |= member->lanes;
    } else if (view->lanes &&
               precedence(thread->state, thread) <= precedence(view->state, view->thread)) {
        view->parked_pc = member->pc;
    } else {
        view->parked_pc = view->pc;
        view->thread = thread->probe ? thread : NULL;
        view->block = member->block;
        view->pc = member->pc;
        view->lanes = member->lanes;
        view->state = thread->state;
        view->barrier = thread->barrier;
    }
}

static void view_group(struct gpu_state *gpu, const struct pc_group *group)
{
    const struct thread *witnesses[THREAD_LIMIT];
    size_t count = find_witnesses(gpu, group->members, witnesses);
    struct thread unprobed = {.pc = group->members->pc,
                              .warp = gpu->warps.items[group->members->warp].warp};
    if (count == 0)
        thread_find_stop(&unprobed, &gpu->replay);
    for (const struct pc_member *member = group->members; member < group->members + group->count;
         member++) {
        const struct thread *best = &unprobed;
        unsigned best_score = 0;
        for (size_t i = 0; i < count; i++) {
            unsigned score = likeness(witnesses[i], member);
            if (score > best_score) {
                best = witnesses[i];
                best_score = score;
            }
        }
        join_member(&gpu->warps.items[member->warp], member, best);
    }
}

static int compare_views(const void *left, const void *right)
{
    const struct warp_view *a = left;
    const struct warp_view *b = right;
    if (a->warp->kernel != b->warp->kernel)
        return COMPARE(a->warp->kernel, b->warp->kernel);
    if (a->block != b->block)
        return COMPARE(a->block, b->block);
    return COMPARE(a->warp->first_thread, b->warp->first_thread);
}

bool gpu_state_init(struct gpu_state *gpu, struct symbolizer *symbolizer)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    const struct snapshot_sample *sample = snapshot->samples.items;
    gpu->snapshot = snapshot;
    gpu->symbolizer = symbolizer;
    gpu->replay =
        (struct replay){.snapshot = snapshot, .cubins = symbolizer->cubins, .sample = sample};
    if (snapshot->samples.count == 0 || sample->warps.count == 0)
        return true;
    SCOPED(pc_groups_deinit) struct pc_groups groups = {0};
    if (!add_threads(gpu) || !pc_groups_init(&groups, snapshot, sample) ||
        !vector_extend(&gpu->warps, sample->warps.count))
        return false;
    for (size_t i = 0; i < sample->warps.count; i++)
        gpu->warps.items[i].warp = &sample->warps.items[i];
    vector_each (group, &groups.list)
        view_group(gpu, group);
    qsort(gpu->warps.items, gpu->warps.count, sizeof *gpu->warps.items, compare_views);
    return true;
}

void gpu_state_deinit(struct gpu_state *gpu)
{
    vector_deinit(&gpu->threads);
    vector_deinit(&gpu->later_threads);
    vector_deinit(&gpu->warps);
}

bool warps_take(struct warp_range *rest, bool one_block, struct warp_range *run)
{
    const struct warp_view *first = rest->warps;
    *run = (struct warp_range){first, 0};
    while (run->count < rest->count && first[run->count].warp->kernel == first->warp->kernel &&
           (!one_block || first[run->count].block == first->block))
        run->count++;
    if (run->count == 0)
        return false;
    rest->warps += run->count;
    rest->count -= run->count;
    return true;
}

unsigned warps_states(struct warp_range range)
{
    unsigned states = 0;
    warps_each (view, range)
        states |= 1U << view->state;
    return states;
}

unsigned warps_lane_states(struct warp_range range)
{
    unsigned states = 0;
    warps_each (view, range)
        states |= view->lane_states;
    return states;
}

size_t warps_count(struct warp_range range, unsigned states)
{
    size_t count = 0;
    warps_each (view, range)
        count += states >> view->state & 1;
    return count;
}

size_t warps_count_blocks(struct warp_range range)
{
    size_t count = 0;
    for (struct warp_range block; warps_next_block(&range, &block);)
        count++;
    return count;
}

const struct warp_view *warps_find(struct warp_range range, unsigned states)
{
    warps_each (view, range)
        if (states >> view->state & 1)
            return view;
    return NULL;
}

uint64_t warp_waiting_pc(const struct warp_view *view)
{
    /* In a caller's loop, the poll may lie in another function than the stack was read in. */
    if (state_polls(view->state) && !view->thread->simulation.calls)
        return thread_poll(view->thread)->instruction.pc;
    if (view->state == STATE_ENDLESS && view->thread->endless.pc)
        return view->thread->endless.pc;
    return view->state == STATE_BARRIER ? view->barrier.pc : view->pc;
}

uint32_t block_warp_bits(struct warp_range block, unsigned states)
{
    uint32_t bits = 0;
    warps_each (view, block)
        if (states >> view->state & 1)
            bits |= warp_bit(view);
    return bits;
}

uint32_t block_exited_warps(struct warp_range block, const struct snapshot_kernel *kernel)
{
    uint64_t launched = (dim3_volume(kernel->block) + WARP_LANES - 1) / WARP_LANES;
    uint32_t all = launched < WARP_LANES ? (1U << launched) - 1 : UINT32_MAX;
    return all & ~block_warp_bits(block, STATES_ALL);
}
