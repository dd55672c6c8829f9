/* Unwinds the stack copies of one process. One thread at a time for each unwinder. */
#pragma once

#include "snapshot/snapshot.h"

enum {
    UNWIND_FRAME_LIMIT = 512
};

struct unwinder;

struct unwound {
    enum snapshot_unwinding unwinding; /* none when the innermost frame's file is not there */
    size_t count;
    uint64_t pcs[UNWIND_FRAME_LIMIT]; /* each within its instruction, and in one of the objects */
};

/* `live_pid` is as for objects_report(). NULL when none of the process's files can be used. */
struct unwinder *unwinder_create(const struct snapshot *snapshot, uint32_t process,
                                 uint32_t live_pid);
void unwinder_destroy(struct unwinder *unwinder);

void unwinder_run(struct unwinder *unwinder, const struct snapshot_stack_copy *copy,
                  struct unwound *result);
