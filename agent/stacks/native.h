/* Copies native stacks for ctl to unwind. One thread at a time for each copier. */
#pragma once

#include "agent/record/bookmark.h"
#include "agent/stacks/maps.h"
#include "agent/stacks/memory.h"
#include "agent/stacks/task.h"
#include "snapshot/snapshot.h"

struct native_copier {
    struct snapshot *snapshot;
    uint32_t pid;
    const struct memory *memory;
    struct maps *maps;
    uint64_t stack_start; /* the main thread's copy ends there, short of the environment */
};

/* Starts at the bookmark if there is one that is set, and else where the kernel says that the
 * thread waits. A thread that runs, or moves on meanwhile, gets no copy. */
void native_copy(const struct native_copier *copier, uint32_t thread, const struct task *task,
                 const struct stack_bookmark *bookmark);

/* Adds the objects that the copies point into. `interpreter` may be NULL. */
void native_describe_objects(const struct native_copier *copier,
                             const struct loaded_object *interpreter);
