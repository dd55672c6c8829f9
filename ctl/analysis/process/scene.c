#include "ctl/analysis/process/scene.h"

#include "base/scope.h"
#include "snapshot/evidence/census.h"

enum {
    /* Above any thread_quality. */
    LIKENESS_SAME_END = 8,
    LIKENESS_SAME_ROLE = 16,
    LIKENESS_SAME_WARP = 32,
    /* As many as the agent takes. A file with more costs no more time. */
    THREAD_LIMIT = 640,
};

static bool add_threads(struct scene *scene)
{
    const struct snapshot_sample *sample = scene->replay.sample;
    for (size_t i = 0; i < MINIMUM(sample->probes.count, (size_t)THREAD_LIMIT); i++) {
        struct thread *thread = vector_push(&scene->threads);
        if (!thread)
            return false;
        thread_init(thread, &scene->replay, &sample->probes.items[i]);
    }
    vector_each (relay, &scene->threads) {
        if (relay->stance != STANCE_POLLING || !thread_relays(relay))
            continue;
        vector_each (source, &scene->threads)
            if (source->warp->kernel == relay->warp->kernel &&
                (1U << source->stance & STANCES_POLLING) && source->walk.synchronizes &&
                !thread_relays(source))
                relay->stance = STANCE_FOLLOWING;
    }
    return true;
}

/* Warps with the same number in their blocks usually play the same part, and the first a special
 * one. */
static unsigned likeness(const struct thread *thread, const struct member *member)
{
    unsigned score = thread_quality(thread) + 1;
    if (thread->probe->warp == member->warp)
        return score + LIKENESS_SAME_WARP;
    if (thread->warp->first_thread == member->first_thread)
        return score + LIKENESS_SAME_ROLE;
    return score + (thread->warp->first_thread && member->first_thread ? LIKENESS_SAME_END : 0);
}

/* The probed threads at a place or, without any, elsewhere in the same polling loop. */
static size_t find_witnesses(const struct scene *scene, const struct member *place,
                             const struct thread **witnesses)
{
    size_t count = 0;
    vector_each (thread, &scene->threads)
        if (thread->warp->kernel == place->kernel && thread->pc == place->pc)
            witnesses[count++] = thread;
    struct sass_code code = replay_code(&scene->replay, place->kernel, place->pc);
    uint64_t poll;
    if (count > 0 || !sass_find_poll(&code, place->pc, &poll))
        return count;
    vector_each (thread, &scene->threads)
        if (thread->warp->kernel == place->kernel && (1U << thread->stance & STANCES_POLLING) &&
            thread->walk.polls[0].instruction.pc == poll)
            witnesses[count++] = thread;
    return count;
}

static void join_member(struct warp_view *view, const struct member *member,
                        const struct thread *thread)
{
    if (view->lanes && thread->stance == view->stance && thread->stance != STANCE_WARP_WAIT) {
        view->lanes |= member->lanes;
    } else if (view->lanes && thread->stance <= view->stance) {
        view->parked_pc = member->pc;
    } else {
        view->parked_pc = view->pc;
        view->thread = thread->probe ? thread : NULL;
        view->block = member->block;
        view->pc = member->pc;
        view->lanes = member->lanes;
        view->stance = thread->stance;
        view->barrier = thread->barrier;
    }
}

static void view_place(struct scene *scene, const struct place *place)
{
    const struct thread *witnesses[THREAD_LIMIT];
    size_t count = find_witnesses(scene, place->members, witnesses);
    struct thread unprobed = {.pc = place->members->pc,
                              .warp = scene->warps.items[place->members->warp].warp};
    if (count == 0)
        thread_find_stop(&unprobed, &scene->replay);
    for (const struct member *member = place->members; member < place->members + place->count;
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
        join_member(&scene->warps.items[member->warp], member, best);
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

bool scene_init(struct scene *scene, const struct snapshot *snapshot, struct cubin *const *cubins)
{
    const struct snapshot_sample *sample = snapshot->samples.items;
    scene->snapshot = snapshot;
    scene->replay = (struct replay){.snapshot = snapshot, .cubins = cubins, .sample = sample};
    if (snapshot->samples.count == 0 || sample->warps.count == 0)
        return true;
    SCOPED(census_deinit) struct census census = {0};
    if (!add_threads(scene) || !census_init(&census, snapshot, sample) ||
        !vector_extend(&scene->warps, sample->warps.count))
        return false;
    for (size_t i = 0; i < sample->warps.count; i++)
        scene->warps.items[i].warp = &sample->warps.items[i];
    vector_each (place, &census.places)
        view_place(scene, place);
    qsort(scene->warps.items, scene->warps.count, sizeof *scene->warps.items, compare_views);
    return true;
}

void scene_deinit(struct scene *scene)
{
    vector_deinit(&scene->threads);
    vector_deinit(&scene->warps);
}

static bool take_run(struct crowd *rest, bool one_block, struct crowd *run)
{
    const struct warp_view *first = rest->warps;
    *run = (struct crowd){first, 0};
    while (run->count < rest->count && first[run->count].warp->kernel == first->warp->kernel &&
           (!one_block || first[run->count].block == first->block))
        run->count++;
    if (run->count == 0)
        return false;
    rest->warps += run->count;
    rest->count -= run->count;
    return true;
}

bool crowd_next_kernel(struct crowd *rest, struct crowd *kernel)
{
    return take_run(rest, false, kernel);
}

bool crowd_next_block(struct crowd *rest, struct crowd *block)
{
    return take_run(rest, true, block);
}

unsigned crowd_stances(struct crowd crowd)
{
    unsigned stances = 0;
    crowd_each (view, crowd)
        stances |= 1U << view->stance;
    return stances;
}

size_t crowd_count(struct crowd crowd, unsigned stances)
{
    size_t count = 0;
    crowd_each (view, crowd)
        count += stances >> view->stance & 1;
    return count;
}

size_t crowd_count_blocks(struct crowd crowd)
{
    size_t count = 0;
    for (struct crowd block; crowd_next_block(&crowd, &block);)
        count++;
    return count;
}

const struct warp_view *crowd_find(struct crowd crowd, unsigned stances)
{
    crowd_each (view, crowd)
        if (stances >> view->stance & 1)
            return view;
    return NULL;
}

const struct snapshot_kernel *crowd_kernel(const struct scene *scene, struct crowd crowd)
{
    return &scene->snapshot->kernels.items[crowd.warps->warp->kernel];
}

size_t block_exited_warps(const struct scene *scene, struct crowd block)
{
    uint64_t launched =
        (dim3_volume(crowd_kernel(scene, block)->block) + WARP_LANES - 1) / WARP_LANES;
    return launched > block.count ? launched - block.count : 0;
}

struct crowd crowd_block_of(struct crowd kernel, const struct warp_view *view)
{
    struct crowd block;
    while (crowd_next_block(&kernel, &block) && block.warps->block != view->block)
        continue;
    return block;
}

uint32_t block_warp_bits(struct crowd block, unsigned stances)
{
    uint32_t bits = 0;
    crowd_each (view, block)
        if (stances >> view->stance & 1)
            bits |= warp_bit(view);
    return bits;
}
