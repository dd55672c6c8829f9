/* Names for a snapshot's code addresses. An image that cannot be read
 * gives bare addresses. One thread at a time for each symbolizer. */
#pragma once

#include "base/scope.h"
#include "cubin/facts.h"
#include "snapshot/snapshot.h"

struct cubin;

struct symbolizer {
    const struct snapshot *snapshot;
    struct error problem;   /* why an image could not be read; its code is 0 if all were */
    struct cubin *cubins[]; /* parallel to the snapshot's images; an entry may be NULL */
};

#define SCOPED_SYMBOLIZER SCOPED(symbolizer_release)

/* Borrows `snapshot`. NULL when out of memory. */
struct symbolizer *symbolizer_create(const struct snapshot *snapshot);
void symbolizer_release(struct symbolizer **symbolizer);

/* The image that holds `pc` for a kernel (an index): its own, else another on its device. Borrowed;
 * NULL when there is none. */
struct cubin *symbolizer_cubin(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc);

/* A kernel's mangled name, or NULL. Borrowed. */
const char *symbolizer_kernel_symbol(struct symbolizer *symbolizer, uint32_t kernel);

/* What the compiler recorded about it, or NULL. */
const struct cubin_kernel *symbolizer_kernel_facts(struct symbolizer *symbolizer, uint32_t kernel);
