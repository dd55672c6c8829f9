/* Finds a loop's index by running the shortest way round it a few times. */
#include "base/scope.h"
#include "cubin/sass/rounds.h"

/* The origins of what may differ between rounds, and of what does so other than by a stride. */
#define VARIES SASS_FROM_COUNTER
#define TANGLED UINT64_C(1)
/* Those of 64-bit arithmetic on what varies, and of the sign of a 32-bit number. */
#define WIDE UINT64_C(2)
#define SIGN UINT64_C(4)

enum {
    ROUNDS = 3,
    EXIT_LIMIT = 8,
    FEWEST_STEPS = 256, /* through the range of a number, for its place there to mean anything */
    SIGN_SHIFT = 31,
};

/* Fills `onward` with each member's next node on a shortest way to `goal` that does not write the
 * slot `spared`, which may be SASS_SLOT_COUNT for none. */
static void find_ways(const struct sass_loop *loop, uint32_t goal, size_t spared, uint32_t *onward,
                      uint32_t *distances)
{
    for (uint32_t node = loop->first; node <= loop->last; node++)
        distances[node] = onward[node] = SASS_NO_NODE;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t node = loop->last + 1; node-- > loop->first;) {
            if (sass_slots_have(&loop->function->nodes[node].writes, spared))
                continue;
            for (size_t i = 0; i < 2 && sass_loop_has(loop, node, SASS_MARK_MEMBER); i++) {
                uint32_t next = loop->function->nodes[node].next[i];
                if (!sass_loop_has(loop, next, SASS_MARK_MEMBER))
                    continue;
                uint32_t rest = next == goal ? 0 : distances[next];
                if (rest != SASS_NO_NODE && rest + 1 < distances[node]) {
                    distances[node] = rest + 1;
                    onward[node] = next;
                    changed = true;
                }
            }
        }
    }
}

static bool keeps_stride(const struct sass_instruction *instruction)
{
    switch (instruction->operation) {
    case SASS_MOVE:
    case SASS_ADD:
    case SASS_MULTIPLY_ADD:
    case SASS_SHIFT_ADD:
        return true;
    case SASS_SHIFT:
        return instruction->sources[1].kind == SASS_OPERAND_IMMEDIATE &&
               (!instruction->rightward || instruction->sources[1].value == SIGN_SHIFT);
    default:
        return false;
    }
}

static uint64_t origins_of(const struct sass_instruction *instruction)
{
    if (!keeps_stride(instruction))
        return TANGLED;
    if (instruction->operation == SASS_SHIFT)
        return instruction->rightward ? SIGN : 0;
    return instruction->extended || instruction->wide ? WIDE : 0;
}

static void mark_varying(struct sass_value *values, size_t count, uint64_t origins)
{
    for (size_t i = 0; i < count; i++)
        values[i].origins |= values[i].origins & VARIES ? origins : 0;
}

static void run_to(struct runner *runner, uint32_t node, uint32_t goal, const uint32_t *onward)
{
    do {
        const struct sass_node *at = &runner->loop->function->nodes[node];
        const struct sass_instruction *instruction = &at->instruction;
        if (instruction->operation == SASS_CALL) {
            runner_forget(runner, &at->writes);
        } else if (instruction->operation < SASS_BRANCH &&
                   sass_loop_has(runner->loop, node, SASS_MARK_DECIDES)) {
            struct sass_effect effect =
                runner_evaluate(runner, instruction, !instruction->coherent);
            mark_varying(effect.words, COUNT_OF(effect.words), origins_of(instruction));
            mark_varying(effect.flags, COUNT_OF(effect.flags), origins_of(instruction));
            runner_commit(&runner->machine, instruction, &effect);
        }
        node = onward[node];
    } while (node != goal && node != SASS_NO_NODE);
}

/* Another way round may set the index back. `on_way` is scratch space. */
static void distrust_other_ways(struct runner *runner, uint32_t exit, const uint32_t *onward,
                                uint32_t *on_way)
{
    const struct sass_loop *loop = runner->loop;
    for (uint32_t node = loop->first; node <= loop->last; node++)
        on_way[node] = false;
    for (uint32_t node = exit; node != SASS_NO_NODE && !on_way[node]; node = onward[node])
        on_way[node] = true;
    for (uint32_t node = loop->first; node <= loop->last; node++) {
        const struct sass_node *at = &loop->function->nodes[node];
        bool adds_to_itself = at->instruction.operation == SASS_ADD &&
                              sass_slots_have(&at->reads, at->instruction.result.slot);
        if (!on_way[node] && sass_loop_has(loop, node, SASS_MARK_DECIDES) && !adds_to_itself)
            runner_mark(runner, &at->writes, TANGLED);
    }
}

static uint64_t extend(const struct sass_comparison *test, uint64_t bits, bool is_signed)
{
    if (test->wide)
        return bits;
    return is_signed ? (uint64_t)(int32_t)bits : (uint32_t)bits;
}

static bool count_rounds(const struct sass_comparison *test, struct sass_index *index)
{
    uint64_t mask = test->wide ? UINT64_MAX : UINT32_MAX;
    bool rises = index->stride > 0;
    uint64_t step = rises ? (uint64_t)index->stride : 0 - (uint64_t)index->stride;
    uint64_t gap = (rises ? index->bound - index->value : index->value - index->bound) & mask;
    /* The rounds that were run in software may have gone past the end. */
    if (((0 - gap) & mask) / step <= ROUNDS && step <= mask / FEWEST_STEPS) {
        index->rounds_left = 0;
        return true;
    }
    index->rounds_left = gap / step;
    if (test->relation == SASS_EQUAL || test->relation == (SASS_LESS | SASS_GREATER))
        return gap % step == 0;
    enum sass_relation ahead = rises ? SASS_LESS : SASS_GREATER;
    uint64_t beyond = index->bound + (uint64_t)index->stride;
    /* Counting down to an unsigned 0 may stop there. Any other end of the range wraps round. */
    return sass_order(index->value & mask, index->bound & mask, test->wide, test->is_signed,
                      false) == ahead &&
           (sass_order(index->bound & mask, beyond & mask, test->wide, test->is_signed, false) ==
                ahead ||
            (index->bound == 0 && gap % step == 0));
}

/* A 32-bit index may be compared with a 64-bit bound that it wraps round before. */
static bool can_reach(const struct sass_comparison *test, uint64_t origins, uint64_t bound)
{
    return !test->wide || (origins & WIDE) ||
           bound == (origins & SIGN ? (uint64_t)(int32_t)bound : (uint32_t)bound);
}

static bool read_index(const struct sass_comparison *tests, struct sass_index *index)
{
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t side = 0; side < 2; side++)
            if (!tests[round].made || tests[round].real || !tests[round].sides[side].known ||
                (tests[round].sides[side].origins & TANGLED))
                return false;
    size_t side = tests[0].sides[0].bits == tests[1].sides[0].bits;
    uint64_t stride = extend(tests, tests[1].sides[side].bits - tests[0].sides[side].bits, true);
    if (stride == 0 || tests[0].sides[!side].bits != tests[2].sides[!side].bits ||
        stride != extend(tests, tests[2].sides[side].bits - tests[1].sides[side].bits, true))
        return false;
    index->value = extend(tests, tests->sides[side].bits, tests->is_signed);
    index->bound = extend(tests, tests->sides[!side].bits, tests->is_signed);
    index->stride = (int64_t)stride;
    return can_reach(tests, tests->sides[side].origins, index->bound) && count_rounds(tests, index);
}

static bool may_stall(const struct sass_loop *loop, uint32_t *onward)
{
    for (size_t slot = 0; slot < SASS_SLOT_PREDICATE; slot++) {
        if (!sass_slots_have(&loop->carried, slot))
            continue;
        find_ways(loop, loop->header, slot, onward, onward + loop->function->count);
        if (onward[loop->header] != SASS_NO_NODE)
            return true;
    }
    return false;
}

bool sass_find_index(const struct sass_loop *loop, const struct sass_machine *machine,
                     struct sass_index *index)
{
    const struct sass_function *function = loop->function;
    uint32_t start = sass_node_at(function, machine->pc);
    SCOPED_FREE struct runner *runner = malloc(sizeof *runner);
    SCOPED_FREE uint32_t *onward = calloc(function->count, 2 * sizeof *onward);
    if (!runner || !onward || !sass_loop_has(loop, start, SASS_MARK_MEMBER))
        return false;
    size_t exits = 0;
    for (uint32_t exit = loop->first; exit <= loop->last && exits < EXIT_LIMIT; exit++) {
        if (!sass_loop_has(loop, exit, SASS_MARK_EXITS))
            continue;
        exits++;
        *runner = (struct runner){loop, .machine = *machine};
        runner_mark(runner, &loop->written, VARIES);
        find_ways(loop, exit, SASS_SLOT_COUNT, onward, onward + function->count);
        distrust_other_ways(runner, exit, onward, onward + function->count);
        if (start != exit)
            run_to(runner, start, exit, onward);
        struct sass_comparison tests[ROUNDS];
        for (size_t round = 0; round < ROUNDS; round++) {
            run_to(runner, exit, exit, onward);
            tests[round] = runner_comparison(runner, &function->nodes[exit].instruction);
        }
        index->exit = function->nodes[exit].instruction.pc;
        if (read_index(tests, index)) {
            index->may_stall = may_stall(loop, onward);
            return true;
        }
    }
    return false;
}
