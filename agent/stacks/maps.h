/* A process's address space, from the kernel, since the loader's lock may be held for good. One
 * thread at a time for each. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"

struct range {
    uint64_t start;
    uint64_t end;
};

struct loaded_object {
    struct range range; /* from its ELF header to the end of its code */
    uint64_t code_start;
    const char *path;
    bool wanted; /* for the caller to mark */
};

/* Both lists are in order of address. */
struct maps {
    struct buffer text;
    VECTOR(struct range) writable;
    VECTOR(struct loaded_object) objects;
    const struct loaded_object *program; /* one of those, or NULL */
};

bool maps_read(struct maps *maps, uint32_t pid);
void maps_deinit(struct maps *maps);

/* The one that holds the address, or NULL. */
const struct range *maps_writable_at(const struct maps *maps, uint64_t address);
struct loaded_object *maps_code_at(const struct maps *maps, uint64_t address);
