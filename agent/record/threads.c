#include "agent/record/threads.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "agent/queue/streams.h"
#include "agent/runtime/process.h"
#include "base/scope.h"

enum {
    THREAD_LIMIT = 4096
};

THREAD_LOCAL struct thread *this_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *_Atomic first;
static size_t count;
static pthread_key_t ending;

struct thread *threads_first(void)
{
    return first;
}

static void retire(void *record)
{
    struct thread *thread = record;
    streams_thread_ended(thread->id);
    this_thread = NULL;
    thread_leave(thread);
    thread->id = 0;
}

static struct thread *create(void)
{
    if (count == THREAD_LIMIT || (count == 0 && pthread_key_create(&ending, retire) != 0))
        return NULL;
    struct thread *thread = aligned_alloc(CACHE_LINE, sizeof *thread);
    if (!thread)
        return NULL;
    memset(thread, 0, sizeof *thread);
    thread->next = first;
    first = thread;
    count++;
    return thread;
}

RARE struct thread *thread_adopt(void)
{
    LOCKED(&lock);
    struct thread *thread = first;
    while (thread && thread->id)
        thread = thread->next;
    if (!thread)
        thread = create();
    if (!thread)
        return NULL;
    thread->id = (uint32_t)syscall(SYS_gettid);
    journal_pass_to(&thread->launches, thread->id);
    stream_forget_last(thread);
    pthread_setspecific(ending, thread);
    this_thread = thread;
    return thread;
}

static char *name_of(uint32_t id)
{
    char path[sizeof "/proc/self/task/4294967295/comm"];
    (void)snprintf(path, sizeof path, "/proc/self/task/%u/comm", id);
    return process_read_text(path);
}

void threads_describe(struct snapshot *snapshot)
{
    for (const struct thread *thread = first; thread; thread = thread->next) {
        const char *name = thread->call;
        struct snapshot_call *call = name ? vector_push(&snapshot->calls) : NULL;
        if (!call)
            continue;
        *call = (struct snapshot_call){
            .thread = thread->id,
            .thread_name = name_of(thread->id),
            .call = strdup(name),
            .since = clock_to_wall(thread->since),
            .stream = thread->stream,
            .event = thread->event,
            .held = thread->held,
        };
    }
}
