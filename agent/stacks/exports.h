/* dlsym without the loader's lock, and for another process too. Any thread. */
#pragma once

#include "agent/stacks/memory.h"

struct exports {
    const struct memory *memory;
    uint64_t bias;
    uint64_t hashes;
    uint64_t symbols;
    uint64_t names;
};

/* For the loaded object whose ELF header is at `start`. False when it has no GNU hash table. */
bool exports_open(struct exports *exports, const struct memory *memory, uint64_t start);

/* The address of a symbol that the object defines, or 0. */
uint64_t exports_find(const struct exports *exports, const char *name);
