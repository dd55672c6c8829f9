/* progressing and long-loop: what changed between the first sample and the last. */
#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/motion.h"
#include "ctl/analysis/process/rules.h"

/* An end that is further off than this is as good as none. */
#define LONGEST_ESTIMATE (SECOND * 60 * 60 * 24)

static const struct snapshot_sample *last_sample(const struct gpu_state *gpu)
{
    return replay_last(&gpu->replay).sample;
}

static int compare_blocks(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int64_t extrapolate(const struct gpu_state *gpu, uint64_t done, uint64_t left)
{
    int64_t ran = 0;
    vector_each (sample, &gpu->snapshot->samples)
        ran += MINIMUM(MAXIMUM(sample->ran, 0), LONGEST_ESTIMATE);
    ran = ran ? ran : elapsed(gpu->snapshot->samples.items->time, last_sample(gpu)->time);
    double time = done ? (double)ran * (double)left / (double)done : 0;
    return time < (double)(NEVER / 2) ? (int64_t)time : NEVER / 2;
}

static void compare_residents(const struct kernel_view *kernel, struct progress *progress)
{
    VECTOR(uint64_t) later = {0};
    vector_each (warp, &last_sample(kernel->gpu)->warps) {
        if (warp->kernel != kernel->index)
            continue;
        progress->exited_threads -= __builtin_popcount(warp->valid_lanes);
        kernel->diagnosis->failed |=
            !vector_append(&later, dim3_flatten(warp->block, kernel->facts->grid));
    }
    if (later.count > 0)
        qsort(later.items, later.count, sizeof *later.items, compare_blocks);
    for (size_t i = 0; i < later.count; i++)
        progress->started_blocks += i == 0 || later.items[i] != later.items[i - 1];
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (later.count && bsearch(&block.warps->block, later.items, later.count,
                                   sizeof *later.items, compare_blocks))
            progress->started_blocks--;
        else
            progress->finished_blocks++;
    }
    warps_each (view, kernel->warps)
        progress->exited_threads += __builtin_popcount(view->warp->valid_lanes);
    /* Blocks start roughly in order. */
    uint64_t first = kernel->warps.warps[kernel->warps.count - 1].block;
    uint64_t last = later.count ? later.items[later.count - 1] : 0;
    uint64_t total = dim3_volume(kernel->facts->grid);
    if (last > first && last + 1 < total)
        progress->time_left = extrapolate(kernel->gpu, last - first, total - last - 1);
    vector_deinit(&later);
}

/* A word that threads swap new values into changes for as long as any of them succeeds. */
static void compare_contended_word(const struct gpu_state *gpu, const struct thread *thread,
                                   struct progress *progress)
{
    for (size_t i = 0; i < thread->simulation.poll_count; i++) {
        const struct sass_poll *poll = &thread->simulation.polls[i];
        const struct snapshot_sample *samples[] = {gpu->replay.sample, last_sample(gpu)};
        const struct snapshot_probe *probes[] = {thread->probe, thread->later->probe};
        enum snapshot_space space = poll->instruction.address.space == SASS_SPACE_SHARED
                                        ? SNAPSHOT_SPACE_SHARED
                                        : SNAPSHOT_SPACE_GLOBAL;
        uint64_t values[2] = {0};
        bool known = poll->updates && poll->address.known;
        for (size_t j = 0; j < COUNT_OF(values); j++)
            known = known && snapshot_read_memory(samples[j], space, probes[j]->warp, 0,
                                                  poll->address.bits, &values[j], poll->size);
        if (known && values[0] != values[1]) {
            progress->changed = poll;
            progress->old_value = values[0];
            progress->new_value = values[1];
        }
    }
}

/* An mbarrier, or a word by which a block steers itself, also changes in a loop that never ends. */
static bool waits_for_others(const struct thread *thread)
{
    return thread->state == STATE_POLLING && !thread_relays(thread) &&
           (thread_poll(thread)->instruction.coherent || polls_shared_memory(thread));
}

static int64_t time_to_bound(const struct gpu_state *gpu, const struct advance *advance)
{
    const struct sass_index *index = &advance->index;
    uint64_t distance = index->value - advance->from;
    uint64_t done = index->stride > 0 ? distance / (uint64_t)index->stride
                                      : (0 - distance) / (0 - (uint64_t)index->stride);
    return extrapolate(gpu, done, index->rounds_left);
}

static void compare_threads(const struct kernel_view *kernel, struct progress *progress)
{
    const struct gpu_state *gpu = kernel->gpu;
    vector_each (thread, &gpu->threads) {
        if (thread->warp->kernel != kernel->index || !thread->later ||
            thread->state == STATE_ENDLESS)
            continue;
        progress->compared_threads++;
        progress->moved_threads += thread->moved;
        bool wait_tells = waits_for_others(thread) && !thread->waits_in_open_loop;
        progress->waits_go_on |= waits_for_others(thread) && thread->waits_in_open_loop;
        progress->advanced_threads +=
            thread->advance.kind == ADVANCE_CODE || (wait_tells && thread_passed_its_wait(thread));
        if (wait_tells && thread_saw_its_word_change(thread)) {
            progress->changed = thread_poll(thread);
            progress->old_value = progress->changed->value.bits;
            progress->new_value = thread_poll(thread->later)->value.bits;
        }
        compare_contended_word(gpu, thread, progress);
        if (thread->advance.kind == ADVANCE_INDEX &&
            (!progress->advance ||
             time_to_bound(gpu, &thread->advance) > time_to_bound(gpu, progress->advance)))
            progress->advance = &thread->advance;
    }
}

static enum evidence strongest_evidence(const struct kernel_view *kernel, struct progress *progress)
{
    struct warp_range warps = kernel->warps;
    if (progress->finished_blocks == warps_count_blocks(warps) && !progress->started_blocks)
        return EVIDENCE_KERNEL_FINISHED;
    if (progress->finished_blocks || progress->started_blocks)
        return EVIDENCE_BLOCKS;
    int64_t to_bound = progress->advance ? time_to_bound(kernel->gpu, progress->advance) : 0;
    bool is_last_wave = warps.warps[warps.count - 1].block + 1 >= dim3_volume(kernel->facts->grid);
    if (progress->advance &&
        ((progress->advance->outermost && is_last_wave) || to_bound > LONGEST_ESTIMATE))
        progress->time_left = to_bound;
    if (progress->changed && (progress->changed->updates || progress->exited_threads <= 0))
        return EVIDENCE_MEMORY;
    if (progress->exited_threads > 0)
        return EVIDENCE_THREADS;
    if (progress->advance)
        return to_bound > LONGEST_ESTIMATE ? EVIDENCE_NONE : EVIDENCE_INDEX;
    if (progress->moved_threads && warps_find(warps, STATE(TIMED)) &&
        !warps_find(warps, STATE(WORKING)))
        return EVIDENCE_CLOCK;
    return progress->advanced_threads ? EVIDENCE_REGISTERS : EVIDENCE_NONE;
}

static struct finding progress_of(const struct gpu_state *gpu, uint32_t kernel)
{
    return (struct finding){
        FINDING_PROGRESSING, PRIORITY_PROGRESS, .kernel = &gpu->snapshot->kernels.items[kernel],
        .interval = elapsed(gpu->snapshot->samples.items->time, last_sample(gpu)->time),
        .progress = {0}};
}

bool find_progress(const struct kernel_view *kernel)
{
    struct finding finding = progress_of(kernel->gpu, kernel->index);
    compare_residents(kernel, &finding.progress);
    compare_threads(kernel, &finding.progress);
    finding.progress.evidence = strongest_evidence(kernel, &finding.progress);
    if (finding.progress.evidence == EVIDENCE_NONE) {
        /* Beside a loop that is shown to be endless, one that may be adds nothing. */
        if (!finding.progress.moved_threads || warps_find(kernel->warps, STATE(ENDLESS)))
            return finding.progress.moved_threads > 0;
        finding.kind = FINDING_LONG_LOOP;
    }
    check_graph_loop(kernel->gpu, &finding);
    const struct warp_view *worker = warps_find(kernel->warps, STATE(WORKING));
    const struct sass_poll *poll =
        worker && worker->thread->simulation.poll_count ? thread_poll(worker->thread) : NULL;
    if (poll && poll->address.known && poll->instruction.coherent)
        finding.progress.checked = poll;
    finding.warps = kernel->warps.count;
    finding.blocks = warps_count_blocks(kernel->warps);
    finding_tally(&finding, kernel->warps, STATES_ALL);
    finding_add(kernel->diagnosis, &finding);
    return true;
}

bool find_later_kernels(struct diagnosis *diagnosis)
{
    const struct gpu_state *gpu = &diagnosis->gpu;
    if (gpu->snapshot->samples.count < 2 || gpu->warps.count > 0 ||
        last_sample(gpu)->warps.count == 0)
        return false;
    struct finding finding = progress_of(gpu, last_sample(gpu)->warps.items->kernel);
    finding.progress.evidence = EVIDENCE_KERNEL_STARTED;
    check_graph_loop(gpu, &finding);
    finding_add(diagnosis, &finding);
    return true;
}
