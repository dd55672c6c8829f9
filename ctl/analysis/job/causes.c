#include "ctl/analysis/job/causes.h"

#include "ctl/analysis/job/cycles.h"
#include "ctl/analysis/process/host.h"

enum {
    FINDING_LIMIT = 16 /* of mismatches, and of ranks that hold others up */
};

struct search {
    struct waits waits;
    struct habits habits;
    job_finding_list *findings;
    node_list ends; /* of all findings */
    rank_set roots; /* ranks that others wait for, and that wait for none */
};

static void search_deinit(struct search *search)
{
    waits_deinit(&search->waits);
    habits_deinit(&search->habits);
    vector_deinit(&search->ends);
    vector_deinit(&search->roots);
}

/* Notes who waits for it. `exchange`, if any, is where the waits end. */
static bool complete(struct search *search, struct job_finding *finding,
                     const struct exchange *exchange)
{
    struct waits *waits = &search->waits;
    SCOPED(node_list_deinit) node_list ends = {0};
    bool sound = !exchange || vector_append(&ends, waits_exchange_node(waits, exchange));
    rank_set_sort(&finding->ranks);
    vector_each (rank, &finding->ranks) {
        /* One with a hang of its own gets a finding for that. */
        (*rank)->culprit |= finding->kind != JOB_NETWORK || (*rank)->activity != RANK_STUCK;
        sound &= vector_append(&ends, waits_rank_node(waits, *rank));
    }
    graph_measure(&waits->graph, &ends);
    vector_each (end, &ends)
        sound &= vector_append(&search->ends, *end);
    const struct exchange *nearest = NULL;
    uint32_t least = GRAPH_NOWHERE;
    for (uint32_t node = 0; node < waits->graph.nodes.count; node++) {
        uint32_t distance = waits->graph.nodes.items[node].distance;
        struct rank *rank = waits_rank(waits, node);
        if (distance == GRAPH_NOWHERE)
            continue;
        if (rank && rank->wait)
            finding->waited = MAXIMUM(finding->waited, elapsed(rank->wait->time, rank->time));
        if (rank && distance)
            sound &= vector_append(&finding->victims, rank);
        const struct exchange *other = waits_exchange(waits, node);
        if (other &&
            (distance < least || (distance == least && other->parts->operation->time <
                                                           nearest->parts->operation->time))) {
            nearest = other;
            least = distance;
        }
    }
    if (!finding->theirs.rank && nearest)
        sound &= waits_side(waits, nearest, &finding->theirs);
    finding->reference = finding->theirs.rank;
    struct job_side *sides[] = {&finding->own, &finding->theirs};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        sound &= !sides[i]->operation || waits_members(waits, sides[i], &sides[i]->members);
    return sound;
}

static struct job_finding *add(struct search *search, enum job_finding_kind kind)
{
    struct job_finding *finding = vector_push(search->findings);
    if (finding)
        finding->kind = kind;
    return finding;
}

static bool add_disagreement(struct search *search, const struct exchange *exchange)
{
    if (search->findings->count >= FINDING_LIMIT)
        return true;
    struct job_finding *finding = add(search, JOB_DISAGREEMENT);
    return finding && habits_judge(&search->habits, exchange, finding) &&
           complete(search, finding, exchange);
}

/* Later stalls may only follow from the oldest. */
static bool add_network(struct search *search, const struct exchange *exchange)
{
    struct job_finding *finding = add(search, JOB_NETWORK);
    if (!finding || !waits_side(&search->waits, exchange, &finding->theirs))
        return false;
    for (size_t i = 0; i < exchange->count; i++)
        if (!vector_append(&finding->ranks, exchange->parts[i].rank))
            return false;
    return complete(search, finding, exchange);
}

/* A group's sends and receives share channels, so one that is mismatched can stall the rest. */
static bool follows_a_mismatch(const struct search *search, const struct exchange *stalled)
{
    vector_each (finding, search->findings)
        if (finding->difference &&
            rank_communicator(finding->own.rank, finding->own.operation)->id ==
                stalled->team->members->communicator->id)
            return true;
    return false;
}

static bool add_cycle(struct search *search, uint32_t knot)
{
    struct job_finding finding = {0};
    if (search->findings->count >= FINDING_LIMIT)
        return true;
    bool sound = cycle_judge(&search->waits, &search->habits, knot, &finding);
    if (sound && finding.kind == JOB_HOLDUP) {
        vector_each (rank, &finding.ranks)
            sound &= vector_append(&search->roots, *rank);
    } else if (sound && vector_append(search->findings, finding)) {
        return complete(search, &search->findings->items[search->findings->count - 1], NULL);
    }
    job_finding_deinit(&finding);
    return sound;
}

/* The likelier a cause, the lower. */
static int suspicion(const struct rank *rank)
{
    if (rank->activity == RANK_STUCK)
        return 0;
    if (rank_is_silent(rank))
        return rank->activity == RANK_MISSING ? 7 : 4;
    return rank->meets ? 6 : rank->killed_first ? 1 : rank->exited ? 2 : rank->may_end ? 5 : 3;
}

/* A launcher kills ranks only after one has failed, and an exit may be for the loss of a peer. */
static void find_killed_first(const rank_set *roots)
{
    int64_t first_exit = NEVER;
    vector_each (root, roots)
        if ((*root)->exited)
            first_exit = MINIMUM(first_exit, (*root)->time);
    vector_each (root, roots)
        (*root)->killed_first = (*root)->ended && first_exit != NEVER &&
                                elapsed((*root)->time, first_exit) >= END_SLACK;
}

static int compare_roots(const void *left, const void *right)
{
    const struct rank *a = *(const struct rank *const *)left;
    const struct rank *b = *(const struct rank *const *)right;
    int order = COMPARE(suspicion(a), suspicion(b));
    order = order ? order : rank_compare_states(a, b);
    return order ? order : COMPARE(a, b);
}

/* Ranks in a barrier, or making a communicator, wait for the other roots too. */
bool causes_add_holdups(rank_set *roots, job_finding_list *findings)
{
    bool has_others = findings->count;
    vector_each (root, roots)
        has_others |= !(*root)->meets;
    find_killed_first(roots);
    vector_sort(roots, compare_roots);
    size_t first = findings->count;
    struct job_finding *finding = NULL;
    vector_each (root, roots) {
        if ((*root)->meets && has_others && !(*root)->ended)
            continue;
        if (!finding || (rank_compare_states(finding->ranks.items[0], *root) != 0 &&
                         findings->count - first < FINDING_LIMIT))
            finding = vector_push(findings);
        if (!finding || !vector_append(&finding->ranks, *root))
            return false;
        finding->kind = JOB_HOLDUP;
    }
    return true;
}

static bool add_holdups(struct search *search)
{
    size_t first = search->findings->count;
    if (!causes_add_holdups(&search->roots, search->findings))
        return false;
    for (size_t i = first; i < search->findings->count; i++)
        if (!complete(search, &search->findings->items[i], NULL))
            return false;
    return true;
}

/* For each node, whether a rank that has waited for long leads to it. NULL when out of memory. */
static bool *find_awaited(const struct waits *waits)
{
    bool *awaited = calloc(waits->graph.nodes.count, sizeof *awaited);
    SCOPED(node_list_deinit) node_list queue = {0};
    bool sound = awaited;
    for (uint32_t i = 0; sound && i < waits->rank_count; i++) {
        const struct rank *rank = &waits->ranks[i];
        if (rank->wait && elapsed(rank->wait->time, rank->time) >= RANK_LEAST_WAIT)
            sound = awaited[i] = vector_append(&queue, i);
    }
    while (sound && queue.count) {
        const struct graph_node *node = &waits->graph.nodes.items[queue.items[--queue.count]];
        vector_each (next, &node->out)
            if (!awaited[*next])
                sound &= awaited[*next] = vector_append(&queue, *next);
    }
    if (!sound)
        free(TAKE(awaited));
    return awaited;
}

static bool follow(struct search *search)
{
    struct waits *waits = &search->waits;
    SCOPED_FREE bool *awaited = find_awaited(waits);
    const struct exchange *stalled = NULL;
    bool sound = awaited;
    bool has_unseen = false;
    graph_find_knots(&waits->graph);
    for (uint32_t node = 0; sound && node < waits->graph.nodes.count; node++) {
        const struct exchange *exchange = waits_exchange(waits, node);
        struct rank *rank = waits_rank(waits, node);
        if (!awaited[node] || waits->graph.nodes.items[node].knot != node)
            continue;
        if (waits->graph.nodes.items[node].out.count)
            sound = add_cycle(search, node);
        else if (rank)
            sound = vector_append(&search->roots, rank);
        else if (!exchange)
            has_unseen = true;
        else if (exchange->mismatched)
            sound = add_disagreement(search, exchange);
        else if (!stalled || exchange->parts->operation->time < stalled->parts->operation->time)
            stalled = exchange;
    }
    if (!sound || !add_holdups(search))
        return false;
    if (has_unseen) {
        struct job_finding *finding = add(search, JOB_HOLDUP);
        const struct exchange *exchange = waits_exchange(
            waits, waits->graph.nodes.items[waits->graph.nodes.count - 1].in.items[0]);
        if (!finding || !waits_side(waits, exchange, &finding->theirs) ||
            !complete(search, finding, exchange))
            return false;
    }
    return !stalled || follows_a_mismatch(search, stalled) || add_network(search, stalled);
}

bool causes_find(struct rank *ranks, size_t count, job_finding_list *findings,
                 wait_summary *summary)
{
    SCOPED(search_deinit)
    struct search search = {.habits = {.ranks = ranks, .count = count}, .findings = findings};
    if (!waits_init(&search.waits, ranks, count) || !follow(&search))
        return false;
    return (!findings->count || waits_summarize(&search.waits, &search.ends, summary)) &&
           !search.waits.graph.failed;
}
