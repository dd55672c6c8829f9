/* Ranks in words and as JSON. The caller owns what these give. Any thread. */
#pragma once

#include "ctl/analysis/job/job.h"
#include "ctl/render/text.h"

/* By enum rank_activity, and then NULL. */
extern const char *const rank_activity_names[];

/* "rank 3", "ranks 0-2,4-7" or "pid 4711 on node3", cut short when it is long. */
void rank_set_label(const rank_set *set, struct buffer *text);

struct phrase phrase_ranks(const rank_set *set);
struct phrase phrase_rank(const struct rank *rank);
struct phrase phrase_host(const struct rank *rank);

/* "the all-reduce at train.py:47" */
struct phrase phrase_call(const struct job_side *side);

/* " among ranks 2-3"; empty when the members are not known. */
struct phrase phrase_group(const struct job_side *side);

/* Puts into words what the snapshot says of its threads and its end. False when out of memory. */
bool rank_add_words(struct rank *rank, const struct snapshot *snapshot);

/* The numbers of those that have one. */
json_object *rank_set_numbers(const rank_set *set);

/* What follows "rank 3 is": "in AllReduce_Sum_f32_RING_LL (2 blocks)", and for its state also
 * ", after 12 collective launches". */
void rank_describe(const struct rank *rank, struct buffer *text);
void rank_describe_state(const struct rank *rank, struct buffer *text);

/* Its report, which it keeps as text because that is far smaller than json-c's tree; or NULL. */
json_object *rank_report(const struct rank *rank);

/* The finding in that which explains it, or NULL. */
json_object *rank_finding(const struct rank *rank);

/* The form in which a node sends it. Decoding fills an empty rank, which then needs rank_deinit()
 * either way. */
json_object *rank_encode(const struct rank *rank);
bool rank_decode(json_object *object, struct rank *rank);
