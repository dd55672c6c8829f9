/* Shrinks an image to what a snapshot's readers need. One thread at a time for each cubin. */
#pragma once

#include "base/buffer.h"
#include "cubin/cubin.h"

enum {
    CUBIN_TRIM_CALLEE_LIMIT = 4 << 20 /* bytes of code kept only because kept code calls it */
};

/* Appends to the empty `image` a copy in which only the functions at `addresses`, and those that
 * they call directly, keep their code, lines and kernel facts. Every symbol stays. The copy is for
 * this library: it lacks what a loader, a disassembler or a reader of variables needs. Addresses
 * outside the image are ignored. */
bool cubin_trim(const struct cubin *cubin, const uint64_t *addresses, size_t count,
                struct buffer *image, struct error *error);
