/* A process's place in its job, from the variables that launchers set. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ranking {
    uint32_t rank;
    uint32_t world_size; /* this and the next: 0 when unknown */
    uint32_t local_size; /* the job's ranks on this node */
};

/* `environment` is like `environ`. False, with nothing known, when no launcher has set a rank. */
bool ranking_read(char *const *environment, struct ranking *ranking);
