/* spin-wait, not-resident, grid-wait and mbarrier-wait. */
#include "ctl/render/findings/words.h"

enum {
    BEHIND_ROW_LIMIT = 3
};

/* By enum sass_relation bits. */
static const char *const relations[] = {NULL, "<", "==", "<=", ">", "!=", ">=", NULL};

static void add_pollers(json_object *out, const struct finding *finding)
{
    const struct warp_view *example = finding->example;
    set_example(out, finding, example->lanes);
    json_set_integer(out, "warps_behind", (int64_t)finding->polling.warps_behind);
    add_warps_row(out, finding, (struct tally){example, finding->warps});
}

static void set_word(json_object *object, const struct sass_poll *poll)
{
    if (poll->address.known)
        json_set_hex(object, "address", poll->address.bits);
    if (poll->value.known)
        json_set_hex(object, "value", poll->value.bits);
    json_set_text(object, "space",
                  poll->instruction.address.space == SASS_SPACE_SHARED ? "shared" : "global");
    json_set_integer(object, "size", poll->size);
}

/* Gives the words for it. */
static struct phrase set_test(json_object *out, const struct sass_test *test, const char *relation)
{
    struct phrase right = phrase_word(test->right.bits);
    if (compares_word_itself(test)) {
        json_set_hex(out, "compared_with", test->right.bits);
        json_set_text(out, "until", relation);
        return relation ? text_format(", until it is %s %s", relation, right.text)
                        : text_format(", against %s", right.text);
    }
    if (test->kind == SASS_TEST_BITS && test->left.verbatim && test->right.known) {
        json_set_hex(out, "mask", test->right.bits);
        return text_format(", for the bits 0x%" PRIx64, test->right.bits);
    }
    if (test->kind == SASS_TEST_INTEGER && test->left.known && test->right.known)
        add_note(out, "The loop computes %s from the word, and compares that with %s.",
                 phrase_word(test->left.bits).text, right.text);
    return (struct phrase){""};
}

/* Says what is polled, and gives the words for how it is tested. */
static struct phrase add_spin(json_object *out, const struct finding *finding)
{
    const struct thread *thread = finding->example->thread;
    const struct sass_poll *poll = thread_poll(thread);
    set_word(out, poll);
    struct phrase test = set_test(out, &poll->test, relations[finding->polling.until]);
    json_object *others = NULL;
    for (const struct sass_poll *other = poll + 1; other < poll + thread->simulation.poll_count;
         other++) {
        bool passes_on = other->modifies && other->instruction.address.space == SASS_SPACE_SHARED;
        if (!other->address.known || other->address.bits == other[-1].address.bits || passes_on)
            continue;
        others = others ? others : add_list(out, "also_polls");
        set_word(add_item(others), other);
        add_note(out, "The loop also checks 0x%" PRIx64 "%s.", other->address.bits,
                 phrase_holds(other->value).text);
    }
    if (poll->address.known && !polls_shared_memory(thread))
        set_origin(out, finding, thread->warp->kernel, poll->address.bits);
    add_pollers(out, finding);
    if (finding->polling.several_words) {
        json_set_boolean(out, "several_words", true);
        add_note(out, "This loop polls several words; that of block %s, warp %u is shown.",
                 phrase_block(finding, thread->warp).text, thread->warp->first_thread / WARP_LANES);
    }
    if (poll->address.known && !poll->value.known)
        add_note(out, "The polled word is not in the snapshot, so neither its value nor whether "
                      "the wait is about to end can be told.");
    if (thread->simulation.timed)
        add_note(out, "The loop also reads the clock, to pace itself or to give up.");
    return test;
}

/* A few lanes may spin while the rest of their warp cannot go on without them. */
static void add_parked_lanes(json_object *out, const struct finding *finding)
{
    const struct warp_view *example = finding->example;
    uint32_t parked = example->warp->valid_lanes & ~example->lanes;
    if (!parked || !example->parked_pc)
        return;
    json_set_hex(out, "parked_lanes", parked);
    /* One thread that polls for its whole block is the usual way, and not worth a row. */
    if (warps_find(finding->block, STATE(BARRIER)))
        return;
    bool one = __builtin_popcount(example->lanes) == 1;
    json_object *row = add_row(out, "%s %s %s; the other %d wait here", one ? "lane" : "lanes",
                               text_lanes(example->lanes).text, one ? "spins" : "spin",
                               __builtin_popcount(parked));
    place_row(row, finding, (struct tally){example, 0}, example->parked_pc);
}

void word_spin(json_object *out, const struct finding *finding)
{
    const struct thread *thread = finding->example->thread;
    bool lock = thread_poll(thread)->acquires;
    struct phrase test = add_spin(out, finding);
    summarize(out, "%s spin%s on %s%s%s", phrase_warps(finding).text, verb_ending(finding->warps),
              lock ? "the lock at " : "", phrase_polled(finding, thread).text,
              lock ? "" : test.text);
    add_parked_lanes(out, finding);
    add_tally_rows(out, finding, BEHIND_ROW_LIMIT);
    if (lock) {
        json_set_boolean(out, "lock", true);
        advise(out, "Look for a path that takes the lock and does not release it, or for a lock "
                    "that was not reset before the launch.");
    } else {
        advise(out, "Find what should write this word: a block that has exited, a kernel queued "
                    "behind this one, the host, or another rank.");
    }
    if (finding->polling.grid_may_not_fit)
        add_note(
            out,
            "The GPU has no room for more of the grid's %" PRIu64
            " blocks. If one that has not started is to write the word, the grid is too large.",
            dim3_volume(finding->kernel->grid));
}

static void add_occupancy(json_object *out, const struct finding *finding)
{
    const struct snapshot_kernel *kernel = finding->kernel;
    struct occupancy limit = finding->polling.occupancy;
    const struct {
        const char *name;
        struct phrase words;
    } resources[] = {
        [RESOURCE_OTHER] =
            {"other", {"The snapshot does not show which resource limits the blocks on an SM."}},
        [RESOURCE_OTHER_KERNELS] = {"other", {"Other kernels occupy the rest of the GPU."}},
        [RESOURCE_THREADS] = {"threads",
                              text_format("its %" PRIu64 " threads", dim3_volume(kernel->block))},
        [RESOURCE_REGISTERS] = {"registers",
                                text_format("its %u registers a thread", kernel->registers)},
        [RESOURCE_SHARED_MEMORY] = {"shared-memory", text_format("its %u bytes of shared memory",
                                                                 kernel->shared_bytes)},
        [RESOURCE_BLOCKS] = {"blocks", {"the most blocks that an SM holds"}},
    };
    const char *words = resources[limit.limited_by].words.text;
    json_set_text(out, "limited_by", resources[limit.limited_by].name);
    if (limit.limited_by == RESOURCE_OTHER || limit.limited_by == RESOURCE_OTHER_KERNELS) {
        add_note(out, "%s", words);
        return;
    }
    json_set_integer(out, "blocks_per_sm", (int64_t)limit.blocks_per_sm);
    add_note(out, "Each of %u SMs holds %s of this kernel, limited by %s.",
             snapshot_device(finding->gpu->snapshot, kernel->device)->sm_count,
             text_count(limit.blocks_per_sm, "block").text, words);
}

void word_not_resident(json_object *out, const struct finding *finding)
{
    uint64_t total = dim3_volume(finding->kernel->grid);
    uint64_t resident = finding->polling.resident_blocks;
    summarize(out,
              "only %" PRIu64 " of %" PRIu64
              " blocks fit on the GPU, and %s%zu wait%s for the others",
              resident, total, finding->blocks == resident ? "all " : "", finding->blocks,
              verb_ending(finding->blocks));
    json_set_integer(out, "resident_blocks", (int64_t)resident);
    json_set_integer(out, "total_blocks", (int64_t)total);
    add_occupancy(out, finding);
    add_spin(out, finding);
    add_tally_rows(out, finding, BEHIND_ROW_LIMIT);
    advise(out,
           "Launch at most %" PRIu64
           " blocks and loop over the work; a cooperative launch refuses a grid that does not fit.",
           resident);
}

void word_grid_wait(json_object *out, const struct finding *finding)
{
    const struct warp_view *example = finding->example;
    uint64_t total = dim3_volume(finding->kernel->grid);
    uint64_t resident = finding->polling.resident_blocks;
    uint64_t exited = total - MINIMUM(resident, total);
    struct phrase others = {"the others are still on their way"};
    if (exited)
        others = text_format("%s %s exited", text_count(exited, "block").text,
                             exited == 1 ? "has" : "have");
    summarize(out, "%s wait%s in grid.sync(), which has %s of %" PRIu64 "; %s",
              finding->blocks == 1
                  ? text_format("block %s", phrase_block(finding, example->warp).text).text
                  : text_count(finding->blocks, "block").text,
              verb_ending(finding->blocks), text_count(finding->polling.arrivals, "arrival").text,
              total, others.text);
    set_word(out, thread_poll(example->thread));
    set_example(out, finding, example->lanes);
    json_set_integer(out, "arrivals", (int64_t)finding->polling.arrivals);
    json_set_integer(out, "total_blocks", (int64_t)total);
    json_set_integer(out, "exited_blocks", (int64_t)exited);
    json_set_integer(out, "warps_behind", (int64_t)finding->polling.warps_behind);
    place_row(add_row(out, "wait%s for the rest of the grid", verb_ending(finding->warps)), finding,
              (struct tally){example, finding->warps}, finding->pc);
    add_tally_rows(out, finding, BEHIND_ROW_LIMIT);
    advise(out, "Every block must call grid.sync() equally often: look for an early return, or for "
                "a loop whose count differs between blocks.");
}

/* Gives the words for its condition. */
static struct phrase add_mbarrier(json_object *out, struct mbarrier barrier)
{
    struct phrase arrivals = text_count(barrier.expected, "arrival");
    json_set_integer(out, "phase", barrier.phase);
    json_set_integer(out, "expected_arrivals", barrier.expected);
    json_set_integer(out, "pending_arrivals", barrier.pending);
    json_set_integer(out, "pending_bytes", barrier.bytes);
    switch (barrier.condition) {
    case MBARRIER_WRONG_BYTES:
        advise(out, "Compare the count given to expect_tx with the sizes of the copies that signal "
                    "this barrier.");
        if (barrier.bytes < 0)
            return text_format("has all its arrivals, but got %d bytes more than were announced",
                               -barrier.bytes);
        return text_format("has all its arrivals, but still expects %d bytes", barrier.bytes);
    case MBARRIER_NOT_INITIALIZED:
        advise(out, "Check that mbarrier.init runs, with a block barrier after it, and that no "
                    "buffer overlaps the barrier.");
        return text_format(
            "holds no valid counts: it was not initialized, or has been overwritten");
    case MBARRIER_SOME_ARRIVED:
        advise(out, "Compare the count given to mbarrier.init with the threads that arrive, and "
                    "look for ones that exit or skip the arrival.");
        return text_format("still lacks %u of %s%s", barrier.pending, arrivals.text,
                           barrier.bytes > 0 ? text_format(" and %d bytes", barrier.bytes).text
                                             : "");
    default:
        advise(out, "Check that producer and consumer run the same number of rounds, and the "
                    "parity that each waits for.");
        return text_format("has had none of its %s in phase %u", arrivals.text, barrier.phase);
    }
}

void word_mbarrier_wait(json_object *out, const struct finding *finding)
{
    const struct thread *thread = finding->example->thread;
    const struct sass_poll *poll = thread_poll(thread);
    add_pollers(out, finding);
    if (poll->address.known)
        json_set_hex(out, "address", poll->address.bits);
    if (poll->value.known) {
        json_set_hex(out, "value", poll->value.bits);
        struct phrase condition = add_mbarrier(out, finding->polling.mbarrier);
        summarize(out, "the mbarrier at shared 0x%" PRIx64 " in block %s %s", poll->address.bits,
                  phrase_block(finding, thread->warp).text, condition.text);
    } else {
        summarize(out, "%s %s", text_count(finding->warps, "warp").text,
                  phrase_state(finding, finding->example, finding->warps).text);
        add_note(out, "The barrier's word is not in the snapshot, so its phase, arrivals and bytes "
                      "cannot be told.");
    }
    set_bit_numbers(out, "waiting_warps", block_warp_bits(finding->block, STATE(MBARRIER)));
    add_exited_warps(out, finding);
    add_tally_rows(out, finding, BEHIND_ROW_LIMIT);
}
