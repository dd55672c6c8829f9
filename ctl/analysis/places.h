/* The place that each code address of the first sample counts as: itself, the instruction that its
 * polling loop polls with, or the block barrier that it waits at. One thread at a time for each
 * table. */
#pragma once

#include "ctl/analysis/symbolizer.h"

struct place {
    uint32_t kernel;
    uint64_t pc;
    uint64_t counts_as;
    bool polling;
};

enum {
    PLACE_SLOTS = 4096
};

/* Remembers the places that it has decoded. Zero all but the symbolizer. */
struct place_table {
    struct symbolizer *symbolizer;
    struct place slots[PLACE_SLOTS];
};

struct place place_table_find(struct place_table *places, uint32_t kernel, uint64_t pc);

/* A divergent warp is where its polling lanes are, since they hold up the rest whichever were
 * active at that instant. Otherwise it is where its active lanes are. */
struct place place_of_warp(struct place_table *places, const struct snapshot_sample *sample,
                           const struct snapshot_warp *warp);
