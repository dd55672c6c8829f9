/* progressing: what changed between the first sample and the last. */
#include <inttypes.h>
#include <string.h>

#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"

enum {
    ROW_LIMIT = 3,
    /* One thread that moves settles the matter; a few make the report convincing. */
    ENOUGH_THREADS = 8,
};

struct progress {
    size_t finished_blocks;
    size_t started_blocks;
    int64_t exited_threads;
    size_t moved_threads;
    size_t compared_threads;
    const struct thread *changed_word; /* a thread whose polled word changed */
    uint64_t new_value;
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
        kernel->findings->failed |=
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
    progress->changed_word = before;
    progress->new_value = b->value.bits;
    return true;
}

static bool is_polling(const struct thread *thread)
{
    return 1U << thread->state & STATES_POLLING;
}

static bool thread_moved(const struct kernel_view *kernel, const struct thread *before,
                         const struct thread *after, struct progress *progress)
{
    /* Their registers may count the rounds of another thread's wait. */
    if ((thread_relays(before) || thread_relays(after)) && before->state != STATE_POLLING &&
        warps_find(kernel->warps, STATES_POLLING))
        return false;
    if (is_polling(before) && (is_polling(after) || thread_relays(after)))
        return wait_moved(before, after, progress);
    if (before->state == after->state &&
        (before->state == STATE_ENDLESS || before->state == STATE_TIMED))
        return before->state == STATE_TIMED;
    /* Without the code, a spin's retry counter looks like work. */
    if (before->walk.outcome == SASS_LOST &&
        !replay_code(&kernel->gpu->replay, kernel->index, before->pc).cubin)
        return false;
    /* How far past its barrier a waiting warp shows is a matter of cycles. */
    if (before->state == STATE_BARRIER && after->state == STATE_BARRIER &&
        before->barrier.pc == after->barrier.pc && before->pc != after->pc)
        return false;
    if (before->state == STATE_WORKING && before->walk.advances && before->pc != after->pc)
        return true;
    return registers_moved(kernel->gpu, before, after);
}

static const struct snapshot_probe *find_again(const struct snapshot_sample *sample,
                                               const struct thread *thread)
{
    vector_each (probe, &sample->probes) {
        const struct snapshot_warp *warp = &sample->warps.items[probe->warp];
        if (probe->lane == thread->probe->lane && probe->registers.count > 0 &&
            warp->kernel == thread->warp->kernel &&
            warp->first_thread == thread->warp->first_thread &&
            dim3_equal(warp->block, thread->warp->block))
            return probe;
    }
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

/* Gives the strongest evidence its name and its words; NULL when there is none. */
static const char *weigh(const struct kernel_view *kernel, const struct progress *progress,
                         struct phrase *words)
{
    if (progress->finished_blocks == warps_count_blocks(kernel->warps) &&
        !progress->started_blocks) {
        *words = text_format("the kernel finished");
        return "kernel-finished";
    }
    if (progress->finished_blocks || progress->started_blocks) {
        *words = text_format("%s finished and %zu started",
                             text_count(progress->finished_blocks, "block").text,
                             progress->started_blocks);
        return "blocks";
    }
    if (progress->exited_threads > 0) {
        *words = text_format("%s finished",
                             text_count((uint64_t)progress->exited_threads, "thread").text);
        return "threads";
    }
    if (progress->changed_word) {
        const struct sass_poll *poll = thread_poll(progress->changed_word);
        *words =
            text_format("the polled word at 0x%" PRIx64 " went from %s to %s", poll->address.bits,
                        phrase_word(poll->value.bits).text, phrase_word(progress->new_value).text);
        return "memory";
    }
    if (!progress->moved_threads)
        return NULL;
    if (warps_find(kernel->warps, STATE(TIMED)) && !warps_find(kernel->warps, STATE(WORKING))) {
        *words = text_format("the clock that it waits for advanced");
        return "clock";
    }
    *words = text_format("%zu of %s examined got further", progress->moved_threads,
                         text_count(progress->compared_threads, "thread").text);
    return "registers";
}

static json_object *add_progress(const struct gpu_state *gpu, struct findings *findings,
                                 const char *evidence, const char *words)
{
    int64_t interval = elapsed(gpu->snapshot->samples.items->time, last_sample(gpu)->time);
    json_object *finding = finding_add(findings, "progressing", PRIORITY_PROGRESS);
    finding_summarize(finding, "slow, not stuck: within %s, %s", text_duration(interval).text,
                      words);
    json_set_text(finding, "evidence", evidence);
    json_set_seconds(finding, "interval", interval);
    return finding;
}

bool find_progress(const struct kernel_view *kernel)
{
    if (kernel->gpu->snapshot->samples.count < 2)
        return false;
    struct progress progress = {0};
    compare_residents(kernel, &progress);
    compare_threads(kernel, &progress);
    struct phrase words;
    const char *evidence = weigh(kernel, &progress, &words);
    if (!evidence)
        return false;

    json_object *finding = add_progress(kernel->gpu, kernel->findings, evidence, words.text);
    finding_set_kernel(finding, kernel->gpu, kernel->index, kernel->warps.count);
    json_set_integer(finding, "finished_blocks", (int64_t)progress.finished_blocks);
    json_set_integer(finding, "started_blocks", (int64_t)progress.started_blocks);
    json_set_integer(finding, "moved_threads", (int64_t)progress.moved_threads);
    finding_warps_rows(finding, kernel->gpu, kernel->warps, STATES_ALL, ROW_LIMIT);
    const struct warp_view *worker = warps_find(kernel->warps, STATE(WORKING));
    if (worker && worker->thread->walk.poll_count > 0 &&
        thread_poll(worker->thread)->address.known &&
        thread_poll(worker->thread)->instruction.coherent)
        finding_note(finding,
                     "Between rounds of work it checks the word at 0x%" PRIx64
                     ", and may run until that changes.",
                     thread_poll(worker->thread)->address.bits);
    json_set_text(finding, "advice",
                  "If it should be done by now, check its sizes and loop bounds; `warpspy profile` "
                  "shows where the time goes.");
    return true;
}

bool find_later_kernels(const struct gpu_state *gpu, struct findings *findings)
{
    if (gpu->snapshot->samples.count < 2 || gpu->warps.count > 0 ||
        last_sample(gpu)->warps.count == 0)
        return false;
    json_object *finding = add_progress(gpu, findings, "kernel-started", "a kernel started");
    finding_set_kernel(finding, gpu, last_sample(gpu)->warps.items->kernel, 0);
    return true;
}
