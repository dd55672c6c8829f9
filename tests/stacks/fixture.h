/* The agent's reader, pointed at the test's own process. Its threads end with that process. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "agent/stacks/stacks.h"
#include "base/clock.h"
#include "base/scope.h"

#define PATIENCE (60 * SECOND)

struct subject {
    pthread_t handle;
    uint32_t id;
};

/* The bookmark that every subject is said to have. */
extern struct stack_bookmark subject_bookmark;

struct subject subject_start(void (*run)(void *), void *argument);

/* A new snapshot with stack copies, valid until the next. */
struct snapshot *look(void);

/* Looks until the thread has that activity and, unless it runs, a copy of its stack. */
struct snapshot *look_until(uint32_t id, enum snapshot_activity activity);

/* The thread's record from such a look. */
const struct snapshot_thread *await_activity(uint32_t id, enum snapshot_activity activity);

bool has_note(const struct snapshot *snapshot, const char *part);

/* For subject_start. */
void pause_for_ever(void *unused);
