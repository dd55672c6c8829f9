/* The opcode table. Private to the decoder. Any thread. */
#pragma once

#include "cubin/sass/instruction.h"

enum {
    SASS_AMPERE = 80,
    SASS_HOPPER = 90,
    SASS_BLACKWELL = 100,
    SASS_NEWEST = 121,
};

/* Operations, by the low 9 bits, whose layout differs from that of their kind. */
enum {
    SASS_OPCODE_HFMA2 = 0x031,
    SASS_OPCODE_IADD = 0x035,
    SASS_OPCODE_VIADD = 0x036,
    SASS_OPCODE_R2UR = 0x0ca,
    SASS_OPCODE_B2R = 0x11c,
    SASS_OPCODE_LEPC = 0x14e,
    SASS_OPCODE_LDGMC = 0x1a4,
    SASS_OPCODE_LDCU = 0x1ac,
    SASS_OPCODE_USETMAXREG = 0x1c8,
};

enum sass_trait {
    SASS_TRAIT_UNIFORM = 1 << 0,        /* every register and predicate in it is a uniform one */
    SASS_TRAIT_UNIFORM_RESULT = 1 << 1, /* only what it writes is */
    SASS_TRAIT_NO_RESULT = 1 << 2,
    SASS_TRAIT_FLAG = 1 << 3, /* it writes a predicate, where its operation does not imply that */
    SASS_TRAIT_WIDE = 1 << 4,
    SASS_TRAIT_HIGH = 1 << 5,
    SASS_TRAIT_QUAD = 1 << 6,     /* it writes four registers */
    SASS_TRAIT_SWAP = 1 << 7,     /* compare and swap */
    SASS_TRAIT_REAL = 1 << 8,     /* a floating-point atomic */
    SASS_TRAIT_INDIRECT = 1 << 9, /* a register holds the target */
    SASS_TRAIT_ABSOLUTE = 1 << 10,
};

/* The sources that the usual arithmetic layout holds. */
enum sass_inputs {
    SASS_INPUT_A = 1,
    SASS_INPUT_B = 2,
    SASS_INPUT_C = 4,
};

struct sass_row {
    const char *mnemonic;
    enum sass_operation operation;
    unsigned inputs;
    unsigned traits;
    enum sass_space space;
};

/* `opcode` is an instruction's low 12 bits. NULL when it is not in the table. */
const struct sass_row *sass_row_for(uint32_t architecture, uint32_t opcode);
