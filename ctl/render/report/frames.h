/* A report's `frames`, and their short forms. Any thread. */
#pragma once

#include "ctl/analysis/symbolizer.h"
#include "ctl/render/text.h"

/* Appends to the array `frames` what is at `pc`, innermost first. A frame has `pc`; where known
 * `function` (demangled, without parameters), `symbol` (mangled), `offset` into the real function,
 * `file` and `line`; and `inlined`: true for all but the last. A `caller`'s pc is a return address,
 * so the instruction before it is looked up. `cubin` may be NULL. */
void frames_append(struct cubin *cubin, uint64_t pc, bool caller, json_object *frames);

/* The same for `pc` and then the callers of `probe`, which may be NULL, in a snapshot's images.
 * Where only a library's line is known, a last frame with `nearby` has the user's nearest one. */
void frames_append_stack(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc,
                         const struct snapshot_probe *probe, json_object *frames);

/* The one that a user wrote: the first outside libraries, or else outside CUDA's own headers, or
 * else the last. */
size_t frames_first_own(json_object *frames);

/* The function of that frame. */
struct phrase frames_function(json_object *frames);

/* "sync.cuh:18 ← reduce.cu:40" from that frame outwards, or "+0x60 ← reduce+0x1a0" without lines.
 * The middle of a long chain is left out. */
struct phrase frames_chain(json_object *frames);
