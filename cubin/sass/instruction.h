/* Machine instructions of sm_80 to sm_120, decoded as far as waiting, polling and the arithmetic
 * around them need. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SASS_INSTRUCTION_SIZE = 16,
    SASS_PREDICATE_COUNT = 7,
};

/* Every kind of register has its place in one numbering. */
enum sass_slot {
    SASS_SLOT_REGISTER = 0,
    SASS_SLOT_UNIFORM = 256,
    SASS_SLOT_PREDICATE = 512,
    SASS_SLOT_UNIFORM_PREDICATE = 520,
    SASS_SLOT_BARRIER_RESULT = 528, /* what BAR.RED leaves for B2R */
    SASS_SLOT_COUNT = 532,
};

/* What an instruction does, with its sources in order. */
enum sass_operation {
    SASS_UNKNOWN,
    SASS_NOTHING,    /* changes no register: fences, hints, reconvergence points */
    SASS_OPAQUE,     /* its results depend on its sources in a way that is not modelled */
    SASS_MATH,       /* the same, and it is floating-point or tensor work */
    SASS_COLLECTIVE, /* the same, and they depend on other lanes too */
    SASS_TRANSFER,   /* starts an asynchronous copy */

    SASS_MOVE,
    SASS_ADD,          /* a, b, c; conditions are carries in, flags carries out */
    SASS_MULTIPLY_ADD, /* a * b + c */
    SASS_SHIFT_ADD,    /* (c:a << modifier) + b */
    SASS_LOGIC,        /* the truth table `modifier` over a, b, c */
    SASS_SHIFT,        /* c:a by b */
    SASS_SELECT,
    SASS_PERMUTE,
    SASS_HIGHEST_BIT,
    SASS_COUNT_BITS,
    SASS_COMPARE,
    SASS_COMPARE_REAL,
    SASS_PREDICATE_LOGIC, /* two truth tables in `modifier`, over the three conditions */
    SASS_PACK_PREDICATES,
    SASS_UNPACK_PREDICATES,
    SASS_READ_SPECIAL, /* `modifier` is an enum sass_special */
    SASS_VOTE,         /* `modifier` is an enum sass_vote */
    SASS_SHUFFLE,      /* a from lane b; `modifier` is 0 when b is a plain lane number */

    SASS_LOAD,
    SASS_STORE,
    SASS_ATOMIC,        /* `modifier` is an enum sass_atomic; a swap has (expected, new) */
    SASS_MBARRIER_TEST, /* bit 31 of a is the phase that must end */
    SASS_MBARRIER_UPDATE,

    SASS_BARRIER, /* id, thread count (0 for the block); `modifier` is an enum sass_barrier */
    SASS_WARP_BARRIER,
    SASS_RECONVERGE,
    SASS_CLUSTER_WAIT,
    SASS_GRID_WAIT,      /* for the kernel that this one depends on */
    SASS_WARPGROUP_WAIT, /* for the other warps of a group of four, or for their registers:
                            `modifier` is then how many a thread is to have */
    SASS_SLEEP,

    SASS_BRANCH, /* jumps come last; these three go to `target`, plus the register pair a if there
                    is one */
    SASS_CALL,
    SASS_RETURN,
    SASS_EXIT,
    SASS_TRAP,
};

enum sass_special {
    SASS_SPECIAL_LANE = 0x00,
    SASS_SPECIAL_THREAD_X = 0x21,
    SASS_SPECIAL_BLOCK_X = 0x25,
    SASS_SPECIAL_LOWER_LANES = 0x39,
    SASS_SPECIAL_CLOCK_FIRST = 0x50,
    SASS_SPECIAL_CLOCK_LAST = 0x53,
    SASS_SPECIAL_CLUSTER_RANK = 0x88,
    SASS_SPECIAL_ZERO = 0xff,
};

enum sass_vote {
    SASS_VOTE_ALL,
    SASS_VOTE_ANY,
};

enum sass_atomic {
    SASS_ATOMIC_ADD,
    SASS_ATOMIC_MINIMUM,
    SASS_ATOMIC_MAXIMUM,
    SASS_ATOMIC_INCREMENT,
    SASS_ATOMIC_DECREMENT,
    SASS_ATOMIC_AND,
    SASS_ATOMIC_OR,
    SASS_ATOMIC_XOR,
    SASS_ATOMIC_EXCHANGE,
    SASS_ATOMIC_SWAP = 16,
    SASS_ATOMIC_OTHER,
};

enum sass_barrier {
    SASS_BARRIER_SYNC,
    SASS_BARRIER_ARRIVE,
    SASS_BARRIER_REDUCE,
};

/* A comparison is the set of outcomes that make it true. */
enum sass_relation {
    SASS_LESS = 1,
    SASS_EQUAL = 2,
    SASS_GREATER = 4,
    SASS_ORDERED = 7,
    SASS_UNORDERED = 8,
};

enum sass_combination {
    SASS_COMBINE_AND,
    SASS_COMBINE_OR,
    SASS_COMBINE_XOR,
};

enum sass_space {
    SASS_SPACE_GLOBAL,
    SASS_SPACE_SHARED,
    SASS_SPACE_LOCAL,
    SASS_SPACE_CONSTANT, /* an address is bank << 32 | offset */
    SASS_SPACE_GENERIC,
};

enum sass_operand_kind {
    SASS_OPERAND_NONE,
    SASS_OPERAND_SLOT,
    SASS_OPERAND_IMMEDIATE, /* also RZ, which is 0, and PT, which is 1 */
    SASS_OPERAND_CONSTANT,  /* `value` is its address */
};

struct sass_operand {
    enum sass_operand_kind kind;
    bool negated;
    uint16_t slot;
    uint64_t value;
};

/* (base << scale) + uniform + offset */
struct sass_address {
    enum sass_space space;
    struct sass_operand base;
    struct sass_operand uniform;
    bool wide_base; /* a register pair */
    bool wide_uniform;
    uint8_t scale;
    int64_t offset;
};

/* What an instruction that is SASS_MATH, SASS_OPAQUE or a comparison of reals computes. */
enum sass_formula_kind {
    SASS_FORMULA_NONE,
    SASS_FORMULA_SUM,
    SASS_FORMULA_PRODUCT,
    SASS_FORMULA_FUSED,
    SASS_FORMULA_EXTREME, /* the lesser if the condition holds, or else the greater */
    SASS_FORMULA_SELECT,
    SASS_FORMULA_COMPARE,
    SASS_FORMULA_RECIPROCAL,
    SASS_FORMULA_RECIPROCAL_ROOT,
    SASS_FORMULA_ROOT,
    SASS_FORMULA_TRANSCENDENTAL,
    SASS_FORMULA_NEEDS_SLOW_DIVISION,
    SASS_FORMULA_TRUNCATE,
    SASS_FORMULA_FROM_INTEGER, /* from here on, the operands are integers */
    SASS_FORMULA_INTEGER_EXTREME,
    SASS_FORMULA_INTEGER_MAGNITUDE,
};

struct sass_formula {
    enum sass_formula_kind kind;
    struct sass_operand operands[3];
    struct sass_operand condition;
    uint8_t magnitudes; /* a bit for each operand whose sign is dropped before any negation */
    bool is_signed;
    bool flushes;          /* subnormal numbers to zero */
    bool rounds_otherwise; /* than to the nearest */
};

struct sass_instruction {
    uint64_t pc;
    const char *mnemonic; /* nvdisasm's, without modifiers; NULL when unknown */
    enum sass_operation operation;
    struct sass_operand guard;
    struct sass_operand result;
    uint8_t result_words;
    struct sass_operand flags[2]; /* predicates written */
    struct sass_operand sources[3];
    struct sass_operand conditions[3]; /* predicates read */
    struct sass_address address;
    struct sass_formula formula;
    uint8_t stall; /* cycles before the next instruction may start */
    uint8_t size;  /* bytes accessed */
    uint64_t target;
    uint32_t modifier;
    enum sass_combination combination; /* of a comparison with its first condition */
    bool is_signed;
    bool wide;     /* 64-bit operands; for a multiplication, c and the result */
    bool high;     /* the result is the upper word */
    bool extended; /* continues a carry or comparison from the lower word */
    bool rightward;
    bool wraps;    /* a shift count is taken modulo the width */
    bool coherent; /* a volatile, relaxed or acquiring access, which no stale cache serves */
    bool deferred; /* a barrier takes hold only a few cycles later */
    bool packed;   /* a barrier's id and count share one register */
};

/* Whether a warp stays here until other warps of its block arrive. */
static inline bool sass_is_blocking_barrier(const struct sass_instruction *instruction)
{
    return instruction->operation == SASS_BARRIER && instruction->modifier != SASS_BARRIER_ARRIVE;
}
