/* How much work the driver takes before it blocks the caller. */
#pragma once

#include "tests/standin/driver/queue.h"

/* Reads CUDA_SCALE_LAUNCH_QUEUES and CUDA_DEVICE_MAX_CONNECTIONS, which only cuInit does. */
void channels_start(void);

/* The entries that each hardware queue takes. */
uint32_t channels_capacity(void);

/* The unfinished entries of all queues. */
uint64_t channels_entries(void);

/* Waits until there is room for the operation, and takes it. */
void channels_enter(struct stream *stream, struct operation *operation);

/* An entry that waits for its stream's earlier work holds up all that is behind it in its queue. */
bool channels_is_next(const struct operation *operation);
void channels_begin(const struct operation *operation);
void channels_leave(struct stream *stream, const struct operation *operation);
