#include "agent/queue/poller.h"

#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/queue/markers.h"
#include "agent/queue/sticky.h"
#include "agent/runtime/log.h"
#include "base/clock.h"
#include "base/scope.h"

#define QUESTION_PATIENCE (500 * MILLISECOND)
#define NAP (50 * MICROSECOND)
#define BARRIER_PATIENCE (500 * MILLISECOND) /* work that ends by then has done no harm */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool started;
static uint64_t rounds_wanted;
static uint64_t rounds_done;
static int64_t barrier_check_due = NEVER;

static const struct stream *_Atomic subject;
static _Atomic int64_t asked;
static atomic_bool barrier_stands;

bool poller_is_asking(const struct stream *stream)
{
    const struct stream *current = subject;
    return current && (!stream || current == stream) && clock_now() - asked < QUESTION_PATIENCE;
}

void poller_await_question(const struct stream *stream)
{
    while (poller_is_asking(stream))
        clock_sleep(NAP);
}

/* The legacy stream answers for all blocking ones, and for any after an error that ends the
 * context. */
static int ask(struct stream *stream, bool by_name)
{
    int64_t now = clock_now();
    struct stream_point end = stream_end(stream);
    bool by_event = stream->ends_at_event;
    bool is_exact = by_name || by_event;
    int result = by_event  ? driver.event_query(stream->end_event)
                 : by_name ? driver.stream_query(stream->record->handle)
                           : driver.stream_query(DRIVER_STREAM_LEGACY);
    if (driver_is_sticky(result))
        sticky_report("queued work", gate_correct_result(result), stream);
    if (driver_is_sticky(result) || (result == DRIVER_SUCCESS && (is_exact || stream->blocking)))
        stream_reached(stream, end, stream->latest);
    else if (result == DRIVER_NOT_READY && is_exact)
        stream->record->seen_busy = now;
    return result;
}

int poller_ask_directly(struct stream *stream)
{
    DRIVER_RELAXED;
    return ask(stream, true);
}

static word create_event(word context)
{
    word event = 0;
    word current = driver_context();
    if (current != context)
        driver.context_set(context);
    driver.event_create(&event, DRIVER_EVENT_NO_TIMING);
    if (current != context)
        driver.context_set(current);
    return event;
}

/* While the job moves, nothing else asks about them. */
static void free_ended_records(word context)
{
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        struct stream_point end = stream_end(stream); /* first: the record may be taken meanwhile */
        if (stream->ends_at_event && stream->parent == context && stream_is_busy(stream) &&
            driver.event_query(stream->end_event) == DRIVER_SUCCESS)
            stream_reached(stream, end, stream->latest);
    }
}

void poller_follow_to_end(struct stream *stream)
{
    DRIVER_RELAXED;
    free_ended_records(stream->parent);
    if (!stream->end_event)
        stream->end_event = create_event(stream->parent);
    stream->ends_at_event =
        stream->end_event &&
        driver.event_record(stream->end_event, stream->record->handle) == DRIVER_SUCCESS;
}

/* A thread that is blocked on a full queue blocks each question about that stream too. */
static bool is_being_added_to(const struct stream *stream)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread->adds_work && thread->in_driver &&
            thread->stream == store_offset(stream->record))
            return true;
    }
    return false;
}

static void poll_stream(struct stream *stream)
{
    asked = clock_now();
    subject = stream;
    if (stream->life != STREAM_FREE && !stream->closing && !streams_captures &&
        !hold_applies(false) && !gate_is_exiting()) {
        DRIVER_RELAXED;
        driver.context_set(stream->record->context);
        ask(stream, stream->life == STREAM_LIVE && !stream->owner);
        driver.context_set(0);
    }
    subject = NULL;
}

/* Returns false when it cannot tell yet: during a detach, say, the driver is asked nothing. */
static bool log_barrier(int64_t asked_since)
{
    static bool logged;
    bool is_known = true;
    for (const struct stream *stream = streams_first(); stream && !logged; stream = stream->next) {
        if (!stream_has_work(stream) || stream->barrier != stream->record->completed + 1)
            continue;
        logged = stream->record->seen_busy >= asked_since;
        is_known = logged;
        if (logged)
            log_message("work has been queued behind a kernel that was running when the debugger "
                        "attached. It cannot start until that kernel ends, so if the kernel waits "
                        "for it, the job is now deadlocked");
    }
    return is_known;
}

static void run(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    for (;;) {
        while (rounds_done == rounds_wanted && clock_now() < barrier_check_due) {
            if (barrier_check_due == NEVER)
                pthread_cond_wait(&changed, &lock);
            else
                condition_wait(&changed, &lock, barrier_check_due);
        }
        uint64_t round = rounds_wanted;
        int64_t began = clock_now();
        bool checks_barrier = began >= barrier_check_due;
        barrier_check_due = checks_barrier ? NEVER : barrier_check_due;
        pthread_mutex_unlock(&lock);
        for (struct stream *stream = streams_first(); stream; stream = stream->next) {
            markers_read(stream);
            if (stream_is_busy(stream) && !is_being_added_to(stream))
                poll_stream(stream);
        }
        bool checks_again = checks_barrier && !log_barrier(began);
        pthread_mutex_lock(&lock);
        if (checks_again)
            barrier_check_due = clock_now() + BARRIER_PATIENCE;
        rounds_done = round;
        pthread_cond_broadcast(&changed);
    }
}

static bool wake(void)
{
    started = started || worker_start("warpspy-poller", run, NULL, NULL);
    pthread_cond_broadcast(&changed);
    return started;
}

void poller_refresh(int64_t deadline)
{
    bool any_busy = false;
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        markers_read(stream);
        any_busy |= stream_is_busy(stream);
    }
    LOCKED(&lock);
    if (!any_busy || (subject && !poller_is_asking(NULL)) || !wake())
        return;
    uint64_t round = ++rounds_wanted;
    while (rounds_done < round && condition_wait(&changed, &lock, deadline))
        continue;
}

void poller_watch_barrier(void)
{
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        bool has_work = stream_has_work(stream);
        stream->barrier = has_work ? stream->record->completed + 1 : 0;
        barrier_stands |= has_work;
    }
}

RARE static void schedule_barrier_check(void)
{
    LOCKED(&lock);
    barrier_check_due = clock_now() + BARRIER_PATIENCE;
    wake();
}

void poller_check_barrier(void)
{
    if (barrier_stands && atomic_exchange(&barrier_stands, false))
        schedule_barrier_check();
}
