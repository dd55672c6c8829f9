#include "cubin/sass/machine.h"

#include <math.h>
#include <string.h>

#include "base/scope.h"

struct sass_value sass_word(const struct sass_machine *machine, const struct sass_operand *operand,
                            unsigned index)
{
    if (operand->kind == SASS_OPERAND_SLOT)
        return machine->slots[MINIMUM(operand->slot + index, SASS_SLOT_COUNT - 1U)];
    if (operand->kind != SASS_OPERAND_CONSTANT)
        return sass_known(index < 2 ? (uint32_t)(operand->value >> 32 * index) : 0);
    uint32_t word = 0;
    bool known = machine->read(machine->context, SASS_SPACE_CONSTANT,
                               operand->value + sizeof word * index, &word, sizeof word);
    return (struct sass_value){.bits = word, .known = known};
}

struct sass_value sass_integer(const struct sass_machine *machine,
                               const struct sass_operand *operand, bool wide)
{
    struct sass_value value = sass_word(machine, operand, 0);
    if (wide) {
        struct sass_value upper = sass_word(machine, operand, 1);
        value.bits |= upper.bits << 32;
        value.known &= upper.known;
        value.origins |= upper.origins;
    }
    return value;
}

struct sass_value sass_predicate(const struct sass_machine *machine,
                                 const struct sass_operand *operand)
{
    if (operand->kind == SASS_OPERAND_NONE)
        return sass_known(true);
    struct sass_value value = sass_word(machine, operand, 0);
    value.bits = (value.bits != 0) != operand->negated;
    return value;
}

struct sass_value sass_combine(enum sass_combination combination, struct sass_value a,
                               struct sass_value b)
{
    struct sass_value result = {.origins = a.origins | b.origins, .known = a.known && b.known};
    if (combination == SASS_COMBINE_XOR) {
        result.bits = a.bits ^ b.bits;
        return result;
    }
    uint64_t settling = combination == SASS_COMBINE_OR;
    bool settled = (a.known && a.bits == settling) || (b.known && b.bits == settling);
    result.known |= settled;
    result.bits = settled ? settling : !settling;
    return result;
}

struct sass_value sass_address_of(const struct sass_machine *machine,
                                  const struct sass_address *address)
{
    struct sass_value base = sass_integer(machine, &address->base, address->wide_base);
    struct sass_value uniform = sass_integer(machine, &address->uniform, address->wide_uniform);
    uint64_t sum = (base.bits << address->scale) + uniform.bits + (uint64_t)address->offset;
    /* The top byte of a shared address is the block's rank in its cluster. */
    const uint64_t window = (UINT64_C(1) << 24) - 1;
    if (address->space == SASS_SPACE_SHARED || address->space == SASS_SPACE_LOCAL)
        sum &= window;
    else if (address->space == SASS_SPACE_CONSTANT)
        sum = ((uint64_t)address->offset & ~(uint64_t)UINT32_MAX) | (uint16_t)sum;
    return (struct sass_value){.bits = sum,
                               .known = base.known && uniform.known,
                               .origins = base.origins | uniform.origins};
}

double sass_real(uint64_t bits, bool wide)
{
    float narrow;
    double whole;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&whole, &bits, sizeof whole);
    return wide ? whole : narrow;
}

enum sass_relation sass_order(uint64_t a, uint64_t b, bool wide, bool is_signed, bool real)
{
    if (real) {
        double left = sass_real(a, wide);
        double right = sass_real(b, wide);
        if (isunordered(left, right))
            return SASS_UNORDERED;
        if (left < right)
            return SASS_LESS;
        return left > right ? SASS_GREATER : SASS_EQUAL;
    }
    uint64_t bias = is_signed ? UINT64_C(1) << (wide ? 63 : 31) : 0;
    if (a == b)
        return SASS_EQUAL;
    return (a ^ bias) < (b ^ bias) ? SASS_LESS : SASS_GREATER;
}

static void write_slot(struct sass_machine *machine, const struct sass_operand *operand,
                       unsigned index, struct sass_value value, struct sass_value guard)
{
    if (operand->kind != SASS_OPERAND_SLOT || operand->slot + index >= SASS_SLOT_COUNT)
        return;
    struct sass_value *slot = &machine->slots[operand->slot + index];
    value.bits = (uint32_t)value.bits;
    value.origins |= guard.origins;
    if (!guard.known) {
        value.known &= slot->known && slot->bits == value.bits;
        value.origins |= slot->origins;
    }
    *slot = value;
}

static void unpack_predicates(struct sass_machine *machine,
                              const struct sass_instruction *instruction, struct sass_value packed,
                              struct sass_value guard)
{
    uint64_t mask = sass_word(machine, &instruction->sources[1], 0).bits;
    struct sass_operand first = {.kind = SASS_OPERAND_SLOT, .slot = SASS_SLOT_PREDICATE};
    for (unsigned i = 0; i < SASS_PREDICATE_COUNT; i++) {
        struct sass_value bit = packed;
        bit.bits = packed.bits >> i & 1;
        if (mask >> i & 1)
            write_slot(machine, &first, i, bit, guard);
    }
}

void sass_commit(struct sass_machine *machine, const struct sass_instruction *instruction,
                 const struct sass_effect *effect, struct sass_value guard)
{
    if (instruction->operation == SASS_UNPACK_PREDICATES)
        unpack_predicates(machine, instruction, effect->words[0], guard);
    for (unsigned i = 0; i < instruction->result_words; i++)
        write_slot(machine, &instruction->result, i, effect->words[i], guard);
    for (unsigned i = 0; i < COUNT_OF(effect->flags); i++)
        write_slot(machine, &instruction->flags[i], 0, effect->flags[i], guard);
}

void sass_skip(struct sass_machine *machine, const struct sass_instruction *instruction,
               struct sass_value guard)
{
    const struct sass_operand *targets[] = {&instruction->result, &instruction->flags[0]};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i]->kind == SASS_OPERAND_SLOT)
            machine->slots[targets[i]->slot].origins |= guard.origins & SASS_FROM_READS;
}
