/* Reads a process's memory, and fails where a load would crash. One thread at a time for each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/runtime/descriptor.h"

struct memory {
    bool (*read)(const struct memory *memory, uint64_t address, void *bytes, size_t size);
    struct descriptor source; /* /proc/PID/mem, or a pipe */
    struct descriptor sink;   /* the pipe's other end */
};

/* A zeroed one, too, can be closed. It fails for another process that the kernel keeps from us. */
bool memory_open(struct memory *memory, uint32_t pid);
void memory_close(struct memory *memory);

/* Plain loads, for addresses of this process that are known to be good. */
extern const struct memory memory_trusted;

static inline bool memory_read(const struct memory *memory, uint64_t address, void *bytes,
                               size_t size)
{
    return memory->read(memory, address, bytes, size);
}

/* These give 0 for what cannot be read. */
static inline uint64_t memory_u64(const struct memory *memory, uint64_t address)
{
    uint64_t value;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}

static inline uint32_t memory_u32(const struct memory *memory, uint64_t address)
{
    uint32_t value;
    return memory_read(memory, address, &value, sizeof value) ? value : 0;
}

/* A C string, cut to fit; false unless all that fits can be read. */
bool memory_read_text(const struct memory *memory, uint64_t address, char *text, size_t size);
