/* One thread's registers, and the arithmetic that changes them. A value may be unknown, and it
 * remembers what it was computed from. One thread at a time. */
#pragma once

#include <stddef.h>

#include "base/dim3.h"
#include "cubin/sass/instruction.h"

/* A value's origins: a bit for each memory read below SASS_READ_LIMIT, and these. */
enum {
    SASS_READ_LIMIT = 61
};
#define SASS_FROM_READS ((UINT64_C(1) << SASS_READ_LIMIT) - 1)
#define SASS_FROM_OTHERS (UINT64_C(1) << 61)  /* other threads' registers */
#define SASS_FROM_COUNTER (UINT64_C(1) << 62) /* something that differs from round to round */
#define SASS_FROM_CLOCK (UINT64_C(1) << 63)

struct sass_value {
    uint64_t bits;
    uint64_t origins;
    bool known;
    bool verbatim; /* a copy of what a read gave */
};

struct sass_machine {
    uint64_t pc;
    struct sass_value slots[SASS_SLOT_COUNT]; /* 32 bits each; a predicate is 0 or 1 */
    uint32_t lane;
    struct dim3 thread;
    struct dim3 block;
    uint32_t cluster_rank;

    /* Memory as the thread sees it; false when it cannot be had. */
    bool (*read)(void *context, enum sass_space space, uint64_t address, void *out, size_t size);
    void *context;
    /* For the runner. NULL leaves floating point unknown, and needs no libm: see formula.h. */
    const struct sass_formulas *formulas;
};

/* What an instruction writes: `words` to its result registers, `flags` to its predicates. */
struct sass_effect {
    struct sass_value words[4];
    struct sass_value flags[2];
};

static inline struct sass_value sass_known(uint64_t bits)
{
    return (struct sass_value){.bits = bits, .known = true};
}

/* Word `index` of an operand that spans registers. Ignores negation; a missing operand is 0. */
struct sass_value sass_word(const struct sass_machine *machine, const struct sass_operand *operand,
                            unsigned index);

/* Its first word or, when `wide`, its first two. */
struct sass_value sass_integer(const struct sass_machine *machine,
                               const struct sass_operand *operand, bool wide);

/* A missing predicate is true. */
struct sass_value sass_predicate(const struct sass_machine *machine,
                                 const struct sass_operand *operand);

/* Known whenever the known sides settle it. */
struct sass_value sass_combine(enum sass_combination combination, struct sass_value a,
                               struct sass_value b);

struct sass_value sass_address_of(const struct sass_machine *machine,
                                  const struct sass_address *address);

/* A float's or, when `wide`, a double's value. */
double sass_real(uint64_t bits, bool wide);

/* How a compares with b: one of the bits of enum sass_relation. */
enum sass_relation sass_order(uint64_t a, uint64_t b, bool wide, bool is_signed, bool real);

/* The effect of an instruction as if its guard held. What it would read from memory is unknown. */
struct sass_effect sass_evaluate(const struct sass_machine *machine,
                                 const struct sass_instruction *instruction);

/* Writes an effect under a guard that is true or unknown. */
void sass_commit(struct sass_machine *machine, const struct sass_instruction *instruction,
                 const struct sass_effect *effect, struct sass_value guard);

/* For an instruction whose guard is false: what it would have written now depends on the guard. */
void sass_skip(struct sass_machine *machine, const struct sass_instruction *instruction,
               struct sass_value guard);
