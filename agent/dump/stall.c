#include "agent/dump/stall.h"

#include "agent/dump/assemble.h"
#include "agent/dump/record_files.h"
#include "agent/queue/markers.h"
#include "agent/queue/poller.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/process.h"
#include "base/clock.h"
#include "snapshot/record_file.h"

#define TICK SECOND
#define STALL_TIME (3 * SECOND)
#define LONGEST_INTERVAL (600 * SECOND)
#define QUESTION_PATIENCE (100 * MILLISECOND)
#define SAVE_INTERVAL (30 * SECOND) /* on average, for a job that keeps stopping and starting */
#define RUNNING INT64_MIN

enum {
    SAVE_BURST = 16,
    EARLY_SHARE = 8, /* saves for threads that moved are this part of the stall's age apart */
    WATCHED_LIMIT = 32,
    TICKS_A_TOUCH = 60,
};

/* The main thread, or one that has queued work. Its `place` is the start of its CUDA call, or
 * RUNNING, or the processor time that it had used when it fell asleep. */
struct watched {
    uint32_t id;
    int64_t used;
    int64_t place;
    int64_t saved_place;
};

struct watch {
    uint64_t motion;
    int64_t moved;
    int64_t saves_used; /* runs ahead by SAVE_INTERVAL for each */

    /* Of the present stall. */
    int64_t since;
    int64_t saved; /* 0 before the first time */
    int64_t saved_early;
    struct watched threads[WATCHED_LIMIT];
};

static uint64_t read_motion(void)
{
    uint64_t motion = record_work(store);
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        markers_read(stream);
        motion += stream->record->completed;
    }
    return motion;
}

/* One thread can be stuck in a call while others go on. */
static int64_t stalled_since(const struct watch *watch, int64_t now)
{
    int64_t since = watch->moved;
    if (now - since >= STALL_TIME)
        return since;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread->record->call)
            since = MINIMUM(since, thread->record->since);
    }
    return since;
}

/* pthread_getcpuclockid() wants a pthread_t, which dangles once its thread has ended. */
static int64_t processor_time(uint32_t id)
{
    const uint32_t thread_scheduler_clock = 6;
    struct timespec used = {0};
    clock_gettime((clockid_t)(~id << 3 | thread_scheduler_clock), &used);
    return clock_nanoseconds(used);
}

static bool has_settled_elsewhere(struct watched *thread, uint32_t id,
                                  const struct record_thread *record)
{
    int64_t used = processor_time(id);
    int64_t place = used == thread->used ? used : RUNNING;
    if (record && record->call)
        place = record->since;
    bool is_settled = id == thread->id && place == thread->place;
    *thread = (struct watched){id, used, place, thread->saved_place};
    return is_settled && place != thread->saved_place;
}

static bool some_thread_has_moved(struct watch *watch)
{
    const struct record_thread *main_record = NULL;
    size_t count = 1;
    bool moved = false;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint32_t id = thread->record->id;
        if (id == process.pid)
            main_record = thread->record;
        else if (id && thread->has_queued && count < WATCHED_LIMIT)
            moved |= has_settled_elsewhere(&watch->threads[count++], id, thread->record);
    }
    return has_settled_elsewhere(&watch->threads[0], process.pid, main_record) || moved;
}

static void save(struct watch *watch, int64_t now)
{
    /* Markers say nothing of a stream's last calls, and to learn of their end now is no motion. */
    uint64_t work = record_work(store);
    poller_refresh(now + QUESTION_PATIENCE);
    uint64_t motion = read_motion();
    if (work == record_work(store))
        watch->motion = motion;

    SPARING_STANDARD_DESCRIPTORS;
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    snapshot_assemble(&(struct dump_options){.trigger = "stall", .still_since = watch->moved},
                      &snapshot);
    snapshot.stall_work = work;
    record_files_save_stall(&snapshot);
    watch->saved = now;
    watch->saves_used =
        MAXIMUM(watch->saves_used, now - SAVE_BURST * SAVE_INTERVAL) + SAVE_INTERVAL;
    for (size_t i = 0; i < WATCHED_LIMIT; i++)
        watch->threads[i].saved_place = watch->threads[i].place;
}

static void tick(struct watch *watch)
{
    int64_t now = clock_now();
    uint64_t motion = read_motion();
    if (motion != watch->motion)
        store->header.moved = watch->moved = now;
    watch->motion = motion;
    store->header.alive = now;
    store_view();

    int64_t since = stalled_since(watch, now);
    int64_t age = now - since;
    if (age < STALL_TIME)
        record_files_remove_stall();
    if (age < STALL_TIME || since != watch->since)
        watch->saved = watch->saved_early = 0;
    watch->since = since;
    if (!age)
        return;
    bool is_early = some_thread_has_moved(watch) &&
                    now - watch->saved_early >= MINIMUM(age / EARLY_SHARE, LONGEST_INTERVAL);
    bool is_due =
        !watch->saved || now - watch->saved >= MINIMUM(watch->saved - since, LONGEST_INTERVAL);
    if (age < STALL_TIME || !(is_due || is_early) || watch->saves_used > now)
        return;
    watch->saved_early = is_due ? watch->saved_early : now;
    save(watch, now);
}

static void run(void *unused)
{
    (void)unused;
    struct watch watch = {.moved = clock_now(), .saves_used = INT64_MIN};
    record_files_remove_old();
    for (unsigned ticks = 1; record_files_are_ours(); ticks++) {
        tick(&watch);
        store_tend_file(ticks % TICKS_A_TOUCH == 0);
        clock_sleep(TICK);
    }
}

bool stall_watch_start(struct error *error)
{
    return worker_start("warpspy-record", run, NULL, error);
}
