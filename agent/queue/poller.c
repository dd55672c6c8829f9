#include "agent/queue/poller.h"

#include "agent/gate/gate.h"
#include "agent/queue/markers.h"
#include "agent/runtime/log.h"
#include "base/scope.h"

#define OVERRUN_INTERVAL (50 * MILLISECOND)

struct overrun {
    struct stream *stream;
    uint64_t completed; /* when it began */
    int64_t moved;      /* 0 until it has */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool started;
static uint64_t rounds_wanted;
static uint64_t rounds_done;
static VECTOR(struct overrun) overruns;

/* A thread that was let through may still be blocked on the queue, which detaching must outlast. */
static bool has_caller_from_before(const struct stream *stream, int64_t time)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        const char *call = thread->call;
        /* A call that names no stream may mean a default one. */
        word named = thread->stream;
        bool may_use = named ? named == stream->handle : stream->handle <= DRIVER_STREAM_PER_THREAD;
        if (call && !thread->held && may_use && thread->since < time &&
            !strstr(call, "Synchronize"))
            return true;
    }
    return false;
}

/* In two steps: callers are held again once the stream moves, and the attach ends once those that
 * were let through have come back. */
static void review_overruns(void)
{
    for (size_t i = overruns.count; i-- > 0;) {
        struct overrun *overrun = &overruns.items[i];
        struct stream *stream = overrun->stream;
        if (stream->completed == overrun->completed && stream_outstanding(stream))
            continue;
        if (!overrun->moved) {
            overrun->moved = clock_now();
            stream->overrun = false;
        }
        if (has_caller_from_before(stream, overrun->moved))
            continue;
        vector_remove(&overruns, overrun);
        gate_end_overrun();
        if (!overruns.count)
            log_message("work is moving again");
    }
}

static void run(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    for (;;) {
        int64_t next = clock_now() + OVERRUN_INTERVAL;
        while (rounds_done == rounds_wanted && !overruns.count)
            pthread_cond_wait(&changed, &lock);
        while (rounds_done == rounds_wanted && condition_wait(&changed, &lock, next))
            continue;
        uint64_t round = rounds_wanted;
        pthread_mutex_unlock(&lock);
        markers_check_all(NULL);
        pthread_mutex_lock(&lock);
        review_overruns();
        rounds_done = round;
        pthread_cond_broadcast(&changed);
    }
}

static bool wake(void)
{
    started = started || worker_start("warpspy-poller", run, NULL, NULL);
    rounds_wanted++;
    pthread_cond_broadcast(&changed);
    return started;
}

void poller_refresh(int64_t deadline)
{
    LOCKED(&lock);
    if (!wake())
        return;
    uint64_t round = rounds_wanted;
    while (rounds_done < round && condition_wait(&changed, &lock, deadline))
        continue;
}

void poller_watch_overrun(struct stream *stream)
{
    LOCKED(&lock);
    if (!wake() || !vector_append(&overruns, (struct overrun){stream, stream->completed, 0}))
        gate_end_overrun();
}
