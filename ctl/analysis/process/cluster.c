/* cluster-wait: blocks at their cluster's barrier, where another does not arrive. */
#include "ctl/analysis/process/rules.h"

enum {
    CLUSTER_LIMIT = 32, /* blocks; the hardware allows 16 */
    ROW_LIMIT = 3,
};

struct cluster {
    size_t waiting_count;
    size_t missing_count;
    struct warp_range waiting[CLUSTER_LIMIT];
    struct warp_range missing[CLUSTER_LIMIT];
};

/* When the cluster's size is unknown, the whole grid stands in for it. */
static bool share_cluster(struct dim3 a, struct dim3 b, struct dim3 size)
{
    if (!size.x || !size.y || !size.z)
        return true;
    return a.x / size.x == b.x / size.x && a.y / size.y == b.y / size.y &&
           a.z / size.z == b.z / size.z;
}

static bool has_arrived(struct warp_range block)
{
    warps_each (view, block)
        if (view->state != STATE_CLUSTER || view->lanes != view->warp->valid_lanes)
            return false;
    return true;
}

static void gather(const struct kernel_view *kernel, struct dim3 member, struct cluster *cluster)
{
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (!share_cluster(member, block.warps->warp->block, kernel->facts->cluster))
            continue;
        bool arrived = has_arrived(block);
        size_t *count = arrived ? &cluster->waiting_count : &cluster->missing_count;
        if (*count < CLUSTER_LIMIT)
            (arrived ? cluster->waiting : cluster->missing)[(*count)++] = block;
    }
}

/* The warp that best explains why its block has not arrived. */
static const struct warp_view *find_straggler(struct warp_range block)
{
    const struct warp_view *straggler = block.warps;
    warps_each (view, block)
        if (straggler->state == STATE_CLUSTER ||
            (view->state != STATE_CLUSTER && view->state > straggler->state))
            straggler = view;
    return straggler;
}

static void set_blocks(json_object *finding, const char *key, const struct warp_range *blocks,
                       size_t count)
{
    json_object *list = json_set(finding, key, json_object_new_array());
    for (size_t i = 0; i < count; i++)
        json_push(list, json_new_dim3(blocks[i].warps->warp->block));
}

/* Blocks of a resident cluster that are not resident themselves have exited. */
static size_t add_exited_blocks(json_object *finding, const struct kernel_view *kernel,
                                struct dim3 member)
{
    struct dim3 size = kernel->facts->cluster;
    size_t count = 0;
    for (uint64_t rank = 0; rank < MINIMUM(dim3_volume(size), (uint64_t)CLUSTER_LIMIT); rank++) {
        struct dim3 index = dim3_unflatten(rank, size);
        index.x += member.x - member.x % size.x;
        index.y += member.y - member.y % size.y;
        index.z += member.z - member.z % size.z;
        bool resident = false;
        warps_each (view, kernel->warps)
            resident |= dim3_equal(view->warp->block, index);
        if (resident)
            continue;
        json_push(json_get(finding, "missing_blocks"), json_new_dim3(index));
        finding_row(
            finding,
            text_format("block %s has exited", phrase_index(index, kernel->facts->grid).text).text);
        count++;
    }
    return count;
}

static void describe_missing(json_object *finding, const struct kernel_view *kernel,
                             struct warp_range block)
{
    const struct warp_view *straggler = find_straggler(block);
    size_t count = warps_count(block, 1U << straggler->state);
    struct phrase index = phrase_index(block.warps->warp->block, kernel->facts->grid);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (straggler->state == STATE_CLUSTER)
        buffer_printf(&text, "%s lanes elsewhere", count == 1 ? "has" : "have");
    else
        describe_state(&text, kernel->gpu, straggler, count);
    finding_summarize(finding, "block %s does not reach its cluster's barrier: %zu of its warps %s",
                      index.text, count, buffer_text(&text));
    if (1U << straggler->state & STATES_POLLING)
        return; /* the row is in the finding that follows */
    buffer_printf(&text, ", in block %s", index.text);
    finding_warps_row(finding, straggler, count, buffer_text(&text));
}

/* A block that waits for the clock is late rather than busy, and may well be late for ever. */
static enum priority priority_of(const struct kernel_view *kernel, const struct cluster *cluster)
{
    enum warp_state state =
        cluster->missing_count ? find_straggler(cluster->missing[0])->state : STATE_CLUSTER;
    if (state == STATE_MBARRIER || (kernel->unsettled && state != STATE_TIMED))
        return PRIORITY_VICTIM;
    return PRIORITY_CLUSTER;
}

bool find_cluster_wait(const struct kernel_view *kernel)
{
    const struct warp_view *waiter = warps_find(kernel->warps, STATE(CLUSTER));
    if (!waiter)
        return false;
    struct cluster cluster = {0};
    gather(kernel, waiter->warp->block, &cluster);
    /* One sample of a cluster that is all there may show it passing through. */
    bool complete =
        cluster.missing_count == 0 && cluster.waiting_count >= dim3_volume(kernel->facts->cluster);
    if (cluster.missing_count == 0 &&
        (kernel->unsettled || (complete && kernel->gpu->snapshot->samples.count == 1)))
        return false;

    enum priority priority = priority_of(kernel, &cluster);
    json_object *finding = finding_add(kernel->findings, "cluster-wait", priority);
    finding_set_kernel(finding, kernel->gpu, kernel->index,
                       warps_count(kernel->warps, STATE(CLUSTER)));
    set_blocks(finding, "waiting_blocks", cluster.waiting, cluster.waiting_count);
    set_blocks(finding, "missing_blocks", cluster.missing, cluster.missing_count);
    if (cluster.missing_count > 0)
        describe_missing(finding, kernel, cluster.missing[0]);
    else if (add_exited_blocks(finding, kernel, waiter->warp->block) > 0)
        finding_summarize(
            finding, "%s wait%s at the cluster's barrier, and the rest of the cluster has exited",
            text_count(cluster.waiting_count, "block").text, verb_ending(cluster.waiting_count));
    else
        finding_summarize(finding, "every block of a cluster waits at its barrier, so some thread "
                                   "waits without having arrived");
    finding_warps_rows(finding, kernel->gpu, kernel->warps, STATE(CLUSTER), ROW_LIMIT);
    json_set_text(
        finding, "advice",
        "Every thread of every block must arrive: look for a branch, or a wait, that comes "
        "before the barrier in one block only.");
    return priority != PRIORITY_VICTIM;
}
