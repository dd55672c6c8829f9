/* Works backwards from a loop's exits to the instructions and registers that they depend on. */
#include <string.h>

#include "base/scope.h"
#include "cubin/sass/loops.h"

enum {
    GUARDED_REACH = 32 /* instructions */
};

bool sass_is_choice(const struct sass_instruction *jump)
{
    return jump->operation >= SASS_BRANCH && jump->operation != SASS_CALL &&
           (jump->guard.kind == SASS_OPERAND_SLOT ||
            jump->conditions[0].kind == SASS_OPERAND_SLOT ||
            jump->conditions[1].kind == SASS_OPERAND_SLOT);
}

/* The way to the copy for diverged warps comes back to the same place. */
static bool is_never_taken(const struct sass_instruction *jump)
{
    return jump->conditions[1].kind == SASS_OPERAND_IMMEDIATE && !jump->conditions[1].value;
}

static bool leaves(const struct sass_loop *loop, uint32_t index)
{
    const struct sass_node *node = &loop->function->nodes[index];
    if (!sass_is_choice(&node->instruction))
        return false;
    return !sass_loop_has(loop, node->next[0], SASS_MARK_MEMBER) ||
           !sass_loop_has(loop, node->next[1], SASS_MARK_MEMBER);
}

uint32_t sass_skip_span(const struct sass_loop *loop, uint32_t jump, uint32_t *first)
{
    uint32_t low = jump;
    uint32_t end = jump + 1;
    for (uint32_t index = jump; index < end && index <= loop->last; index++) {
        const struct sass_node *node = &loop->function->nodes[index];
        uint32_t target = node->next[0];
        if (node->instruction.operation != SASS_BRANCH || is_never_taken(&node->instruction) ||
            !sass_loop_has(loop, index, SASS_MARK_MEMBER) || target == SASS_NO_NODE)
            continue;
        end = MAXIMUM(end, target);
        if (target < low) {
            low = target;
            index = low - 1;
        }
    }
    *first = low;
    return end;
}

static bool guards_a_decision(const struct sass_loop *loop, uint32_t jump)
{
    uint32_t first;
    uint32_t end = sass_skip_span(loop, jump, &first);
    if (!sass_loop_has(loop, end <= loop->last ? end : SASS_NO_NODE, SASS_MARK_MEMBER))
        return true;
    for (uint32_t index = first; index < end; index++)
        if (index == loop->header ? index != jump : sass_loop_has(loop, index, SASS_MARK_DECIDES))
            return true;
    return false;
}

static bool replaces_its_results(const struct sass_instruction *instruction)
{
    return instruction->guard.kind != SASS_OPERAND_SLOT && instruction->operation != SASS_CALL &&
           instruction->operation != SASS_UNPACK_PREDICATES;
}

/* Whether a guarded instruction's result is used only under the same guard, just after it. What the
 * register held before is then of no use. */
static bool serves_only_its_guard(const struct sass_loop *loop, uint32_t index, size_t slot)
{
    const struct sass_node *nodes = loop->function->nodes;
    const struct sass_operand *guard = &nodes[index].instruction.guard;
    for (uint32_t next = index + 1; next <= loop->last && next - index < GUARDED_REACH; next++) {
        const struct sass_instruction *user = &nodes[next].instruction;
        if (!sass_slots_have(&loop->needed[next - loop->first], slot))
            return true;
        bool same_guard = user->guard.kind == SASS_OPERAND_SLOT &&
                          user->guard.slot == guard->slot && user->guard.negated == guard->negated;
        if (user->operation >= SASS_BRANCH ||
            sass_slots_have(&nodes[next - 1].writes, guard->slot) ||
            (sass_slots_have(&nodes[next].reads, slot) && !same_guard))
            return false;
    }
    return false;
}

static void drop_guarded_results(const struct sass_loop *loop, uint32_t index,
                                 struct sass_slots *needed)
{
    const struct sass_instruction *instruction = &loop->function->nodes[index].instruction;
    if (instruction->guard.kind != SASS_OPERAND_SLOT ||
        instruction->result.kind != SASS_OPERAND_SLOT)
        return;
    size_t end = MINIMUM((size_t)instruction->result.slot + instruction->result_words,
                         (size_t)SASS_SLOT_COUNT);
    /* Under a guard that the loop leaves alone, a register's one writer runs always or never. */
    bool steady = !sass_slots_have(&loop->written, instruction->guard.slot);
    for (size_t slot = instruction->result.slot; slot < end; slot++)
        if ((steady && !sass_slots_have(&loop->rewritten, slot)) ||
            serves_only_its_guard(loop, index, slot))
            needed->bits[slot / 64] &= ~(UINT64_C(1) << slot % 64);
}

/* Returns whether anything changed. */
static bool pass_back(struct sass_loop *loop, uint32_t index)
{
    const struct sass_node *node = &loop->function->nodes[index];
    struct sass_slots needed = {0};
    bool decided = loop->marks[index] & SASS_MARK_DECIDES;
    bool decides = decided;
    for (size_t word = 0; word < COUNT_OF(needed.bits); word++) {
        for (size_t i = 0; i < 2; i++)
            if (sass_loop_has(loop, node->next[i], SASS_MARK_MEMBER))
                needed.bits[word] |= loop->needed[node->next[i] - loop->first].bits[word];
        decides |= (needed.bits[word] & node->writes.bits[word]) != 0;
    }
    const struct sass_instruction *instruction = &node->instruction;
    bool shared = instruction->address.space == SASS_SPACE_SHARED;
    bool stores = instruction->operation == SASS_STORE || instruction->operation == SASS_ATOMIC;
    /* A block reduces through shared memory. */
    decides = decides || (shared && stores && loop->deciding.shared_loads) ||
              (sass_is_choice(instruction) && guards_a_decision(loop, index));
    loop->deciding.shared_loads |= decides && shared && instruction->operation == SASS_LOAD;
    drop_guarded_results(loop, index, &needed);
    for (size_t word = 0; decides && word < COUNT_OF(needed.bits); word++) {
        if (replaces_its_results(instruction))
            needed.bits[word] &= ~node->writes.bits[word];
        needed.bits[word] |= node->reads.bits[word];
    }
    struct sass_slots *kept = &loop->needed[index - loop->first];
    bool changed = decides != decided || memcmp(kept, &needed, sizeof needed) != 0;
    loop->marks[index] |= decides ? SASS_MARK_DECIDES : 0;
    *kept = needed;
    return changed;
}

static void add_uses(struct sass_uses *uses, const struct sass_node *node)
{
    const struct sass_instruction *instruction = &node->instruction;
    enum sass_operation operation = instruction->operation;
    enum sass_space space = instruction->address.space;
    bool global = space == SASS_SPACE_GLOBAL || space == SASS_SPACE_GENERIC;
    bool loads = operation == SASS_LOAD || operation == SASS_ATOMIC;
    bool stores = operation == SASS_STORE || operation == SASS_ATOMIC;
    uses->global_loads |= loads && global;
    uses->shared_loads |= loads && space == SASS_SPACE_SHARED;
    uses->local_loads |= loads && space == SASS_SPACE_LOCAL;
    uses->global_stores |= (stores && global) || operation == SASS_TRANSFER;
    uses->shared_stores |= (stores && space == SASS_SPACE_SHARED) || operation == SASS_TRANSFER;
    uses->local_stores |= stores && space == SASS_SPACE_LOCAL;
    uses->polls |= sass_is_coherent_read(instruction) ||
                   (instruction->mnemonic && strcmp(instruction->mnemonic, "MEMBAR") == 0);
    uses->collective |= operation == SASS_SHUFFLE || operation == SASS_VOTE ||
                        operation == SASS_COLLECTIVE || operation == SASS_BARRIER;
    uses->barriers |= operation == SASS_BARRIER;
    uses->reals |= instruction->formula.kind == SASS_FORMULA_COMPARE;
    uses->clock |= operation == SASS_SLEEP || (operation == SASS_READ_SPECIAL &&
                                               instruction->modifier >= SASS_SPECIAL_CLOCK_FIRST &&
                                               instruction->modifier <= SASS_SPECIAL_CLOCK_LAST);
    uses->opaque |= node->opaque;
}

static void sum_up(struct sass_loop *loop)
{
    bool has_hidden_effects = false;
    loop->deciding = (struct sass_uses){0};
    for (uint32_t index = loop->first; index <= loop->last; index++) {
        const struct sass_node *node = &loop->function->nodes[index];
        if (!sass_loop_has(loop, index, SASS_MARK_MEMBER))
            continue;
        add_uses(&loop->body, node);
        if (sass_loop_has(loop, index, SASS_MARK_DECIDES))
            add_uses(&loop->deciding, node);
        loop->shared_is_scratch |= loop->deciding.shared_stores && !loop->deciding.shared_loads;
        has_hidden_effects |= node->opaque && node->instruction.operation != SASS_MATH;
    }
    loop->deciding.opaque |= has_hidden_effects || (loop->body.opaque && loop->deciding.reals) ||
                             loop->function->jumps_indirectly;
    for (size_t word = 0; word < COUNT_OF(loop->carried.bits); word++)
        loop->carried.bits[word] =
            loop->written.bits[word] & loop->needed[loop->header - loop->first].bits[word];
}

bool sass_slice(struct sass_loop *loop)
{
    loop->needed = calloc(loop->last - loop->first + 1, sizeof *loop->needed);
    if (!loop->needed)
        return false;
    for (uint32_t index = loop->first; index <= loop->last; index++) {
        if (!sass_loop_has(loop, index, SASS_MARK_MEMBER))
            continue;
        const struct sass_slots *writes = &loop->function->nodes[index].writes;
        for (size_t word = 0; word < COUNT_OF(writes->bits); word++) {
            loop->rewritten.bits[word] |= loop->written.bits[word] & writes->bits[word];
            loop->written.bits[word] |= writes->bits[word];
        }
        if (leaves(loop, index)) {
            loop->marks[index] |= SASS_MARK_EXITS | SASS_MARK_DECIDES;
            loop->has_exit = true;
        }
    }
    for (bool changed = loop->has_exit; changed;) {
        changed = false;
        for (uint32_t index = loop->last + 1; index-- > loop->first;)
            if (sass_loop_has(loop, index, SASS_MARK_MEMBER))
                changed |= pass_back(loop, index);
    }
    sum_up(loop);
    return true;
}
