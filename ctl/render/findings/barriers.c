/* barrier-wait and cluster-wait. */
#include "ctl/render/findings/words.h"

enum {
    BLOCK_ROW_LIMIT = 6,
    CLUSTER_ROW_LIMIT = 3,
};

static struct phrase phrase_deadlock(const struct barriers *barriers)
{
    if (barriers->ids == 0)
        return text_format("wait at barriers that do not complete");
    int id = __builtin_ctz(barriers->ids);
    const struct arrivals *arrivals = &barriers->at[id];
    struct phrase list = text_format("%d", id);
    for (uint32_t ids = barriers->ids; (ids &= ids - 1);)
        list = text_format("%s, %d", list.text, __builtin_ctz(ids));
    if (barriers->ids != 1U << id)
        return text_format("wait at different barriers (%s), and none can complete", list.text);
    if (arrivals->arrived >= arrivals->needed)
        return text_format("wait at barrier %d, which does not complete", id);
    return text_format("wait at barrier %d, which needs %" PRIu64 " threads and has %u", id,
                       arrivals->needed, arrivals->arrived);
}

static void set_arrivals(json_object *list, const struct barriers *barriers)
{
    for (uint32_t id = 0; id < BARRIER_IDS; id++) {
        if (!(barriers->ids >> id & 1))
            continue;
        json_object *entry = add_item(list);
        json_set_integer(entry, "barrier", id);
        if (barriers->at[id].count)
            json_set_integer(entry, "threads", barriers->at[id].count);
        set_bit_numbers(entry, "warps", barriers->at[id].warps);
    }
}

void word_barrier_wait(json_object *out, const struct finding *finding)
{
    const struct barriers *barriers = &finding->barriers;
    struct warp_range block = finding->block;
    set_bit_numbers(out, "barriers", barriers->ids);
    if (finding->role == ROLE_VICTIM) {
        summarize(out, "%s wait%s at a block barrier, behind other warps of the same block",
                  text_count(finding->warps, "warp").text, verb_ending(finding->warps));
        return;
    }
    struct phrase index = phrase_block(finding, block.warps->warp);
    unsigned exited = (unsigned)__builtin_popcount(block_exited_warps(block, finding->kernel));
    if (barriers->ids || barriers->unknown_id)
        summarize(out, "the warps of block %s %s%s", index.text, phrase_deadlock(barriers).text,
                  exited ? text_format("; %s exited", text_count(exited, "warp").text).text : "");
    else
        summarize(
            out,
            "the warps of block %s are split: their lanes wait for one another at different places",
            index.text);
    json_set_integer(out, "blocks", (int64_t)finding->blocks);
    json_set_dim3(out, "block", block.warps->warp->block);
    set_arrivals(add_list(out, "at_barriers"), barriers);
    set_bit_numbers(out, "elsewhere_warps", block_warp_bits(block, ~STATE(BARRIER)));
    add_tally_rows(out, finding, BLOCK_ROW_LIMIT);
    add_exited_warps(out, finding);
    if (finding->blocks > 1)
        add_note(out, "%zu blocks are stuck at barriers; the rows are those of block %s.",
                 finding->blocks, index.text);
    if (warps_find(block, STATE(BARRIER)) && warps_find(block, STATE(BARRIER))->parked_pc)
        add_note(out, "Only some lanes of a warp have reached its barrier.");
    advise(out, "Compare each barrier's id and thread count with the warps that reach it, and look "
                "for an early return or a branch around it.");
}

static void set_blocks(json_object *list, const struct block_list *blocks)
{
    for (size_t i = 0; i < blocks->count; i++)
        json_push(list, json_new_dim3(blocks->items[i]));
}

static void add_straggler(json_object *out, const struct finding *finding)
{
    const struct warp_view *straggler = finding->example;
    size_t count = warps_count(finding->block, 1U << straggler->state);
    struct phrase index = phrase_block(finding, straggler->warp);
    struct phrase doing =
        straggler->state == STATE_CLUSTER
            ? text_format("%s lanes that have not arrived", count == 1 ? "has" : "have")
            : phrase_state(finding, straggler, count);
    summarize(out, "block %s does not reach its cluster's barrier: %zu of its warps %s", index.text,
              count, doing.text);
    /* A poll's row is in the finding that follows. */
    if (!state_polls(straggler->state))
        place_row(add_row(out, "%s, in block %s", doing.text, index.text), finding,
                  (struct tally){straggler, count}, finding->pc);
}

void word_cluster_wait(json_object *out, const struct finding *finding)
{
    const struct cluster *cluster = &finding->cluster;
    set_blocks(add_list(out, "waiting_blocks"), &cluster->waiting);
    set_blocks(add_list(out, "missing_blocks"), &cluster->missing);
    if (finding->example)
        add_straggler(out, finding);
    else if (cluster->missing.count > 0)
        summarize(out, "%s wait%s at the cluster's barrier, and the rest of the cluster has exited",
                  text_count(cluster->waiting.count, "block").text,
                  verb_ending(cluster->waiting.count));
    else
        summarize(out, "every block of a cluster waits at its barrier, so some thread waits "
                       "without having arrived");
    for (size_t i = 0; !finding->example && i < cluster->missing.count; i++)
        add_row(out, "block %s has exited",
                phrase_index(cluster->missing.items[i], finding->kernel->grid).text);
    add_tally_rows(out, finding, CLUSTER_ROW_LIMIT);
    advise(out, "Every thread of every block must arrive: look for a branch, or a wait, that comes "
                "before the barrier in one block only.");
}
