/* cluster-wait: blocks at their cluster's barrier, where another does not arrive. */
#include "ctl/analysis/process/causes.h"

enum {
    CLUSTER_LIMIT = 32, /* blocks; the hardware allows 16 */
    ROW_LIMIT = 3,
};

struct cluster {
    size_t waiting_count;
    size_t missing_count;
    struct crowd waiting[CLUSTER_LIMIT];
    struct crowd missing[CLUSTER_LIMIT];
};

/* When the cluster's size is unknown, the whole grid stands in for it. */
static bool share_cluster(struct dim3 a, struct dim3 b, struct dim3 size)
{
    if (!size.x || !size.y || !size.z)
        return true;
    return a.x / size.x == b.x / size.x && a.y / size.y == b.y / size.y &&
           a.z / size.z == b.z / size.z;
}

static bool has_arrived(struct crowd block)
{
    crowd_each (view, block)
        if (view->stance != STANCE_CLUSTER || view->lanes != view->warp->valid_lanes)
            return false;
    return true;
}

static void gather(const struct inquiry *inquiry, struct dim3 member, struct cluster *cluster)
{
    struct crowd rest = inquiry->warps;
    for (struct crowd block; crowd_next_block(&rest, &block);) {
        if (!share_cluster(member, block.warps->warp->block, inquiry->kernel->cluster))
            continue;
        bool arrived = has_arrived(block);
        size_t *count = arrived ? &cluster->waiting_count : &cluster->missing_count;
        if (*count < CLUSTER_LIMIT)
            (arrived ? cluster->waiting : cluster->missing)[(*count)++] = block;
    }
}

/* The warp that best explains why its block has not arrived. */
static const struct warp_view *find_straggler(struct crowd block)
{
    const struct warp_view *straggler = block.warps;
    crowd_each (view, block)
        if (straggler->stance == STANCE_CLUSTER ||
            (view->stance != STANCE_CLUSTER && view->stance > straggler->stance))
            straggler = view;
    return straggler;
}

static void set_blocks(json_object *finding, const char *key, const struct crowd *blocks,
                       size_t count)
{
    json_object *list = json_set(finding, key, json_object_new_array());
    for (size_t i = 0; i < count; i++)
        json_push(list, json_new_dim3(blocks[i].warps->warp->block));
}

/* Blocks of a resident cluster that are not resident themselves have exited. */
static size_t add_exited_blocks(json_object *finding, const struct inquiry *inquiry,
                                struct dim3 member)
{
    struct dim3 size = inquiry->kernel->cluster;
    size_t count = 0;
    for (uint64_t rank = 0; rank < MINIMUM(dim3_volume(size), (uint64_t)CLUSTER_LIMIT); rank++) {
        struct dim3 index = dim3_unflatten(rank, size);
        index.x += member.x - member.x % size.x;
        index.y += member.y - member.y % size.y;
        index.z += member.z - member.z % size.z;
        bool resident = false;
        crowd_each (view, inquiry->warps)
            resident |= dim3_equal(view->warp->block, index);
        if (resident)
            continue;
        json_push(json_get(finding, "missing_blocks"), json_new_dim3(index));
        finding_row(finding, text_format("block %s has exited",
                                         phrase_index(index, inquiry->kernel->grid).text)
                                 .text);
        count++;
    }
    return count;
}

static void describe_missing(json_object *finding, const struct inquiry *inquiry,
                             struct crowd block)
{
    const struct warp_view *straggler = find_straggler(block);
    size_t count = crowd_count(block, 1U << straggler->stance);
    struct phrase index = phrase_index(block.warps->warp->block, inquiry->kernel->grid);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (straggler->stance == STANCE_CLUSTER)
        buffer_printf(&text, "%s lanes elsewhere", count == 1 ? "has" : "have");
    else
        describe_stance(&text, inquiry->scene, straggler, count);
    finding_summarize(finding, "block %s does not reach its cluster's barrier: %zu of its warps %s",
                      index.text, count, buffer_text(&text));
    if (1U << straggler->stance & STANCES_POLLING)
        return; /* the row is in the finding that follows */
    buffer_printf(&text, ", in block %s", index.text);
    finding_warps_row(finding, straggler, count, buffer_text(&text));
}

/* A block that waits for the clock is late rather than busy, and may well be late for ever. */
static enum rank rank_cluster(const struct inquiry *inquiry, const struct cluster *cluster)
{
    enum stance stance =
        cluster->missing_count ? find_straggler(cluster->missing[0])->stance : STANCE_CLUSTER;
    if (stance == STANCE_MBARRIER || (inquiry->unsettled && stance != STANCE_TIMED))
        return RANK_VICTIM;
    return RANK_CLUSTER;
}

bool find_cluster_wait(const struct inquiry *inquiry)
{
    const struct warp_view *waiter = crowd_find(inquiry->warps, STANCE(CLUSTER));
    if (!waiter)
        return false;
    struct cluster cluster = {0};
    gather(inquiry, waiter->warp->block, &cluster);
    /* One sample of a cluster that is all there may show it passing through. */
    bool complete = cluster.missing_count == 0 &&
                    cluster.waiting_count >= dim3_volume(inquiry->kernel->cluster);
    if (cluster.missing_count == 0 &&
        (inquiry->unsettled || (complete && inquiry->scene->snapshot->samples.count == 1)))
        return false;

    enum rank rank = rank_cluster(inquiry, &cluster);
    json_object *finding = finding_add(inquiry->findings, "cluster-wait", rank);
    finding_set_kernel(finding, inquiry->scene, inquiry->kernel_index,
                       crowd_count(inquiry->warps, STANCE(CLUSTER)));
    set_blocks(finding, "waiting_blocks", cluster.waiting, cluster.waiting_count);
    set_blocks(finding, "missing_blocks", cluster.missing, cluster.missing_count);
    if (cluster.missing_count > 0)
        describe_missing(finding, inquiry, cluster.missing[0]);
    else if (add_exited_blocks(finding, inquiry, waiter->warp->block) > 0)
        finding_summarize(
            finding, "%s wait%s at the cluster's barrier, and the rest of the cluster has exited",
            text_count(cluster.waiting_count, "block").text, verb_ending(cluster.waiting_count));
    else
        finding_summarize(finding, "every block of a cluster waits at its barrier, so some thread "
                                   "waits without having arrived");
    finding_crowd_rows(finding, inquiry->scene, inquiry->warps, STANCE(CLUSTER), ROW_LIMIT);
    json_set_text(
        finding, "advice",
        "Every thread of every block must arrive: look for a branch, or a wait, that comes "
        "before the barrier in one block only.");
    return rank != RANK_VICTIM;
}
