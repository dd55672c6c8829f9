#include "cubin/sass/simulation.h"

#include "base/scope.h"
#include "cubin/sass/simulator.h"

enum {
    STEP_LIMIT = 8192,
    /* Steps with nothing new after which a loop has settled, and again to watch it. */
    SETTLING_STEPS = 256,
    /* Rounds without a memory access after which a loop is taken to have run its course. */
    COUNTED_ROUNDS = 16,
    GUESSED_ROUNDS = 2,
    /* Arithmetic for each poll from which the polling is a side line of the loop. */
    WORK_PER_POLL = 8,
    TIMED_WORK_PER_POLL = 48, /* turning a clock into seconds takes a division */
    RELAY_LOOP_SIZE = 256 * SASS_INSTRUCTION_SIZE,
};

enum ending {
    GOES_ON,
    ENDS,
    IS_LOST,
};

static struct visit *find_visit(struct simulator *simulator, uint64_t pc)
{
    size_t slot = pc / SASS_INSTRUCTION_SIZE % SIMULATOR_VISIT_SLOTS;
    while (simulator->visits[slot].step && simulator->visits[slot].pc != pc)
        slot = (slot + 1) % SIMULATOR_VISIT_SLOTS;
    return &simulator->visits[slot];
}

static void begin_stretch(struct simulator *simulator)
{
    simulator->stretch = (struct stretch){.start = simulator->step};
    for (size_t i = 0; i < simulator->reading_count; i++) {
        struct reading *reading = &simulator->readings[i];
        reading->runs = 0;
        reading->decides = reading->traverses = reading->moving_test = reading->stalls = false;
        reading->poll.firm = reading->poll.scans = reading->poll.modifies = false;
    }
}

static size_t distance(struct sass_code *code, uint64_t from, uint64_t to)
{
    struct sass_path path;
    if (from == to)
        return 0;
    return sass_find_path(code, from, to, &path) ? path.length : SIZE_MAX;
}

/* Whether taking a jump is the shorter way back to it. */
static bool stays_by_jumping(struct simulator *simulator, const struct sass_instruction *jump,
                             struct visit *visit)
{
    if (jump->operation != SASS_BRANCH || jump->sources[0].kind != SASS_OPERAND_NONE)
        return false;
    if (!visit->way) {
        size_t taken = distance(simulator->code, jump->target, jump->pc);
        size_t skipped = distance(simulator->code, jump->pc + SASS_INSTRUCTION_SIZE, jump->pc);
        visit->way = taken < skipped ? 1 : -1;
    }
    return visit->way > 0;
}

/* An unknown condition keeps the thread in its loop. A loop that touches no memory cannot be
 * polling, so it is cut short, to find out whether it is the pause within one that is. */
static bool decide(struct simulator *simulator, const struct sass_instruction *jump,
                   struct visit *visit, struct sass_value condition)
{
    simulator->stretch.steering |= condition.origins;
    simulator->stretch.guessed |= !condition.known;
    for (size_t i = 0; i < simulator->reading_count; i++) {
        if (!(condition.origins >> i & 1))
            continue;
        simulator->readings[i].decides = true;
        simulator->readings[i].poll.firm |= !(condition.origins & SASS_FROM_OTHERS);
    }
    bool taken = condition.known ? condition.bits : stays_by_jumping(simulator, jump, visit);
    bool bounded = condition.known ? condition.origins & SASS_FROM_COUNTER
                                   : !(condition.origins & SASS_FROM_OTHERS);
    if (!bounded || visit->repeats < (condition.known ? COUNTED_ROUNDS : GUESSED_ROUNDS))
        return taken;
    visit->repeats = 0;
    simulator->waited_for_clock |= (condition.origins & SASS_FROM_CLOCK) && !simulator->has_worked;
    return !taken;
}

static enum ending jump(struct simulator *simulator, const struct sass_instruction *instruction,
                        struct visit *visit, struct sass_value condition)
{
    struct sass_machine *machine = simulator->machine;
    for (size_t i = 0; i < 2; i++)
        condition = sass_combine(SASS_COMBINE_AND, condition,
                                 sass_predicate(machine, &instruction->conditions[i]));
    if (!decide(simulator, instruction, visit, condition))
        return GOES_ON;
    if (instruction->operation == SASS_EXIT || instruction->operation == SASS_TRAP)
        return ENDS;
    simulator->has_called |= instruction->operation != SASS_BRANCH;
    struct sass_value offset = sass_integer(machine, &instruction->sources[0], true);
    machine->pc = instruction->target + offset.bits;
    return offset.known ? GOES_ON : IS_LOST;
}

static bool is_arithmetic_work(const struct sass_instruction *instruction)
{
    if (instruction->operation == SASS_MULTIPLY_ADD) {
        /* The multiplier also serves for copies, sums and shifts. */
        const struct sass_operand *factor = &instruction->sources[1];
        return instruction->sources[0].kind == SASS_OPERAND_SLOT && !instruction->wide &&
               (factor->kind != SASS_OPERAND_IMMEDIATE || (factor->value & (factor->value - 1)));
    }
    return instruction->operation == SASS_MATH || instruction->operation == SASS_UNKNOWN;
}

/* Whether a thread that runs this once, on its way to a loop, is not waiting yet. */
static bool has_side_effect(const struct sass_instruction *instruction)
{
    switch (instruction->operation) {
    case SASS_STORE:
        return instruction->address.space != SASS_SPACE_LOCAL;
    case SASS_ATOMIC:
        return instruction->result.kind != SASS_OPERAND_SLOT;
    case SASS_TRANSFER:
    case SASS_MBARRIER_UPDATE:
    case SASS_BARRIER:
    case SASS_CLUSTER_WAIT:
    case SASS_GRID_WAIT:
        return true;
    default:
        return false;
    }
}

static void compute(struct simulator *simulator, const struct sass_instruction *instruction,
                    struct visit *visit, struct sass_value guard)
{
    enum sass_operation operation = instruction->operation;
    struct sass_effect effect;
    if (operation == SASS_LOAD || operation == SASS_STORE || operation == SASS_ATOMIC ||
        operation == SASS_MBARRIER_TEST) {
        effect = simulator_access(simulator, instruction);
        simulator->advances |= visit->ran && simulator->found_new;
        /* A bound on retries may guard the read, but does not change what is read. */
        guard.origins &= ~SASS_FROM_COUNTER;
    } else {
        simulator_note_test(simulator, instruction);
        effect = sass_evaluate(simulator->machine, instruction);
        if (visit->ran && effect.words[0].known && effect.words[0].bits != visit->result) {
            effect.words[0].origins |= SASS_FROM_COUNTER;
            effect.words[1].origins |= SASS_FROM_COUNTER;
            effect.flags[0].origins |= SASS_FROM_COUNTER;
            simulator->advances = true;
            simulator->stretch.mixing += operation == SASS_LOGIC || operation == SASS_SHIFT;
        }
        visit->result = effect.words[0].bits;
    }
    sass_commit(simulator->machine, instruction, &effect, guard);
    visit->ran = true;
    visit->side_effect = has_side_effect(instruction);
    visit->computes = operation == SASS_MATH;
    simulator->has_worked |= visit->side_effect || is_arithmetic_work(instruction);
    simulator->stretch.work += is_arithmetic_work(instruction);
    simulator->stretch.operations |= UINT64_C(1) << operation;
    simulator->stretch.stores |= operation == SASS_STORE && visit->side_effect;
    simulator->stretch.synchronizes |= sass_is_blocking_barrier(instruction);
    /* These move another thread's wait along, which a thread that is stuck does not do. */
    simulator->found_new |= operation == SASS_TRANSFER || operation == SASS_MBARRIER_UPDATE;
}

static enum ending advance(struct simulator *simulator)
{
    struct sass_machine *machine = simulator->machine;
    struct sass_instruction instruction;
    if (!sass_fetch(simulator->code, machine->pc, &instruction))
        return IS_LOST;
    struct visit *visit = find_visit(simulator, machine->pc);
    simulator->found_new = !visit->step;
    simulator->exhausted |= !visit->step && ++simulator->visit_count == SIMULATOR_VISIT_SLOTS / 2;
    visit->repeats = visit->step && visit->accesses == simulator->accesses ? visit->repeats + 1 : 0;
    visit->pc = machine->pc;
    visit->step = ++simulator->step;
    visit->accesses = simulator->accesses;
    machine->pc += SASS_INSTRUCTION_SIZE;
    sass_mark_written(&instruction, simulator->written_slots);

    struct sass_value guard = sass_predicate(machine, &instruction.guard);
    if (instruction.operation >= SASS_BRANCH)
        return jump(simulator, &instruction, visit, guard);
    if (!guard.known || guard.bits)
        compute(simulator, &instruction, visit, guard);
    else
        sass_skip(machine, &instruction, guard);
    return GOES_ON;
}

/* Runs until a loop has settled and then been watched for a stretch; GOES_ON if so. */
static enum ending run(struct simulator *simulator)
{
    uint32_t needed = SETTLING_STEPS;
    bool settled = false;
    while (simulator->step < STEP_LIMIT && !simulator->exhausted) {
        uint64_t from = simulator->machine->pc;
        enum ending ending = advance(simulator);
        if (ending != GOES_ON)
            return ending;
        if (simulator->found_new) {
            /* A loop may be as long as everything before it. */
            needed = MAXIMUM((uint32_t)SETTLING_STEPS, simulator->step);
            settled = false;
            begin_stretch(simulator);
        } else if (simulator->step - simulator->stretch.start >= needed &&
                   simulator->machine->pc <= from) {
            /* Between rounds, every read has had its tests. */
            if (settled)
                return GOES_ON;
            settled = true;
            begin_stretch(simulator);
        }
    }
    return ENDS;
}

static bool is_poll(const struct simulator *simulator, const struct reading *reading)
{
    const struct sass_instruction *read = &reading->poll.instruction;
    /* A counted loop that stores must fetch its parameters again, in case it has changed them. */
    bool parameter = !read->coherent && read->address.space != SASS_SPACE_SHARED &&
                     simulator->stretch.stores && (simulator->stretch.steering & SASS_FROM_COUNTER);
    return reading->runs > 0 && reading->decides && !reading->moving_test && !parameter;
}

/* Whether the block goes round the loop together, and some thread may read coherently in it. */
static bool some_thread_polls(const struct simulator *simulator)
{
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    for (const struct visit *visit = simulator->visits;
         simulator->stretch.synchronizes && visit < simulator->visits + SIMULATOR_VISIT_SLOTS;
         visit++) {
        if (visit->step > simulator->stretch.start) {
            first = MINIMUM(first, visit->pc);
            last = MAXIMUM(last, visit->pc);
        }
    }
    struct sass_instruction instruction;
    for (uint64_t pc = first; pc < last && last - first <= RELAY_LOOP_SIZE;
         pc += SASS_INSTRUCTION_SIZE)
        if (sass_fetch(simulator->code, pc, &instruction) && instruction.coherent &&
            instruction.result.kind == SASS_OPERAND_SLOT)
            return true;
    return false;
}

/* Beside a word that another thread passes on, a plain read is the bound that it is compared with.
 */
static int rank_of(const struct sass_instruction *read, bool is_relayed)
{
    if (read->coherent)
        return read->operation == SASS_MBARRIER_TEST ? 3 : 2;
    return (read->address.space == SASS_SPACE_SHARED) == is_relayed;
}

/* The answer must not depend on where in the loop the thread was found. */
static bool comes_first(const struct reading *a, const struct reading *b, bool is_relayed)
{
    int difference =
        rank_of(&a->poll.instruction, is_relayed) - rank_of(&b->poll.instruction, is_relayed);
    if (difference != 0)
        return difference > 0;
    if (a->runs > b->runs + 1 || b->runs > a->runs + 1)
        return a->runs > b->runs;
    /* A flag that says "give up" is compared with zero. */
    if (!a->poll.test.right.bits != !b->poll.test.right.bits)
        return a->poll.test.right.bits != 0;
    return a->poll.instruction.pc < b->poll.instruction.pc;
}

/* Returns how often the likeliest of them ran. */
static uint32_t choose_polls(struct simulator *simulator, struct sass_simulation *simulation)
{
    uint32_t runs = 0;
    bool is_relayed = some_thread_polls(simulator);
    while (simulation->poll_count < SASS_POLL_LIMIT) {
        struct reading *best = NULL;
        for (size_t i = 0; i < simulator->reading_count; i++) {
            struct reading *reading = &simulator->readings[i];
            if (is_poll(simulator, reading) && (!best || comes_first(reading, best, is_relayed)))
                best = reading;
        }
        if (!best)
            break;
        best->decides = false;
        if (best->poll.modifies && !best->poll.scans)
            best->poll.value.bits = best->first.bits;
        runs = MAXIMUM(runs, best->runs);
        simulation->polls[simulation->poll_count++] = best->poll;
    }
    return runs;
}

/* Whether the thread does anything outside the loop that it settles in, or moves through memory. */
static bool has_work_besides(const struct simulator *simulator)
{
    /* Dividing a clock reading takes one of several paths, and the simulation guesses which. */
    bool timed = simulator->stretch.steering & SASS_FROM_CLOCK;
    for (const struct visit *visit = simulator->visits;
         visit < simulator->visits + SIMULATOR_VISIT_SLOTS; visit++)
        if ((visit->side_effect || (visit->computes && !timed)) &&
            visit->step <= simulator->stretch.start)
            return true;
    for (size_t i = 0; i < simulator->reading_count; i++)
        if (simulator->readings[i].traverses)
            return true;
    return false;
}

/* Whether its own atomics bring a word ever nearer to what it is compared with, as when it takes
 * tickets from a queue. */
static bool ends_by_itself(const struct simulator *simulator)
{
    for (size_t i = 0; i < simulator->reading_count; i++) {
        const struct reading *reading = &simulator->readings[i];
        if (reading->runs > 0 && reading->poll.modifies && !reading->stalls)
            return true;
    }
    return false;
}

/* A spin with a bound on its retries has no use for floating point, unless to time its sleep. */
static bool is_counted_computation(const struct stretch *stretch)
{
    return (stretch->operations >> SASS_MATH & 1) && !(stretch->operations >> SASS_SLEEP & 1) &&
           (stretch->steering & (SASS_FROM_COUNTER | SASS_FROM_CLOCK)) == SASS_FROM_COUNTER;
}

static enum sass_outcome judge_loop(struct simulator *simulator, struct sass_simulation *simulation)
{
    const struct stretch *stretch = &simulator->stretch;
    uint32_t runs = choose_polls(simulator, simulation);
    simulation->synchronizes = stretch->synchronizes;
    simulation->counted = stretch->steering & SASS_FROM_COUNTER;
    simulation->guessed = stretch->guessed;
    simulation->calls = simulator->has_called;
    simulation->timed = stretch->steering & SASS_FROM_CLOCK;
    for (size_t i = 0; i < simulation->poll_count; i++)
        if (simulation->polls[i].updates)
            return SASS_WORKS;
    if (has_work_besides(simulator) || ends_by_itself(simulator))
        return SASS_WORKS;
    uint32_t allowance = simulation->timed ? TIMED_WORK_PER_POLL : WORK_PER_POLL;
    /* A loop that sleeps draws random numbers for its backoff. */
    uint32_t mixing = stretch->operations >> SASS_SLEEP & 1 ? 0 : stretch->mixing;
    bool is_light = stretch->work + mixing < runs * allowance;
    if (runs > 0)
        return is_light && !is_counted_computation(stretch) ? SASS_POLLS : SASS_WORKS;
    /* A value that changes can reach the exit through a guard or memory, and lose its origins. */
    if (!stretch->guessed && !simulator->advances)
        return SASS_ENDLESS;
    if (stretch->work > 0)
        return SASS_WORKS;
    if (stretch->steering & SASS_FROM_OTHERS)
        return SASS_FOLLOWS;
    return simulation->timed ? SASS_TIMED : SASS_WORKS;
}

void sass_simulate(struct sass_code *code, struct sass_machine *machine,
                   struct sass_simulation *simulation)
{
    *simulation = (struct sass_simulation){.outcome = SASS_LOST};
    SCOPED_FREE struct simulator *simulator = calloc(1, sizeof *simulator);
    if (!simulator)
        return;
    simulator->code = code;
    simulator->machine = machine;
    simulator->written_slots = simulation->written;
    uint64_t start = machine->pc;
    enum ending ending = run(simulator);
    simulation->advances = simulator->advances || simulator->exhausted;
    if (ending == GOES_ON) {
        simulation->starts_in_loop = find_visit(simulator, start)->step > simulator->stretch.start;
        simulation->outcome = judge_loop(simulator, simulation);
    } else if (simulator->waited_for_clock) {
        simulation->outcome = SASS_TIMED;
    } else if (ending == ENDS) {
        simulation->outcome = SASS_WORKS;
    }
}
