#include "cubin/sass/loops.h"

#include <string.h>

#include "base/scope.h"
#include "cubin/cubin.h"

enum {
    CALLEE_LIMIT = 512, /* instructions */
    FORWARD = 1,
    BACKWARD = 2,
};

static void add_operand(struct sass_slots *slots, const struct sass_operand *operand,
                        unsigned words)
{
    for (unsigned i = 0; operand->kind == SASS_OPERAND_SLOT && i < words; i++) {
        unsigned slot = MINIMUM(operand->slot + i, SASS_SLOT_COUNT - 1U);
        slots->bits[slot / 64] |= UINT64_C(1) << slot % 64;
    }
}

static unsigned source_words(const struct sass_instruction *instruction, size_t source)
{
    switch (instruction->operation) {
    case SASS_STORE:
    case SASS_ATOMIC:
        return instruction->result_words;
    case SASS_SHIFT:
        return 1;
    case SASS_MULTIPLY_ADD:
        return instruction->wide && source == 2 ? 2 : 1;
    default:
        return instruction->wide ? 2 : 1;
    }
}

static void add_operands(struct sass_node *node, const struct sass_instruction *instruction)
{
    const struct sass_operand predicates = {.kind = SASS_OPERAND_SLOT, .slot = SASS_SLOT_PREDICATE};
    const struct sass_address *address = &instruction->address;
    for (size_t i = 0; i < COUNT_OF(instruction->sources); i++) {
        add_operand(&node->reads, &instruction->sources[i], source_words(instruction, i));
        add_operand(&node->reads, &instruction->formula.operands[i], 1U + instruction->wide);
        add_operand(&node->reads, &instruction->conditions[i], 1);
    }
    add_operand(&node->reads, &instruction->guard, 1);
    add_operand(&node->reads, &instruction->formula.condition, 1);
    add_operand(&node->reads, &address->base, 1U + address->wide_base);
    add_operand(&node->reads, &address->uniform, 1U + address->wide_uniform);
    add_operand(&node->writes, &instruction->result, instruction->result_words);
    for (size_t i = 0; i < COUNT_OF(instruction->flags); i++)
        add_operand(&node->writes, &instruction->flags[i], 1);
    if (instruction->operation == SASS_PACK_PREDICATES)
        add_operand(&node->reads, &predicates, SASS_PREDICATE_COUNT);
    if (instruction->operation == SASS_UNPACK_PREDICATES)
        add_operand(&node->writes, &predicates, SASS_PREDICATE_COUNT);
    /* Matrix instructions span more registers than they name. */
    node->opaque |= instruction->operation == SASS_UNKNOWN ||
                    (instruction->operation == SASS_MATH && instruction->result_words > 2);
}

/* Division and the like are calls to a run of arithmetic. */
static void add_callee(struct sass_node *node, struct sass_code *code)
{
    uint64_t start = node->instruction.target;
    uint64_t furthest = start;
    struct sass_instruction instruction;
    for (uint64_t pc = start; pc - start < (uint64_t)CALLEE_LIMIT * SASS_INSTRUCTION_SIZE &&
                              sass_fetch(code, pc, &instruction);
         pc += SASS_INSTRUCTION_SIZE) {
        enum sass_operation operation = instruction.operation;
        bool constant = operation == SASS_LOAD && instruction.address.space == SASS_SPACE_CONSTANT;
        if (operation >= SASS_LOAD && !constant && operation != SASS_RECONVERGE &&
            operation != SASS_BRANCH && operation != SASS_RETURN)
            break;
        add_operands(node, &instruction);
        if (operation == SASS_BRANCH)
            furthest = MAXIMUM(furthest, instruction.target);
        if (operation == SASS_RETURN && pc >= furthest &&
            instruction.guard.kind != SASS_OPERAND_SLOT)
            return;
    }
    node->opaque = true;
}

uint32_t sass_node_at(const struct sass_function *function, uint64_t pc)
{
    uint64_t index = (pc - function->start) / SASS_INSTRUCTION_SIZE;
    return index < function->count ? (uint32_t)index : SASS_NO_NODE;
}

/* The compiler leaves a long loop by a guarded call that never returns, just before the jump back.
 */
static bool is_jump_in_disguise(struct sass_function *function, const struct sass_instruction *call)
{
    struct sass_instruction following;
    return call->operation == SASS_CALL && call->guard.kind == SASS_OPERAND_SLOT &&
           call->sources[0].kind == SASS_OPERAND_NONE &&
           call->target == call->pc + 2 * (uint64_t)SASS_INSTRUCTION_SIZE &&
           sass_fetch(&function->code, call->pc + SASS_INSTRUCTION_SIZE, &following) &&
           following.operation == SASS_BRANCH;
}

static void add_node(struct sass_function *function, struct sass_node *node, uint64_t pc)
{
    struct sass_instruction *instruction = &node->instruction;
    node->next[0] = node->next[1] = SASS_NO_NODE;
    if (!sass_fetch(&function->code, pc, instruction))
        return;
    if (is_jump_in_disguise(function, instruction))
        instruction->operation = SASS_BRANCH;
    uint64_t next[2];
    for (size_t i = sass_successors(instruction, next); i-- > 0;)
        node->next[i] = sass_node_at(function, next[i]);
    add_operands(node, instruction);
    if (instruction->operation == SASS_CALL)
        add_callee(node, &function->code);
    function->jumps_indirectly |=
        instruction->operation == SASS_BRANCH && instruction->sources[0].kind != SASS_OPERAND_NONE;
}

struct sass_function *sass_function_create(struct sass_code code, uint64_t pc)
{
    const struct cubin_function *symbol = code.cubin ? cubin_function_at(code.cubin, pc) : NULL;
    uint64_t count = symbol ? symbol->size / SASS_INSTRUCTION_SIZE : 0;
    if (count == 0 || count > SASS_FUNCTION_LIMIT)
        return NULL;
    SCOPED_FREE struct sass_function *function = malloc(sizeof *function);
    SCOPED_FREE struct sass_node *nodes = calloc(count, sizeof *nodes);
    if (!function || !nodes)
        return NULL;
    *function =
        (struct sass_function){code, symbol->address, (uint32_t)count, .nodes = TAKE(nodes)};
    for (uint64_t i = 0; i < count; i++)
        add_node(function, &function->nodes[i], function->start + i * SASS_INSTRUCTION_SIZE);
    return TAKE(function);
}

static void destroy_loop(struct sass_loop *loop)
{
    free(loop->marks);
    free(loop->needed);
    free(loop);
}

void sass_function_destroy(struct sass_function *function)
{
    if (!function)
        return;
    vector_each (loop, &function->loops)
        destroy_loop(*loop);
    vector_deinit(&function->loops);
    free(function->nodes);
    free(function);
}

/* Within a loop, a way back to its header belongs to no inner one. */
static bool may_enter(const struct sass_loop *outer, uint32_t node)
{
    return node != SASS_NO_NODE &&
           (!outer || (node != outer->header && sass_loop_has(outer, node, SASS_MARK_MEMBER)));
}

/* Marks what `start` leads to, and which of that leads back to it. Code mostly runs downwards, so a
 * few sweeps settle each. */
static void mark_cycles(const struct sass_function *function, const struct sass_loop *outer,
                        uint32_t start, uint8_t *marks)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t node = 0; node < function->count; node++) {
            for (size_t i = 0; i < 2 && (marks[node] || node == start); i++) {
                uint32_t next = function->nodes[node].next[i];
                if (may_enter(outer, next) && !marks[next]) {
                    marks[next] = FORWARD;
                    changed |= next < node;
                }
            }
        }
    }
    if (!marks[start])
        return;
    marks[start] |= BACKWARD;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t node = function->count; node-- > 0;) {
            for (size_t i = 0; i < 2 && marks[node] == FORWARD; i++) {
                uint32_t next = function->nodes[node].next[i];
                if (next != SASS_NO_NODE && (marks[next] & BACKWARD)) {
                    marks[node] |= BACKWARD;
                    changed = true;
                }
            }
        }
    }
}

static void find_members(struct sass_loop *loop)
{
    const struct sass_function *function = loop->function;
    loop->first = loop->header = SASS_NO_NODE;
    for (uint32_t node = 0; node < function->count; node++) {
        loop->marks[node] = loop->marks[node] & BACKWARD ? SASS_MARK_MEMBER : 0;
        if (loop->marks[node]) {
            loop->first = MINIMUM(loop->first, node);
            loop->last = node;
        }
    }
    for (uint32_t node = 0; node < function->count; node++)
        for (size_t i = 0; i < 2 && !loop->marks[node]; i++)
            if (sass_loop_has(loop, function->nodes[node].next[i], SASS_MARK_MEMBER))
                loop->header = MINIMUM(loop->header, function->nodes[node].next[i]);
    if (loop->header == SASS_NO_NODE)
        loop->header = loop->first;
}

/* Deepens the nest if there is a further loop around `node`. False when out of memory. */
static bool find_inner_loop(struct sass_function *function, uint32_t node, struct sass_nest *nest)
{
    vector_each (known, &function->loops) {
        if ((*known)->depth == nest->depth && sass_loop_has(*known, node, SASS_MARK_MEMBER)) {
            nest->loops[nest->depth++] = *known;
            return true;
        }
    }
    if (node >= function->count)
        return false;
    SCOPED_FREE uint8_t *marks = calloc(MAXIMUM(function->count, 1U), 1);
    if (!marks)
        return false;
    mark_cycles(function, nest->depth ? nest->loops[nest->depth - 1] : NULL, node, marks);
    if (!marks[node])
        return true;
    struct sass_loop *loop = malloc(sizeof *loop);
    if (!loop)
        return false;
    *loop = (struct sass_loop){function, (uint32_t)nest->depth, .marks = TAKE(marks)};
    find_members(loop);
    if (!sass_slice(loop) || !vector_append(&function->loops, loop)) {
        destroy_loop(loop);
        return false;
    }
    nest->loops[nest->depth++] = loop;
    return true;
}

bool sass_find_nest(struct sass_function *function, uint64_t pc, struct sass_nest *nest)
{
    *nest = (struct sass_nest){0};
    uint32_t node = function ? sass_node_at(function, pc) : SASS_NO_NODE;
    if (node == SASS_NO_NODE)
        return false;
    for (size_t depth = 0; depth == nest->depth && depth < SASS_DEPTH_LIMIT; depth++)
        if (!find_inner_loop(function, node, nest))
            return false;
    return true;
}

bool sass_loop_is_collective(const struct sass_loop *loop)
{
    const struct sass_uses *body = &loop->body;
    const struct sass_uses *deciding = &loop->deciding;
    return (deciding->collective || (deciding->shared_loads && body->shared_stores)) &&
           !deciding->opaque && !deciding->clock && !body->polls &&
           !(deciding->local_loads && body->local_stores) &&
           !(deciding->global_loads && body->global_stores);
}
