/* Why a process's GPU work is not finishing: pure functions of a snapshot. Any thread. */
#pragma once

#include "base/json.h"
#include "snapshot/snapshot.h"

struct cubin;

/* The `findings` array of docs/hangs.md, likeliest cause first and never empty; NULL when out of
 * memory. `cubins` is parallel to snapshot->images, and an entry may be NULL. Every finding has
 *
 *   kind          "spin-wait", "barrier-wait", ...
 *   summary       one sentence, with no capital or full stop added: it follows "Cause: "
 *   role          "cause", "victim" (waits behind an earlier finding) or "state" (nothing is wrong,
 *                 or nothing can be shown)
 *   details       rows: `text`, and for warps also `warps` (a count, which `text` follows as in
 *                 "264 warps" "poll 0x..."), `kernel_index`, `pc`, and `callers` (return addresses)
 *                 when a stack was read; a row may name a host `thread` or a `launch` (an index)
 *   notes         sentences: what could not be told, the node's health, unverified hardware
 *   advice        one sentence on what to do next; may be absent
 *
 * and, when it is about a kernel, `kernel` (demangled), `kernel_index`, `device` and `warps`. The
 * other members depend on the kind. Text from the target is in it unescaped. */
json_object *diagnosis_findings(const struct snapshot *snapshot, struct cubin *const *cubins);

/* One address for every place in a short polling loop, that of the instruction which polls, so that
 * grouping does not split the loop. Any other `pc` comes back as it is. It decodes the code around
 * `pc`, so call it once for each distinct address. `cubin` may be NULL. */
uint64_t diagnosis_representative_pc(const struct cubin *cubin, uint32_t architecture, uint64_t pc);

/* The address of the block barrier that a warp at `pc` waits at, or has only just passed; any other
 * `pc` comes back as it is. A waiting warp shows up to six instructions further on. */
uint64_t diagnosis_barrier_pc(const struct cubin *cubin, uint32_t architecture, uint64_t pc);
