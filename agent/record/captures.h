/* The operations that were captured into graphs. They are never freed, since NCCL names one again
 * at each replay. One thread at a time: operations.c holds its lock around these. */
#pragma once

#include "agent/record/communicators.h"
#include "agent/runtime/driver.h"

struct captured {
    struct operation operation;
    uint32_t next; /* the index of the next in its graph, or SNAPSHOT_NONE */
    uint64_t replays;
};

/* `id` is the driver's for the capture. Gives an index, or SNAPSHOT_NONE past 262,144. */
uint32_t captures_add(word graph, uint64_t id, const struct operation *operation);

/* These give NULL for none, and otherwise what lasts until the next captures_add(). */
struct captured *captures_at(uint32_t index);
struct captured *captures_first(word executable);

/* False when nothing was captured into `graph`. */
bool captures_instantiate(word executable, word graph);
void captures_forget(word executable);
