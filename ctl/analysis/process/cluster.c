/* cluster-wait: blocks at their cluster's barrier, where another does not arrive. */
#include "ctl/analysis/process/rules.h"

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

static void gather(const struct kernel_view *kernel, struct dim3 member, struct finding *finding)
{
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (!share_cluster(member, block.warps->warp->block, kernel->facts->cluster))
            continue;
        bool arrived = has_arrived(block);
        struct block_list *list = arrived ? &finding->cluster.waiting : &finding->cluster.missing;
        if (list->count < CLUSTER_LIMIT)
            list->items[list->count++] = block.warps->warp->block;
        if (!arrived && !finding->example) {
            finding->block = block;
            finding->example = find_straggler(block);
        }
    }
}

/* Blocks of a resident cluster that are not resident themselves have exited. */
static void find_exited(const struct kernel_view *kernel, struct dim3 member,
                        struct block_list *exited)
{
    struct dim3 size = kernel->facts->cluster;
    for (uint64_t i = 0; i < MINIMUM(dim3_volume(size), (uint64_t)CLUSTER_LIMIT); i++) {
        struct dim3 index = dim3_unflatten(i, size);
        index.x += member.x - member.x % size.x;
        index.y += member.y - member.y % size.y;
        index.z += member.z - member.z % size.z;
        bool resident = false;
        warps_each (view, kernel->warps)
            resident |= dim3_equal(view->warp->block, index);
        if (!resident)
            exited->items[exited->count++] = index;
    }
}

static bool has_stayed(const struct thread *thread)
{
    return thread && thread->later && !thread->moved;
}

bool find_cluster_wait(const struct kernel_view *kernel)
{
    const struct warp_view *waiter = warps_find(kernel->warps, STATE(CLUSTER));
    if (!waiter || (kernel->under_way && !has_stayed(waiter->thread)))
        return false;
    struct finding finding = {FINDING_CLUSTER_WAIT, PRIORITY_CLUSTER, .kernel = kernel->facts,
                              .warps = warps_count(kernel->warps, STATE(CLUSTER)),
                              .cluster = {{0}, {0}}};
    gather(kernel, waiter->warp->block, &finding);
    const struct warp_view *straggler = finding.example;
    /* One sample of a cluster that is all there may show it passing through. */
    bool complete = finding.cluster.waiting.count >= dim3_volume(kernel->facts->cluster);
    if (!straggler &&
        (kernel->unsettled || (complete && kernel->gpu->snapshot->samples.count == 1)))
        return false;
    if (!straggler)
        find_exited(kernel, waiter->warp->block, &finding.cluster.missing);
    else if (!state_polls(straggler->state))
        finding.pc = warp_waiting_pc(straggler);
    /* A block that waits for the clock is late rather than busy, and may well be late for ever. */
    if (straggler && (straggler->state == STATE_MBARRIER ||
                      (kernel->unsettled && straggler->state != STATE_TIMED)))
        finding.priority = PRIORITY_VICTIM;
    finding_tally(&finding, kernel->warps, STATE(CLUSTER));
    finding_add(kernel->diagnosis, &finding);
    return finding.priority != PRIORITY_VICTIM;
}
