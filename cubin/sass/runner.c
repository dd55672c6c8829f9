#include "cubin/sass/runner.h"

#include "base/scope.h"

enum {
    WORD_SIZE = 4,
    CALLEE_STEPS = 512,
};

static struct sass_effect load(const struct sass_machine *machine,
                               const struct sass_instruction *instruction, bool trusted)
{
    struct sass_value address = sass_address_of(machine, &instruction->address);
    enum sass_space space = instruction->address.space;
    uint32_t bits[4] = {0};
    bool known = (trusted || space == SASS_SPACE_CONSTANT) && address.known &&
                 machine->read(machine->context, space, address.bits, bits, instruction->size);
    if (instruction->is_signed && instruction->size < WORD_SIZE)
        bits[0] = (uint32_t)(instruction->size == 1 ? (int8_t)bits[0] : (int16_t)bits[0]);
    struct sass_effect effect = {0};
    for (size_t i = 0; i < COUNT_OF(bits); i++)
        effect.words[i] = (struct sass_value){bits[i], address.origins, .known = known};
    return effect;
}

static struct sass_effect evaluate(const struct sass_machine *machine,
                                   const struct sass_instruction *instruction, bool trusted)
{
    if (instruction->operation == SASS_LOAD)
        return load(machine, instruction, trusted);
    /* Which lanes are active cannot be told from one. */
    if (instruction->operation == SASS_VOTE &&
        instruction->conditions[0].kind == SASS_OPERAND_IMMEDIATE)
        return (struct sass_effect){0};
    return sass_evaluate_fully(machine, instruction);
}

static const struct sass_comparison *comparison_in(const struct runner *runner,
                                                   const struct sass_operand *predicate)
{
    size_t index = (size_t)predicate->slot - SASS_SLOT_PREDICATE;
    return predicate->kind == SASS_OPERAND_SLOT && index < COUNT_OF(runner->comparisons) &&
                   runner->comparisons[index].made
               ? &runner->comparisons[index]
               : NULL;
}

struct sass_comparison runner_comparison(const struct runner *runner,
                                         const struct sass_instruction *instruction)
{
    const struct sass_comparison *found = comparison_in(runner, &instruction->guard);
    for (size_t i = 0; i < COUNT_OF(instruction->conditions) && !found; i++)
        found = comparison_in(runner, &instruction->conditions[i]);
    return found ? *found : (struct sass_comparison){0};
}

static struct sass_comparison describe(const struct runner *runner,
                                       const struct sass_instruction *instruction)
{
    struct sass_comparison made = {.made = true,
                                   .relation = instruction->modifier,
                                   .wide = instruction->wide,
                                   .is_signed = instruction->is_signed,
                                   .real = instruction->formula.kind == SASS_FORMULA_COMPARE};
    const struct sass_comparison *lower = comparison_in(runner, &instruction->conditions[1]);
    /* To have a uniform register come second, the lower words may be compared the other way. */
    bool mirrored = lower && lower->relation != made.relation;
    for (unsigned i = 0; i < 2; i++) {
        struct sass_value *side = &made.sides[i];
        *side = sass_integer(&runner->machine, &instruction->sources[i], instruction->wide);
        if (made.real) {
            side->known = sass_real_operand(&runner->machine, instruction, i, &made.reals[i]);
        } else if (instruction->extended) {
            struct sass_value low = lower ? lower->sides[i != mirrored] : (struct sass_value){0};
            *side =
                (struct sass_value){side->bits << 32 | (uint32_t)low.bits,
                                    side->origins | low.origins, .known = side->known && low.known};
            made.wide = true;
        }
    }
    return made;
}

struct sass_effect runner_evaluate(struct runner *runner,
                                   const struct sass_instruction *instruction, bool trusted)
{
    bool compares =
        instruction->operation == SASS_COMPARE || instruction->formula.kind == SASS_FORMULA_COMPARE;
    struct sass_comparison made = {0};
    if (compares)
        made = describe(runner, instruction);
    /* Of two that are combined, the one that can be told stands for both. */
    if ((compares && !(made.sides[0].known && made.sides[1].known)) ||
        instruction->operation == SASS_PREDICATE_LOGIC)
        made = runner_comparison(runner, instruction);
    for (size_t i = 0; i < COUNT_OF(instruction->flags); i++) {
        size_t index = (size_t)instruction->flags[i].slot - SASS_SLOT_PREDICATE;
        if (instruction->flags[i].kind == SASS_OPERAND_SLOT &&
            index < COUNT_OF(runner->comparisons))
            runner->comparisons[index] = made;
    }
    return evaluate(&runner->machine, instruction, trusted);
}

void runner_commit(struct sass_machine *machine, const struct sass_instruction *instruction,
                   const struct sass_effect *effect)
{
    struct sass_value guard = sass_predicate(machine, &instruction->guard);
    if (!guard.known || guard.bits)
        sass_commit(machine, instruction, effect, guard);
    else
        sass_skip(machine, instruction, guard);
}

void runner_mark(struct runner *runner, const struct sass_slots *slots, uint64_t origins)
{
    for (size_t slot = 0; slot < SASS_SLOT_COUNT; slot++)
        runner->machine.slots[slot].origins |= sass_slots_have(slots, slot) ? origins : 0;
}

void runner_forget(struct runner *runner, const struct sass_slots *slots)
{
    for (size_t word = 0; word < COUNT_OF(slots->bits); word++)
        for (uint64_t left = slots->bits[word]; left; left &= left - 1)
            runner->machine.slots[word * 64 + (size_t)__builtin_ctzll(left)].known = false;
}

struct sass_value runner_condition(const struct sass_machine *machine,
                                   const struct sass_instruction *jump)
{
    struct sass_value condition = sass_predicate(machine, &jump->guard);
    for (size_t i = 0; i < 2; i++)
        condition = sass_combine(SASS_COMBINE_AND, condition,
                                 sass_predicate(machine, &jump->conditions[i]));
    return condition;
}

bool sass_finish_call(struct sass_code code, struct sass_machine *machine)
{
    struct sass_instruction instruction;
    for (size_t step = 0; step < CALLEE_STEPS && sass_fetch(&code, machine->pc, &instruction);
         step++) {
        enum sass_operation operation = instruction.operation;
        machine->pc += SASS_INSTRUCTION_SIZE;
        if (operation < SASS_BRANCH) {
            struct sass_effect effect = evaluate(machine, &instruction, false);
            runner_commit(machine, &instruction, &effect);
            continue;
        }
        struct sass_value taken = runner_condition(machine, &instruction);
        struct sass_value offset = sass_integer(machine, &instruction.sources[0], true);
        if (!taken.known || !offset.known || (operation != SASS_BRANCH && operation != SASS_RETURN))
            return false;
        if (taken.bits)
            machine->pc = instruction.target + offset.bits;
        if (taken.bits && operation == SASS_RETURN)
            return true;
    }
    return false;
}
