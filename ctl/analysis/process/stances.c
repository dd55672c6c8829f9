/* Rows that say what warps are doing. */
#include <inttypes.h>

#include "ctl/analysis/process/address.h"

enum {
    TALLY_LIMIT = 64
};

struct tally {
    const struct warp_view *example;
    size_t warps;
};

void describe_state(struct buffer *text, const struct gpu_state *gpu, const struct warp_view *view,
                    size_t count)
{
    static const struct {
        const char *verb;
        const char *rest;
    } wordings[] = {
        [STATE_UNSEEN] = {"run", " code that was not examined"},
        [STATE_WARP_WAIT] = {"wait", " for other lanes of the same warp"},
        [STATE_WORKING] = {"run", " code that waits for nothing"},
        [STATE_TIMED] = {"wait", " for the clock"},
        [STATE_ENDLESS] = {"run", " a loop that nothing can end"},
        [STATE_GRID_WAIT] = {"wait", " for the kernel before this one"},
        [STATE_BARRIER] = {"wait", " at"},
        [STATE_CLUSTER] = {"wait", " at the cluster barrier"},
        [STATE_FOLLOWING] = {"loop", " until other threads say stop"},
        [STATE_POLLING] = {"poll", " "},
        [STATE_MBARRIER] = {"wait", " at "},
    };
    buffer_printf(text, "%s%s%s", wordings[view->state].verb, verb_ending(count),
                  wordings[view->state].rest);
    if (1U << view->state & STATES_POLLING)
        describe_polled_word(text, gpu, view->thread);
    if (view->state != STATE_BARRIER)
        return;
    if (view->barrier.id == SNAPSHOT_NONE)
        buffer_printf(text, " a barrier whose id was not captured");
    else
        buffer_printf(text, " barrier %u", view->barrier.id);
    if (view->barrier.count)
        buffer_printf(text, ", which counts %u threads", view->barrier.count);
}

static bool do_the_same(const struct warp_view *a, const struct warp_view *b)
{
    if (a->state != b->state)
        return false;
    if (1U << a->state & STATES_POLLING)
        return wait_for_the_same(a->thread, b->thread);
    if (a->state == STATE_BARRIER)
        return a->barrier.pc == b->barrier.pc && a->barrier.id == b->barrier.id;
    return a->state != STATE_CLUSTER || a->pc == b->pc;
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left;
    const struct tally *b = right;
    return a->warps != b->warps ? COMPARE(b->warps, a->warps) : COMPARE(a->example, b->example);
}

void finding_warps_rows(json_object *finding, const struct gpu_state *gpu, struct warp_range range,
                        unsigned states, size_t limit)
{
    struct tally tallies[TALLY_LIMIT];
    size_t count = 0;
    warps_each (view, range) {
        if (!(states >> view->state & 1))
            continue;
        size_t index = 0;
        while (index < count && !do_the_same(tallies[index].example, view))
            index++;
        if (index == TALLY_LIMIT)
            continue;
        if (index == count)
            tallies[count++] = (struct tally){.example = view};
        tallies[index].warps++;
    }
    qsort(tallies, count, sizeof *tallies, compare_tallies);
    for (size_t i = 0; i < MINIMUM(count, limit); i++) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        describe_state(&text, gpu, tallies[i].example, tallies[i].warps);
        finding_warps_row(finding, tallies[i].example, tallies[i].warps, buffer_text(&text));
    }
}

json_object *new_bit_numbers(uint64_t bits)
{
    json_object *numbers = json_object_new_array();
    for (; bits; bits &= bits - 1)
        json_push(numbers, json_object_new_int(__builtin_ctzll(bits)));
    return numbers;
}

void finding_set_exited(json_object *finding, const struct gpu_state *gpu, struct warp_range block)
{
    size_t count = block_exited_warps(gpu, block);
    uint64_t launched = (UINT64_C(1) << MINIMUM(block.count + count, (size_t)WARP_LANES)) - 1;
    uint32_t exited = (uint32_t)launched & ~block_warp_bits(block, STATES_ALL);
    json_set(finding, "exited_warps", new_bit_numbers(exited));
    if (exited)
        finding_row(
            finding,
            text_format("%s %s of block %s %s exited", count == 1 ? "warp" : "warps",
                        text_lanes(exited).text,
                        phrase_index(block.warps->warp->block, warps_kernel(gpu, block)->grid).text,
                        count == 1 ? "has" : "have")
                .text);
}
