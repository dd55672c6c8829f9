/* How many low bits of each register a loop's exit depends on. */
#include "base/scope.h"
#include "cubin/sass/runner.h"

enum {
    WHOLE = 32,
    TRUTH_TABLE_A_AND_B = 0xc0,
};

static uint8_t width_of_mask(const struct runner *runner, const struct sass_operand *operand)
{
    struct sass_value mask = sass_word(&runner->machine, operand, 0);
    if (!mask.known || (operand->kind == SASS_OPERAND_SLOT &&
                        sass_slots_have(&runner->loop->written, operand->slot)))
        return WHOLE;
    return mask.bits ? (uint8_t)(WHOLE - __builtin_clz((uint32_t)mask.bits)) : 0;
}

/* The low bits of a sum, a product or a bitwise result depend on no higher ones. */
static uint8_t width_of_sources(const struct runner *runner,
                                const struct sass_instruction *instruction, const uint8_t *widths)
{
    enum sass_operation operation = instruction->operation;
    if (instruction->result.kind != SASS_OPERAND_SLOT || instruction->wide || instruction->high ||
        instruction->flags[0].kind == SASS_OPERAND_SLOT ||
        instruction->flags[1].kind == SASS_OPERAND_SLOT ||
        (operation != SASS_MOVE && operation != SASS_ADD && operation != SASS_MULTIPLY_ADD &&
         operation != SASS_LOGIC))
        return WHOLE;
    uint8_t width = widths[instruction->result.slot];
    for (size_t i = 0; i < 2; i++)
        if (operation == SASS_LOGIC && instruction->modifier == TRUTH_TABLE_A_AND_B)
            width = MINIMUM(width, width_of_mask(runner, &instruction->sources[i]));
    return width;
}

void runner_find_widths(const struct runner *runner, uint8_t widths[SASS_SLOT_COUNT])
{
    const struct sass_loop *loop = runner->loop;
    for (size_t slot = 0; slot < SASS_SLOT_COUNT; slot++)
        widths[slot] = slot < SASS_SLOT_PREDICATE ? 0 : WHOLE;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t index = loop->last + 1; index-- > loop->first;) {
            const struct sass_node *node = &loop->function->nodes[index];
            if (!sass_loop_has(loop, index, SASS_MARK_DECIDES))
                continue;
            uint8_t width = width_of_sources(runner, &node->instruction, widths);
            for (size_t word = 0; word < COUNT_OF(node->reads.bits); word++) {
                for (uint64_t left = node->reads.bits[word]; left; left &= left - 1) {
                    uint8_t *kept = &widths[word * 64 + (size_t)__builtin_ctzll(left)];
                    changed |= width > *kept;
                    *kept = MAXIMUM(*kept, width);
                }
            }
        }
    }
}
