/* Holds the program's calls back at the start of their hooks. New work waits while the attach rule
 * looks and until the attach is over. Every call waits during an attach or a detach: the driver
 * expects a debugger to have stopped the threads, and can leave one that switches contexts waiting
 * for a reply.
 *
 * A caller says that it is going in before it asks whether it may, so that however long it is
 * interrupted between the two, one side sees the other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* ---- Any thread ---- */

bool hold_applies(bool adds_work);

/* Returns whether it had to wait. */
bool hold_wait(bool adds_work);

/* ---- The debugger thread ---- */

/* For at most `patience` from when the first thread comes to wait. */
void hold_work(int64_t patience);

/* For at most 3 s: an attach can be stuck behind a kernel that only a waiting thread would release.
 */
void hold_calls(void);

/* Whether a thread has come to wait with work since hold_work. */
bool hold_has_stopped_work(void);

void hold_end(void);
