/* Real threads that wait for each other, and real ones that only seem to. */
#include "ctl/render/report/report.h"
#include "tests/stacks/fixture.h"

enum {
    CONTENDERS = 4,
    LOOKS = 150,
};

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

/* How many threads it has; 0 without a deadlock. */
static size_t deadlocked(struct snapshot *snapshot)
{
    SCOPED_JSON json_object *report = report_build(snapshot, REPORT_STANDARD, NULL);
    cr_assert(report);
    json_each (finding, json_get(report, "findings"))
        if (strcmp(json_text(finding, "kind", ""), "host-deadlock") == 0)
            return json_length(json_get(finding, "threads"));
    return 0;
}

static void await_deadlock(size_t threads)
{
    int64_t deadline = clock_now() + PATIENCE;
    while (deadlocked(look()) != threads)
        cr_assert_lt(clock_now(), deadline);
}

static pthread_barrier_t both_hold;

static void take_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(first == mutexes ? mutexes + 1 : mutexes);
}

Test(deadlocks, two_mutexes_in_opposite_orders)
{
    pthread_barrier_init(&both_hold, NULL, 2);
    subject_start(take_both, mutexes);
    subject_start(take_both, mutexes + 1);
    await_deadlock(2);
}

static void take(void *mutex)
{
    pthread_mutex_lock(mutex);
}

static void join_a_taker(void *mutex)
{
    take(mutex);
    pthread_join(subject_start(take, mutex).handle, NULL);
}

Test(deadlocks, a_join_with_a_mutex_held)
{
    subject_start(join_a_taker, mutexes);
    await_deadlock(2);
}

static void contend(void *unused)
{
    (void)unused;
    for (size_t i = 0;; i++) {
        LOCKED(&mutexes[i % 2]);
        clock_sleep(MILLISECOND / 100);
    }
}

/* Between the reading of a thread's call and that of the mutex, it may have become the owner. */
Test(deadlocks, contention_is_none)
{
    for (size_t i = 0; i < CONTENDERS; i++)
        subject_start(contend, NULL);
    int64_t deadline = clock_now() + PATIENCE;
    for (size_t seen = 0; seen < LOOKS;) {
        struct snapshot *snapshot = look();
        cr_assert_eq(deadlocked(snapshot), 0);
        cr_assert_lt(clock_now(), deadline);
        vector_each (thread, &snapshot->threads)
            seen += thread->activity == SNAPSHOT_ACTIVITY_MUTEX;
    }
}
