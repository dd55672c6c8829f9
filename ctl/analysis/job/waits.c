#include "ctl/analysis/job/waits.h"

#include "ctl/analysis/process/host.h"
#include "snapshot/operation.h"

#define SHORTEST_TIMEOUT (3 * SECOND)

struct rank *waits_rank(const struct waits *waits, uint32_t node)
{
    return node < waits->rank_count ? &waits->ranks[node] : NULL;
}

const struct exchange *waits_exchange(const struct waits *waits, uint32_t node)
{
    uint32_t index = node - waits->rank_count;
    return index < waits->exchanges.all.count ? &waits->exchanges.all.items[index] : NULL;
}

static int64_t age_of(const struct rank *rank, const struct snapshot_operation *operation)
{
    return elapsed(operation->time, rank->time);
}

static bool stands_at(const struct rank *rank, const struct snapshot_operation *operation)
{
    return rank->ended || rank->look != SNAPSHOT_LOOK_MOVING ||
           operation->state == SNAPSHOT_STATE_CALLED;
}

/* One that only gives may end before the others have come. */
static bool needs_peers(const struct part *part)
{
    const struct snapshot_operation *operation = part->operation;
    bool is_root = operation->peer == rank_communicator(part->rank, operation)->rank;
    if (operation_has_root(operation->kind))
        return is_root == (operation->kind == SNAPSHOT_OPERATION_REDUCE ||
                           operation->kind == SNAPSHOT_OPERATION_GATHER);
    return operation->kind != SNAPSHOT_OPERATION_SEND;
}

static void set_state(const struct part *part, enum snapshot_state state)
{
    struct snapshot_operation *all = part->rank->nccl.operations.items;
    all[part->operation - all].state = state;
}

/* When a timeout aborts a communicator, its kernels end although the others have not come. So a
 * dead rank's operation is done only if the outlook agrees, or all members say so. */
static bool doubt_aborted(struct waits *waits, node_list *doubted)
{
    vector_each (exchange, &waits->exchanges.all) {
        const struct part *end = exchange->parts + exchange->count;
        bool is_whole = !exchange->mismatched;
        bool has_ended = false;
        for (const struct part *part = exchange->parts; part < end; part++) {
            is_whole &= part->operation->state == SNAPSHOT_STATE_DONE;
            has_ended |= part->rank->ended;
        }
        const struct member *member;
        for (size_t i = 0; has_ended && is_whole && (member = exchange_member(exchange, i)); i++)
            is_whole = exchange_was_called(exchange, member);
        for (const struct part *part = exchange->parts; !is_whole && part < end; part++) {
            if (!part->rank->ended || part->operation->state != SNAPSHOT_STATE_DONE ||
                age_of(part->rank, part->operation) < RANK_LEAST_WAIT ||
                !(needs_peers(part) || rank_was_aborted(part->rank)))
                continue;
            set_state(part, SNAPSHOT_STATE_QUEUED);
            if (!vector_append(doubted, (uint32_t)(part - waits->exchanges.parts.items)))
                return false;
        }
    }
    return true;
}

/* Members that have all died of waiting, and at about one time, leave the blame to any that came
 * only then. */
static void find_latecomers(const struct exchange *exchange)
{
    const struct part *end = exchange->parts + exchange->count;
    int64_t first_death = NEVER;
    for (const struct part *part = exchange->parts; part < end; part++)
        if (part->rank->ended)
            first_death = MINIMUM(first_death, part->rank->time);
    for (const struct part *part = exchange->parts; part < end; part++) {
        int64_t waited = elapsed(part->operation->time, first_death);
        if (waited && (!part->rank->ended || !needs_peers(part) || waited < SHORTEST_TIMEOUT ||
                       elapsed(first_death, part->rank->time) > waited))
            return;
    }
    for (const struct part *part = exchange->parts; part < end; part++)
        if (part->operation->time > first_death && part->operation == rank_unfinished(part->rank))
            part->rank->late = part->operation;
}

/* A rank's report may be of a wait that a peer's later snapshot shows to have ended. */
static void end_outlived(const struct exchange *exchange)
{
    const struct part *end = exchange->parts + exchange->count;
    int64_t passed = 0;
    const struct member *member;
    for (size_t i = 0; (member = exchange_member(exchange, i)); i++) {
        const struct part *part = exchange_member_part(exchange, member);
        if (!member->rank->ended &&
            (!part || (part->operation->state == SNAPSHOT_STATE_DONE && needs_peers(part))))
            passed = MAXIMUM(passed, member->rank->time);
    }
    for (const struct part *part = exchange->parts; part < end; part++) {
        if (elapsed(part->rank->time, passed) < RANK_LEAST_WAIT || part->rank->ended ||
            part->operation->state == SNAPSHOT_STATE_DONE)
            continue;
        vector_each (earlier, &part->rank->nccl.operations)
            if (earlier <= part->operation && earlier->stream == part->operation->stream)
                earlier->state = SNAPSHOT_STATE_DONE;
    }
}

static bool is_surely_in_nccl(const struct rank *rank)
{
    vector_each (operation, &rank->nccl.operations)
        if (operation->state == SNAPSHOT_STATE_RUNNING)
            return true;
    return rank->activity == RANK_COLLECTIVE;
}

/* A rank that has timed out has waited about as long as any. */
static bool died_early(const struct waits *waits, const struct rank *rank,
                       const struct snapshot_operation *operation)
{
    return rank->ended && age_of(rank, operation) < waits->longest / 2;
}

static bool is_held(const struct rank *rank, const struct snapshot_operation *operation,
                    void *context)
{
    const struct waits *waits = context;
    if (operation == rank->late || rank->held)
        return true;
    if (waits->doubts_own_work && died_early(waits, rank, rank_unfinished(rank)))
        return true;
    if (!operation->behind_own_work)
        return false;
    return rank_is_stuck_on_gpu(rank) ||
           (waits->doubts_own_work && stands_at(rank, operation) && !is_surely_in_nccl(rank));
}

/* A process that drives several GPUs, and has not called it for all, holds the others up. */
static bool lacks_itself(const struct waits *waits, const struct part *part)
{
    const struct exchange *exchange = &waits->exchanges.all.items[part->exchange];
    const struct snapshot_communicator *own = rank_communicator(part->rank, part->operation);
    vector_each (other, &part->rank->nccl.communicators)
        if (other->id == own->id && other->rank != own->rank && !exchange->is_transfer &&
            !exchange_was_called(exchange, &(struct member){part->rank, other}))
            return true;
    return false;
}

static void mark_waits(struct waits *waits)
{
    for (uint32_t i = 0; i < waits->rank_count; i++)
        waits->ranks[i].wait = NULL;
    vector_each (part, &waits->exchanges.parts) {
        struct rank *rank = part->rank;
        if (outlook_blocks(&waits->outlook, part) && stands_at(rank, part->operation) &&
            (!rank->wait || part->operation < rank->wait))
            rank->wait = part->operation;
    }
}

/* It has stood for a while, though all that it has queued could finish. */
static bool is_unexplained(const struct rank *rank)
{
    const struct snapshot_operation *first = rank_unfinished(rank);
    return first && !rank->wait && !rank->late && !rank_is_stuck_on_gpu(rank) &&
           stands_at(rank, first) && age_of(rank, first) >= RANK_LEAST_WAIT;
}

static bool lacks_only_unseen(const struct waits *waits, const struct exchange *exchange)
{
    const struct member *member;
    for (size_t i = 0; (member = exchange_member(exchange, i)); i++)
        if (outlook_lacks(&waits->outlook, exchange, member))
            return false;
    return !exchange->mismatched && exchange_has_unseen(exchange);
}

/* Ranks that were not seen do not excuse one that has died while others wait on, unless it had long
 * been waiting too. True if any. */
static bool hold_early_deaths(const struct waits *waits)
{
    bool is_outlived = false;
    for (const struct rank *rank = waits->ranks; rank < waits->ranks + waits->rank_count; rank++)
        is_outlived |= rank->wait && !rank->ended;
    bool found = false;
    vector_each (part, &waits->exchanges.parts)
        if (is_outlived && part->rank->wait == part->operation &&
            died_early(waits, part->rank, part->operation) &&
            age_of(part->rank, part->operation) < CONVINCING_WAIT &&
            lacks_only_unseen(waits, &waits->exchanges.all.items[part->exchange]))
            found = part->rank->held = true;
    return found;
}

static bool look_ahead(struct waits *waits)
{
    outlook_deinit(&waits->outlook);
    if (!outlook_init(&waits->outlook, &waits->exchanges, waits->ranks, waits->rank_count, is_held,
                      waits))
        return false;
    mark_waits(waits);
    return true;
}

/* Whether no member has called what could be the other end of a transfer with an untold peer. */
static bool has_no_other_end(const struct exchange *exchange)
{
    const struct part *first = exchange->parts;
    if (!exchange->is_vague || !operation_is_transfer(first->operation->kind))
        return false;
    const struct member *member;
    for (size_t i = 0; (member = exchange_member(exchange, i)); i++) {
        vector_each (other, &member->rank->nccl.operations)
            if (member->rank != first->rank && other->state != SNAPSHOT_STATE_DONE &&
                operation_is_transfer(other->kind) && other->kind != first->operation->kind &&
                rank_communicator(member->rank, other) == member->communicator)
                return false;
    }
    return true;
}

static void link_possible_peers(struct waits *waits, const struct exchange *exchange)
{
    const struct member *member;
    for (size_t i = 0; (member = exchange_member(exchange, i)); i++)
        if (member->rank != exchange->parts->rank ||
            member->rank != exchange->parts[exchange->count - 1].rank)
            graph_link(&waits->graph, waits_exchange_node(waits, exchange),
                       waits_rank_node(waits, member->rank));
}

static void link_lacking(struct waits *waits, const struct exchange *exchange)
{
    struct graph *graph = &waits->graph;
    uint32_t node = waits_exchange_node(waits, exchange);
    const struct exchange *mismatch = exchange->team->first_mismatch;
    const struct member *member;
    for (size_t i = 0; !exchange->mismatched && (member = exchange_member(exchange, i)); i++)
        if (outlook_lacks(&waits->outlook, exchange, member))
            graph_link(graph, node, waits_rank_node(waits, member->rank));
    /* A mismatch can finish, and is to blame for a later wait only where nothing else is. */
    if (mismatch && !exchange->is_transfer && mismatch < exchange &&
        !graph->nodes.items[node].out.count) {
        graph_link(graph, node, waits_exchange_node(waits, mismatch));
        return;
    }
    for (size_t i = 0; !waits->outlook.lacking.items[exchange - waits->exchanges.all.items] &&
                       i < exchange->count;
         i++) {
        const struct part *part = &exchange->parts[i];
        if (!part->rank->wait && died_early(waits, part->rank, part->operation))
            graph_link(graph, node, waits_rank_node(waits, part->rank));
    }
    if (!exchange->mismatched && exchange_has_unseen(exchange))
        graph_link(graph, node, (uint32_t)graph->nodes.count - 1);
    if (!graph->nodes.items[node].out.count && has_no_other_end(exchange))
        link_possible_peers(waits, exchange);
}

/* Ranks in a barrier on the host, or making a communicator, wait for those that stand elsewhere or
 * have died. Of several jobs on a node, the first that has such ranks is followed. */
static void link_meetings(struct waits *waits)
{
    struct graph *graph = &waits->graph;
    uint32_t meeting = (uint32_t)graph->nodes.count - 2;
    const struct rank *end = waits->ranks + waits->rank_count;
    const struct rank *first = waits->ranks;
    while (first < end && (!first->meets || rank_unfinished(first)))
        first++;
    for (const struct rank *rank = waits->ranks; first < end && rank < end; rank++) {
        bool stands_apart = rank->ranked && rank->host_is_apart && rank->activity <= RANK_IDLE &&
                            rank->since_launch >= RANK_LEAST_WAIT &&
                            ranks_may_share_a_job(rank, first);
        if ((stands_apart || rank_died_at_work(rank, first)) && !rank_unfinished(rank))
            graph_link(graph, meeting, waits_rank_node(waits, rank));
    }
    for (const struct rank *rank = first; graph->nodes.items[meeting].out.count && rank < end;
         rank++)
        if (rank->meets && !rank_unfinished(rank) && ranks_may_share_a_job(rank, first))
            graph_link(graph, waits_rank_node(waits, rank), meeting);
}

static const struct snapshot_operation *find_oldest_part(const struct rank *rank)
{
    vector_each (operation, &rank->nccl.operations)
        if (operation->state != SNAPSHOT_STATE_DONE && operation_has_part(rank, operation))
            return operation;
    return NULL;
}

/* A rank that nothing else explains waits in the oldest operation that it has with others. */
static void link_all(struct waits *waits)
{
    vector_each (batch, &waits->outlook.batches) {
        struct rank *rank = batch->rank;
        rank->held |= batch->held && !batch->awaited;
        rank->wants_gpu =
            rank->held && rank->look == SNAPSHOT_LOOK_COLLECTIVE && !rank->ended && !rank->late;
    }
    for (struct rank *rank = waits->ranks; rank < waits->ranks + waits->rank_count; rank++) {
        if (!rank->held && is_unexplained(rank))
            rank->wait = find_oldest_part(rank);
        /* Where the launcher gives numbers, a process that has none is no member. */
        if (rank_is_silent(rank) &&
            (rank->ranked || rank->given.is_replaced || !waits->ranks->ranked))
            graph_link(&waits->graph, (uint32_t)waits->graph.nodes.count - 1,
                       waits_rank_node(waits, rank));
    }
    vector_each (part, &waits->exchanges.parts)
        if (part->rank->wait == part->operation && lacks_itself(waits, part))
            part->rank->wait = NULL;
    vector_each (exchange, &waits->exchanges.all) {
        uint32_t node = waits_exchange_node(waits, exchange);
        for (const struct part *part = exchange->parts; part < exchange->parts + exchange->count;
             part++) {
            const struct rank *rank = part->rank;
            if (rank->wait && !rank->held &&
                (rank->wait == part->operation || outlook_blocks(&waits->outlook, part)))
                graph_link(&waits->graph, waits_rank_node(waits, rank), node);
        }
        if (waits->graph.nodes.items[node].in.count)
            link_lacking(waits, exchange);
    }
    link_meetings(waits);
}

bool waits_init(struct waits *waits, struct rank *ranks, size_t count)
{
    waits->ranks = ranks;
    waits->rank_count = (uint32_t)count;
    SCOPED(node_list_deinit) node_list doubted = {0};
    if (!exchanges_init(&waits->exchanges, ranks, count) || !doubt_aborted(waits, &doubted))
        return false;
    vector_each (exchange, &waits->exchanges.all)
        if (!exchange->mismatched && !exchange->is_vague)
            find_latecomers(exchange);
    for (struct rank *rank = ranks; rank < ranks + count; rank++) {
        const struct snapshot_operation *first = rank_unfinished(rank);
        rank->held = rank->wants_gpu = false;
        if (first && !rank->late && stands_at(rank, first))
            waits->longest = MAXIMUM(waits->longest, age_of(rank, first));
    }
    if (!look_ahead(waits))
        return false;
    vector_each (exchange, &waits->exchanges.all)
        if (!waits->outlook.lacking.items[exchange - waits->exchanges.all.items])
            end_outlived(exchange);
    vector_each (index, &doubted) {
        const struct part *part = &waits->exchanges.parts.items[*index];
        if (!waits->outlook.lacking.items[part->exchange])
            set_state(part, SNAPSHOT_STATE_DONE);
    }
    for (size_t i = 0; i < count; i++)
        waits->doubts_own_work |= is_unexplained(&ranks[i]);
    if ((hold_early_deaths(waits) || waits->doubts_own_work) && !look_ahead(waits))
        return false;
    graph_init(&waits->graph, count + waits->exchanges.all.count + 2);
    if (!waits->graph.failed)
        link_all(waits);
    for (size_t i = 0; i < count; i++)
        ranks[i].wait = ranks[i].held ? NULL : ranks[i].wait;
    return !waits->graph.failed;
}

void waits_deinit(struct waits *waits)
{
    graph_deinit(&waits->graph);
    outlook_deinit(&waits->outlook);
    exchanges_deinit(&waits->exchanges);
}

static bool add_ranks(const struct waits *waits, const node_list *nodes, rank_set *set)
{
    vector_each (node, nodes)
        if (waits_rank(waits, *node) && !vector_append(set, waits_rank(waits, *node)))
            return false;
    return true;
}

bool waits_side(const struct waits *waits, const struct exchange *exchange, struct job_side *side)
{
    if (!add_ranks(waits, &waits->graph.nodes.items[waits_exchange_node(waits, exchange)].in,
                   &side->ranks))
        return false;
    rank_set_sort(&side->ranks);
    const struct part *part =
        side->ranks.count ? exchange_part(exchange, side->ranks.items[0]) : exchange->parts;
    side->rank = part->rank;
    side->operation = part->operation;
    return true;
}

bool waits_members(const struct waits *waits, const struct job_side *side, rank_set *members)
{
    const struct team *team =
        exchanges_team(&waits->exchanges, rank_communicator(side->rank, side->operation)->id);
    for (size_t i = 0; i < team->count; i++)
        if (!vector_append(members, team->members[i].rank))
            return false;
    rank_set_sort(members);
    return true;
}

struct placed_wait {
    uint32_t distance;
    const struct exchange *exchange;
    const struct part *part;
};

static int compare_places(const struct placed_wait *a, const struct placed_wait *b)
{
    int order = COMPARE(a->distance, b->distance);
    return order ? order
                 : rank_compare_calls(a->part->rank, a->part->operation, b->part->rank,
                                      b->part->operation);
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed_wait *a = left;
    const struct placed_wait *b = right;
    int order = compare_places(a, b);
    order = order ? order : COMPARE(a->exchange, b->exchange);
    return order ? order : COMPARE(a->part, b->part);
}

static bool add_exchange(const struct waits *waits, const struct exchange *exchange,
                         struct job_wait *wait)
{
    const struct graph_node *nodes = waits->graph.nodes.items;
    const struct graph_node *node = &nodes[waits_exchange_node(waits, exchange)];
    wait->exchanges++;
    wait->mismatched |= exchange->mismatched;
    vector_each (next, &node->out) {
        const struct exchange *earlier = waits_exchange(waits, *next);
        wait->mismatched |= earlier != NULL;
        if (earlier || waits_rank(waits, *next) || wait->has_unseen)
            continue;
        wait->has_unseen = true;
        if (!add_ranks(waits, &nodes[*next].out, &wait->awaited))
            return false;
    }
    return add_ranks(waits, &node->out, &wait->awaited);
}

bool waits_summarize(struct waits *waits, const node_list *ends, wait_summary *summary)
{
    VECTOR(struct placed_wait) placed = {0};
    bool sound = true;
    graph_measure(&waits->graph, ends);
    vector_each (exchange, &waits->exchanges.all) {
        const struct graph_node *node =
            &waits->graph.nodes.items[waits_exchange_node(waits, exchange)];
        vector_each (from, &node->in)
            if (waits_rank(waits, *from))
                sound &= vector_append(
                    &placed,
                    (struct placed_wait){node->distance, exchange,
                                         exchange_part(exchange, waits_rank(waits, *from))});
    }
    vector_sort(&placed, compare_placed);
    struct job_wait *wait = NULL;
    for (const struct placed_wait *item = placed.items; sound && item < placed.items + placed.count;
         item++) {
        bool is_new = !wait || compare_places(item - 1, item) != 0;
        if (is_new && (wait = vector_push(summary))) {
            wait->side =
                (struct job_side){.rank = item->part->rank, .operation = item->part->operation};
            wait->steps = item->distance == GRAPH_NOWHERE ? 0 : (item->distance + 1) / 2;
            sound = waits_members(waits, &wait->side, &wait->side.members);
        }
        sound = sound && wait && vector_append(&wait->side.ranks, item->part->rank) &&
                (!(is_new || item[-1].exchange != item->exchange) ||
                 add_exchange(waits, item->exchange, wait));
    }
    vector_deinit(&placed);
    vector_each (each, summary) {
        rank_set_sort(&each->side.ranks);
        rank_set_sort(&each->awaited);
    }
    return sound;
}
