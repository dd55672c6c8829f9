/* Plays all the queued operations forward, to find those that can never finish as things stand. A
 * rank knows only roughly how far its streams have run, but which operations all ranks have called
 * is exact. It borrows from the exchanges. One thread at a time. */
#pragma once

#include "ctl/analysis/job/exchanges.h"

/* The operations of one group, which start together. */
struct outlook_batch {
    struct rank *rank;
    uint32_t awaited;   /* earlier batches that have yet to finish */
    uint32_t unmatched; /* its parts whose exchanges have yet to */
    bool held;          /* by the rank's own work, or its end */
    VECTOR(uint32_t) followers;
    VECTOR(struct part *) parts;
};

/* Zeroed is empty. */
struct outlook {
    struct exchanges *exchanges;
    VECTOR(struct outlook_batch) batches;
    VECTOR(uint32_t) lacking; /* by exchange: members that never get to it; 0 when it can finish */
};

/* Whether a rank's own work or its end keeps it from an operation. */
typedef bool outlook_hold(const struct rank *rank, const struct snapshot_operation *operation,
                          void *context);

/* False when out of memory. */
bool outlook_init(struct outlook *outlook, struct exchanges *exchanges, struct rank *ranks,
                  size_t count, outlook_hold *holds, void *context);
void outlook_deinit(struct outlook *outlook);

/* Whether the rank gets to its part, or is past it. */
bool outlook_reaches(const struct outlook *outlook, const struct part *part);

/* Whether it gets there, and then waits for ever. */
bool outlook_blocks(const struct outlook *outlook, const struct part *part);

/* Whether the exchange waits for that member. */
bool outlook_lacks(const struct outlook *outlook, const struct exchange *exchange,
                   const struct member *member);
