/* Runs instructions of a loop with no guess: what cannot be told stays unknown. One thread at a
 * time. */
#pragma once

#include "cubin/sass/formula.h"
#include "cubin/sass/loops.h"

struct sass_comparison {
    bool made;
    struct sass_value sides[2];
    double reals[2];
    unsigned relation; /* enum sass_relation bits */
    bool wide;
    bool is_signed;
    bool real;
};

struct runner {
    const struct sass_loop *loop;
    struct sass_machine machine;
    /* What each predicate was last computed from. */
    struct sass_comparison comparisons[SASS_SLOT_BARRIER_RESULT - SASS_SLOT_PREDICATE];
};

/* The effect of an instruction that is no jump. A load that is not `trusted` gives unknown words.
 */
struct sass_effect runner_evaluate(struct runner *runner,
                                   const struct sass_instruction *instruction, bool trusted);

/* Writes it, unless the instruction's guard is false. */
void runner_commit(struct sass_machine *machine, const struct sass_instruction *instruction,
                   const struct sass_effect *effect);

/* These add to the slots' origins, or make them unknown. */
void runner_mark(struct runner *runner, const struct sass_slots *slots, uint64_t origins);
void runner_forget(struct runner *runner, const struct sass_slots *slots);

/* Whether a jump is taken. */
struct sass_value runner_condition(const struct sass_machine *machine,
                                   const struct sass_instruction *jump);

/* The comparison behind that; it has not been `made` when there is none. */
struct sass_comparison runner_comparison(const struct runner *runner,
                                         const struct sass_instruction *instruction);

/* How many low bits of each slot the loop's exits depend on: an index that is masked repeats
 * although its register grows. */
void runner_find_widths(const struct runner *runner, uint8_t widths[SASS_SLOT_COUNT]);

/* Runs a thread out of a callee that only computes. False, with the machine spoilt, for any other.
 */
bool sass_finish_call(struct sass_code code, struct sass_machine *machine);
