/* barrier-wait: warps of a block at barriers that cannot complete. */
#include "ctl/analysis/process/rules.h"

enum {
    BARRIER_IDS = 16,
    ROW_LIMIT = 6,
};

/* A block's warps at one barrier. */
struct arrivals {
    uint32_t warps;   /* a bit for each warp number */
    uint32_t arrived; /* threads, which the hardware counts by whole warps */
    uint32_t count;
};

struct barriers {
    uint32_t ids; /* a bit each */
    bool unknown_id;
    struct arrivals at[BARRIER_IDS];
};

static struct barriers gather(struct warp_range block)
{
    struct barriers barriers = {0};
    warps_each (view, block) {
        if (view->state != STATE_BARRIER)
            continue;
        if (view->barrier.id >= BARRIER_IDS) {
            barriers.unknown_id = true;
            continue;
        }
        struct arrivals *arrivals = &barriers.at[view->barrier.id];
        barriers.ids |= 1U << view->barrier.id;
        arrivals->warps |= warp_bit(view);
        arrivals->count = MAXIMUM(arrivals->count, view->barrier.count);
        if (view->lanes == view->warp->valid_lanes)
            arrivals->arrived += WARP_LANES;
    }
    return barriers;
}

/* A warp that has just been let through shows at the same address as one that waits. */
static bool has_just_completed(const struct barriers *barriers, struct warp_range block)
{
    for (size_t id = 0; id < BARRIER_IDS; id++) {
        const struct arrivals *arrivals = &barriers->at[id];
        uint64_t needed = arrivals->count ? arrivals->count : block.count * WARP_LANES;
        if (arrivals->arrived >= needed)
            return true;
    }
    return false;
}

/* Whether every warp of the block waits for another of them, or will never get anywhere. */
static bool is_deadlocked(const struct kernel_view *kernel, struct warp_range block)
{
    const unsigned waiting = STATE(BARRIER) | STATE(WARP_WAIT);
    unsigned states = warps_states(block);
    if (kernel->unsettled || !(states & waiting) ||
        (states & ~(waiting | STATE(ENDLESS) | STATE(CLUSTER))))
        return false;
    /* Where the block polls together, its warps are at barriers much of the time. */
    bool has_pollers = warps_find(kernel->warps, STATES_POLLING);
    warps_each (view, block)
        if (has_pollers && view->thread && view->state == STATE_BARRIER &&
            thread_relays(view->thread))
            return false;
    struct barriers barriers = gather(block);
    /* A second sample in which nothing moved shows that it has not. */
    return kernel->gpu->snapshot->samples.count > 1 || !has_just_completed(&barriers, block);
}

static struct phrase phrase_ids(uint32_t ids)
{
    struct phrase list = text_format("%d", __builtin_ctz(ids));
    while ((ids &= ids - 1))
        list = text_format("%s, %d", list.text, __builtin_ctz(ids));
    return list;
}

static struct phrase phrase_deadlock(const struct gpu_state *gpu, struct warp_range block,
                                     const struct barriers *barriers)
{
    size_t exited = block_exited_warps(gpu, block);
    struct phrase gone = exited ? text_format("; %s exited", text_count(exited, "warp").text)
                                : text_format("%s", "");
    int distinct = __builtin_popcount(barriers->ids);
    if (distinct > 1)
        return text_format("wait at different barriers (%s), and none can complete%s",
                           phrase_ids(barriers->ids).text, gone.text);
    if (distinct == 0 && barriers->unknown_id)
        return text_format("wait at barriers that do not complete%s", gone.text);
    if (distinct == 0)
        return text_format("are split: their lanes wait for one another at different places");
    int id = __builtin_ctz(barriers->ids);
    const struct arrivals *arrivals = &barriers->at[id];
    uint64_t needed = arrivals->count ? arrivals->count : block.count * WARP_LANES;
    if (arrivals->arrived >= needed)
        return text_format("wait at barrier %d, which does not complete%s", id, gone.text);
    return text_format("wait at barrier %d, which needs %zu threads and has %u%s", id,
                       (size_t)needed, arrivals->arrived, gone.text);
}

static void set_barriers(json_object *finding, const struct gpu_state *gpu, struct warp_range block,
                         const struct barriers *barriers)
{
    json_set_dim3(finding, "block", block.warps->warp->block);
    json_set(finding, "barriers", new_bit_numbers(barriers->ids));
    json_object *list = json_set(finding, "at_barriers", json_object_new_array());
    for (uint32_t id = 0; id < BARRIER_IDS; id++) {
        if (!(barriers->ids >> id & 1))
            continue;
        json_object *entry = json_push(list, json_object_new_object());
        json_set_integer(entry, "barrier", id);
        if (barriers->at[id].count)
            json_set_integer(entry, "threads", barriers->at[id].count);
        json_set(entry, "warps", new_bit_numbers(barriers->at[id].warps));
    }
    json_set(finding, "elsewhere_warps", new_bit_numbers(block_warp_bits(block, ~STATE(BARRIER))));
    finding_set_exited(finding, gpu, block);
}

static void report_deadlock(const struct kernel_view *kernel, struct warp_range block,
                            size_t blocks, size_t warps)
{
    /* With the rest of the block at the cluster's barrier, that finding tells more of the story. */
    bool in_cluster_wait = warps_find(block, STATE(CLUSTER));
    json_object *finding = finding_add(kernel->findings, "barrier-wait",
                                       in_cluster_wait ? PRIORITY_MBARRIER : PRIORITY_DEADLOCK);
    struct barriers barriers = gather(block);
    struct phrase index = phrase_index(block.warps->warp->block, kernel->facts->grid);
    finding_summarize(finding, "the warps of block %s %s", index.text,
                      phrase_deadlock(kernel->gpu, block, &barriers).text);
    finding_set_kernel(finding, kernel->gpu, kernel->index, warps);
    json_set_integer(finding, "blocks", (int64_t)blocks);
    finding_warps_rows(finding, kernel->gpu, block, STATES_ALL, ROW_LIMIT);
    set_barriers(finding, kernel->gpu, block, &barriers);
    if (blocks > 1)
        finding_note(finding, "%zu blocks are stuck at barriers; the rows are those of block %s.",
                     blocks, index.text);
    if (warps_find(block, STATE(BARRIER)) && warps_find(block, STATE(BARRIER))->parked_pc)
        finding_note(finding, "Only some lanes of a warp have reached its barrier.");
    json_set_text(
        finding, "advice",
        "Compare each barrier's id and thread count with the warps that reach it, and look "
        "for an early return or a branch around it.");
}

static void report_victims(const struct kernel_view *kernel, struct warp_range block)
{
    size_t warps = warps_count(kernel->warps, STATE(BARRIER));
    struct barriers barriers = gather(block);
    json_object *finding = finding_add(kernel->findings, "barrier-wait", PRIORITY_VICTIM);
    finding_summarize(finding, "%s wait%s at a block barrier, behind other warps of the same block",
                      text_count(warps, "warp").text, verb_ending(warps));
    finding_set_kernel(finding, kernel->gpu, kernel->index, warps);
    json_set(finding, "barriers", new_bit_numbers(barriers.ids));
}

bool find_barrier_waits(const struct kernel_view *kernel)
{
    struct warp_range stuck = {0};
    struct warp_range held_up = {0};
    size_t blocks = 0;
    size_t warps = 0;
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (is_deadlocked(kernel, block)) {
            stuck = blocks++ ? stuck : block;
            warps += block.count;
        } else if (!held_up.count && warps_find(block, STATE(BARRIER))) {
            held_up = block;
        }
    }
    if (blocks > 0)
        report_deadlock(kernel, stuck, blocks, warps);
    else if (held_up.count && warps_find(held_up, ~STATE(BARRIER)))
        report_victims(kernel, held_up);
    return blocks > 0;
}
