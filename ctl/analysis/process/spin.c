/* spin-wait: a polled flag, counter or lock. */
#include <inttypes.h>

#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"

static bool compares_word_itself(const struct sass_test *test)
{
    return (test->kind == SASS_TEST_INTEGER || test->kind == SASS_TEST_REAL) &&
           test->left.verbatim && test->right.known;
}

/* The relation that does not hold now, and so is the one waited for; NULL when that is not known.
 */
static const char *awaited_relation(const struct sass_poll *poll)
{
    static const char *const names[] = {NULL, "<", "==", "<=", ">", "!=", ">=", NULL};
    const struct sass_test *test = &poll->test;
    if (!compares_word_itself(test) || !test->left.known || !poll->firm)
        return NULL;
    enum sass_relation order = sass_order(test->left.bits, test->right.bits, test->wide,
                                          test->is_signed, test->kind == SASS_TEST_REAL);
    return names[(test->relation & order ? ~test->relation : test->relation) & SASS_ORDERED];
}

static void describe_test(struct buffer *text, const struct sass_poll *poll)
{
    const struct sass_test *test = &poll->test;
    const char *relation = awaited_relation(poll);
    struct phrase right = phrase_word(test->right.bits);
    if (relation)
        buffer_printf(text, ", until it is %s %s", relation, right.text);
    else if (compares_word_itself(test))
        buffer_printf(text, ", against %s", right.text);
    else if (test->kind == SASS_TEST_BITS && test->left.verbatim && test->right.known)
        buffer_printf(text, ", for the bits 0x%" PRIx64, test->right.bits);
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

static void set_test(json_object *finding, const struct sass_poll *poll)
{
    const struct sass_test *test = &poll->test;
    if (compares_word_itself(test)) {
        json_set_hex(finding, "compared_with", test->right.bits);
        json_set_text(finding, "until", awaited_relation(poll));
    } else if (test->kind == SASS_TEST_BITS && test->left.verbatim && test->right.known) {
        json_set_hex(finding, "mask", test->right.bits);
    } else if (test->kind == SASS_TEST_INTEGER && test->left.known && test->right.known) {
        finding_note(finding, "The loop computes %s from the word, and compares that with %s.",
                     phrase_word(test->left.bits).text, phrase_word(test->right.bits).text);
    }
}

static void add_other_words(json_object *finding, const struct sass_walk *walk)
{
    json_object *others = NULL;
    for (const struct sass_poll *poll = walk->polls + 1; poll < walk->polls + walk->poll_count;
         poll++) {
        if (!poll->address.known || poll->address.bits == poll[-1].address.bits)
            continue;
        others = others ? others : json_set(finding, "also_polls", json_object_new_array());
        set_word(json_push(others, json_object_new_object()), poll);
        finding_note(finding, "The loop also checks 0x%" PRIx64 "%s%s.", poll->address.bits,
                     poll->value.known ? ", which holds " : "",
                     poll->value.known ? phrase_word(poll->value.bits).text : "");
    }
}

void spin_describe(json_object *finding, const struct kernel_view *kernel, const struct wait *wait)
{
    const struct thread *thread = wait->example->thread;
    const struct sass_poll *poll = thread_poll(thread);
    set_word(finding, poll);
    set_test(finding, poll);
    add_other_words(finding, &thread->walk);
    if (poll->address.known && !polls_shared_memory(thread)) {
        struct address_origin origin =
            address_find_origin(kernel->gpu, kernel->facts, poll->address.bits);
        address_set_origin(finding, &origin, poll->address.bits);
    }

    SCOPED(buffer_deinit) struct buffer text = {0};
    describe_state(&text, kernel->gpu, wait->example, wait->warps);
    finding_warps_row(finding, wait->example, wait->warps, buffer_text(&text));
    if (wait->several_words) {
        json_set_boolean(finding, "several_words", true);
        finding_note(finding, "This loop polls several words; that of block %s, warp %u is shown.",
                     phrase_index(thread->warp->block, kernel->facts->grid).text,
                     thread->warp->first_thread / WARP_LANES);
    }
    if (poll->address.known && !poll->value.known)
        finding_note(finding, "The polled word is not in the snapshot, so neither its value nor "
                              "whether the wait is about to end can be told.");
    if (thread->walk.timed)
        finding_note(finding, "The loop also reads the clock, to pace itself or to give up.");
}

/* "lane 5 of 1 warp in block 0", "264 warps in 264 blocks" */
static struct phrase phrase_pollers(const struct kernel_view *kernel, const struct wait *wait)
{
    const struct warp_view *example = wait->example;
    struct phrase blocks =
        wait->blocks == 1
            ? text_format("block %s", phrase_index(example->warp->block, kernel->facts->grid).text)
            : text_count(wait->blocks, "block");
    if (wait->warps > 1)
        return text_format("%zu warps in %s", wait->warps, blocks.text);
    return text_format("warp %u of %s", example->warp->first_thread / WARP_LANES, blocks.text);
}

/* A few lanes may spin while the rest of their warp cannot go on without them. */
static void add_parked_lanes(json_object *finding, const struct kernel_view *kernel,
                             const struct wait *wait)
{
    const struct warp_view *example = wait->example;
    uint32_t parked = example->warp->valid_lanes & ~example->lanes;
    if (!parked || !example->parked_pc)
        return;
    json_set_hex(finding, "parked_lanes", parked);
    /* One thread that polls for its whole block is the usual way, and not worth a row. */
    if (warps_find(warps_block_of(kernel->warps, example), STATE(BARRIER)))
        return;
    int spinning = __builtin_popcount(example->lanes);
    struct phrase text =
        text_format("%s %s spin%s; the other %d wait here", spinning == 1 ? "lane" : "lanes",
                    text_lanes(example->lanes).text, verb_ending((uint64_t)spinning),
                    __builtin_popcount(parked));
    json_object *row = finding_row(finding, text.text);
    json_set_integer(row, "kernel_index", example->warp->kernel);
    json_set_hex(row, "pc", example->parked_pc);
}

static enum priority priority_of(const struct kernel_view *kernel, const struct wait *wait)
{
    const struct thread *thread = wait->example->thread;
    if (kernel->unsettled)
        return PRIORITY_VICTIM;
    if (polls_shared_memory(thread))
        return PRIORITY_SHARED_SPIN;
    if (thread_poll(thread)->acquires)
        return PRIORITY_LOCK;
    return wait->beside_mbarrier ? PRIORITY_FEEDING_SPIN : PRIORITY_SPIN;
}

json_object *report_spin(const struct kernel_view *kernel, const struct wait *wait)
{
    const struct sass_poll *poll = thread_poll(wait->example->thread);
    json_object *finding = finding_add(kernel->findings, "spin-wait", priority_of(kernel, wait));
    SCOPED(buffer_deinit) struct buffer text = {0};
    describe_polled_word(&text, kernel->gpu, wait->example->thread);
    if (poll->acquires)
        json_set_boolean(finding, "lock", true);
    else
        describe_test(&text, poll);
    finding_summarize(finding, "%s spin%s on %s%s", phrase_pollers(kernel, wait).text,
                      verb_ending(wait->warps), poll->acquires ? "the lock at " : "",
                      buffer_text(&text));
    spin_describe(finding, kernel, wait);
    add_parked_lanes(finding, kernel, wait);
    json_set_text(
        finding, "advice",
        poll->acquires
            ? "Look for a path that takes the lock and does not release it, or for a "
              "lock that was not reset before the launch."
            : "Find what should write this word: a block that has exited, a kernel queued "
              "behind this one, the host, or another rank.");
    uint64_t total = dim3_volume(kernel->facts->grid);
    uint64_t last = kernel->warps.warps[kernel->warps.count - 1].block;
    if (!kernel->unsettled && last + 1 < total && is_gpu_full(kernel))
        finding_note(finding,
                     "The GPU has no room for more of the grid's %" PRIu64 " blocks. If one "
                     "that has not started is to write the word, the grid is too large.",
                     total);
    return finding;
}
