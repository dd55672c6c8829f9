#include "cubin/sass/encoding.h"

enum opcode {
    FSEL = 0x008,
    FMNMX = 0x009,
    FSETP = 0x00b,
    IABS = 0x013,
    IMNMX = 0x017,
    FMUL = 0x020,
    FADD = 0x021,
    FFMA = 0x023,
    DMUL = 0x028,
    DADD = 0x029,
    DSETP = 0x02a,
    DFMA = 0x02b,
    I2FP = 0x045,
    VIMNMX = 0x048,
    FCHK = 0x102,
    F2I = 0x105,
    I2F = 0x106,
    MUFU = 0x108,
};

enum {
    UNSCALED = 4,
    SIZE_32 = 2,
    TOWARD_ZERO = 3,
    FUNCTION_RECIPROCAL = 4,
    FUNCTION_RECIPROCAL_ROOT = 5,
    FUNCTION_ROOT = 8,
};

static enum sass_formula_kind function_of(const struct encoding *encoding)
{
    uint64_t function = field(encoding, FIELD_FUNCTION);
    if (field(encoding, FIELD_FUNCTION_FORMAT))
        return SASS_FORMULA_NONE;
    switch (function) {
    case FUNCTION_RECIPROCAL:
        return SASS_FORMULA_RECIPROCAL;
    case FUNCTION_RECIPROCAL_ROOT:
        return SASS_FORMULA_RECIPROCAL_ROOT;
    case FUNCTION_ROOT:
        return SASS_FORMULA_ROOT;
    default:
        return function < FUNCTION_RECIPROCAL ? SASS_FORMULA_TRANSCENDENTAL : SASS_FORMULA_NONE;
    }
}

static enum sass_formula_kind only_if(bool plain, enum sass_formula_kind kind)
{
    return plain ? kind : SASS_FORMULA_NONE;
}

/* Forms with a rare modifier are left out. */
static enum sass_formula_kind kind_of(const struct encoding *encoding)
{
    bool plain = !field(encoding, FIELD_SATURATES) && !field(encoding, FIELD_ZERO_WINS) &&
                 !field(encoding, FIELD_ROUNDING);
    bool words = field(encoding, FIELD_RESULT_SIZE) == SIZE_32 &&
                 field(encoding, FIELD_SOURCE_SIZE) == SIZE_32;
    bool older = encoding->architecture < SASS_BLACKWELL;
    switch (field(encoding, FIELD_OPERATION)) {
    case FADD:
    case DADD:
        return only_if(plain, SASS_FORMULA_SUM);
    case FMUL:
        return only_if(plain && field(encoding, FIELD_PRODUCT_SCALE) == UNSCALED,
                       SASS_FORMULA_PRODUCT);
    case DMUL:
        return only_if(plain, SASS_FORMULA_PRODUCT);
    case FFMA:
    case DFMA:
        return only_if(plain, SASS_FORMULA_FUSED);
    case FMNMX:
        return only_if(!field(encoding, FIELD_NAN_WINS), SASS_FORMULA_EXTREME);
    case FSEL:
        return SASS_FORMULA_SELECT;
    case FSETP:
    case DSETP:
        return SASS_FORMULA_COMPARE;
    case MUFU:
        return function_of(encoding);
    case FCHK:
        return SASS_FORMULA_NEEDS_SLOW_DIVISION;
    case F2I:
        return only_if(words && field(encoding, FIELD_ROUNDING) == TOWARD_ZERO,
                       SASS_FORMULA_TRUNCATE);
    case I2F:
    case I2FP:
        return only_if(words, SASS_FORMULA_FROM_INTEGER);
    case IMNMX:
        return only_if(older, SASS_FORMULA_INTEGER_EXTREME);
    case VIMNMX:
        return only_if(older && !field(encoding, FIELD_EXTREME_FORMAT),
                       SASS_FORMULA_INTEGER_EXTREME);
    case IABS:
        return SASS_FORMULA_INTEGER_MAGNITUDE;
    default:
        return SASS_FORMULA_NONE;
    }
}

struct signed_operand {
    struct sass_operand operand;
    bool magnitude;
};

static struct signed_operand with_sign(const struct encoding *encoding, struct sass_operand operand,
                                       enum field negated, enum field magnitude)
{
    operand.negated = field(encoding, negated);
    return (struct signed_operand){operand, field(encoding, magnitude)};
}

static void decode_operands(const struct encoding *encoding, struct sass_formula *formula)
{
    enum form form = (enum form)field(encoding, FIELD_FORM);
    struct signed_operand a = with_sign(encoding, register_at(encoding, FIELD_A, false),
                                        FIELD_NEGATE_A, FIELD_MAGNITUDE_A);
    struct signed_operand b = {flexible_source(encoding, form), false};
    struct signed_operand c = with_sign(encoding, register_at(encoding, FIELD_C, false),
                                        FIELD_NEGATE_C, FIELD_MAGNITUDE_C);
    if (form != FORM_B_IMMEDIATE && form != FORM_C_IMMEDIATE)
        b = with_sign(encoding, b.operand, FIELD_NEGATE_B, FIELD_MAGNITUDE_B);
    bool swapped = form == FORM_C_IMMEDIATE || form == FORM_C_CONSTANT || form == FORM_C_UNIFORM;

    struct signed_operand chosen[3] = {a, b};
    if (!(encoding->row->inputs & SASS_INPUT_A)) {
        chosen[0] = b;
        chosen[1] = chosen[2];
    } else if (formula->kind == SASS_FORMULA_FUSED) {
        chosen[1] = swapped ? c : b;
        chosen[2] = swapped ? b : c;
    } else if (field(encoding, FIELD_OPERATION) == DADD && form == FORM_REGISTERS) {
        chosen[1] = c;
    }
    for (unsigned i = 0; i < 3; i++) {
        formula->operands[i] = chosen[i].operand;
        formula->magnitudes |= (uint8_t)(chosen[i].magnitude << i);
    }
}

void sass_decode_formula(const struct encoding *encoding, struct sass_instruction *instruction)
{
    struct sass_formula *formula = &instruction->formula;
    uint64_t opcode = field(encoding, FIELD_OPERATION);
    formula->kind = kind_of(encoding);
    /* Even where the result is not modelled, what it depends on is. */
    if (formula->kind || opcode == DADD)
        decode_operands(encoding, formula);
    if (opcode == FSEL || opcode == FMNMX || opcode == IMNMX || opcode == VIMNMX)
        formula->condition = condition_at(encoding, FIELD_FIRST_CONDITION);
    if (!formula->kind)
        return;
    formula->flushes = !instruction->wide && field(encoding, FIELD_FLUSHES);
    if (formula->kind == SASS_FORMULA_FROM_INTEGER) {
        formula->is_signed = field(encoding, FIELD_SOURCE_SIGNED);
        formula->rounds_otherwise = field(encoding, FIELD_ROUNDING);
    } else {
        formula->is_signed = field(encoding, opcode == IMNMX ? FIELD_SIGNED : FIELD_RESULT_SIGNED);
    }
}
