/* What each operation computes. */
#include "base/scope.h"
#include "cubin/sass/machine.h"

typedef unsigned __int128 uint128;

/* An instruction's inputs, and an effect that starts out known if they all are. */
struct work {
    const struct sass_machine *machine;
    const struct sass_instruction *instruction;
    struct sass_value sources[3];
    struct sass_value conditions[3];
    struct sass_effect effect;
};

static void set_result(struct work *work, uint64_t bits)
{
    work->effect.words[0].bits = (uint32_t)bits;
    work->effect.words[1].bits = bits >> 32;
}

static void forget(struct work *work, uint64_t origins)
{
    struct sass_value unknown = {.origins = work->effect.words[0].origins | origins};
    work->effect = (struct sass_effect){{unknown, unknown, unknown, unknown}, {unknown, unknown}};
}

static uint64_t extend(uint64_t word, bool is_signed)
{
    return is_signed ? (uint64_t)(int32_t)word : (uint32_t)word;
}

/* A negated term is its complement plus one; in an upper word, the one comes in as the carry. */
static uint128 term(const struct work *work, size_t source, uint64_t bits)
{
    const struct sass_instruction *instruction = work->instruction;
    uint64_t mask = instruction->wide ? UINT64_MAX : UINT32_MAX;
    if (!instruction->sources[source].negated)
        return bits & mask;
    return (uint128)(~bits & mask) + !instruction->extended;
}

static void finish_sum(struct work *work, uint128 sum)
{
    const struct sass_instruction *instruction = work->instruction;
    for (size_t i = 0; i < 2; i++)
        if (instruction->conditions[i].kind != SASS_OPERAND_NONE)
            sum += work->conditions[i].bits;
    uint64_t carries = (uint64_t)(sum >> (instruction->wide ? 64 : 32));
    set_result(work, (uint64_t)sum);
    work->effect.flags[0].bits = carries > 0;
    work->effect.flags[1].bits = carries > 1;
}

static void add(struct work *work)
{
    uint128 sum = 0;
    for (size_t i = 0; i < COUNT_OF(work->sources); i++)
        sum += term(work, i, work->sources[i].bits);
    finish_sum(work, sum);
}

static void multiply_add(struct work *work)
{
    const struct sass_instruction *instruction = work->instruction;
    uint64_t product = extend(work->sources[0].bits, instruction->is_signed) *
                       extend(work->sources[1].bits, instruction->is_signed);
    finish_sum(work, term(work, 0, product) + term(work, 2, work->sources[2].bits));
    if (instruction->high)
        set_result(work, work->effect.words[1].bits);
    /* IMAD.MOV, the compiler's other way to copy. */
    work->effect.words[0].verbatim = work->sources[2].verbatim &&
                                     !instruction->sources[2].negated &&
                                     instruction->sources[0].kind == SASS_OPERAND_IMMEDIATE;
}

static void shift_add(struct work *work)
{
    const struct sass_instruction *instruction = work->instruction;
    uint64_t whole = extend(work->sources[0].bits, instruction->is_signed) | work->sources[2].bits
                                                                                 << 32;
    uint64_t shifted = whole << instruction->modifier >> (instruction->high ? 32 : 0);
    finish_sum(work, term(work, 0, shifted) + term(work, 1, work->sources[1].bits));
}

static void logic(struct work *work)
{
    uint32_t result = 0;
    for (unsigned row = 0; row < 8; row++) {
        uint32_t matching = work->instruction->modifier >> row & 1 ? UINT32_MAX : 0;
        for (unsigned i = 0; i < 3; i++)
            matching &=
                (uint32_t)(row >> (2 - i) & 1 ? work->sources[i].bits : ~work->sources[i].bits);
        result |= matching;
    }
    set_result(work, result);
    work->effect.flags[0].bits = result != 0;
    work->effect.flags[0] =
        sass_combine(work->instruction->combination, work->effect.flags[0], work->conditions[0]);
}

static void shift(struct work *work)
{
    const struct sass_instruction *instruction = work->instruction;
    uint64_t width = instruction->wide ? 64 : 32;
    uint64_t count = work->sources[1].bits;
    count = instruction->wraps ? count % width : MINIMUM(count, width);
    uint64_t whole = work->sources[2].bits << 32 | work->sources[0].bits;
    uint128 extended = instruction->is_signed ? (uint128)(__int128)(int64_t)whole : whole;
    uint64_t shifted = (uint64_t)(instruction->rightward ? extended >> count : extended << count);
    set_result(work, instruction->high ? shifted >> 32 : shifted);
}

static void permute(struct work *work)
{
    uint64_t bytes = work->sources[2].bits << 32 | work->sources[0].bits;
    uint64_t result = 0;
    for (unsigned i = 0; i < 4; i++) {
        uint64_t selector = work->sources[1].bits >> 4 * i;
        uint8_t byte = (uint8_t)(bytes >> 8 * (selector & 7));
        if (selector & 8)
            byte = byte > INT8_MAX ? UINT8_MAX : 0;
        result |= (uint64_t)byte << 8 * i;
    }
    set_result(work, result);
    work->effect.words[0].verbatim = work->sources[0].verbatim && result == work->sources[0].bits;
}

static void choose(struct work *work)
{
    if (!work->conditions[0].known)
        return;
    work->effect.words[0] = work->sources[work->conditions[0].bits ? 0 : 1];
    work->effect.words[0].origins |= work->conditions[0].origins;
}

static void compare(struct work *work)
{
    const struct sass_instruction *instruction = work->instruction;
    const struct sass_value *a = &work->sources[0];
    const struct sass_value *b = &work->sources[1];
    bool real = instruction->operation == SASS_COMPARE_REAL;
    /* An immediate double holds only its upper word. */
    bool shortened =
        real && instruction->wide && instruction->sources[1].kind == SASS_OPERAND_IMMEDIATE;
    enum sass_relation order = sass_order(a->bits, shortened ? b->bits << 32 : b->bits,
                                          instruction->wide, instruction->is_signed, real);
    struct sass_value outcome = {.bits = (instruction->modifier & order) != 0,
                                 .known = a->known && b->known,
                                 .origins = a->origins | b->origins};
    if (instruction->extended) {
        outcome.origins |= work->conditions[1].origins;
        if (order == SASS_EQUAL) {
            outcome.bits = work->conditions[1].bits;
            outcome.known &= work->conditions[1].known;
        }
    }
    work->effect.flags[0] = sass_combine(instruction->combination, outcome, work->conditions[0]);
    outcome.bits = !outcome.bits;
    work->effect.flags[1] = sass_combine(instruction->combination, outcome, work->conditions[0]);
}

static void predicate_logic(struct work *work)
{
    for (unsigned output = 0; output < 2; output++) {
        bool possible[2] = {false, false};
        for (unsigned row = 0; row < 8; row++) {
            bool fits = true;
            for (unsigned i = 0; i < 3; i++)
                fits &=
                    !work->conditions[i].known || work->conditions[i].bits == (row >> (2 - i) & 1);
            possible[work->instruction->modifier >> (8 * output + row) & 1] |= fits;
        }
        work->effect.flags[output].known = possible[0] != possible[1];
        work->effect.flags[output].bits = possible[1];
    }
}

static void pack_predicates(struct work *work)
{
    struct sass_value *result = &work->effect.words[0];
    result->bits = work->sources[0].bits;
    for (unsigned i = 0; i < SASS_PREDICATE_COUNT; i++) {
        if (!(work->sources[1].bits >> i & 1))
            continue;
        const struct sass_value *predicate = &work->machine->slots[SASS_SLOT_PREDICATE + i];
        unsigned position = work->instruction->modifier + i;
        result->bits = (result->bits & ~(UINT64_C(1) << position)) | predicate->bits << position;
        result->known &= predicate->known;
        result->origins |= predicate->origins;
    }
}

static void read_special(struct work *work)
{
    const struct sass_machine *machine = work->machine;
    const uint32_t threads[] = {machine->thread.x, machine->thread.y, machine->thread.z};
    const uint32_t blocks[] = {machine->block.x, machine->block.y, machine->block.z};
    uint32_t which = work->instruction->modifier;
    if (which - SASS_SPECIAL_THREAD_X < COUNT_OF(threads))
        set_result(work, threads[which - SASS_SPECIAL_THREAD_X]);
    else if (which - SASS_SPECIAL_BLOCK_X < COUNT_OF(blocks))
        set_result(work, blocks[which - SASS_SPECIAL_BLOCK_X]);
    else if (which == SASS_SPECIAL_LANE)
        set_result(work, machine->lane);
    else if (which == SASS_SPECIAL_LOWER_LANES)
        set_result(work, (UINT64_C(1) << machine->lane) - 1);
    else if (which == SASS_SPECIAL_CLUSTER_RANK)
        set_result(work, machine->cluster_rank);
    else if (which >= SASS_SPECIAL_CLOCK_FIRST && which <= SASS_SPECIAL_CLOCK_LAST)
        forget(work, SASS_FROM_CLOCK);
    else if (which != SASS_SPECIAL_ZERO)
        forget(work, 0);
}

/* Asked which lanes are active, the thread hears that it is alone. Code that elects a leader, as
 * for a combined atomic, then elects this thread, whose registers are the ones at hand. */
static void vote(struct work *work)
{
    struct sass_value own = work->conditions[0];
    uint32_t mode = work->instruction->modifier;
    if (work->instruction->conditions[0].kind == SASS_OPERAND_IMMEDIATE) {
        set_result(work, own.bits << work->machine->lane);
        work->effect.flags[0].bits = own.bits;
        return;
    }
    forget(work, SASS_FROM_OTHERS);
    if (own.known && mode == (own.bits ? SASS_VOTE_ANY : SASS_VOTE_ALL))
        work->effect.flags[0] = own;
}

static void shuffle(struct work *work)
{
    const struct sass_value *lane = &work->sources[1];
    forget(work, SASS_FROM_OTHERS);
    work->effect.words[0].verbatim = work->sources[0].verbatim;
    if (work->instruction->modifier == 0 && lane->known &&
        lane->bits % WARP_LANES == work->machine->lane)
        work->effect.words[0] = work->sources[0];
}

static void gather_inputs(struct work *work)
{
    const struct sass_instruction *instruction = work->instruction;
    struct sass_value all = sass_known(0);
    for (size_t i = 0; i < COUNT_OF(work->sources); i++) {
        bool wide = instruction->wide && instruction->operation != SASS_SHIFT &&
                    (instruction->operation != SASS_MULTIPLY_ADD || i == 2);
        work->sources[i] = sass_integer(work->machine, &instruction->sources[i], wide);
        work->conditions[i] = sass_predicate(work->machine, &instruction->conditions[i]);
        all.known &= work->sources[i].known && work->conditions[i].known;
        all.origins |= work->sources[i].origins | work->conditions[i].origins;
    }
    work->effect = (struct sass_effect){{all, all, all, all}, {all, all}};
}

struct sass_effect sass_evaluate(const struct sass_machine *machine,
                                 const struct sass_instruction *instruction)
{
    static void (*const evaluators[SASS_TRAP + 1])(struct work *) = {
        [SASS_ADD] = add,
        [SASS_MULTIPLY_ADD] = multiply_add,
        [SASS_SHIFT_ADD] = shift_add,
        [SASS_LOGIC] = logic,
        [SASS_SHIFT] = shift,
        [SASS_SELECT] = choose,
        [SASS_PERMUTE] = permute,
        [SASS_COMPARE] = compare,
        [SASS_COMPARE_REAL] = compare,
        [SASS_PREDICATE_LOGIC] = predicate_logic,
        [SASS_PACK_PREDICATES] = pack_predicates,
        [SASS_READ_SPECIAL] = read_special,
        [SASS_VOTE] = vote,
        [SASS_SHUFFLE] = shuffle,
    };
    struct work work = {.machine = machine, .instruction = instruction};
    gather_inputs(&work);
    uint64_t first = work.sources[0].bits;
    switch (instruction->operation) {
    case SASS_MOVE:
        set_result(&work, first);
        work.effect.words[0].verbatim = work.sources[0].verbatim;
        break;
    case SASS_UNPACK_PREDICATES:
        set_result(&work, first >> instruction->modifier);
        break;
    case SASS_HIGHEST_BIT:
        set_result(&work, first ? 63U - (unsigned)__builtin_clzll(first) : UINT32_MAX);
        break;
    case SASS_COUNT_BITS:
        set_result(&work, (unsigned)__builtin_popcountll(first));
        break;
    case SASS_BARRIER:
    case SASS_COLLECTIVE:
        forget(&work, SASS_FROM_OTHERS);
        break;
    default:
        if (evaluators[instruction->operation])
            evaluators[instruction->operation](&work);
        else
            forget(&work, 0);
    }
    return work.effect;
}
