/* What has to end before a place in a stream is reached, through the stream's own order and the
 * events that it waits for. One thread at a time. */
#pragma once

#include "snapshot/record.h"

/* Unfinished work that lies ahead. */
struct order_ahead {
    uint32_t operation; /* one more than the index of the newest NCCL operation; 0 for none */
    bool own_work;      /* a kernel, a graph or a wait that is not NCCL's */
};

struct order_step {
    record_offset stream;
    uint64_t position;
    struct order_ahead ahead;
};

/* Zeroed is empty. */
struct order {
    VECTOR(struct order_step) steps;
};

/* First add the unfinished operations, and then the rest of the record's unfinished work. */
void order_add_operation(struct order *order, record_offset stream, uint64_t position,
                         uint32_t index);
void order_add_work(struct order *order, const struct record *record);

/* What the stream's calls up to and with `position` have to wait for, or are. */
struct order_ahead order_up_to(const struct order *order, record_offset stream, uint64_t position);

void order_deinit(struct order *order);
