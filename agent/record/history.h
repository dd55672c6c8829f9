/* The launches and stream waits of all threads. Adding is for the thread itself, inside its call;
 * any thread may read. */
#pragma once

#include "agent/record/threads.h"

enum {
    HISTORY_LAUNCHES = 4096 /* for each of the first 8 launching threads; 256 for later ones */
};

/* These fill in the thread, the call and its time. A launch is added before the driver is called,
 * so that one which blocks is there. */
void history_add_launch(struct thread *thread, struct record_launch *launch);
void history_add_wait(struct thread *thread, struct record_wait *wait);

/* Marks the thread's newest launch as refused by the driver. */
void history_reject_launch(struct thread *thread);

struct history_totals {
    uint64_t launches;
    int64_t last; /* by clock_now(); 0 before the first */
};

struct history_totals history_totals(void);

/* The server thread only. Appends at most `limit` of the launches that no earlier call has seen,
 * oldest first, and returns how many more there were. */
uint64_t history_unpublished(size_t limit, launch_list *launches);

/* Likewise: appends the newest `limit` of those that such calls have seen. */
void history_published(size_t limit, launch_list *launches);

void history_describe_launches(const launch_list *launches, struct snapshot *snapshot);

/* Adds the newest launch that was made after the snapshot's time and has run, if there is one. */
void history_describe_progress(struct snapshot *snapshot);
