#include "cubin/sass/formula.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/scope.h"

#define CANONICAL_NAN UINT32_C(0x7fffffff)
#define CANONICAL_WIDE_NAN UINT64_C(0xfff8000000000000)

static struct sass_value operand_bits(const struct sass_machine *machine,
                                      const struct sass_instruction *instruction, unsigned index)
{
    const struct sass_formula *formula = &instruction->formula;
    const struct sass_operand *operand = &formula->operands[index];
    struct sass_value value = sass_integer(machine, operand, instruction->wide);
    if (formula->kind >= SASS_FORMULA_FROM_INTEGER)
        return value;
    /* An immediate double holds only its upper word. */
    if (instruction->wide && operand->kind == SASS_OPERAND_IMMEDIATE)
        value.bits <<= 32;
    uint64_t sign = UINT64_C(1) << (instruction->wide ? 63 : 31);
    if (formula->magnitudes >> index & 1)
        value.bits &= ~sign;
    if (operand->negated)
        value.bits ^= sign;
    return value;
}

static double flush(const struct sass_instruction *instruction, double real)
{
    return instruction->formula.flushes && fabs(real) < FLT_MIN ? copysign(0, real) : real;
}

static bool real_operand(const struct sass_machine *machine,
                         const struct sass_instruction *instruction, unsigned index, double *real)
{
    struct sass_value value = operand_bits(machine, instruction, index);
    *real = flush(instruction, sass_real(value.bits, instruction->wide));
    return value.known;
}

static uint64_t bits_of(const struct sass_instruction *instruction, double real)
{
    if (isnan(real))
        return instruction->wide ? CANONICAL_WIDE_NAN : CANONICAL_NAN;
    uint64_t bits = 0;
    float narrow = (float)flush(instruction, (float)real);
    if (instruction->wide)
        memcpy(&bits, &real, sizeof real);
    else
        memcpy(&bits, &narrow, sizeof narrow);
    return bits;
}

static uint32_t truncate_real(double real, bool is_signed)
{
    if (isnan(real))
        return 0;
    real = is_signed ? fmin(fmax(real, INT32_MIN), INT32_MAX) : fmin(fmax(real, 0), UINT32_MAX);
    return (uint32_t)(int64_t)real;
}

static double calculate(const struct sass_instruction *instruction, const double *x, bool lesser)
{
    switch (instruction->formula.kind) {
    case SASS_FORMULA_SUM:
        return x[0] + x[1];
    case SASS_FORMULA_PRODUCT:
        return x[0] * x[1];
    case SASS_FORMULA_FUSED:
        return instruction->wide ? fma(x[0], x[1], x[2])
                                 : fmaf((float)x[0], (float)x[1], (float)x[2]);
    case SASS_FORMULA_EXTREME:
        return lesser ? fmin(x[0], x[1]) : fmax(x[0], x[1]);
    case SASS_FORMULA_RECIPROCAL:
        return 1 / x[0];
    case SASS_FORMULA_RECIPROCAL_ROOT:
        return 1 / sqrt(x[0]);
    case SASS_FORMULA_ROOT:
        return sqrt(x[0]);
    default:
        return NAN;
    }
}

/* `result` starts out known if every operand is. */
static struct sass_value compute(const struct sass_instruction *instruction,
                                 const struct sass_value *operands, const double *reals,
                                 struct sass_value condition, struct sass_value result)
{
    const struct sass_formula *formula = &instruction->formula;
    uint64_t first = operands[0].bits;
    bool less = sass_order(first, operands[1].bits, false, formula->is_signed, false) == SASS_LESS;
    switch (formula->kind) {
    case SASS_FORMULA_SELECT:
        result.bits = operands[!condition.bits].bits;
        result.known = condition.known
                           ? operands[!condition.bits].known
                           : operands[0].known && operands[1].known && first == operands[1].bits;
        return result;
    case SASS_FORMULA_INTEGER_EXTREME:
        result.bits = operands[less != condition.bits].bits;
        return result;
    case SASS_FORMULA_INTEGER_MAGNITUDE:
        result.bits = (int32_t)first < 0 ? 0 - (uint32_t)first : first;
        return result;
    case SASS_FORMULA_TRUNCATE:
        result.bits = truncate_real(reals[0], formula->is_signed);
        return result;
    case SASS_FORMULA_FROM_INTEGER:
        result.bits = bits_of(instruction, formula->is_signed ? (int32_t)first : (double)first);
        result.origins |= formula->rounds_otherwise ? SASS_FROM_ESTIMATE : 0;
        return result;
    case SASS_FORMULA_TRANSCENDENTAL:
        result.known &= isnan(reals[0]) != 0;
        break;
    default:
        break;
    }
    double real = calculate(instruction, reals, condition.bits);
    if (formula->kind >= SASS_FORMULA_RECIPROCAL && isnormal(real))
        result.origins |= SASS_FROM_ESTIMATE;
    result.bits = bits_of(instruction, real);
    return result;
}

static struct sass_effect compare(const struct sass_machine *machine,
                                  const struct sass_instruction *instruction, const double *reals,
                                  struct sass_value outcome)
{
    uint64_t bits[2];
    memcpy(bits, reals, sizeof bits);
    struct sass_value other = sass_predicate(machine, &instruction->conditions[0]);
    struct sass_effect effect = {0};
    bool holds = instruction->modifier & sass_order(bits[0], bits[1], true, false, true);
    for (size_t i = 0; i < COUNT_OF(effect.flags); i++) {
        outcome.bits = holds != i;
        effect.flags[i] = sass_combine(instruction->combination, outcome, other);
    }
    return effect;
}

static struct sass_effect evaluate(const struct sass_machine *machine,
                                   const struct sass_instruction *instruction)
{
    enum sass_formula_kind kind = instruction->formula.kind;
    if (kind == SASS_FORMULA_NONE)
        return sass_evaluate(machine, instruction);
    /* The slow way gives the same quotient as the quick one. */
    if (kind == SASS_FORMULA_NEEDS_SLOW_DIVISION)
        return (struct sass_effect){.flags = {sass_known(true)}};

    struct sass_value condition = sass_predicate(machine, &instruction->formula.condition);
    struct sass_value result = condition;
    struct sass_value operands[3];
    double reals[3];
    bool has_nan = false;
    for (unsigned i = 0; i < COUNT_OF(operands); i++) {
        operands[i] = operand_bits(machine, instruction, i);
        has_nan |= real_operand(machine, instruction, i, &reals[i]) && isnan(reals[i]);
        result.known &= operands[i].known;
        result.origins |= operands[i].origins;
    }
    /* One NaN settles these, whatever the other operands are. */
    result.known |= has_nan && (kind <= SASS_FORMULA_FUSED || kind == SASS_FORMULA_COMPARE);
    if (kind == SASS_FORMULA_COMPARE)
        return compare(machine, instruction, reals, result);
    result = compute(instruction, operands, reals, condition, result);
    struct sass_effect effect = {.words = {result, result}};
    effect.words[1].bits >>= 32;
    return effect;
}

const struct sass_formulas sass_formulas = {evaluate, real_operand};

bool sass_word_is_nan(uint32_t word)
{
    const uint32_t quiet_float = 0x7fc00000;
    uint32_t magnitude = word & INT32_MAX;
    return word == CANONICAL_NAN || magnitude == quiet_float ||
           magnitude == (CANONICAL_WIDE_NAN >> 32 & INT32_MAX);
}

bool sass_word_is_infinite(uint32_t word)
{
    return isinf(sass_real(word, false)) || isinf(sass_real((uint64_t)word << 32, true));
}
