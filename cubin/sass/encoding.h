/* The fields of a 128-bit instruction. Private to the decoder. Any thread. */
#pragma once

#include "cubin/sass/table.h"

#define FIELD(first, width) ((first) << 8 | (width))

enum field {
    FIELD_OPCODE = FIELD(0, 12),
    FIELD_OPERATION = FIELD(0, 9),
    FIELD_FORM = FIELD(9, 3),
    FIELD_GUARD = FIELD(12, 4),
    FIELD_RESULT = FIELD(16, 8),
    FIELD_A = FIELD(24, 8),
    FIELD_B = FIELD(32, 8),
    FIELD_C = FIELD(64, 8),
    FIELD_IMMEDIATE = FIELD(32, 32),
    FIELD_WIDE_IMMEDIATE = FIELD(24, 64),
    FIELD_CONSTANT_OFFSET = FIELD(38, 16),
    FIELD_UNIFORM_CONSTANT_OFFSET = FIELD(37, 17),
    FIELD_CONSTANT_BANK = FIELD(54, 5),
    FIELD_NEGATE_A = FIELD(72, 1),
    FIELD_NEGATE_B = FIELD(63, 1),
    FIELD_NEGATE_C = FIELD(75, 1),
    FIELD_MAGNITUDE_A = FIELD(73, 1),
    FIELD_MAGNITUDE_B = FIELD(62, 1),
    FIELD_MAGNITUDE_C = FIELD(74, 1),
    FIELD_HAS_UNIFORM = FIELD(91, 1),

    FIELD_STALL = FIELD(105, 4),

    FIELD_FIRST_FLAG = FIELD(81, 3),
    FIELD_SECOND_FLAG = FIELD(84, 3),
    FIELD_FIRST_CONDITION = FIELD(87, 4),
    FIELD_SECOND_CONDITION = FIELD(77, 4),
    FIELD_THIRD_CONDITION = FIELD(68, 4),
    FIELD_THIRD_IS_UNIFORM = FIELD(67, 1),

    FIELD_SIGNED = FIELD(73, 1),
    FIELD_CARRY_IN = FIELD(74, 1),
    FIELD_HIGH = FIELD(80, 1),
    FIELD_WIDE = FIELD(80, 1),
    FIELD_WIDE_ADD = FIELD(73, 1),
    FIELD_VECTOR_FORMAT = FIELD(73, 7),
    FIELD_SCALE = FIELD(75, 5),
    FIELD_TRUTH_TABLE = FIELD(72, 8),
    FIELD_TABLE_LOW = FIELD(64, 3),
    FIELD_TABLE_HIGH = FIELD(72, 5),
    FIELD_SECOND_TABLE = FIELD(16, 8),
    FIELD_SHIFT_UNSIGNED = FIELD(73, 1),
    FIELD_SHIFT_NARROW = FIELD(74, 1),
    FIELD_SHIFT_WRAPS = FIELD(75, 1),
    FIELD_SHIFT_RIGHT = FIELD(76, 1),
    FIELD_PERMUTE_MODE = FIELD(72, 3),
    FIELD_BIT_SEARCH_MODE = FIELD(73, 2),
    FIELD_PREDICATE_BYTE = FIELD(76, 2),
    FIELD_COMPARE_EXTENDED = FIELD(72, 1),
    FIELD_COMBINATION = FIELD(74, 2),
    FIELD_RELATION = FIELD(76, 3),
    FIELD_REAL_RELATION = FIELD(76, 4),
    FIELD_REAL_SIGNS = FIELD(72, 2),
    FIELD_SPECIAL = FIELD(72, 8),
    FIELD_VOTE_MODE = FIELD(72, 2),
    FIELD_SHUFFLE_LANE = FIELD(53, 5),
    FIELD_SHUFFLE_MODE = FIELD(58, 2),

    FIELD_FLUSHES = FIELD(80, 1),
    FIELD_SATURATES = FIELD(77, 1),
    FIELD_ROUNDING = FIELD(78, 2),
    FIELD_ZERO_WINS = FIELD(76, 1),
    FIELD_PRODUCT_SCALE = FIELD(84, 3),
    FIELD_NAN_WINS = FIELD(81, 1),
    FIELD_FUNCTION = FIELD(74, 4),
    FIELD_FUNCTION_FORMAT = FIELD(72, 2),
    FIELD_SOURCE_SIGNED = FIELD(74, 1),
    FIELD_RESULT_SIGNED = FIELD(72, 1),
    FIELD_RESULT_SIZE = FIELD(75, 2),
    FIELD_SOURCE_SIZE = FIELD(84, 2),
    FIELD_EXTREME_FORMAT = FIELD(73, 5),

    FIELD_ADDRESS_OFFSET = FIELD(40, 24),
    FIELD_SHORT_ADDRESS_OFFSET = FIELD(40, 23),
    FIELD_WIDE_ADDRESS = FIELD(72, 1),
    FIELD_ACCESS_TYPE = FIELD(73, 3),
    FIELD_DESCRIPTOR = FIELD(76, 1),
    FIELD_ATOMIC_DESCRIPTOR = FIELD(71, 1),
    FIELD_REDUCTION_DESCRIPTOR = FIELD(81, 1),
    FIELD_REAL_ATOMIC_DESCRIPTOR = FIELD(90, 1),
    FIELD_WIDE_BASE = FIELD(90, 1),
    FIELD_ATOMIC_WIDE_BASE = FIELD(70, 1),
    FIELD_SHORT_WIDE_BASE = FIELD(63, 1),
    FIELD_ORDERING = FIELD(77, 4),
    FIELD_SHARED_STRIDE = FIELD(78, 2),
    FIELD_ATOMIC = FIELD(87, 4),
    FIELD_REDUCTION = FIELD(87, 3),
    FIELD_SWAP_AND_STORE = FIELD(87, 1),

    FIELD_BARRIER_COUNT = FIELD(42, 12),
    FIELD_BARRIER_ID = FIELD(54, 4),
    FIELD_BARRIER_MODE = FIELD(77, 2),
    FIELD_BARRIER_DEFERRED = FIELD(80, 1),
    FIELD_BRANCH_MODE = FIELD(32, 2),
    FIELD_BRANCH_UNIFORM_CONDITION = FIELD(24, 4),
    FIELD_TARGET = FIELD(34, 48),
    FIELD_TARGET_LOW = FIELD(16, 8),
    FIELD_RETURN_ABSOLUTE = FIELD(85, 1),
    FIELD_PC_OFFSET = FIELD(24, 58),
};

/* Where the second and third sources are. The first is a register. */
enum form {
    FORM_REGISTERS = 1,
    FORM_C_IMMEDIATE,
    FORM_C_CONSTANT,
    FORM_B_IMMEDIATE,
    FORM_B_CONSTANT,
    FORM_B_UNIFORM,
    FORM_C_UNIFORM,
};

enum {
    ZERO_REGISTER = 255,
    NARROW_ZERO_REGISTER = 63, /* URZ before sm_100 */
    TRUE_PREDICATE = 7,
    PREDICATE_NEGATED = 8,
};

struct encoding {
    unsigned __int128 bits;
    uint32_t architecture;
    const struct sass_row *row;
};

static inline uint64_t field(const struct encoding *encoding, enum field which)
{
    return (uint64_t)(encoding->bits >> (which >> 8)) & UINT64_MAX >> (64 - (which & UINT8_MAX));
}

static inline int64_t signed_field(const struct encoding *encoding, enum field which)
{
    unsigned spare = 64 - (which & UINT8_MAX);
    return (int64_t)(field(encoding, which) << spare) >> spare;
}

static inline bool has_trait(const struct encoding *encoding, unsigned traits)
{
    return encoding->row->traits & traits;
}

static inline struct sass_operand immediate(uint64_t value)
{
    return (struct sass_operand){.kind = SASS_OPERAND_IMMEDIATE, .value = value};
}

static inline struct sass_operand slot_operand(uint64_t slot)
{
    return (struct sass_operand){.kind = SASS_OPERAND_SLOT, .slot = (uint16_t)slot};
}

static inline struct sass_operand register_at(const struct encoding *encoding, enum field which,
                                              bool uniform)
{
    uint64_t zero =
        uniform && encoding->architecture < SASS_BLACKWELL ? NARROW_ZERO_REGISTER : ZERO_REGISTER;
    uint64_t number = field(encoding, which) & zero;
    if (number == zero)
        return immediate(0);
    return slot_operand(number + (uniform ? SASS_SLOT_UNIFORM : SASS_SLOT_REGISTER));
}

static inline struct sass_operand predicate_at(const struct encoding *encoding, enum field which,
                                               bool uniform)
{
    uint64_t number = field(encoding, which) & TRUE_PREDICATE;
    bool negated = field(encoding, which) & PREDICATE_NEGATED;
    if (number == TRUE_PREDICATE)
        return immediate(!negated);
    struct sass_operand operand =
        slot_operand(number + (uniform ? SASS_SLOT_UNIFORM_PREDICATE : SASS_SLOT_PREDICATE));
    operand.negated = negated;
    return operand;
}

static inline bool is_uniform(const struct encoding *encoding)
{
    return has_trait(encoding, SASS_TRAIT_UNIFORM);
}

static inline bool writes_uniform(const struct encoding *encoding)
{
    return has_trait(encoding, SASS_TRAIT_UNIFORM | SASS_TRAIT_UNIFORM_RESULT);
}

/* The operand in bits 32 to 63, whose kind the form gives. */
static inline struct sass_operand flexible_source(const struct encoding *encoding, enum form form)
{
    if (form == FORM_B_IMMEDIATE || form == FORM_C_IMMEDIATE)
        return immediate((uint64_t)signed_field(encoding, FIELD_IMMEDIATE));
    if (form == FORM_B_CONSTANT || form == FORM_C_CONSTANT)
        return (struct sass_operand){.kind = SASS_OPERAND_CONSTANT,
                                     .value = field(encoding, FIELD_CONSTANT_BANK) << 32 |
                                              field(encoding, FIELD_CONSTANT_OFFSET)};
    return register_at(encoding, FIELD_B, is_uniform(encoding) || form != FORM_REGISTERS);
}

static inline struct sass_operand condition_at(const struct encoding *encoding, enum field which)
{
    return predicate_at(encoding, which, is_uniform(encoding));
}

static inline struct sass_operand flag_at(const struct encoding *encoding, enum field which)
{
    return predicate_at(encoding, which, writes_uniform(encoding));
}

static inline void widen(struct sass_instruction *instruction)
{
    instruction->wide = true;
    instruction->result_words = 2;
}

/* The parts of sass_decode for arithmetic and comparisons, and for memory accesses. */
void sass_decode_arithmetic(const struct encoding *encoding, struct sass_instruction *instruction);
void sass_decode_access(const struct encoding *encoding, struct sass_instruction *instruction);
void sass_decode_formula(const struct encoding *encoding, struct sass_instruction *instruction);
