/* fault, progressing and unknown: kernels in which no wait is to blame. */
#include "base/clock.h"
#include "ctl/render/findings/words.h"

enum {
    PROGRESS_ROW_LIMIT = 3,
    UNKNOWN_ROW_LIMIT = 5,
};

void word_fault(json_object *out, const struct finding *finding)
{
    const struct snapshot_fault *fault = finding->fault.record;
    const char *name = fault->name ? fault->name : "exception";
    json_set_text(out, "exception", name);
    json_set_integer(out, "code", fault->code);
    json_set_integer(out, "device", fault->device);
    json_set_integer(out, "sm", fault->sm);
    if (fault->pc)
        json_set_hex(out, "pc", fault->pc);
    if (!finding->example) {
        summarize(out, "%s on SM %u, in a warp that has since exited", name, fault->sm);
        return;
    }
    if (finding->fault.stack_overflow) {
        name = "likely stack overflow (a bad local address in a recursion)";
        json_set_boolean(out, "stack_overflow", true);
        advise(out, "Bound the recursion, or raise cudaLimitStackSize.");
    }
    const struct snapshot_warp *warp = finding->example->warp;
    struct dim3 thread =
        dim3_unflatten((uint64_t)warp->first_thread + fault->lane, finding->kernel->block);
    summarize(out, "%s in thread %s of block %s", name,
              phrase_index(thread, finding->kernel->block).text, phrase_block(finding, warp).text);
    json_set_dim3(out, "block", warp->block);
    json_set_dim3(out, "thread", thread);
    place_row(add_row(out, "faulted here"), finding,
              (struct tally){finding->example, finding->warps}, finding->pc);
}

static struct phrase phrase_evidence(const struct progress *progress, struct phrase index)
{
    switch (progress->evidence) {
    case EVIDENCE_KERNEL_FINISHED:
        return text_format("the kernel finished");
    case EVIDENCE_KERNEL_STARTED:
        return text_format("a kernel started");
    case EVIDENCE_BLOCKS:
        return text_format("%s finished and %zu started",
                           text_count(progress->finished_blocks, "block").text,
                           progress->started_blocks);
    case EVIDENCE_THREADS:
        return text_format("%s finished",
                           text_count((uint64_t)progress->exited_threads, "thread").text);
    case EVIDENCE_MEMORY:
        return text_format("the %s word at 0x%" PRIx64 " went from %s to %s",
                           progress->changed->updates ? "contended" : "polled",
                           progress->changed->address.bits, phrase_word(progress->old_value).text,
                           phrase_word(progress->new_value).text);
    case EVIDENCE_INDEX:
        return index;
    case EVIDENCE_CLOCK:
        return text_format("the clock that it waits for advanced");
    default:
        return text_format("%zu of %s examined got further", progress->advanced_threads,
                           text_count(progress->compared_threads, "thread").text);
    }
}

void word_progress(json_object *out, const struct finding *finding)
{
    static const char *const names[] = {
        [EVIDENCE_KERNEL_FINISHED] = "kernel-finished",
        [EVIDENCE_KERNEL_STARTED] = "kernel-started",
        [EVIDENCE_BLOCKS] = "blocks",
        [EVIDENCE_THREADS] = "threads",
        [EVIDENCE_MEMORY] = "memory",
        [EVIDENCE_INDEX] = "index",
        [EVIDENCE_CLOCK] = "clock",
        [EVIDENCE_REGISTERS] = "registers",
        [EVIDENCE_LAUNCHES] = "launches",
    };
    const struct progress *progress = &finding->progress;
    json_set_text(out, "evidence", names[progress->evidence]);
    if (!finding->kernel) {
        word_queues(out, finding);
        return;
    }
    summarize(out, "slow, not stuck: within %s, %s%s", text_duration(finding->interval).text,
              phrase_evidence(progress, set_advance(out, progress)).text,
              progress->time_left >= SECOND
                  ? text_format("; roughly %s to go", text_duration(progress->time_left).text).text
                  : "");
    json_set_seconds(out, "interval", finding->interval);
    if (progress->evidence == EVIDENCE_KERNEL_STARTED)
        return;
    json_set_integer(out, "finished_blocks", (int64_t)progress->finished_blocks);
    json_set_integer(out, "started_blocks", (int64_t)progress->started_blocks);
    json_set_integer(out, "moved_threads", (int64_t)progress->moved_threads);
    add_tally_rows(out, finding, PROGRESS_ROW_LIMIT);
    add_checked_word(out, progress);
    advise(out, "If it should be done by now, check its sizes and loop bounds; `warpspy profile` "
                "shows where the time goes.");
}

void word_unknown(json_object *out, const struct finding *finding)
{
    /* What is missing, the summary, and any advice. */
    static const char *const gaps[][3] = {
        [GAP_BREAKPOINT] = {"second-sample",
                            "the GPU is stopped at a breakpoint, so its warps are held, not stuck"},
        [GAP_CODE] = {"code",
                      "the kernel's code is not in the snapshot, or is for a GPU older than sm_80"},
        [GAP_GRID_WAIT] = {"cause",
                           "the kernel waits for the one before it in its stream to finish"},
        [GAP_SECOND_SAMPLE] = {"second-sample",
                               "not every warp waits, and one sample cannot tell slow from stuck",
                               "A dump of the running process takes two samples."},
        [GAP_TURN] = {"second-sample",
                      "the second sample shows no sign that the kernel ran or ended",
                      "Another process may have had its turn on the GPU: dump again, with a longer "
                      "--interval."},
        [GAP_REGISTERS] = {"registers",
                           "no warp's registers were captured, so what they do cannot be told"},
        [GAP_NO_WAIT] =
            {"cause",
             "nothing changed between the samples, yet no warp can be shown to wait for anything",
             "Look for a loop that cannot converge, as on a NaN, and for a flag that is polled "
             "through a cache."},
        [GAP_NO_WARPS] = {"cause", NULL,
                          "It may be a copy, or another process that holds "
                          "the GPU: dump again."},
        [GAP_UNREAD] = {"gpu"},
    };
    json_set_text(out, "missing", gaps[finding->gap][0]);
    json_set_text(out, "summary", gaps[finding->gap][1]);
    json_set_text(out, "advice", gaps[finding->gap][2]);
    add_tally_rows(out, finding, UNKNOWN_ROW_LIMIT);
    if (!finding->kernel)
        word_queues(out, finding);
}
