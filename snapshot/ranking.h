/* A process's place in its job, from the variables that launchers set. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `environment` is like `environ`. False when no launcher has set a rank; `world_size` is left
 * alone when only that is missing. */
bool ranking_read(char *const *environment, uint32_t *rank, uint32_t *world_size);
