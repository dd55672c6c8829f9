/* The size of the driver's queues. The agent doubles it, so that its markers take none of the
 * program's room, and so that pacing can hold a thread after the bare driver would have blocked it
 * and before this one does. Any thread. */
#pragma once

#include <stdint.h>

/* Around each real cuInit, which is when the driver reads CUDA_SCALE_LAUNCH_QUEUES. */
void scale_begin(void);
void scale_end(void);

/* The entries of a queue as the program would have had it, and as it is. */
uint32_t scale_bare_entries(void);
uint32_t scale_entries(void);

/* Why the queues could not be doubled, or NULL. */
const char *scale_obstacle(void);
