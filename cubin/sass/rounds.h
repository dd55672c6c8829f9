/* What one thread's state says of the rounds that its loop has yet to make: whether an index nears
 * a bound, or whether what decides the exit repeats. The machine must be inside the loop, and is
 * left as it is. One thread at a time for each function. */
#pragma once

#include "cubin/sass/runner.h"

enum {
    SASS_VALUE_LIMIT = 8
};

/* A number that each round moves by the same stride, and that ends the loop at a fixed bound.
 * Values are extended to 64 bits as the comparison reads them. */
struct sass_index {
    uint64_t exit; /* the jump */
    uint64_t value;
    uint64_t bound;
    int64_t stride;
    uint64_t rounds_left;
    bool may_stall; /* a way round leaves it alone, so `value` may count a step that is not made */
};

bool sass_find_index(const struct sass_loop *loop, const struct sass_machine *machine,
                     struct sass_index *index);

/* The rounds that a thread repeats, for as long as memory stays as it is. */
struct sass_recurrence {
    uint32_t period;    /* in rounds */
    uint64_t signature; /* of their states and what they read, wherever the thread is found */
    bool decided;       /* this thread's own state shows that no exit is taken */
    bool estimated;     /* by arithmetic that the hardware may round differently */
    bool reads;         /* from memory that others could write */
    bool polls;   /* one such read, whose address is not from a link, is there to see them do so */
    bool indexed; /* the state that decides chooses an address */
    bool links;   /* a read gives the address of the next */
    bool has_nan; /* in a comparison that decides */
    bool has_infinity;
    uint64_t link_address;
    struct sass_comparison test; /* of an exit */
    size_t value_count;
    uint64_t values[SASS_VALUE_LIMIT]; /* the links, or what that test compares, in their order */
    bool more_values;
};

/* Runs at most `*budget` instructions, and takes them off it. */
bool sass_find_recurrence(const struct sass_loop *loop, const struct sass_machine *machine,
                          uint32_t *budget, struct sass_recurrence *recurrence);
