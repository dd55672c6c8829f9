/* What /proc tells about the processes that this user may look at. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

enum {
    PROCESS_COMMAND_SIZE = 256
};

struct process {
    uint32_t pid;
    bool has_driver; /* libcuda is mapped */
    bool has_agent;
    char command[PROCESS_COMMAND_SIZE]; /* as its agent would give it */
};

typedef VECTOR(struct process) process_list;

/* False when there is no such process, or only a zombie. */
bool process_read(uint32_t pid, struct process *process);

/* Appends those that have the CUDA driver, as far as it gets by `deadline`. */
void processes_with_driver(process_list *processes, int64_t deadline);

/* Why a process is not among the agents, and what to do about it. */
const char *process_absence(const struct process *process);
