/* A snapshot's report: the JSON of `dump --json` (docs/commands.md), from which text and HTML are
 * rendered. Building is pure and may run on any thread; printing is for the main thread. */
#pragma once

#include "base/json.h"
#include "snapshot/snapshot.h"

struct rank;

enum report_parts {
    REPORT_STANDARD = 0,
    REPORT_PLACEMENT = 1 << 0,
    REPORT_RANK_ALONE = 1 << 1, /* report_build_rank() leaves the report out */
};

/* The caller owns the result. */
json_object *report_build(const struct snapshot *snapshot, enum report_parts parts,
                          struct error *error);

/* Fills an empty rank (ctl/analysis/job/rank.h), with the report's text in it. Either way it then
 * needs rank_deinit(). */
bool report_build_rank(const struct snapshot *snapshot, enum report_parts parts, struct rank *rank,
                       struct error *error);

/* One screen that opens with the answer or, when `full`, everything. */
void report_print(json_object *report, bool full);
