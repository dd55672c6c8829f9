/* The launches and stream waits of all threads, as one history. Adding is for the thread itself;
 * any thread may read. */
#pragma once

#include "agent/queue/streams.h"

enum {
    HISTORY_LAUNCHES = 4096 /* for each of the first 8 launching threads; 256 for later ones */
};

/* The hook fills in the first part. */
struct wait {
    enum snapshot_wait_kind kind;
    uint32_t width;
    uint64_t address;
    uint64_t wanted;
    word source_stream;
    uint32_t flags;

    uint32_t thread;
    const char *call;
    int64_t time;
    const struct stream *stream;
    uint64_t position;
};

/* Before the driver is called, so that a launch which blocks is in the history. */
void history_add_launch(struct thread *thread, struct launch_call call, const struct stream *stream,
                        const struct work *work);

/* After the wait is counted in `stream`. Does nothing for NULL. */
void history_add_wait(struct thread *thread, const char *call, struct wait *wait,
                      const struct stream *stream);

struct history_totals {
    uint64_t launches;
    int64_t last; /* by clock_now(); 0 before the first */
};

struct history_totals history_totals(void);

/* Appends the newest `limit` launches, oldest first. */
void history_recent(size_t limit, launch_list *launches);

/* The server thread only. Appends at most `limit` of the launches that no earlier call has seen,
 * oldest first, and returns how many more there were. */
uint64_t history_unpublished(size_t limit, launch_list *launches);

/* Likewise: appends the newest `limit` of those that such calls have seen. */
void history_published(size_t limit, launch_list *launches);

void history_copy_launches(const launch_list *launches, struct snapshot *snapshot);

/* Adds the newest launches, each stream's oldest unfinished ones, and the unfinished waits. */
void history_describe(struct snapshot *snapshot);

/* Adds the newest launch that was made after the snapshot's time and has run, if there is one. */
void history_describe_progress(struct snapshot *snapshot);
