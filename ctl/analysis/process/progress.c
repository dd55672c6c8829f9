/* progressing: what changed between the first sample and the last. */
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"
#include "snapshot/evidence/pc_groups.h"

enum {
    /* One thread that moves settles the matter; a few make the report convincing. */
    ENOUGH_THREADS = 8,
};

static const struct snapshot_sample *last_sample(const struct gpu_state *gpu)
{
    return &gpu->snapshot->samples.items[gpu->snapshot->samples.count - 1];
}

static int compare_blocks(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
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
    vector_deinit(&later);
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

/* A loop that goes nowhere still shows different registers at different places, but only those that
 * it writes both on the way there and on the way back. */
static bool registers_moved(const struct gpu_state *gpu, const struct thread *before,
                            const struct thread *after)
{
    bool there[SASS_SLOT_COUNT] = {false};
    bool back[SASS_SLOT_COUNT] = {false};
    struct sass_code code = replay_code(&gpu->replay, before->warp->kernel, before->pc);
    if (before->pc != after->pc && !(mark_written(&code, before->pc, after->pc, there) &&
                                     mark_written(&code, after->pc, before->pc, back)))
        return true;
    const struct snapshot_probe *a = before->probe;
    const struct snapshot_probe *b = after->probe;
    const size_t limit = SASS_SLOT_UNIFORM;
    for (size_t i = 0; i < MINIMUM(MINIMUM(a->registers.count, b->registers.count), limit); i++)
        if (a->registers.items[i] != b->registers.items[i] && !(there[i] && back[i]))
            return true;
    /* Uniform registers are the whole warp's, whose other lanes may be counting retries. */
    if (before->warp->lane_pcs != SNAPSHOT_NONE || after->warp->lane_pcs != SNAPSHOT_NONE)
        return false;
    for (size_t i = 0;
         i < MINIMUM(MINIMUM(a->uniform_registers.count, b->uniform_registers.count), limit); i++)
        if (a->uniform_registers.items[i] != b->uniform_registers.items[i] &&
            !(there[SASS_SLOT_UNIFORM + i] && back[SASS_SLOT_UNIFORM + i]))
            return true;
    return false;
}

static bool differ(struct sass_value a, struct sass_value b)
{
    return a.known && b.known && a.bits != b.bits;
}

static bool wait_moved(const struct thread *before, const struct thread *after,
                       struct progress *progress)
{
    const struct sass_poll *a = thread_poll(before);
    const struct sass_poll *b = thread_poll(after);
    if (a->scans || b->scans)
        return false;
    if (differ(a->address, b->address) || differ(a->test.right, b->test.right))
        return true;
    if (a->modifies || b->modifies || !differ(a->value, b->value))
        return false;
    progress->changed = a;
    progress->new_value = b->value.bits;
    return true;
}

static bool thread_moved(const struct kernel_view *kernel, const struct thread *before,
                         const struct thread *after, struct progress *progress)
{
    /* Their registers may count the rounds of another thread's wait. */
    if ((thread_relays(before) || thread_relays(after)) && before->state != STATE_POLLING &&
        warps_find(kernel->warps, STATES_POLLING))
        return false;
    if (state_polls(before->state) && (state_polls(after->state) || thread_relays(after)))
        return wait_moved(before, after, progress);
    if (before->state == after->state &&
        (before->state == STATE_ENDLESS || before->state == STATE_TIMED))
        return before->state == STATE_TIMED;
    /* Without the code, a spin's retry counter looks like work. */
    if (before->simulation.outcome == SASS_LOST &&
        !replay_code(&kernel->gpu->replay, kernel->index, before->pc).cubin)
        return false;
    /* How far past its barrier a waiting warp shows is a matter of cycles. */
    if (before->state == STATE_BARRIER && after->state == STATE_BARRIER &&
        before->barrier.pc == after->barrier.pc && before->pc != after->pc)
        return false;
    if (before->state == STATE_WORKING && before->simulation.advances && before->pc != after->pc)
        return true;
    return registers_moved(kernel->gpu, before, after);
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

static void compare_threads(const struct kernel_view *kernel, struct progress *progress)
{
    struct replay replay = kernel->gpu->replay;
    replay.sample = last_sample(kernel->gpu);
    vector_each (before, &kernel->gpu->threads) {
        if (before->warp->kernel != kernel->index || before->probe->registers.count == 0 ||
            before->probe->steps > 0 || progress->moved_threads == ENOUGH_THREADS)
            continue;
        const struct snapshot_probe *probe = find_again(replay.sample, before);
        if (!probe)
            continue;
        struct thread after;
        thread_init(&after, &replay, probe);
        progress->compared_threads++;
        progress->moved_threads += thread_moved(kernel, before, &after, progress);
    }
}

static enum evidence strongest_evidence(struct warp_range warps, const struct progress *progress)
{
    if (progress->finished_blocks == warps_count_blocks(warps) && !progress->started_blocks)
        return EVIDENCE_KERNEL_FINISHED;
    if (progress->finished_blocks || progress->started_blocks)
        return EVIDENCE_BLOCKS;
    if (progress->exited_threads > 0)
        return EVIDENCE_THREADS;
    if (progress->changed)
        return EVIDENCE_MEMORY;
    if (!progress->moved_threads)
        return EVIDENCE_NONE;
    return warps_find(warps, STATE(TIMED)) && !warps_find(warps, STATE(WORKING))
               ? EVIDENCE_CLOCK
               : EVIDENCE_REGISTERS;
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
    if (kernel->gpu->snapshot->samples.count < 2)
        return false;
    struct finding finding = progress_of(kernel->gpu, kernel->index);
    compare_residents(kernel, &finding.progress);
    compare_threads(kernel, &finding.progress);
    finding.progress.evidence = strongest_evidence(kernel->warps, &finding.progress);
    if (finding.progress.evidence == EVIDENCE_NONE)
        return false;
    const struct warp_view *worker = warps_find(kernel->warps, STATE(WORKING));
    const struct sass_poll *poll =
        worker && worker->thread->simulation.poll_count ? thread_poll(worker->thread) : NULL;
    if (poll && poll->address.known && poll->instruction.coherent)
        finding.progress.checked = poll;
    finding.warps = kernel->warps.count;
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
    finding_add(diagnosis, &finding);
    return true;
}
