#include "ctl/analysis/job/runs.h"

#include <string.h>

#include "base/table.h"
#include "ctl/analysis/job/exchanges.h"
#include "ctl/analysis/process/host.h"

#define CLOCK_SLACK (60 * SECOND)      /* between two hosts */
#define LONGEST_MOMENT (3600 * SECOND) /* in which the processes of one hang leave their files */

static size_t find_run(struct rank *ranks, const struct rank *rank)
{
    size_t index = rank->run;
    while (ranks[index].run != index)
        index = ranks[index].run = ranks[ranks[index].run].run;
    return index;
}

bool runs_join(struct rank *ranks, size_t count)
{
    SCOPED(exchanges_deinit) struct exchanges exchanges = {0};
    for (size_t i = 0; i < count; i++)
        ranks[i].run = i;
    if (!exchanges_list_members(&exchanges, ranks, count))
        return false;
    vector_each (team, &exchanges.teams) {
        for (size_t i = 1; i < team->count; i++)
            ranks[find_run(ranks, team->members[i].rank)].run =
                find_run(ranks, team->members[0].rank);
    }
    for (size_t i = 0; i < count; i++)
        ranks[i].run = find_run(ranks, &ranks[i]);
    return true;
}

static bool works_with_others(const struct rank *rank)
{
    return rank->nccl.communicators.count || rank->launch_total;
}

/* Also one of a new attempt that has yet to make its first communicator. `by_number` has the newest
 * that works with others. */
static bool is_of_a_run(const struct table *by_number, const struct rank *rank)
{
    const struct rank *namesake = rank->ranked ? table_get(by_number, rank->number) : NULL;
    return works_with_others(rank) || namesake == rank ||
           (namesake && namesake->ended && rank->started > namesake->time);
}

/* A launcher or a helper outlives the ranks, and says nothing about their run. Nor does the record
 * of a live process, which is always new. */
static const struct rank *find_newest(const struct rank *ranks, size_t count,
                                      const struct table *by_number)
{
    const struct rank *newest = ranks;
    for (const struct rank *rank = ranks; rank < ranks + count; rank++)
        if (rank->lives_on == newest->lives_on ? rank->time > newest->time : newest->lives_on)
            newest = rank;
    const struct rank *working = NULL;
    for (const struct rank *rank = ranks; rank < ranks + count; rank++)
        if (is_of_a_run(by_number, rank) && !rank->lives_on &&
            elapsed(rank->time, newest->time) < CLOCK_SLACK &&
            (!working || rank->time > working->time))
            working = rank;
    return working ? working : newest;
}

static void keep_newer(struct table *table, uint64_t key, struct rank *rank, bool *sound)
{
    const struct rank *other = table_get(table, key);
    if (!other || rank->time > other->time)
        *sound &= table_set(table, key, rank);
}

static uint64_t host_key(const struct rank *rank)
{
    return hash_bytes(rank->host, strlen(rank->host));
}

/* When the wait that the newest snapshot shows began, as far as can be told. */
static int64_t moment_start(const struct rank *newest)
{
    const struct snapshot_operation *waiting = rank_unfinished(newest);
    int64_t length = waiting ? elapsed(waiting->time, newest->time) : newest->since_launch;
    return elapsed(length == NEVER || !works_with_others(newest) ? LONGEST_MOMENT : length,
                   newest->time);
}

/* A run goes whole, or one of its ranks would stand in for a newer one that has left no file. It
 * stays whole if a member that nothing speaks against was still there at `since`, as when a single
 * rank was started again. */
static bool settle_whole_runs(struct rank *ranks, size_t count, int64_t since)
{
    SCOPED_FREE struct {
        bool is_outdated;
        bool goes_on;
    } *runs = calloc(count, sizeof *runs);
    if (!runs)
        return false;
    for (const struct rank *rank = ranks; rank < ranks + count; rank++) {
        runs[rank->run].is_outdated |= rank->left_out == LEFT_OUT_RUN;
        runs[rank->run].goes_on |= !rank->left_out && rank->time >= since;
    }
    for (struct rank *rank = ranks; rank < ranks + count; rank++)
        if (runs[rank->run].is_outdated)
            rank->left_out = runs[rank->run].goes_on ? LEFT_IN : LEFT_OUT_RUN;
    return true;
}

bool runs_choose(struct rank *ranks, size_t count)
{
    SCOPED(table_deinit) struct table by_number = {0};
    SCOPED(table_deinit) struct table by_host = {0};
    SCOPED(table_deinit) struct table namesakes = {0}; /* the newest, whatever it does */
    bool sound = runs_join(ranks, count);
    for (struct rank *rank = ranks; sound && rank < ranks + count; rank++) {
        if (rank->ranked && works_with_others(rank) && !rank->lives_on)
            keep_newer(&by_number, rank->number, rank, &sound);
        if (rank->ranked && !rank->lives_on)
            keep_newer(&namesakes, rank->number, rank, &sound);
        if (rank->gathering)
            keep_newer(&by_host, host_key(rank), rank, &sound);
    }
    for (struct rank *rank = ranks; sound && rank < ranks + count; rank++)
        if (rank->ranked && !rank->lives_on && is_of_a_run(&by_number, rank))
            keep_newer(&by_number, rank->number, rank, &sound);
    const struct rank *newest = find_newest(ranks, count, &by_number);
    int64_t start = moment_start(newest);
    for (struct rank *rank = ranks; sound && rank < ranks + count; rank++) {
        const struct rank *heir = rank->ranked ? table_get(&by_number, rank->number) : NULL;
        const struct rank *namesake = rank->ranked ? table_get(&namesakes, rank->number) : NULL;
        int64_t early = elapsed(rank->time, start);
        bool is_related = rank->run == newest->run;
        bool is_replaced =
            heir && rank->run != heir->run &&
            (rank->nccl.communicators.count || elapsed(rank->time, heir->time) > RANK_LEAST_WAIT) &&
            works_with_others(rank);
        is_replaced |= rank->ended && namesake && namesake->started > rank->time;
        bool is_other_size = rank->world_size && newest->world_size &&
                             rank->world_size != newest->world_size &&
                             elapsed(rank->time, newest->time) > RANK_LEAST_WAIT;
        bool is_earlier = rank->nccl.communicators.count && newest->nccl.communicators.count &&
                          rank->time < newest->started;
        /* Core dumps have no time. */
        if (rank == newest || !rank->time)
            continue;
        if (rank->lives_on && !ranks_may_share_a_job(rank, newest))
            rank->left_out = LEFT_OUT_LIVE;
        else if (!is_related &&
                 (is_replaced || is_other_size || is_earlier || early > LONGEST_MOMENT))
            rank->left_out = LEFT_OUT_RUN;
    }
    sound = sound && settle_whole_runs(ranks, count, MAXIMUM(start, newest->started));
    for (struct rank *rank = ranks; sound && rank < ranks + count; rank++) {
        const struct rank *latest = table_get(&by_host, host_key(rank));
        if (rank == newest || !rank->time || rank->left_out)
            continue;
        if ((rank->gathering && compare_names(rank->gathering, latest->gathering) != 0) ||
            (!rank->ended && !rank->still_stands && elapsed(rank->time, start) > CLOCK_SLACK))
            rank->left_out = LEFT_OUT_MOMENT;
    }
    return sound;
}

/* How many of its members each process holds, as one that drives several GPUs does. */
static uint32_t members_a_process(const struct team *team)
{
    uint32_t count = 1;
    for (size_t i = 1; i < team->count; i++)
        count += team->members[i].rank == team->members->rank;
    return count;
}

static bool has_usable_numbers(const struct team *largest, uint32_t processes)
{
    SCOPED(table_deinit) struct table taken = {0};
    for (size_t i = 0; i < largest->count; i++) {
        struct rank *rank = largest->members[i].rank;
        const struct rank *other = table_get(&taken, rank->number);
        if (!rank->ranked || (other && other != rank) ||
            (rank->world_size && rank->world_size < processes))
            return false;
        (void)table_set(&taken, rank->number, rank);
    }
    return true;
}

bool runs_identify(struct rank *ranks, size_t count)
{
    SCOPED(exchanges_deinit) struct exchanges exchanges = {0};
    if (!exchanges_list_members(&exchanges, ranks, count))
        return false;
    const struct team *largest = NULL;
    vector_each (team, &exchanges.teams)
        if (!largest || team->size > largest->size ||
            (team->size == largest->size && team->count > largest->count))
            largest = team;
    uint32_t share = largest ? members_a_process(largest) : 1;
    if (!largest || largest->size / share < 2 || has_usable_numbers(largest, largest->size / share))
        return true;
    size_t members = 0;
    for (struct rank *rank = ranks; rank < ranks + count; rank++) {
        rank->given = (__typeof__(rank->given)){true, rank->ranked, rank->number, rank->world_size};
        rank->ranked = false;
        rank->number = rank->world_size = 0;
        members += rank->nccl.communicators.count != 0;
    }
    /* With none that spans the job, its numbers would not be the ones that the job uses. */
    for (size_t i = 0; members <= largest->count && i < largest->count; i++) {
        struct rank *rank = largest->members[i].rank;
        rank->number = rank->ranked ? rank->number : largest->members[i].communicator->rank / share;
        rank->ranked = true;
        rank->world_size = largest->size / share;
    }
    return true;
}
