#include "cubin/sass/table.h"

#include <stddef.h>

enum {
    /* The three bits above these say where the operands are, not what is done with them. */
    OPERATION_COUNT = 1 << 9,
    OPCODE_LDCU = 0x7ac,
    OPCODE_MBARRIER_TEST = 0x5a7,
    OPCODE_CLUSTER_WAIT = 0xdc7,
    OPCODE_ERROR_BARRIER = 0x5ab,

    A = SASS_INPUT_A,
    B = SASS_INPUT_B,
    AB = A | B,
    ABC = AB | SASS_INPUT_C,

    UNIFORM = SASS_TRAIT_UNIFORM,
    TO_UNIFORM = SASS_TRAIT_UNIFORM_RESULT,
    NO_RESULT = SASS_TRAIT_NO_RESULT,
    FLAG = SASS_TRAIT_FLAG,
    WIDE = SASS_TRAIT_WIDE,
    HIGH = SASS_TRAIT_HIGH,
    QUAD = SASS_TRAIT_QUAD,
    SWAP = SASS_TRAIT_SWAP,
    REAL = SASS_TRAIT_REAL,
    INDIRECT = SASS_TRAIT_INDIRECT,
    ABSOLUTE = SASS_TRAIT_ABSOLUTE,
};

#define COMPUTE(name, operation, inputs, traits)  \
    {                                             \
        name, SASS_##operation, inputs, traits, 0 \
    }
#define ACCESS(name, operation, space, traits)                \
    {                                                         \
        name, SASS_##operation, 0, traits, SASS_SPACE_##space \
    }
#define CONTROL(name, operation, traits)                   \
    {                                                      \
        name, SASS_##operation, 0, NO_RESULT | (traits), 0 \
    }

static const struct sass_row rows[OPERATION_COUNT] = {
    [0x002] = COMPUTE("MOV", MOVE, B, 0),
    [0x003] = COMPUTE("P2R", PACK_PREDICATES, AB, 0),
    [0x004] = COMPUTE("R2P", UNPACK_PREDICATES, AB, NO_RESULT),
    [0x005] = COMPUTE("CS2R", READ_SPECIAL, 0, 0),
    [0x006] = COMPUTE("VOTE", VOTE, 0, 0),
    [0x007] = COMPUTE("SEL", SELECT, AB, 0),
    [0x008] = COMPUTE("FSEL", OPAQUE, AB, 0),
    [0x009] = COMPUTE("FMNMX", MATH, AB, 0),
    [0x00b] = COMPUTE("FSETP", COMPARE_REAL, AB, NO_RESULT),
    [0x00c] = COMPUTE("ISETP", COMPARE, AB, NO_RESULT),
    [0x010] = COMPUTE("IADD3", ADD, ABC, 0),
    [0x011] = COMPUTE("LEA", SHIFT_ADD, ABC, 0),
    [0x012] = COMPUTE("LOP3", LOGIC, ABC, 0),
    [0x013] = COMPUTE("IABS", OPAQUE, B, 0),
    [0x016] = COMPUTE("PRMT", PERMUTE, ABC, 0),
    [0x017] = COMPUTE("IMNMX", OPAQUE, AB, 0),
    [0x019] = COMPUTE("SHF", SHIFT, ABC, 0),
    [0x01a] = COMPUTE("SGXT", OPAQUE, AB, 0),
    [0x01b] = COMPUTE("BMSK", OPAQUE, AB, 0),
    [0x01c] = COMPUTE("PLOP3", PREDICATE_LOGIC, 0, NO_RESULT),
    [0x020] = COMPUTE("FMUL", MATH, AB, 0),
    [0x021] = COMPUTE("FADD", MATH, AB, 0),
    [0x023] = COMPUTE("FFMA", MATH, ABC, 0),
    [0x024] = COMPUTE("IMAD", MULTIPLY_ADD, ABC, 0),
    [0x025] = COMPUTE("IMAD", MULTIPLY_ADD, ABC, WIDE),
    [0x026] = COMPUTE("IDP", MATH, ABC, 0),
    [0x027] = COMPUTE("IMAD", MULTIPLY_ADD, ABC, WIDE | HIGH),
    [0x028] = COMPUTE("DMUL", MATH, AB, WIDE),
    [0x029] = COMPUTE("DADD", MATH, A, WIDE),
    [0x02a] = COMPUTE("DSETP", COMPARE_REAL, AB, NO_RESULT | WIDE),
    [0x02b] = COMPUTE("DFMA", MATH, ABC, WIDE),
    [0x02d] = CONTROL("PREEXIT", NOTHING, 0),
    [0x02e] = CONTROL("ACQBULK", GRID_WAIT, 0),
    [0x02f] = COMPUTE("ELECT", OPAQUE, 0, TO_UNIFORM | FLAG),
    [0x030] = COMPUTE("HADD2", MATH, AB, 0),
    [0x031] = COMPUTE("HFMA2", MATH, ABC, 0),
    [0x032] = COMPUTE("HMUL2", MATH, AB, 0),
    [0x035] = COMPUTE("HFMA2", MATH, ABC, 0),
    [0x036] = COMPUTE("VIADD", ADD, AB, 0),
    [0x037] = COMPUTE("IMMA", MATH, ABC, QUAD),
    [0x03b] = COMPUTE("LDSM", MATH, A, QUAD),
    [0x03c] = COMPUTE("HMMA", MATH, ABC, QUAD),
    [0x03e] = COMPUTE("F2FP", MATH, AB, 0),
    [0x03f] = COMPUTE("DMMA", MATH, ABC, QUAD),
    [0x044] = CONTROL("STSM", TRANSFER, 0),
    [0x045] = COMPUTE("I2FP", OPAQUE, B, 0),
    [0x046] = COMPUTE("VIADDMNMX", OPAQUE, ABC, 0),
    [0x048] = COMPUTE("VIMNMX", OPAQUE, AB, 0),
    [0x049] = COMPUTE("FFMA2", MATH, ABC, WIDE),
    [0x051] = COMPUTE("UFSEL", OPAQUE, AB, UNIFORM),
    [0x05a] = COMPUTE("UI2F", OPAQUE, B, UNIFORM),
    [0x05c] = COMPUTE("UF2I", OPAQUE, B, UNIFORM),

    [0x082] = COMPUTE("UMOV", MOVE, B, UNIFORM),
    [0x083] = COMPUTE("UP2UR", OPAQUE, AB, UNIFORM),
    [0x086] = COMPUTE("VOTEU", VOTE, 0, TO_UNIFORM),
    [0x087] = COMPUTE("USEL", SELECT, AB, UNIFORM),
    [0x08c] = COMPUTE("UISETP", COMPARE, AB, UNIFORM | NO_RESULT),
    [0x090] = COMPUTE("UIADD3", ADD, ABC, UNIFORM),
    [0x091] = COMPUTE("ULEA", SHIFT_ADD, ABC, UNIFORM),
    [0x092] = COMPUTE("ULOP3", LOGIC, ABC, UNIFORM),
    [0x096] = COMPUTE("UPRMT", PERMUTE, ABC, UNIFORM),
    [0x097] = COMPUTE("UIADD3", ADD, ABC, UNIFORM | WIDE),
    [0x099] = COMPUTE("USHF", SHIFT, ABC, UNIFORM),
    [0x09a] = COMPUTE("USGXT", OPAQUE, AB, UNIFORM),
    [0x09c] = COMPUTE("UPLOP3", PREDICATE_LOGIC, 0, UNIFORM | NO_RESULT),
    [0x0a4] = COMPUTE("UIMAD", MULTIPLY_ADD, ABC, UNIFORM),
    [0x0a5] = COMPUTE("UIMAD", MULTIPLY_ADD, ABC, UNIFORM | WIDE),
    [0x0a6] = COMPUTE("UIMAD", MULTIPLY_ADD, ABC, UNIFORM | WIDE | HIGH),
    [0x0b9] = ACCESS("ULDC", LOAD, CONSTANT, UNIFORM),
    [0x0bb] = ACCESS("ULDC", LOAD, CONSTANT, UNIFORM),
    [0x0bd] = COMPUTE("UFLO", HIGHEST_BIT, B, UNIFORM),
    [0x0bf] = COMPUTE("UPOPC", COUNT_BITS, B, UNIFORM),
    [0x0ca] = COMPUTE("R2UR", MOVE, A, TO_UNIFORM),
    [0x0cb] = COMPUTE("CS2UR", READ_SPECIAL, 0, UNIFORM),
    [0x0cc] = COMPUTE("CREDUX", COLLECTIVE, A, TO_UNIFORM),

    [0x100] = COMPUTE("FLO", HIGHEST_BIT, B, 0),
    [0x101] = COMPUTE("BREV", OPAQUE, B, 0),
    [0x102] = COMPUTE("FCHK", MATH, AB, NO_RESULT | FLAG),
    [0x104] = COMPUTE("F2F", MATH, B, 0),
    [0x105] = COMPUTE("F2I", OPAQUE, B, 0),
    [0x106] = COMPUTE("I2F", OPAQUE, B, 0),
    [0x107] = COMPUTE("FRND", MATH, B, 0),
    [0x108] = COMPUTE("MUFU", MATH, B, 0),
    [0x109] = COMPUTE("POPC", COUNT_BITS, B, 0),
    [0x110] = COMPUTE("F2F", MATH, B, WIDE),
    [0x111] = COMPUTE("F2I", OPAQUE, B, WIDE),
    [0x112] = COMPUTE("I2F", OPAQUE, B, WIDE),
    [0x118] = CONTROL("NOP", NOTHING, 0),
    [0x119] = COMPUTE("S2R", READ_SPECIAL, 0, 0),
    [0x11a] = CONTROL("DEPBAR", NOTHING, 0),
    [0x11b] = CONTROL("ENDCOLLECTIVE", NOTHING, 0),
    [0x11c] = COMPUTE("B2R", OPAQUE, 0, FLAG),
    [0x11d] = CONTROL("BAR", BARRIER, 0),

    [0x141] = CONTROL("BSYNC", RECONVERGE, 0),
    [0x142] = CONTROL("BREAK", NOTHING, 0),
    [0x143] = CONTROL("CALL", CALL, ABSOLUTE),
    [0x144] = CONTROL("CALL", CALL, 0),
    [0x145] = CONTROL("BSSY", NOTHING, 0),
    [0x146] = CONTROL("YIELD", NOTHING, 0),
    [0x147] = CONTROL("BRA", BRANCH, 0),
    [0x148] = CONTROL("WARPSYNC", WARP_BARRIER, 0),
    [0x149] = CONTROL("BRX", BRANCH, INDIRECT),
    [0x14d] = CONTROL("EXIT", EXIT, 0),
    [0x14e] = COMPUTE("LEPC", MOVE, 0, WIDE),
    [0x150] = CONTROL("RET", RETURN, INDIRECT),
    [0x155] = COMPUTE("BMOV", OPAQUE, 0, 0),
    [0x156] = CONTROL("BMOV", NOTHING, 0),
    [0x15c] = CONTROL("BPT", TRAP, 0),
    [0x15d] = CONTROL("NANOSLEEP", SLEEP, 0),

    [0x180] = ACCESS("LD", LOAD, GENERIC, 0),
    [0x181] = ACCESS("LDG", LOAD, GLOBAL, 0),
    [0x182] = ACCESS("LDC", LOAD, CONSTANT, 0),
    [0x183] = ACCESS("LDL", LOAD, LOCAL, 0),
    [0x184] = ACCESS("LDS", LOAD, SHARED, 0),
    [0x185] = ACCESS("ST", STORE, GENERIC, NO_RESULT),
    [0x186] = ACCESS("STG", STORE, GLOBAL, NO_RESULT),
    [0x187] = ACCESS("STL", STORE, LOCAL, NO_RESULT),
    [0x188] = ACCESS("STS", STORE, SHARED, NO_RESULT),
    [0x189] = COMPUTE("SHFL", SHUFFLE, A, FLAG),
    [0x18a] = ACCESS("ATOM", ATOMIC, GENERIC, FLAG),
    [0x18b] = ACCESS("ATOM", ATOMIC, GENERIC, FLAG | SWAP),
    [0x18c] = ACCESS("ATOMS", ATOMIC, SHARED, 0),
    [0x18d] = ACCESS("ATOMS", ATOMIC, SHARED, SWAP),
    [0x18e] = ACCESS("RED", ATOMIC, GLOBAL, NO_RESULT),
    [0x18f] = CONTROL("CCTL", NOTHING, 0),
    [0x192] = CONTROL("MEMBAR", NOTHING, 0),
    [0x1a1] = COMPUTE("MATCH", COLLECTIVE, A, FLAG),
    [0x1a2] = ACCESS("ATOM", ATOMIC, GENERIC, FLAG | REAL),
    [0x1a3] = ACCESS("ATOMG", ATOMIC, GLOBAL, FLAG | REAL),
    [0x1a4] = ACCESS("LDGMC", LOAD, GLOBAL, 0),
    [0x1a6] = ACCESS("RED", ATOMIC, GLOBAL, NO_RESULT | REAL),
    [0x1a7] = ACCESS("SYNCS", MBARRIER_UPDATE, SHARED, WIDE),
    [0x1a8] = ACCESS("ATOMG", ATOMIC, GLOBAL, FLAG),
    [0x1a9] = ACCESS("ATOMG", ATOMIC, GLOBAL, FLAG | SWAP),
    [0x1aa] = COMPUTE("QSPC", OPAQUE, A, FLAG),
    [0x1ab] = CONTROL("ERRBAR", NOTHING, 0),
    [0x1ae] = CONTROL("LDGSTS", TRANSFER, 0),
    [0x1af] = CONTROL("LDGDEPBAR", NOTHING, 0),
    [0x1b0] = CONTROL("ARRIVES", TRANSFER, 0),
    [0x1b1] = CONTROL("SYNCS", NOTHING, 0),
    [0x1b2] = COMPUTE("SYNCS", OPAQUE, 0, UNIFORM | WIDE),
    [0x1b4] = CONTROL("UTMALDG", TRANSFER, UNIFORM),
    [0x1b5] = CONTROL("UTMASTG", TRANSFER, UNIFORM),
    [0x1b7] = CONTROL("UTMACMDFLUSH", NOTHING, UNIFORM),
    [0x1ba] = CONTROL("UBLKCP", TRANSFER, UNIFORM),
    [0x1bd] = CONTROL("STAS", TRANSFER, 0),
    [0x1c3] = COMPUTE("S2UR", READ_SPECIAL, 0, UNIFORM),
    [0x1c4] = COMPUTE("REDUX", COLLECTIVE, A, TO_UNIFORM),
    [0x1c5] = CONTROL("WARPGROUP", WARPGROUP_WAIT, 0),
    [0x1c6] = CONTROL("FENCE", NOTHING, 0),
    [0x1c7] = CONTROL("UCGABAR_ARV", NOTHING, UNIFORM),
    [0x1c8] = COMPUTE("USETMAXREG", WARPGROUP_WAIT, 0, UNIFORM | NO_RESULT | FLAG),
    [0x1c9] = CONTROL("USETSHMSZ", NOTHING, UNIFORM),
    [0x1f0] = COMPUTE("HGMMA", MATH, 0, QUAD),
};

/* Opcodes whose upper bits do choose the operation. */
static const struct sass_row uniform_constant_load = ACCESS("LDCU", LOAD, CONSTANT, UNIFORM);
static const struct sass_row mbarrier_test =
    ACCESS("SYNCS", MBARRIER_TEST, SHARED, NO_RESULT | FLAG);
static const struct sass_row cluster_wait = CONTROL("UCGABAR_WAIT", CLUSTER_WAIT, UNIFORM);
static const struct sass_row cluster_error_barrier = CONTROL("CGAERRBAR", NOTHING, 0);

/* From sm_100 on, the opcode that was HFMA2.MMA adds integers. */
static const struct sass_row two_term_add = COMPUTE("IADD", ADD, AB, 0);

const struct sass_row *sass_row_for(uint32_t architecture, uint32_t opcode)
{
    switch (opcode) {
    case OPCODE_LDCU:
        return &uniform_constant_load;
    case OPCODE_MBARRIER_TEST:
        return &mbarrier_test;
    case OPCODE_CLUSTER_WAIT:
        return &cluster_wait;
    case OPCODE_ERROR_BARRIER:
        return &cluster_error_barrier;
    default:
        break;
    }
    uint32_t operation = opcode % OPERATION_COUNT;
    if (operation == SASS_OPCODE_IADD && architecture >= SASS_BLACKWELL)
        return &two_term_add;
    return rows[operation].mnemonic ? &rows[operation] : NULL;
}
