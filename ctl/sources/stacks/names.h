/* Names places in native code. One thread at a time for each list. */
#pragma once

#include "snapshot/snapshot.h"

struct code_place {
    const struct snapshot_object *object;
    uint64_t offset;
    VECTOR(struct snapshot_frame) frames; /* inlined functions first, then the one around them */
};

struct code_places {
    VECTOR(struct code_place) list;
};

void code_places_deinit(struct code_places *places);

/* Add all, name once, then find. Processes that have the same file share its places. */
void code_places_add(struct code_places *places, const struct snapshot_object *object, uint64_t pc);

/* `live_pid` is as for objects_report(). Without its file, a place gets a frame with no name. */
void code_places_name(struct code_places *places, uint32_t live_pid);

const struct code_place *code_places_find(const struct code_places *places,
                                          const struct snapshot_object *object, uint64_t pc);
