/* Floating point, and the integer operations that sass_evaluate leaves unknown. Any thread. */
#pragma once

#include "cubin/sass/machine.h"

/* The origin of a result that the hardware may round differently. */
#define SASS_FROM_ESTIMATE (UINT64_C(1) << 60)

struct sass_formulas {
    /* As sass_evaluate, with the instruction's formula. */
    struct sass_effect (*evaluate)(const struct sass_machine *machine,
                                   const struct sass_instruction *instruction);
    /* One of the formula's operands with its sign applied; false when it is not known. */
    bool (*real_operand)(const struct sass_machine *machine,
                         const struct sass_instruction *instruction, unsigned index, double *real);
};

/* The agent does not name it, and so loads no libm into the job. */
extern const struct sass_formulas sass_formulas;

static inline struct sass_effect sass_evaluate_fully(const struct sass_machine *machine,
                                                     const struct sass_instruction *instruction)
{
    return (machine->formulas ? machine->formulas->evaluate : sass_evaluate)(machine, instruction);
}

static inline bool sass_real_operand(const struct sass_machine *machine,
                                     const struct sass_instruction *instruction, unsigned index,
                                     double *real)
{
    return machine->formulas && machine->formulas->real_operand(machine, instruction, index, real);
}

/* Whether a register holds what arithmetic leaves for these, as a float or a double's upper word.
 */
bool sass_word_is_nan(uint32_t word);
bool sass_word_is_infinite(uint32_t word);
