#include "agent/record/threads.h"

#include <sys/syscall.h>

#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/scope.h"

#define EXACT_TIME_INTERVAL MILLISECOND

enum {
    THREAD_LIMIT = 4096,
    EXACT_TIME_BURST = 64,
};

THREAD_LOCAL struct thread *this_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *_Atomic first;
static size_t count;
static pthread_key_t ending;
static atomic_bool some_unknown;

struct thread *threads_first(void)
{
    return first;
}

const struct thread *thread_with_id(uint32_t id)
{
    const struct thread *thread = first;
    while (thread && thread->record->id != id)
        thread = thread->next;
    return thread;
}

bool threads_are_all_known(void)
{
    return !some_unknown;
}

static void retire(void *argument)
{
    struct thread *thread = argument;
    this_thread = NULL;
    stack_bookmark_clear(&thread->bookmark); /* it may have been cancelled in a call */
    thread_leave(thread);
    thread->has_queued = false;
    thread->launches = 0;
    thread->record->id = 0;
}

static struct thread *create(void)
{
    if (count == THREAD_LIMIT || (count == 0 && pthread_key_create(&ending, retire) != 0))
        return NULL;
    struct record_thread *record = store_allocate(sizeof *record);
    struct thread *thread = record ? calloc(1, sizeof *thread) : NULL;
    if (!thread)
        return NULL;
    record->next = store->threads;
    store->threads = store_offset(record);
    thread->record = record;
    thread->next = first;
    first = thread;
    count++;
    return thread;
}

RARE struct thread *thread_adopt(void)
{
    LOCKED(&lock);
    struct thread *thread = first;
    while (thread && thread->record->id)
        thread = thread->next;
    if (!thread)
        thread = create();
    if (!thread) {
        some_unknown = true;
        return NULL;
    }
    thread->record->id = (uint32_t)syscall(SYS_gettid);
    pthread_setspecific(ending, thread);
    this_thread = thread;
    return thread;
}

/* The exact clock would be half of what a launch's hook costs. So a thread reads it for a burst of
 * calls and then once a millisecond, and otherwise makes do with the kernel's last tick. */
static int64_t read_time(struct thread *thread)
{
    int64_t tick = clock_read(CLOCK_MONOTONIC_COARSE);
    if (thread->exact_times_used >= tick && !settings.exact_times)
        return MAXIMUM(tick, thread->record->since + 1);
    thread->exact_times_used =
        MAXIMUM(thread->exact_times_used, tick - EXACT_TIME_BURST * EXACT_TIME_INTERVAL) +
        EXACT_TIME_INTERVAL;
    return clock_now();
}

void thread_enter(struct thread *thread, record_offset call, word stream)
{
    store_note(&thread->record->since, read_time(thread));
    store_note(&thread->record->stream, stream);
    store_note(&thread->record->call, call);
}

void thread_leave(struct thread *thread)
{
    store_note(&thread->waits_for, WAITS_FOR_NOTHING);
    store_note(&thread->in_driver, false);
    store_note(&thread->adds_work, false);
    store_note(&thread->record->call, 0);
}
