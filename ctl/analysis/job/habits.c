#include "ctl/analysis/job/habits.h"

#include <string.h>

#include "snapshot/operation.h"

enum {
    RECENT_OPERATIONS = 8, /* before the first unfinished one, that may have gone wrong */
    SMALL_MINORITY = 3,    /* one in so many */
};

/* The same for all ranks that make the call at one line. */
static uint64_t call_key(const struct rank *rank, const struct snapshot_operation *operation)
{
    const struct snapshot_frame *site = rank_site(rank, operation);
    const uint64_t facts[] = {operation->kind, rank_communicator(rank, operation)->size,
                              site ? site->line : 0,
                              site && site->file ? hash_bytes(site->file, strlen(site->file)) : 0};
    return hash_bytes(facts, sizeof facts);
}

static uint64_t pair_key(const struct rank *rank, const struct snapshot_operation *second)
{
    const uint64_t keys[] = {call_key(rank, second - 1), call_key(rank, second)};
    return hash_bytes(keys, sizeof keys);
}

/* A value holds a count of ranks, and below it the last one's index. False for a repeat. */
static bool count_once(struct habits *habits, uint64_t key, size_t rank)
{
    uintptr_t value = (uintptr_t)table_get(&habits->followers, key);
    if (value && (uint32_t)value == rank)
        return false;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    (void)table_set(&habits->followers, key, (void *)(((value >> 32) + 1) << 32 | rank));
    return true;
}

/* With a pair's key inverted, those that have it more than once. */
static size_t ranks_with(struct habits *habits, uint64_t key)
{
    for (size_t i = habits->followers.count ? habits->count : 0; i < habits->count; i++) {
        const struct rank *rank = &habits->ranks[i];
        for (size_t next = 1; next < rank->nccl.operations.count; next++) {
            count_once(habits, call_key(rank, &rank->nccl.operations.items[next - 1]), i);
            uint64_t pair = pair_key(rank, &rank->nccl.operations.items[next]);
            if (!count_once(habits, pair, i))
                count_once(habits, ~pair, i);
        }
    }
    return (uintptr_t)table_get(&habits->followers, key) >> 32;
}

void habits_deinit(struct habits *habits)
{
    table_deinit(&habits->followers);
}

static struct departure departure_at(struct habits *habits, const struct rank *rank,
                                     const struct snapshot_operation *operation)
{
    const struct snapshot_operation *first = rank->nccl.operations.items;
    struct departure departure = {.operation = operation, .is_new = true};
    if (operation->precedent)
        return (struct departure){0};
    for (const struct snapshot_operation *earlier = first; earlier < operation; earlier++) {
        bool is_same = operations_are_same_call(earlier, operation);
        departure.is_new &= !is_same;
        if (earlier == first || !operations_are_same_call(earlier - 1, operation - 1))
            continue;
        if (is_same)
            return (struct departure){0};
        departure.usual = earlier;
    }
    uint64_t pair = pair_key(rank, operation);
    size_t alike = ranks_with(habits, pair);
    size_t changed = alike - ranks_with(habits, ~pair);
    /* When most ranks change their ways together, as for an evaluation, none of them is odd. */
    bool is_odd =
        departure.usual
            ? changed <= 1 || changed * 2 <= ranks_with(habits, pair_key(rank, departure.usual))
            : alike * SMALL_MINORITY <= ranks_with(habits, call_key(rank, operation - 1));
    return is_odd ? departure : (struct departure){0};
}

struct departure habits_departure(struct habits *habits, const struct rank *rank,
                                  const struct snapshot_operation *from)
{
    const struct snapshot_operation *all = rank->nccl.operations.items;
    size_t waiting = from ? (size_t)(from - all) : 0;
    /* The nearest first: earlier ones may be from the program's start. */
    for (size_t i = waiting; i > 0 && i + RECENT_OPERATIONS > waiting; i--) {
        struct departure departure = departure_at(habits, rank, &all[i]);
        /* One that the rank has come round to again began a new phase, and did no harm. */
        bool is_repeated = false;
        for (size_t later = i + 1; later <= waiting; later++)
            is_repeated |= operations_are_same_call(&all[i], &all[later]);
        if (departure.operation && !is_repeated)
            return departure;
    }
    return (struct departure){0};
}

/* The parts of an exchange that fit one another. */
struct camp {
    const struct part *example;
    size_t ranks;
    const struct snapshot_operation *usual; /* set when its example did otherwise before */
    struct departure departure;
    size_t siblings;
};

/* Sizes that differ within one group, as an all-to-all's splits do, agree elsewhere by chance. */
static bool has_uneven_sizes(const struct rank *rank, const struct snapshot_operation *operation)
{
    vector_each (other, &rank->nccl.operations)
        if (other->batch == operation->batch && other->kind == operation->kind &&
            operation_is_transfer(other->kind) && operations_differ(other, operation))
            return true;
    return false;
}

/* What the rank has passed to this call before, if that was always the same, and never this. */
static const struct snapshot_operation *find_usual_size(const struct part *part)
{
    const struct snapshot_operation *first = part->rank->nccl.operations.items;
    const struct snapshot_operation *operation = part->operation;
    const struct snapshot_operation *usual = NULL;
    for (const struct snapshot_operation *earlier = first + 1; earlier < operation; earlier++) {
        if (!operations_are_same_call(earlier - 1, operation - 1) ||
            !operations_are_same_call(earlier, operation))
            continue;
        if (!operations_differ(earlier, operation) || (usual && operations_differ(earlier, usual)))
            return NULL;
        usual = earlier;
    }
    if (!usual || operation->precedent == SNAPSHOT_PRECEDENT_SIZE)
        return NULL;
    return has_uneven_sizes(part->rank, usual) ? NULL : usual;
}

/* The ranks outside the exchange whose latest call at that line is the same. */
static size_t count_siblings(const struct habits *habits, const struct exchange *exchange,
                             const struct part *part)
{
    size_t siblings = 0;
    for (const struct rank *rank = habits->ranks; rank < habits->ranks + habits->count; rank++) {
        for (size_t i = exchange_part(exchange, rank) ? 0 : rank->nccl.operations.count; i-- > 0;) {
            const struct snapshot_operation *operation = &rank->nccl.operations.items[i];
            if (rank_compare_calls(rank, operation, part->rank, part->operation) == 0) {
                siblings += !operations_differ(operation, part->operation) &&
                            !has_uneven_sizes(rank, operation);
                break;
            }
        }
    }
    return siblings;
}

/* The largest camp, and the largest of the rest. */
static void find_camps(const struct exchange *exchange, struct camp camps[2])
{
    enum {
        CAMP_LIMIT = 16
    };
    struct camp found[CAMP_LIMIT] = {0};
    for (const struct part *part = exchange->parts; part < exchange->parts + exchange->count;
         part++) {
        struct camp *camp = found;
        while (camp < found + CAMP_LIMIT && camp->example &&
               operations_differ(camp->example->operation, part->operation))
            camp++;
        if (camp < found + CAMP_LIMIT && camp->ranks++ == 0)
            camp->example = part;
    }
    camps[0] = found[0];
    camps[1] = found[1];
    for (size_t i = 1; i < CAMP_LIMIT; i++) {
        if (found[i].ranks > camps[0].ranks) {
            camps[1] = camps[0];
            camps[0] = found[i];
        } else if (found[i].ranks > camps[1].ranks) {
            camps[1] = found[i];
        }
    }
}

bool habits_judge(struct habits *habits, const struct exchange *mismatched,
                  struct job_finding *finding)
{
    struct camp camps[2];
    find_camps(mismatched, camps);
    for (struct camp *camp = camps; camp < camps + 2; camp++) {
        camp->departure = habits_departure(habits, camp->example->rank, camp->example->operation);
        camp->usual = find_usual_size(camp->example) ?: camp->departure.usual;
        camp->siblings = count_siblings(habits, mismatched, camp->example);
    }
    size_t right = 0;
    if (camps[0].ranks > camps[1].ranks) {
        finding->basis = BASIS_MAJORITY;
    } else if (!camps[0].usual != !camps[1].usual) {
        finding->basis = BASIS_HISTORY;
        right = camps[0].usual != NULL;
    } else if (!camps[0].siblings != !camps[1].siblings) {
        finding->basis = BASIS_SIBLINGS;
        right = camps[1].siblings != 0;
    }
    const struct part *good = camps[right].example;
    const struct part *bad = camps[1 - right].example;
    finding->own = (struct job_side){.rank = bad->rank, .operation = bad->operation};
    finding->theirs = (struct job_side){.rank = good->rank, .operation = good->operation};
    finding->usual = camps[1 - right].usual;
    finding->difference = operations_differ(bad->operation, good->operation);
    const struct departure *departure = &camps[1 - right].departure;
    if (departure->usual && !departure->is_new &&
        rank_compare_calls(bad->rank, departure->usual, good->rank, good->operation) == 0) {
        finding->kind = JOB_SKIPPED;
        finding->usual = departure->usual;
    }
    bool sound = true;
    for (const struct part *part = mismatched->parts; part < mismatched->parts + mismatched->count;
         part++) {
        bool is_wrong = operations_differ(part->operation, good->operation);
        sound &= vector_append(is_wrong ? &finding->ranks : &finding->theirs.ranks, part->rank);
        if (!operations_differ(part->operation, bad->operation))
            sound &= vector_append(&finding->own.ranks, part->rank);
    }
    return sound;
}
