/* Names for a snapshot's code addresses. An image that cannot be read
 * gives bare addresses. One thread at a time for each symbolizer. */
#pragma once

#include "base/json.h"
#include "snapshot/snapshot.h"

struct cubin;
struct symbolizer;

#define SCOPED_SYMBOLIZER SCOPED(symbolizer_release)

/* Borrows `snapshot`. NULL when out of memory. */
struct symbolizer *symbolizer_create(const struct snapshot *snapshot);
void symbolizer_destroy(struct symbolizer *symbolizer);

static inline void symbolizer_release(struct symbolizer **symbolizer)
{
    symbolizer_destroy(*symbolizer);
}

/* The image that holds `pc` for a kernel (an index): its own, else another on its device. Borrowed;
 * NULL when there is none. */
struct cubin *symbolizer_cubin(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc);

/* Every image, parallel to the snapshot's; an entry may be NULL. Borrowed. */
struct cubin *const *symbolizer_cubins(struct symbolizer *symbolizer);

/* A kernel's mangled name, or NULL. Borrowed. */
const char *symbolizer_kernel_symbol(struct symbolizer *symbolizer, uint32_t kernel);

/* Appends to the array `frames` what is at `pc`, innermost first. A frame has `pc`; where known
 * `function` (demangled, without parameters), `symbol` (mangled), `offset` into the real function,
 * `file` and `line`; and `inlined`: true for all but the last. A `caller`'s pc is a return address,
 * so the instruction before it is looked up. `cubin` may be NULL. */
void symbolizer_frames(struct cubin *cubin, uint64_t pc, bool caller, json_object *frames);

/* The same, in whichever of the snapshot's images holds the code. */
void symbolizer_kernel_frames(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc,
                              bool caller, json_object *frames);

/* Why an image could not be read, or NULL. */
const char *symbolizer_problem(const struct symbolizer *symbolizer);
