/* The simulation's view of memory: what the thread reads, what it writes, and how it tests what it
 * read.
 */
#include "cubin/sass/simulator.h"
#include "base/scope.h"

enum {
    WORD_SIZE = 4,
    TRUTH_TABLE_A_AND_B = 0xc0,
    PHASE_BIT = 31,
};

static bool is_private(enum sass_space space)
{
    return space == SASS_SPACE_CONSTANT || space == SASS_SPACE_LOCAL;
}

static struct written *find_written(struct simulator *simulator, enum sass_space space,
                                    uint64_t address)
{
    for (size_t i = 0; i < simulator->written_count; i++) {
        struct written *written = &simulator->written[i];
        bool same_space = written->space == space ||
                          (written->space == SASS_SPACE_GENERIC && space == SASS_SPACE_GLOBAL) ||
                          (written->space == SASS_SPACE_GLOBAL && space == SASS_SPACE_GENERIC);
        if (same_space && written->address == address)
            return written;
    }
    return NULL;
}

static void write_words(struct simulator *simulator, const struct sass_instruction *instruction,
                        uint64_t address, const struct sass_value *words)
{
    for (size_t i = 0; i < instruction->result_words; i++, address += WORD_SIZE) {
        struct written *written = find_written(simulator, instruction->address.space, address);
        if (!written && simulator->written_count == SIMULATOR_WRITE_LIMIT) {
            simulator->exhausted = true;
            return;
        }
        if (!written)
            written = &simulator->written[simulator->written_count++];
        *written = (struct written){instruction->address.space, address, words[i]};
    }
}

/* `origin` marks what comes from memory. A word that the thread only passed through memory, as in a
 * broadcast to its block, keeps the origins that it had. */
static void read_words(struct simulator *simulator, const struct sass_instruction *instruction,
                       struct sass_value address, uint64_t origin, struct sass_value *words)
{
    const struct sass_machine *machine = simulator->machine;
    enum sass_space space = instruction->address.space;
    uint32_t bits[4] = {0};
    bool known = address.known &&
                 machine->read(machine->context, space, address.bits, bits, instruction->size);
    for (size_t i = 0; i < instruction->result_words; i++) {
        words[i] = (struct sass_value){
            .bits = bits[i], .known = known, .origins = origin, .verbatim = origin != 0};
        const struct written *written =
            address.known ? find_written(simulator, space, address.bits + WORD_SIZE * i) : NULL;
        if (!written)
            continue;
        words[i] = written->value;
        if (instruction->coherent || !(words[i].origins & SASS_FROM_READS)) {
            words[i].origins = origin;
            words[i].verbatim = origin != 0;
        }
    }
    if (instruction->size < WORD_SIZE) {
        unsigned spare = 8U * (WORD_SIZE - instruction->size);
        uint32_t aligned = (uint32_t)words[0].bits << spare;
        words[0].bits =
            instruction->is_signed ? (uint32_t)((int32_t)aligned >> spare) : aligned >> spare;
    }
}

static struct sass_value join(const struct sass_value *words, bool wide)
{
    struct sass_value value = words[0];
    if (wide) {
        value.bits |= words[1].bits << 32;
        value.known &= words[1].known;
    }
    return value;
}

static struct sass_value apply_atomic(const struct sass_machine *machine,
                                      const struct sass_instruction *instruction,
                                      struct sass_value old)
{
    bool wide = instruction->size > WORD_SIZE;
    struct sass_value operand = sass_integer(machine, &instruction->sources[0], wide);
    struct sass_value updated = {.known = old.known && operand.known};
    enum sass_relation order =
        sass_order(old.bits, operand.bits, wide, instruction->is_signed, false);
    switch (instruction->modifier) {
    case SASS_ATOMIC_ADD:
        updated.bits = (old.bits + operand.bits) & (wide ? UINT64_MAX : UINT32_MAX);
        break;
    case SASS_ATOMIC_MINIMUM:
        updated.bits = order == SASS_LESS ? old.bits : operand.bits;
        break;
    case SASS_ATOMIC_MAXIMUM:
        updated.bits = order == SASS_GREATER ? old.bits : operand.bits;
        break;
    case SASS_ATOMIC_AND:
        updated.bits = old.bits & operand.bits;
        break;
    case SASS_ATOMIC_OR:
        updated.bits = old.bits | operand.bits;
        break;
    case SASS_ATOMIC_XOR:
        updated.bits = old.bits ^ operand.bits;
        break;
    case SASS_ATOMIC_EXCHANGE:
        updated.bits = operand.bits;
        break;
    case SASS_ATOMIC_SWAP:
        if (order != SASS_EQUAL)
            updated.bits = old.bits;
        else if (updated.known)
            updated = sass_integer(machine, &instruction->sources[1], wide);
        break;
    default:
        updated.known = false;
    }
    return updated;
}

/* A polling loop soon runs out of addresses that it has not touched. */
static void note_access(struct simulator *simulator, const struct sass_instruction *instruction,
                        struct sass_value address)
{
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    simulator->accesses++;
    if (!address.known) {
        simulator->found_new |=
            (address.origins & SASS_FROM_COUNTER) ||
            (!instruction->coherent && instruction->address.space != SASS_SPACE_SHARED);
        return;
    }
    uint64_t hash = (instruction->pc * multiplier + address.bits) * multiplier | 1;
    size_t slot = (hash >> 32) % SIMULATOR_ACCESS_SLOTS;
    for (; simulator->seen_accesses[slot]; slot = (slot + 1) % SIMULATOR_ACCESS_SLOTS)
        if (simulator->seen_accesses[slot] == hash)
            return;
    simulator->seen_accesses[slot] = hash;
    simulator->found_new = true;
    simulator->exhausted |= ++simulator->access_count == SIMULATOR_ACCESS_SLOTS / 2;
}

static void measure_gap(struct reading *reading)
{
    const struct sass_test *test = &reading->poll.test;
    uint64_t left = test->left.bits;
    uint64_t right = test->right.bits;
    bool below = sass_order(left, right, test->wide, test->is_signed, false) == SASS_LESS;
    uint64_t gap = (below ? right - left : left - right) & (test->wide ? UINT64_MAX : UINT32_MAX);
    reading->stalls |= test->kind != SASS_TEST_INTEGER || !test->left.known || !test->right.known ||
                       gap >= reading->gap;
    reading->gap = gap;
}

static struct reading *begin_reading(struct simulator *simulator,
                                     const struct sass_instruction *instruction,
                                     struct sass_value address)
{
    size_t index = 0;
    while (index < simulator->reading_count &&
           simulator->readings[index].poll.instruction.pc != instruction->pc)
        index++;
    if (index == SASS_READ_LIMIT) {
        simulator->exhausted = true;
        return NULL;
    }
    struct reading *reading = &simulator->readings[index];
    simulator->reading_count = MAXIMUM(simulator->reading_count, index + 1);
    reading->poll.scans |= reading->runs > 0 && address.bits != reading->start.bits;
    if (address.known)
        reading->traverses |= (address.origins >> index & 1) && address.bits != reading->start.bits;
    else
        reading->traverses |= (address.origins & SASS_FROM_READS) != 0;
    measure_gap(reading);
    reading->poll.instruction = *instruction;
    reading->start = address;
    reading->tested = false;
    reading->runs++;
    return reading;
}

/* Points the poll at the `size` bytes that start at word `first` of what was read. */
static void focus(struct reading *reading, size_t first, uint8_t size)
{
    reading->poll.address = reading->start;
    reading->poll.address.bits += WORD_SIZE * first;
    reading->poll.value = join(&reading->words[first], size > WORD_SIZE);
    if (size < WORD_SIZE)
        reading->poll.value.bits &= (UINT64_C(1) << 8 * size) - 1;
    reading->poll.size = size;
}

static void note_write(struct simulator *simulator, struct sass_value address)
{
    for (size_t i = 0; i < simulator->reading_count; i++) {
        struct reading *reading = &simulator->readings[i];
        reading->poll.modifies |= reading->start.known && reading->start.bits == address.bits;
    }
}

static void update_atomically(struct simulator *simulator,
                              const struct sass_instruction *instruction, struct sass_value address,
                              const struct sass_value *words)
{
    struct sass_value old = join(words, instruction->size > WORD_SIZE);
    struct sass_value updated = apply_atomic(simulator->machine, instruction, old);
    if (!old.known || (updated.known && updated.bits == old.bits))
        return;
    struct sass_value halves[2] = {updated, updated};
    halves[0].bits = (uint32_t)updated.bits;
    halves[1].bits = updated.bits >> 32;
    write_words(simulator, instruction, address.bits, halves);
    note_write(simulator, address);
}

/* A swap of a value for itself, or an OR of nothing, only reads. */
static bool acquires(const struct sass_machine *machine, const struct sass_instruction *atomic)
{
    uint64_t operand = sass_word(machine, &atomic->sources[0], 0).bits;
    if (atomic->modifier == SASS_ATOMIC_SWAP)
        return operand != sass_word(machine, &atomic->sources[1], 0).bits;
    return atomic->modifier == SASS_ATOMIC_EXCHANGE ||
           (atomic->modifier == SASS_ATOMIC_OR && operand);
}

/* Such a swap fails only because another thread's has succeeded. */
static bool updates(const struct sass_machine *machine, const struct sass_instruction *atomic)
{
    struct sass_value expected = sass_word(machine, &atomic->sources[0], 0);
    struct sass_value replacement = sass_word(machine, &atomic->sources[1], 0);
    return atomic->modifier == SASS_ATOMIC_SWAP && expected.verbatim && !replacement.verbatim &&
           (expected.origins & replacement.origins & SASS_FROM_READS);
}

static struct sass_value test_phase(const struct simulator *simulator, struct reading *reading)
{
    struct sass_value parity =
        sass_word(simulator->machine, &reading->poll.instruction.sources[0], 0);
    struct sass_value ended = reading->words[1];
    parity.bits >>= PHASE_BIT;
    ended.bits = ended.bits >> PHASE_BIT != parity.bits;
    ended.known &= parity.known;
    reading->poll.test = (struct sass_test){.kind = SASS_TEST_PHASE, .right = parity};
    reading->tested = true;
    return ended;
}

struct sass_effect simulator_access(struct simulator *simulator,
                                    const struct sass_instruction *instruction)
{
    struct sass_effect effect = {0};
    struct sass_value address = sass_address_of(simulator->machine, &instruction->address);
    bool private = is_private(instruction->address.space);
    if (!private)
        note_access(simulator, instruction, address);
    if (instruction->operation == SASS_STORE) {
        for (unsigned i = 0; i < instruction->result_words; i++)
            effect.words[i] = sass_word(simulator->machine, &instruction->sources[0], i);
        if (address.known)
            write_words(simulator, instruction, address.bits, effect.words);
        return effect;
    }

    struct reading *reading = private ? NULL : begin_reading(simulator, instruction, address);
    uint64_t origin = reading ? UINT64_C(1) << (reading - simulator->readings) : 0;
    read_words(simulator, instruction, address, origin, effect.words);
    if (!reading)
        return effect;
    for (size_t i = 0; i < COUNT_OF(effect.words); i++)
        reading->words[i] = effect.words[i];
    if (!reading->poll.scans || reading->poll.test.kind == SASS_TEST_NONE)
        focus(reading, 0, MINIMUM(instruction->size, (uint8_t)sizeof(uint64_t)));
    if (!reading->first.known)
        reading->first = reading->poll.value;
    if (instruction->operation == SASS_MBARRIER_TEST)
        effect.flags[0] = test_phase(simulator, reading);
    if (instruction->operation == SASS_ATOMIC) {
        /* It says whether a generic address was one that the instruction could serve. */
        effect.flags[0] = sass_known(true);
        update_atomically(simulator, instruction, address, effect.words);
        reading->poll.acquires = acquires(simulator->machine, instruction);
        reading->poll.updates |= updates(simulator->machine, instruction);
    }
    return effect;
}

static unsigned mirror(unsigned relation)
{
    return (relation & (SASS_EQUAL | SASS_UNORDERED)) | (relation & SASS_LESS ? SASS_GREATER : 0) |
           (relation & SASS_GREATER ? SASS_LESS : 0);
}

static void widen_test(struct reading *reading, const struct sass_test *upper, size_t word)
{
    struct sass_test *test = &reading->poll.test;
    if (test->wide || test->kind != SASS_TEST_INTEGER)
        return;
    test->left = join((struct sass_value[]){test->left, upper->left}, true);
    test->right = join((struct sass_value[]){test->right, upper->right}, true);
    test->wide = true;
    test->is_signed = upper->is_signed;
    if (word % 2 == 1 && word < reading->poll.instruction.result_words)
        focus(reading, word - 1, sizeof(uint64_t));
}

static void record_test(struct reading *reading, const struct sass_instruction *instruction,
                        const struct sass_test *test, const struct sass_operand *operand)
{
    const struct sass_instruction *read = &reading->poll.instruction;
    size_t word = (size_t)operand->slot - read->result.slot;
    reading->moving_test |= !reading->poll.scans && !reading->poll.modifies &&
                            ((test->left.origins | test->right.origins) & SASS_FROM_COUNTER);
    if (instruction->extended) {
        widen_test(reading, test, word);
        return;
    }
    /* Of the words that a scan reads, one that differs from what it is compared with holds it up.
     */
    bool settled = reading->poll.scans && reading->poll.test.kind != SASS_TEST_NONE &&
                   test->left.bits == test->right.bits &&
                   reading->poll.test.left.bits != reading->poll.test.right.bits;
    bool repeated = reading->tested;
    reading->tested = true;
    if (repeated || settled)
        return;
    reading->poll.test = *test;
    if (read->size > sizeof(uint64_t) && word + test->wide < read->result_words)
        focus(reading, word, test->wide ? sizeof(uint64_t) : WORD_SIZE);
    else
        focus(reading, 0, MINIMUM(read->size, (uint8_t)sizeof(uint64_t)));
}

void simulator_note_test(struct simulator *simulator, const struct sass_instruction *instruction)
{
    enum sass_test_kind kind = SASS_TEST_INTEGER;
    if (instruction->operation == SASS_COMPARE_REAL)
        kind = SASS_TEST_REAL;
    else if (instruction->operation == SASS_LOGIC && instruction->modifier == TRUTH_TABLE_A_AND_B &&
             instruction->flags[0].kind == SASS_OPERAND_SLOT)
        kind = SASS_TEST_BITS;
    else if (instruction->operation != SASS_COMPARE)
        return;

    struct sass_value sides[2];
    for (size_t side = 0; side < 2; side++)
        sides[side] =
            sass_integer(simulator->machine, &instruction->sources[side], instruction->wide);
    for (size_t side = 0; side < 2; side++) {
        struct sass_test test = {
            .kind = kind,
            .pc = instruction->pc,
            .left = sides[side],
            .right = sides[!side],
            .relation = side ? mirror(instruction->modifier) : instruction->modifier,
            .wide = instruction->wide,
            .is_signed = instruction->is_signed,
        };
        for (size_t i = 0; i < simulator->reading_count; i++)
            if (test.left.origins >> i & 1)
                record_test(&simulator->readings[i], instruction, &test,
                            &instruction->sources[side]);
    }
}
