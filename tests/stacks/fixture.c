#include "tests/stacks/fixture.h"

struct stack_bookmark subject_bookmark;

struct start {
    void (*run)(void *);
    void *argument;
    _Atomic uint32_t id;
};

static void *begin(void *pointer)
{
    struct start *start = pointer;
    void (*run)(void *) = start->run;
    void *argument = start->argument;
    start->id = (uint32_t)gettid();
    run(argument);
    return NULL;
}

struct subject subject_start(void (*run)(void *), void *argument)
{
    struct start start = {.run = run, .argument = argument};
    pthread_t handle;
    cr_assert_eq(pthread_create(&handle, NULL, begin, &start), 0);
    while (!start.id)
        clock_sleep(MILLISECOND);
    return (struct subject){handle, start.id};
}

static const struct stack_bookmark *find_bookmark(uint32_t thread)
{
    return thread == (uint32_t)getpid() ? NULL : &subject_bookmark;
}

struct snapshot *look(void)
{
    static struct snapshot snapshot;
    snapshot_deinit(&snapshot);
    snapshot.pid = (uint32_t)getpid();
    stacks_describe(&snapshot, find_bookmark);
    return &snapshot;
}

struct snapshot *look_until(uint32_t id, enum snapshot_activity activity)
{
    for (int64_t deadline = clock_now() + PATIENCE;; clock_sleep(MILLISECOND)) {
        struct snapshot *snapshot = look();
        const struct snapshot_thread *thread = snapshot_thread(snapshot, id);
        bool ready = activity == SNAPSHOT_ACTIVITY_RUNNING || activity == SNAPSHOT_ACTIVITY_ENDED;
        vector_each (copy, &snapshot->stack_copies)
            ready |= copy->thread == id;
        if (thread && thread->activity == activity && ready)
            return snapshot;
        cr_assert_lt(clock_now(), deadline, "the activity is %d, not %d",
                     thread ? (int)thread->activity : -1, activity);
    }
}

const struct snapshot_thread *await_activity(uint32_t id, enum snapshot_activity activity)
{
    return snapshot_thread(look_until(id, activity), id);
}

bool has_note(const struct snapshot *snapshot, const char *part)
{
    vector_each (note, &snapshot->notes) {
        if (strstr(*note, part))
            return true;
    }
    return false;
}

void pause_for_ever(void *unused)
{
    (void)unused;
    for (;;)
        pause();
}
