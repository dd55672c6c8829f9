/* The words for each kind of finding, and what they share. Private to findings.c. */
#pragma once

#include <inttypes.h>

#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/finding.h"
#include "ctl/render/members.h"
#include "ctl/render/text.h"

/* Gives `out` its summary, and whatever rows, notes, advice and fields its kind has. */
typedef void wording(json_object *out, const struct finding *finding);

wording word_unknown, word_idle, word_progress, word_fault, word_spin, word_not_resident,
    word_mbarrier_wait, word_barrier_wait, word_cluster_wait, word_stream_wait;

wording word_endless_loop, word_long_loop, word_register_wait, word_grid_wait, word_warp_wait;

wording word_host_deadlock, word_collective_wait;

/* Stands in for the kinds that would speak of a dead process as if it ran. */
wording word_ended;
bool finding_yields_to_end(const struct finding *finding);

/* For unknown and progressing, where no kernel is named. */
wording word_queues;

/* The ending of a verb whose subject is `count` things. */
static inline const char *verb_ending(uint64_t count)
{
    return count == 1 ? "s" : "";
}

/* "3", or "(3,1,0)" where `size` has more than one dimension. */
struct phrase phrase_index(struct dim3 index, struct dim3 size);
struct phrase phrase_block(const struct finding *finding, const struct snapshot_warp *warp);

/* Small numbers in decimal, others in hexadecimal. */
struct phrase phrase_word(uint64_t value);

/* ", which holds 264", or nothing when that is not known. */
struct phrase phrase_holds(struct sass_value value);

/* "0x7f806be00000 (argument 0), which holds 264" or "the mbarrier at shared 0x400" */
struct phrase phrase_polled(const struct finding *finding, const struct thread *thread);

/* What a warp is doing, with the verb for `count` of them: "wait at barrier 1". */
struct phrase phrase_state(const struct finding *finding, const struct warp_view *view,
                           size_t count);

/* "warp 5 of block 0", "264 warps in 264 blocks" */
struct phrase phrase_warps(const struct finding *finding);

/* "lane 3", "lanes 0-7,9" */
struct phrase phrase_lanes(uint32_t lanes);

/* Sets `blocks`, and the example's `block`, `warp` and `lanes`. */
void set_example(json_object *out, const struct finding *finding, uint32_t lanes);

/* Sets `index`, `bound` and `time_left`, where they are known. Gives the words for the first two.
 */
struct phrase set_advance(json_object *out, const struct progress *progress);

/* Notes the word that a loop checks between rounds of work, if there is one. */
void add_checked_word(json_object *out, const struct progress *progress);

/* Sets an array of the positions of the set bits. */
void set_bit_numbers(json_object *out, const char *key, uint64_t bits);

/* Makes `row` one about `warps` at `pc`, with the example's callers. With 0, it only has a place.
 */
void place_row(json_object *row, const struct finding *finding, struct tally warps, uint64_t pc);

/* Adds a row that says what the warps are doing; or one for each of the first `limit` tallies. */
void add_warps_row(json_object *out, const struct finding *finding, struct tally warps);
void add_tally_rows(json_object *out, const struct finding *finding, size_t limit);

/* Sets `exited_warps` of the finding's block, and adds a row if there are any. */
void add_exited_warps(json_object *out, const struct finding *finding);

/* Sets `argument`, `argument_offset`, `variable` and `allocation`, where they are known. */
void set_origin(json_object *out, const struct finding *finding, uint32_t kernel, uint64_t address);

/* Adds a row for `thread`, which may be NULL, and one for each thread that it waits for in turn. */
void add_chain_rows(json_object *out, const struct snapshot *snapshot,
                    const struct snapshot_thread *thread);

/* Sets `launch_site` and `other_launch_sites`, where they are known. */
void set_launch_sites(json_object *out, const struct snapshot *snapshot,
                      const struct snapshot_launch *launch);

void add_last_launches(json_object *out, const struct snapshot *snapshot);

/* "reduce<<<1,32>>>", "a kernel" or "a graph". */
struct phrase phrase_launched(const struct snapshot_launch *launch);

/* To a finding that has been worded, of a snapshot that has such an error. */
void add_sticky_error(json_object *out, const struct snapshot *snapshot);
