#include "ctl/analysis/job/stacks.h"

#include "ctl/analysis/job/causes.h"

enum {
    NODE_LIMIT = 512
};

static const struct snapshot_frame *frame_at(const struct rank *rank, size_t depth)
{
    return depth < rank->stack.count ? &rank->stack.items[depth] : NULL;
}

static int compare_by_stack(const void *left, const void *right)
{
    const struct rank *a = *(const struct rank *const *)left;
    const struct rank *b = *(const struct rank *const *)right;
    int order = rank_compare_stacks(a, b);
    return order ? order : COMPARE(a, b);
}

/* They are taken from the end. */
static int compare_pending(const void *left, const void *right)
{
    const struct stack_node *a = left;
    const struct stack_node *b = right;
    int order = COMPARE(a->has_culprit, b->has_culprit);
    order = order ? order : COMPARE(b->ranks.count, a->ranks.count);
    return order ? order : COMPARE(b->ranks.items[0], a->ranks.items[0]);
}

/* `ranks` are sorted by stack. */
static bool push_children(const rank_set *ranks, uint32_t depth, stack_tree *pending)
{
    size_t first = pending->count;
    struct stack_node *node = NULL;
    vector_each (rank, ranks) {
        const struct snapshot_frame *frame = frame_at(*rank, depth);
        if (!frame)
            continue;
        if ((!node || compare_frames(node->frame, frame) != 0) && (node = vector_push(pending)))
            *node = (struct stack_node){.depth = depth, .frame = frame};
        if (!node || !vector_append(&node->ranks, *rank))
            return false;
        node->has_culprit |= (*rank)->culprit;
    }
    if (node)
        qsort(pending->items + first, pending->count - first, sizeof *node, compare_pending);
    return true;
}

static bool sort_by_stack(struct rank *ranks, size_t count, rank_set *sorted)
{
    for (struct rank *rank = ranks; rank < ranks + count; rank++)
        if (rank->stack.count && rank->activity != RANK_BYSTANDER && !vector_append(sorted, rank))
            return false;
    vector_sort(sorted, compare_by_stack);
    return true;
}

bool stacks_merge_ranks(struct rank *ranks, size_t count, stack_tree *tree)
{
    SCOPED(rank_set_deinit) rank_set all = {0};
    SCOPED(stack_tree_deinit) stack_tree pending = {0};
    if (!sort_by_stack(ranks, count, &all) || !push_children(&all, 0, &pending))
        return false;
    while (pending.count && tree->count < NODE_LIMIT) {
        if (!vector_append(tree, pending.items[pending.count - 1]))
            return false;
        pending.count--;
        struct stack_node *node = &tree->items[tree->count - 1];
        if (!push_children(&node->ranks, node->depth + 1, &pending))
            return false;
        rank_set_sort(&node->ranks);
    }
    return true;
}

void stack_tree_deinit(stack_tree *tree)
{
    vector_each (node, tree)
        vector_deinit(&node->ranks);
    vector_deinit(tree);
}

static bool stands_on_host(const struct rank *rank)
{
    return rank->ranked && rank->activity == RANK_IDLE && rank->since_launch >= RANK_LEAST_WAIT;
}

/* The most ranks that stand with one stack: if any wait for other processes, of those. */
static bool find_commonest(const rank_set *sorted, bool meets, rank_set *commonest)
{
    SCOPED(rank_set_deinit) rank_set run = {0};
    vector_each (rank, sorted) {
        if (!stands_on_host(*rank) || (*rank)->meets != meets)
            continue;
        if (run.count && rank_compare_stacks(run.items[0], *rank) != 0)
            run.count = 0;
        if (!vector_append(&run, *rank))
            return false;
        if (run.count <= commonest->count)
            continue;
        if (commonest->count && commonest->items[0] != run.items[0])
            commonest->count = 0;
        while (commonest->count < run.count) {
            struct rank *next = run.items[commonest->count];
            if (!vector_append(commonest, next))
                return false;
        }
    }
    return true;
}

static bool add_all(rank_set *to, const rank_set *from)
{
    vector_each (rank, from)
        if (!vector_append(to, *rank))
            return false;
    return true;
}

/* Ranks that hold the others up in different ways get a finding each. */
static bool add_by_state(struct job_finding *whole, job_finding_list *findings)
{
    size_t first = findings->count;
    bool sound = causes_add_holdups(&whole->ranks, findings);
    for (size_t i = first; i < findings->count; i++) {
        struct job_finding *finding = &findings->items[i];
        finding->reference = finding->theirs.rank = whole->reference;
        finding->waited = whole->waited;
        sound &= add_all(&finding->victims, &whole->victims) &&
                 add_all(&finding->theirs.ranks, &whole->theirs.ranks);
    }
    return sound;
}

bool stacks_find_odd(struct rank *ranks, size_t count, job_finding_list *findings)
{
    SCOPED(rank_set_deinit) rank_set sorted = {0};
    SCOPED(job_finding_deinit) struct job_finding finding = {.kind = JOB_HOLDUP};
    bool sound = sort_by_stack(ranks, count, &sorted);
    /* Of several jobs on a node, the one that waits. */
    const struct rank *meeting = NULL;
    vector_each (rank, &sorted)
        meeting = !meeting && stands_on_host(*rank) && (*rank)->meets ? *rank : meeting;
    size_t kept = 0;
    vector_each (rank, &sorted)
        if (!meeting || ranks_may_share_a_job(*rank, meeting))
            sorted.items[kept++] = *rank;
    sorted.count = kept;
    vector_each (rank, &sorted) {
        bool waits = stands_on_host(*rank) && (*rank)->meets;
        if (waits)
            finding.waited = MAXIMUM(finding.waited, (*rank)->since_launch);
        if ((*rank)->ranked && (waits || !(*rank)->meets))
            sound &= vector_append(waits ? &finding.victims : &finding.ranks, *rank);
    }
    for (struct rank *rank = ranks; meeting && rank < ranks + count; rank++)
        if (rank_died_at_work(rank, meeting))
            sound &= vector_append(&finding.ranks, rank);
    sound = sound && find_commonest(&sorted, finding.victims.count, &finding.theirs.ranks);
    if (!sound || !finding.theirs.ranks.count)
        return sound;
    finding.reference = finding.theirs.rank = finding.theirs.ranks.items[0];
    if (!finding.victims.count || !finding.ranks.count) {
        finding.kind = JOB_ODD_STACK;
        finding.ranks.count = finding.victims.count = 0;
        vector_each (rank, &sorted)
            if (stands_on_host(*rank) && rank_compare_stacks(*rank, finding.reference) != 0)
                sound &= vector_append(&finding.ranks, *rank);
        if (!finding.ranks.count || finding.theirs.ranks.count * 2 <= sorted.count)
            return sound;
    }
    rank_set_sort(&finding.ranks);
    rank_set_sort(&finding.victims);
    vector_each (rank, &finding.ranks)
        (*rank)->culprit = true;
    if (sound && finding.kind == JOB_HOLDUP)
        return add_by_state(&finding, findings);
    if (!sound || !vector_append(findings, finding))
        return false;
    finding = (struct job_finding){0};
    return true;
}
