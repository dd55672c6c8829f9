/* A journal gives back what it was given, however its launches fall into runs. */
#include "agent/record/journal.h"

#include <criterion/criterion.h>
#include <inttypes.h>

#include "base/scope.h"
#include "tests/support/chance.h"

enum {
    CAPACITY = 16
};

static const char *const calls[] = {"cuLaunchKernel", "cuLaunchKernelEx", "cuGraphLaunch"};

/* A journal never follows these pointers. */
static const void *pick_pointer(uint64_t *seed)
{
    static const uint64_t places[2];
    uint32_t choice = chance_below(seed, COUNT_OF(places) + 1);
    return choice ? &places[choice - 1] : NULL;
}

static void add(struct journal *journal, const struct launch *launch)
{
    const word rubbish = UINT64_C(0xdead) << 32;
    const word words[LAUNCH_WORDS] = {
        launch->handle,  launch->grid.x | rubbish, launch->grid.y,  launch->grid.z,
        launch->block.x, launch->block.y,          launch->block.z, launch->shared_bytes | rubbish};
    struct launch_call call = {launch->call, launch->kernel, words, launch->stream_handle,
                               launch->stack};
    journal_add(journal, call, launch->stream, launch->time, launch->position);
}

/* What a run has in common changes once in `steadiness` launches. */
static struct launch follow(struct launch launch, uint64_t *seed, uint32_t steadiness)
{
    launch.call = calls[chance_below(seed, COUNT_OF(calls))];
    launch.kernel = pick_pointer(seed);
    launch.handle = chance_next(seed);
    chance_fill(seed, &launch.grid, sizeof launch.grid);
    chance_fill(seed, &launch.block, sizeof launch.block);
    launch.shared_bytes = (uint32_t)chance_next(seed);
    launch.position = chance_next(seed);
    launch.time++;
    launch.sequence++;
    if (!chance_below(seed, steadiness))
        launch.stream = pick_pointer(seed);
    if (!chance_below(seed, steadiness))
        launch.stream_handle = chance_next(seed);
    launch.stack = chance_below(seed, steadiness) ? NULL : pick_pointer(seed);
    return launch;
}

static bool is_same(const struct launch *a, const struct launch *b)
{
    return a->call == b->call && a->kernel == b->kernel && a->handle == b->handle &&
           a->stream_handle == b->stream_handle && dim3_equal(a->grid, b->grid) &&
           dim3_equal(a->block, b->block) && a->shared_bytes == b->shared_bytes &&
           a->thread == b->thread && a->sequence == b->sequence && a->time == b->time &&
           a->stream == b->stream && a->position == b->position && a->stack == b->stack;
}

static void assert_holds(const struct journal *journal, const launch_list *all, uint64_t end,
                         uint64_t limit)
{
    uint64_t oldest = all->count - MINIMUM(all->count, CAPACITY);
    launch_list read = {0};
    journal_read(journal, end, limit, &read);
    cr_assert_eq(read.count, MINIMUM(end - MINIMUM(oldest, end), limit));
    for (size_t i = 0; i < read.count; i++)
        cr_assert(is_same(&read.items[i], &all->items[end - 1 - i]), "%zu before %" PRIu64, i, end);
    vector_deinit(&read);
}

static void check_against_a_list(uint64_t seed, uint32_t steadiness)
{
    struct journal journal = {0};
    launch_list all = {0};
    struct launch launch = {.thread = 1};
    journal_pass_to(&journal, launch.thread);
    cr_assert(journal_open(&journal, CAPACITY));
    for (int i = 0; i < 300; i++) {
        if (!chance_below(&seed, steadiness + 4)) {
            journal_pass_to(&journal, ++launch.thread);
            launch.sequence = 0;
        }
        launch = follow(launch, &seed, steadiness);
        add(&journal, &launch);
        if (!chance_below(&seed, 10)) {
            journal_reject(&journal);
            launch.position = 0;
        }
        cr_assert(vector_append(&all, launch));
        cr_assert_eq(journal_last_time(&journal), launch.time);
        assert_holds(&journal, &all, journal_count(&journal), UINT64_MAX);
        uint64_t end = all.count - chance_below(&seed, MINIMUM(all.count, 2 * (size_t)CAPACITY));
        assert_holds(&journal, &all, end, chance_below(&seed, CAPACITY));
    }
    vector_deinit(&all);
    free(journal.entries.records);
}

Test(journal, keeps_the_newest_launches_whole)
{
    for (uint32_t steadiness = 1; steadiness < 300; steadiness *= 3)
        check_against_a_list(steadiness, steadiness);
}

Test(journal, is_empty_until_it_is_opened)
{
    struct journal journal = {0};
    journal_reject(&journal);
    assert_holds(&journal, &(launch_list){0}, journal_count(&journal), UINT64_MAX);
    cr_assert_eq(journal_last_time(&journal), 0);
}

static atomic_bool enough;

static struct launch numbered(uint64_t sequence)
{
    static const uint64_t stream;
    return (struct launch){.call = calls[0],
                           .handle = sequence,
                           .stream = (const void *)&stream,
                           .stream_handle = sequence / 2,
                           .sequence = sequence,
                           .position = sequence};
}

static void *write_numbered(void *journal)
{
    for (uint64_t sequence = 1; !enough; sequence++) {
        struct launch launch = numbered(sequence);
        add(journal, &launch);
    }
    return NULL;
}

Test(journal, a_reader_never_joins_a_launch_to_another_run)
{
    static struct journal journal;
    cr_assert(journal_open(&journal, 4 * CAPACITY));
    pthread_t writer;
    cr_assert_eq(pthread_create(&writer, NULL, write_numbered, &journal), 0);
    size_t wrong = 0;
    for (size_t seen = 0; seen < 200000;) {
        launch_list read = {0};
        journal_read(&journal, journal_count(&journal), UINT64_MAX, &read);
        vector_each (launch, &read) {
            struct launch expected = numbered(launch->sequence);
            wrong += !is_same(launch, &expected);
        }
        seen += read.count;
        vector_deinit(&read);
    }
    enough = true;
    pthread_join(writer, NULL);
    cr_assert_eq(wrong, 0);
}
