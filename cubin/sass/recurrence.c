/* Runs a thread round its loop until the state that decides the exit is one that it has had. */
#include <math.h>
#include <string.h>

#include "base/scope.h"
#include "cubin/sass/rounds.h"

#define FROM_STATE SASS_FROM_COUNTER
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

enum {
    ROUND_LIMIT = 1024,
    STEP_LIMIT = 1 << 16,
    UNKNOWN_ROUND_LIMIT = 3,
    ACCESS_LIMIT = 256,
    LOAD_BITS = 60, /* of a value's origins */
    WORD_SIZE = 4,
};

/* Words of global memory; the first so many stand for all. */
struct words {
    size_t count;
    uint64_t items[ACCESS_LIMIT];
};

struct search {
    struct runner runner;
    uint8_t widths[SASS_SLOT_COUNT];
    uint32_t steps_left;
    struct sass_recurrence found;
    size_t load_count;
    uint64_t loads[LOAD_BITS];
    uint64_t address_origins[LOAD_BITS];
    uint64_t polling_loads; /* a bit each, by the order of `loads` */
    uint64_t linking_loads;
    size_t tested_count;
    uint64_t tested[ROUND_LIMIT][2]; /* the sides of `found.test` in each round */
    uint64_t test_pc;
    uint64_t contents; /* a hash of the words that were loaded, in any order */
    struct words read;
    struct words stored;
    uint64_t states[ROUND_LIMIT];
};

static bool has_word(const struct words *words, uint64_t word)
{
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i] == word)
            return true;
    return false;
}

static void add_words(struct words *words, struct sass_value address, size_t size)
{
    for (size_t offset = 0; address.known && offset < size; offset += WORD_SIZE) {
        uint64_t word = (address.bits + offset) / WORD_SIZE;
        if (words->count < ACCESS_LIMIT && !has_word(words, word))
            words->items[words->count++] = word;
    }
}

static void add_value(struct sass_recurrence *found, uint64_t value)
{
    for (size_t i = 0; i < found->value_count; i++)
        if (found->values[i] == value)
            return;
    if (found->value_count < SASS_VALUE_LIMIT)
        found->values[found->value_count++] = value;
    else
        found->more_values = true;
}

static void note_load(struct search *search, const struct sass_instruction *load,
                      struct sass_effect *effect)
{
    struct sass_value address = sass_address_of(&search->runner.machine, &load->address);
    size_t index = 0;
    while (index < search->load_count && search->loads[index] != load->pc)
        index++;
    index = MINIMUM(index, LOAD_BITS - 1U);
    search->loads[index] = load->pc;
    search->load_count = MAXIMUM(search->load_count, index + 1);
    uint64_t bit = UINT64_C(1) << index;
    for (size_t i = 0; i < COUNT_OF(effect->words); i++)
        effect->words[i].origins |= bit;
    if (!effect->words[0].known)
        return;
    search->address_origins[index] = address.origins;
    for (size_t i = 0; i < load->result_words; i++)
        search->contents += effect->words[i].bits * ((address.bits + i) * HASH_MULTIPLIER | 1);
    search->found.reads = true;
    search->found.indexed |= (address.origins & FROM_STATE) != 0;
    add_words(&search->read, address, load->size);
    /* A load from shared memory has no volatile form. */
    if (load->coherent || load->address.space == SASS_SPACE_SHARED)
        search->polling_loads |= bit;
    if (address.origins & bit) {
        search->linking_loads |= bit;
        search->found.link_address = load->address.space == SASS_SPACE_SHARED ? 0 : address.bits;
        add_value(&search->found,
                  effect->words[0].bits |
                      (load->size == 2 * WORD_SIZE ? effect->words[1].bits << 32 : 0));
    }
}

static bool is_trusted(const struct sass_loop *loop, const struct sass_instruction *load)
{
    if (load->address.space == SASS_SPACE_SHARED)
        return !loop->body.shared_stores;
    return load->address.space != SASS_SPACE_LOCAL || !loop->body.local_stores;
}

static void note_reals(struct search *search, const struct sass_instruction *comparison)
{
    for (unsigned i = 0; i < 2; i++) {
        double real;
        if (comparison->formula.operands[i].kind != SASS_OPERAND_IMMEDIATE &&
            sass_real_operand(&search->runner.machine, comparison, i, &real)) {
            search->found.has_nan |= isnan(real) != 0;
            search->found.has_infinity |= isinf(real) != 0;
        }
    }
}

static void compute(struct search *search, const struct sass_instruction *instruction, bool decides)
{
    struct runner *runner = &search->runner;
    enum sass_operation operation = instruction->operation;
    enum sass_space space = instruction->address.space;
    struct sass_value guard = sass_predicate(&runner->machine, &instruction->guard);
    if (guard.known && !guard.bits)
        return;
    if (operation == SASS_STORE || operation == SASS_ATOMIC)
        add_words(&search->stored, sass_address_of(&runner->machine, &instruction->address),
                  instruction->size);
    struct sass_effect effect =
        runner_evaluate(runner, instruction, decides && is_trusted(runner->loop, instruction));
    if (decides && operation == SASS_LOAD && space != SASS_SPACE_CONSTANT &&
        space != SASS_SPACE_LOCAL)
        note_load(search, instruction, &effect);
    if (decides && instruction->formula.kind == SASS_FORMULA_COMPARE)
        note_reals(search, instruction);
    /* A word that only steers a search is no link. */
    if (operation == SASS_COMPARE || instruction->formula.kind == SASS_FORMULA_COMPARE)
        for (size_t i = 0; i < COUNT_OF(effect.flags); i++)
            effect.flags[i].origins &= SASS_FROM_ESTIMATE | FROM_STATE;
    runner_commit(&runner->machine, instruction, &effect);
}

/* Goes on from where the ways of a jump meet. */
static uint32_t skip(struct search *search, uint32_t jump)
{
    const struct sass_loop *loop = search->runner.loop;
    uint32_t first;
    uint32_t end = sass_skip_span(loop, jump, &first);
    for (uint32_t node = first; node < end && node <= loop->last; node++) {
        if (node == loop->header && node != jump)
            return SASS_NO_NODE;
        search->found.decided &= !sass_loop_has(loop, node, SASS_MARK_EXITS);
        if (sass_loop_has(loop, node, SASS_MARK_MEMBER))
            runner_forget(&search->runner, &loop->function->nodes[node].writes);
    }
    return end < loop->function->count ? end : SASS_NO_NODE;
}

static void note_exit(struct search *search, const struct sass_instruction *jump)
{
    struct sass_comparison test = runner_comparison(&search->runner, jump);
    if (!test.made || (search->found.test.made && search->test_pc != jump->pc))
        return;
    search->found.test = test;
    search->test_pc = jump->pc;
    if (search->tested_count < ROUND_LIMIT) {
        search->tested[search->tested_count][0] = test.sides[0].bits;
        search->tested[search->tested_count++][1] = test.sides[1].bits;
    }
}

static void call(struct search *search, const struct sass_node *node, bool decides)
{
    struct runner *runner = &search->runner;
    struct sass_value taken = runner_condition(&runner->machine, &node->instruction);
    if (taken.known && !taken.bits)
        return;
    runner->machine.pc = node->instruction.target;
    if (!decides || !taken.known ||
        !sass_finish_call(runner->loop->function->code, &runner->machine))
        runner_forget(runner, &node->writes);
}

/* Runs one node, and gives the next. */
static uint32_t advance(struct search *search, uint32_t index)
{
    const struct sass_loop *loop = search->runner.loop;
    const struct sass_node *node = &loop->function->nodes[index];
    const struct sass_instruction *instruction = &node->instruction;
    bool decides = sass_loop_has(loop, index, SASS_MARK_DECIDES);
    if (instruction->operation == SASS_CALL)
        call(search, node, decides);
    else if (instruction->operation < SASS_BRANCH)
        compute(search, instruction, decides);
    if (instruction->operation < SASS_BRANCH || instruction->operation == SASS_CALL)
        return node->next[0];

    struct sass_value taken = runner_condition(&search->runner.machine, instruction);
    uint32_t target = instruction->operation == SASS_BRANCH ? node->next[0] : SASS_NO_NODE;
    uint32_t following = sass_node_at(loop->function, instruction->pc + SASS_INSTRUCTION_SIZE);
    bool exits = sass_loop_has(loop, index, SASS_MARK_EXITS);
    search->found.estimated |= decides && (taken.origins & SASS_FROM_ESTIMATE);
    if (exits)
        note_exit(search, instruction);
    if (taken.known && (decides || !sass_is_choice(instruction)))
        return taken.bits ? target : following;
    if (!exits)
        return skip(search, index);
    search->found.decided = false;
    return sass_loop_has(loop, target, SASS_MARK_MEMBER) ? target : following;
}

/* To the header. False when the thread leaves the loop, or cannot be followed. */
static bool finish_round(struct search *search, uint32_t node)
{
    const struct sass_loop *loop = search->runner.loop;
    do {
        if (!search->steps_left || !sass_loop_has(loop, node, SASS_MARK_MEMBER))
            return false;
        search->steps_left--;
        node = advance(search, node);
    } while (node != loop->header);
    return true;
}

/* 0 when a part of it is unknown. */
static uint64_t hash_state(const struct search *search)
{
    const struct runner *runner = &search->runner;
    uint64_t hash = 1;
    for (size_t slot = 0; slot < SASS_SLOT_COUNT; slot++) {
        if (!sass_slots_have(&runner->loop->carried, slot))
            continue;
        if (!runner->machine.slots[slot].known)
            return 0;
        uint64_t bits =
            runner->machine.slots[slot].bits & ((UINT64_C(1) << search->widths[slot]) - 1);
        hash = (hash ^ hash >> 32 ^ bits) * HASH_MULTIPLIER + slot;
    }
    return hash ? hash : 1;
}

static uint32_t find_period(struct search *search, uint32_t start)
{
    uint32_t unknown = 0;
    for (uint32_t round = 0; round < ROUND_LIMIT && unknown < UNKNOWN_ROUND_LIMIT; round++) {
        if (!finish_round(search, round ? search->runner.loop->header : start))
            return 0;
        uint64_t state = search->states[round] = hash_state(search);
        unknown += state == 0;
        for (uint32_t earlier = round; state && earlier-- > 0;)
            if (search->states[earlier] == state)
                return round - earlier;
    }
    return 0;
}

static void list_tested_values(struct search *search)
{
    bool right_varies = false;
    for (size_t i = 1; i < search->tested_count; i++)
        right_varies |= search->tested[i][1] != search->tested[0][1];
    for (size_t i = 0; i < search->tested_count && !search->found.test.real; i++)
        add_value(&search->found, search->tested[i][right_varies]);
}

/* So that the list does not depend on where the thread was found. */
static void start_at_least(struct sass_recurrence *found)
{
    size_t least = 0;
    uint64_t values[SASS_VALUE_LIMIT];
    memcpy(values, found->values, sizeof values);
    for (size_t i = 0; i < found->value_count && !found->more_values; i++)
        least = values[i] < values[least] ? i : least;
    for (size_t i = 0; i < found->value_count; i++)
        found->values[i] = values[(least + i) % found->value_count];
}

/* Goes through the period once more, to say what happens in it. */
static bool describe_period(struct search *search, uint32_t period)
{
    struct sass_recurrence *found = &search->found;
    *found = (struct sass_recurrence){period, UINT64_MAX, .decided = true};
    search->tested_count = 0;
    search->contents = 0;
    runner_mark(&search->runner, &search->runner.loop->carried, FROM_STATE);
    for (uint32_t round = 0; round < period; round++) {
        if (!finish_round(search, search->runner.loop->header))
            return false;
        found->signature = MINIMUM(found->signature, hash_state(search));
    }
    for (size_t i = 0; i < search->read.count; i++)
        if (has_word(&search->stored, search->read.items[i]))
            return false;
    found->signature += search->contents;
    found->links = search->linking_loads;
    for (size_t i = 0; i < search->load_count; i++)
        found->polls |= (search->polling_loads >> i & 1) &&
                        !(search->address_origins[i] & search->linking_loads);
    if (!found->links)
        list_tested_values(search);
    start_at_least(found);
    return true;
}

bool sass_find_recurrence(const struct sass_loop *loop, const struct sass_machine *machine,
                          uint32_t *budget, struct sass_recurrence *recurrence)
{
    if (!loop->has_exit) {
        *recurrence = (struct sass_recurrence){.period = 1, .decided = true};
        return !loop->deciding.opaque;
    }
    SCOPED_FREE struct search *search = calloc(1, sizeof *search);
    if (!search || loop->deciding.opaque)
        return false;
    uint32_t steps = MINIMUM(*budget, (uint32_t)STEP_LIMIT);
    search->runner.loop = loop;
    search->runner.machine = *machine;
    search->steps_left = steps;
    runner_find_widths(&search->runner, search->widths);
    uint32_t period = find_period(search, sass_node_at(loop->function, machine->pc));
    bool repeats = period && describe_period(search, period);
    *budget -= steps - search->steps_left;
    *recurrence = search->found;
    return repeats;
}
