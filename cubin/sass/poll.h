/* A read that a loop repeats, and how the loop tests it. Any thread. */
#pragma once

#include "cubin/sass/machine.h"

enum sass_test_kind {
    SASS_TEST_NONE,
    SASS_TEST_INTEGER,
    SASS_TEST_REAL,
    SASS_TEST_BITS, /* `right` is a mask */
    SASS_TEST_PHASE,
};

/* The first test that a loop makes of what it has read. */
struct sass_test {
    enum sass_test_kind kind;
    uint64_t pc;
    struct sass_value left; /* from the read; not verbatim when computed from it */
    struct sass_value right;
    unsigned relation; /* enum sass_relation bits: what the code asks of left and right */
    bool wide;
    bool is_signed;
};

struct sass_poll {
    struct sass_instruction instruction;
    struct sass_value address;
    struct sass_value value; /* at most 8 bytes: of a longer read, the tested part */
    uint8_t size;            /* of `value` */
    struct sass_test test;
    bool firm;     /* this thread's own reading keeps the loop going */
    bool scans;    /* it reads several addresses in turn; `address` is one of them */
    bool acquires; /* it tries to put a value of its own there, as into a lock */
    bool modifies; /* the loop itself changes the word */
    bool updates;  /* it swaps in a value computed from the one that it last saw there */
};
