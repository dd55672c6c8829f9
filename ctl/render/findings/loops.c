/* endless-loop and long-loop. */
#include "base/clock.h"
#include "ctl/render/findings/words.h"

#define YEAR (SECOND * 60 * 60 * 24 * 365)

enum {
    ROW_LIMIT = 3
};

struct phrase set_advance(json_object *out, const struct progress *progress)
{
    if (progress->time_left)
        json_set_seconds(out, "time_left", progress->time_left);
    if (!progress->advance)
        return (struct phrase){""};
    const struct sass_index *index = &progress->advance->index;
    json_set_hex(out, "index", index->value);
    json_set_hex(out, "bound", index->bound);
    uint64_t from = progress->advance->from;
    if (index->stride > 0 && from < index->value && index->value <= index->bound &&
        (int64_t)from >= 0)
        return text_format("a loop's index went from %" PRIu64 " to %" PRIu64
                           ", on its way to %" PRIu64,
                           from, index->value, index->bound);
    /* The compiler has turned the count round, so its values would mean nothing. */
    uint64_t sign = index->stride > 0 ? 1 : UINT64_MAX;
    return text_format("a loop's index came %" PRIu64 " nearer its bound, with %" PRIu64 " left",
                       (index->value - from) * sign,
                       index->rounds_left * ((uint64_t)index->stride * sign));
}

void add_checked_word(json_object *out, const struct progress *progress)
{
    if (progress->checked && !progress->checked->updates)
        add_note(out,
                 "Between rounds of work it checks the word at 0x%" PRIx64
                 ", and may run until that changes.",
                 progress->checked->address.bits);
}

/* "2, 12, 5, 2" */
static struct phrase phrase_cycle(const struct sass_recurrence *rounds)
{
    struct phrase list = {""};
    for (size_t i = 0; i < rounds->value_count; i++)
        list = text_format("%s%s, ", list.text, phrase_word(rounds->values[i]).text);
    return text_format("%s%s", list.text,
                       rounds->more_values ? "..." : phrase_word(rounds->values[0]).text);
}

static struct phrase phrase_test(const struct sass_comparison *test)
{
    if (!test->made)
        return (struct phrase){""};
    if (test->real)
        return text_format(": each round compares %g with %g", test->reals[0], test->reals[1]);
    return text_format(": each round compares %s with %s", phrase_word(test->sides[0].bits).text,
                       phrase_word(test->sides[1].bits).text);
}

static struct phrase phrase_reason(const struct endless *endless)
{
    const struct sass_recurrence *rounds = &endless->rounds;
    switch (endless->reason) {
    case ENDLESS_LINKS:
        return text_format("the links that the loop follows form a cycle: %s",
                           phrase_cycle(rounds).text);
    case ENDLESS_CYCLE:
        return text_format("what decides its exit repeats every %u rounds%s%s", rounds->period,
                           rounds->value_count > 1 ? ": " : "",
                           rounds->value_count > 1 ? phrase_cycle(rounds).text : "");
    case ENDLESS_NAN:
        return text_format("its exit depends on a NaN");
    case ENDLESS_INFINITY:
        return text_format("its exit depends on an infinity, which stays one");
    case ENDLESS_UNCHANGED:
        return text_format("what decides its exit no longer changes%s",
                           phrase_test(&rounds->test).text);
    default:
        return text_format("it changes nothing that could end it, and polls nothing");
    }
}

void word_endless_loop(json_object *out, const struct finding *finding)
{
    /* The name, and the advice. */
    static const char *const reasons[][2] = {
        [ENDLESS_INVARIANT] = {"invariant",
                               "A flag that is not read through a volatile or atomic access is "
                               "read once, before the loop. The compiler also drops a test that is "
                               "always true, such as that of a narrow or unsigned index."},
        [ENDLESS_UNCHANGED] = {"unchanged",
                               "Look for a stride that is 0 or has wrapped to 0, and for a search "
                               "whose middle equals one of its ends."},
        [ENDLESS_CYCLE] = {"cycle", "Look for an index that wraps round before it meets its bound, "
                                    "and for a table that is full or lacks the key."},
        [ENDLESS_LINKS] = {"links", "Find what wrote these links, and bound the number of steps by "
                                    "the number of nodes."},
        [ENDLESS_NAN] = {"nan", "Every ordered comparison with a NaN is false. Check the kernel's "
                                "input, and bound the number of rounds."},
        [ENDLESS_INFINITY] = {"infinity", "An interval with an infinite end does not narrow. Check "
                                          "the kernel's input, and bound the number of rounds."},
    };
    const struct warp_view *example = finding->example;
    const struct endless *endless = &example->thread->endless;
    bool one = finding->warps == 1;
    bool some_lanes = one && example->lanes != UINT32_MAX;
    size_t subjects = some_lanes ? (size_t)__builtin_popcount(example->lanes) : finding->warps;
    summarize(out, "%s%s%s never leave%s a loop: %s",
              some_lanes ? phrase_lanes(example->lanes).text : "", some_lanes ? " in " : "",
              phrase_warps(finding).text, verb_ending(subjects), phrase_reason(endless).text);
    json_set_text(out, "reason", reasons[endless->reason][0]);
    json_set_text(out, "advice", reasons[endless->reason][1]);
    set_example(out, finding, example->lanes);
    if (endless->rounds.period)
        json_set_integer(out, "period", endless->rounds.period);
    json_object *values = endless->rounds.value_count ? add_list(out, "values") : NULL;
    for (size_t i = 0; i < endless->rounds.value_count; i++)
        json_push(values, json_new_hex(endless->rounds.values[i]));
    if (endless->rounds.link_address) {
        json_set_hex(out, "address", endless->rounds.link_address);
        set_origin(out, finding, example->warp->kernel, endless->rounds.link_address);
    }
    add_warps_row(out, finding, (struct tally){example, finding->warps});
    add_tally_rows(out, finding, ROW_LIMIT);
    if (!one && !endless->together && endless->rounds.links)
        add_note(out, "The values are those of lane %u of warp %u in block %s.",
                 example->thread->probe->lane, example->thread->warp->first_thread / WARP_LANES,
                 phrase_block(finding, example->thread->warp).text);
}

static void add_graph_loop(json_object *out, const struct finding *finding, const char *lasted)
{
    summarize(out, "one launch of a graph has been running%s, and %s", lasted,
              finding->launch->conditional ? "its conditional node may repeat its kernels for ever"
                                           : "keeps starting the same kernel");
    advise(out, "Check what the graph's loop condition depends on: nothing shows that it nears its "
                "end.");
}

static void add_kernel_loop(json_object *out, const struct finding *finding, const char *lasted)
{
    const struct snapshot_kernel *kernel = finding->kernel;
    const struct progress *progress = &finding->progress;
    uint64_t each = (dim3_volume(kernel->block) + WARP_LANES - 1) / WARP_LANES;
    uint64_t total = each * dim3_volume(kernel->grid);
    struct phrase index = set_advance(out, progress);
    struct phrase warps = total == 1 ? text_format("the grid's only warp")
                                     : text_format("%zu of the grid's %s", finding->warps,
                                                   text_count(total, "warp").text);
    summarize(out, "%s %s been running%s, and %s", warps.text, finding->warps == 1 ? "has" : "have",
              lasted,
              progress->advance ? "at this rate will not end within a day"
                                : "it cannot be told whether the loop will end");
    json_set_integer(out, "total_warps", (int64_t)total);
    json_set_integer(out, "moved_threads", (int64_t)progress->moved_threads);
    if (progress->advance)
        add_note(out, "Within %s, %s. That leaves %s.", text_duration(finding->interval).text,
                 index.text,
                 progress->time_left > YEAR ? "years" : text_duration(progress->time_left).text);
    add_checked_word(out, progress);
    advise(out, progress->advance
                    ? "Check the loop's bound: it may be garbage, or a negative number "
                      "that was made unsigned."
                    : "Compare that with how long the kernel should take, and dump "
                      "again later to see whether fewer warps are left.");
}

void word_long_loop(json_object *out, const struct finding *finding)
{
    const struct progress *progress = &finding->progress;
    struct phrase lasted = {""};
    if (finding->waited)
        lasted = text_format(" for %s", text_duration(finding->waited).text);
    if (progress->evidence == EVIDENCE_KERNEL_FINISHED)
        add_graph_loop(out, finding, lasted.text);
    else
        add_kernel_loop(out, finding, lasted.text);
    json_set_seconds(out, "interval", finding->interval);
    add_tally_rows(out, finding, ROW_LIMIT);
    if (progress->earlier) {
        json_set_seconds(out, "earlier", progress->earlier);
        add_note(out, "Its previous launch had finished within about %s.",
                 text_duration(progress->earlier).text);
    }
}
