/* Who the host process is. Any thread, after process_identify. */
#pragma once

#include "snapshot/ranking.h"
#include "snapshot/snapshot.h"

struct process {
    uint32_t pid;
    const char *host;
    const char *command; /* without its arguments, unless WARPSPY_KEEP_ARGUMENTS */
    int64_t started;     /* wall time */
    bool ranked;
    struct ranking ranking;
};

extern struct process process;

void process_identify(void);
void process_describe(struct snapshot *snapshot);

/* The first 4 KiB of a file under /proc, from malloc, with NULs as spaces and no final newline; or
 * NULL. */
char *process_read_text(const char *path);

/* Copies this process's own memory, and fails where a load would crash. */
bool process_read_memory(uint64_t address, void *bytes, size_t size);
