/* The state of one simulation. Private to simulation.c and simulator.c. */
#pragma once

#include "cubin/sass/flow.h"
#include "cubin/sass/poll.h"

enum {
    SIMULATOR_VISIT_SLOTS = 2048,
    SIMULATOR_ACCESS_SLOTS = 2048,
    SIMULATOR_WRITE_LIMIT = 128,
};

/* An instruction that has run. */
struct visit {
    uint64_t pc;
    uint64_t result;
    uint32_t step;     /* when it last ran, from 1; 0 for a free slot */
    uint32_t accesses; /* the simulator's count at that time */
    uint32_t repeats;  /* runs in a row with no access between */
    int8_t way;        /* of a branch: 1 when taking it leads back sooner, -1 when not, 0 unasked */
    bool ran;          /* with a guard that let it */
    bool computes;
    bool side_effect; /* see has_side_effect */
};

/* An instruction that reads shared or global memory. Its index is its bit among origins. */
struct reading {
    struct sass_poll poll;
    struct sass_value words[4];
    struct sass_value start; /* its latest address */
    struct sass_value first; /* what it read before the thread's own writes */
    bool tested;             /* since it last ran */
    uint64_t gap;            /* between the sides of its test, the time before */
    /* The rest covers the current stretch. */
    uint32_t runs;
    bool decides;
    bool traverses; /* its address comes from what was read before, and may move */
    bool moving_test;
    bool stalls; /* some round did not bring the sides of its test closer */
};

/* A word that the thread has written, which later reads must see. */
struct written {
    enum sass_space space;
    uint64_t address;
    struct sass_value value;
};

/* What has happened since the thread last did something new. */
struct stretch {
    uint32_t start;
    uint32_t work;       /* arithmetic of the kind that no waiting loop needs */
    uint32_t mixing;     /* shifts and logic on values that differ from round to round */
    uint64_t steering;   /* the origins of every branch's condition */
    uint64_t operations; /* a bit for each enum sass_operation that ran */
    bool guessed;
    bool stores;
    bool synchronizes;
};

struct simulator {
    struct sass_code *code;
    struct sass_machine *machine;
    uint32_t step;
    uint32_t accesses;
    bool exhausted; /* a table is full: no waiting loop is that large */
    bool advances;
    bool has_called;
    bool has_worked;
    bool waited_for_clock; /* before any work */
    bool found_new;
    bool *written_slots; /* the simulation's */
    struct stretch stretch;

    size_t visit_count;
    struct visit visits[SIMULATOR_VISIT_SLOTS];
    size_t access_count;
    uint64_t seen_accesses[SIMULATOR_ACCESS_SLOTS]; /* hashes of an instruction with an address */
    size_t reading_count;
    struct reading readings[SASS_READ_LIMIT];
    size_t written_count;
    struct written written[SIMULATOR_WRITE_LIMIT];
};

/* Runs a load, store, atomic or mbarrier test. */
struct sass_effect simulator_access(struct simulator *simulator,
                                    const struct sass_instruction *instruction);

/* Notes a comparison or bit test, before it runs, if it is of something that was read. */
void simulator_note_test(struct simulator *simulator, const struct sass_instruction *instruction);
