/* Tells a thread that waits from one that works, by running it forward in software while the rest
 * of the machine stands still. A thread that then goes round a loop, reads the same words and
 * decides on them is polling. Running it also recomputes an address that the loop has overwritten.
 * One thread at a time. */
#pragma once

#include "cubin/sass/flow.h"
#include "cubin/sass/poll.h"

enum {
    SASS_POLL_LIMIT = 4
};

enum sass_outcome {
    SASS_LOST,    /* code or a jump's target is missing */
    SASS_WORKS,   /* it computes, moves through memory, or comes to an end */
    SASS_TIMED,   /* it waits for the clock alone */
    SASS_ENDLESS, /* nothing changes in its loop, and nothing can end it */
    SASS_FOLLOWS, /* it loops for as long as other threads' registers tell it to */
    SASS_POLLS,
};

struct sass_simulation {
    enum sass_outcome outcome;
    bool advances;                 /* some value or address differs from one round to the next */
    bool starts_in_loop;           /* it comes back to where it started */
    bool synchronizes;             /* the loop holds a block barrier */
    bool calls;                    /* it leaves the function that it started in */
    bool timed;                    /* a clock reading steers the loop */
    bool counted;                  /* so does a count of its rounds */
    bool guessed;                  /* so does a value that is not known */
    bool written[SASS_SLOT_COUNT]; /* in the loop, or on the way there */
    size_t poll_count;             /* also of a loop that works, and checks a flag now and then */
    struct sass_poll polls[SASS_POLL_LIMIT]; /* the likeliest to be waited for comes first */
};

/* Runs at most 8,192 instructions, and changes the machine. Out of memory, the thread is lost. */
void sass_simulate(struct sass_code *code, struct sass_machine *machine,
                   struct sass_simulation *simulation);
