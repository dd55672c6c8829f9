/* A report's `frames` as short text. Any thread. */
#pragma once

#include "ctl/render/text.h"

/* The first frame outside CUDA's own headers, or else the last: the one that a user wrote. */
size_t frames_first_own(json_object *frames);

/* The function of that frame. */
struct phrase frames_function(json_object *frames);

/* "sync.cuh:18 ← reduce.cu:40" from that frame outwards, or "+0x60 ← reduce+0x1a0" without lines.
 * The middle of a long chain is left out. */
struct phrase frames_chain(json_object *frames);
