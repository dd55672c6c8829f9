/* Pairs the threads of the first sample with themselves in the last. One thread at a time. */
#pragma once

#include "ctl/analysis/process/thread.h"

/* The same replay, of the last sample. */
struct replay replay_last(const struct replay *replay);

/* Fills the empty `later`, and sets each thread's `later`, `stirred` and `moved`. False when out of
 * memory. */
bool threads_compare(thread_list *threads, thread_list *later, const struct replay *replay);

static inline bool values_differ(struct sass_value a, struct sass_value b)
{
    return a.known && b.known && a.bits != b.bits;
}

/* For a thread that polls in both samples: whether it waits for another word or value by then. */
bool thread_passed_its_wait(const struct thread *thread);

/* And whether others have changed its word. */
bool thread_saw_its_word_change(const struct thread *thread);
