/* Ranks in words and as JSON. The caller owns what these give. Any thread. */
#pragma once

#include "ctl/analysis/job/job.h"
#include "ctl/render/text.h"

/* By enum rank_activity, and then NULL. */
extern const char *const rank_activity_names[];

/* "rank 3", "ranks 0-2,4-7" or "pid 4711 on node3", cut short when it is long. */
void rank_set_label(const rank_set *set, struct buffer *text);

/* The numbers of those that have one. */
json_object *rank_set_numbers(const rank_set *set);

/* What follows "rank 3 is": "in AllReduce_Sum_f32_RING_LL (2 blocks)", and for its state also
 * ", after 12 collective launches". */
void rank_describe(const struct rank *rank, struct buffer *text);
void rank_describe_state(const struct rank *rank, struct buffer *text);

/* Its report, which it keeps as text because that is far smaller than json-c's tree; or NULL. */
json_object *rank_report(const struct rank *rank);

/* The form in which a node sends it. Decoding fills an empty rank, which then needs rank_deinit()
 * either way. */
json_object *rank_encode(const struct rank *rank);
bool rank_decode(json_object *object, struct rank *rank);
