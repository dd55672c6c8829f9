#include "cubin/sass/flow.h"

#include "base/scope.h"
#include "cubin/cubin.h"
#include "cubin/sass/step.h"

enum {
    SEEN_SLOTS = 2 * SASS_SEARCH_LIMIT,
    DEFERRAL_CYCLES = 6,
    POLLING_LOOP_LIMIT = 64,
    REQUEST_LOOP_LIMIT = 8,
    SHARED_POLLING_LOOP_LIMIT = 16, /* LDS has no volatile form, so only its loop tells */
};

/* A breadth-first search: `pcs` is the queue and is never popped. */
struct search {
    size_t count;
    bool overflowed;
    uint64_t pcs[SASS_SEARCH_LIMIT];
    uint16_t parents[SASS_SEARCH_LIMIT];
    uint16_t lengths[SASS_SEARCH_LIMIT]; /* of the path from the start, with both ends */
    uint16_t seen[SEEN_SLOTS];           /* a hash set of queue positions, plus one */
};

static bool holds(const struct sass_code *code, uint64_t pc)
{
    return code->size >= SASS_INSTRUCTION_SIZE && pc >= code->start &&
           pc - code->start <= code->size - SASS_INSTRUCTION_SIZE;
}

bool sass_fetch(struct sass_code *code, uint64_t pc, struct sass_instruction *instruction)
{
    if (pc % SASS_INSTRUCTION_SIZE != 0)
        return false;
    if (!holds(code, pc) && code->cubin) {
        code->start = pc;
        code->bytes = cubin_code_at(code->cubin, pc, &code->size);
        if (!code->bytes)
            code->size = 0;
    }
    if (!holds(code, pc))
        return false;
    sass_decode(code->architecture, pc, code->bytes + (pc - code->start), instruction);
    return true;
}

static bool is_always(const struct sass_operand *predicate, bool value)
{
    if (predicate->kind == SASS_OPERAND_NONE)
        return value;
    return predicate->kind == SASS_OPERAND_IMMEDIATE && (predicate->value != 0) == value;
}

static bool is_indirect(const struct sass_instruction *instruction)
{
    return instruction->sources[0].kind != SASS_OPERAND_NONE;
}

size_t sass_successors(const struct sass_instruction *instruction, uint64_t next[2])
{
    enum sass_operation operation = instruction->operation;
    bool leaves = operation == SASS_BRANCH || operation == SASS_RETURN || operation == SASS_EXIT ||
                  operation == SASS_TRAP;
    size_t count = 0;
    if (operation == SASS_BRANCH && !is_indirect(instruction))
        next[count++] = instruction->target;
    if (!leaves || !is_always(&instruction->guard, true) ||
        !is_always(&instruction->conditions[0], true) ||
        !is_always(&instruction->conditions[1], true))
        next[count++] = instruction->pc + SASS_INSTRUCTION_SIZE;
    return count;
}

static void search_add(struct search *search, uint64_t pc, size_t parent)
{
    size_t slot = pc / SASS_INSTRUCTION_SIZE % SEEN_SLOTS;
    for (; search->seen[slot]; slot = (slot + 1) % SEEN_SLOTS)
        if (search->pcs[search->seen[slot] - 1] == pc)
            return;
    if (search->count == SASS_SEARCH_LIMIT) {
        search->overflowed = true;
        return;
    }
    search->pcs[search->count] = pc;
    search->parents[search->count] = (uint16_t)parent;
    search->lengths[search->count] = search->lengths[parent] + 1;
    search->seen[slot] = (uint16_t)++search->count;
}

static bool find_path_within(struct sass_code *code, uint64_t from, uint64_t to, size_t limit,
                             struct sass_path *path)
{
    struct search search = {0};
    search_add(&search, from, 0);
    for (size_t node = 0; node < search.count && search.lengths[node] <= limit; node++) {
        struct sass_instruction instruction;
        if (!sass_fetch(code, search.pcs[node], &instruction))
            continue;
        uint64_t next[2];
        for (size_t i = sass_successors(&instruction, next); i-- > 0;) {
            if (next[i] != to) {
                search_add(&search, next[i], node);
                continue;
            }
            path->length = search.lengths[node];
            for (size_t left = path->length; left > 0; node = search.parents[node])
                path->pcs[--left] = search.pcs[node];
            return true;
        }
    }
    return false;
}

bool sass_find_path(struct sass_code *code, uint64_t from, uint64_t to, struct sass_path *path)
{
    return find_path_within(code, from, to, SASS_PATH_LIMIT, path);
}

bool sass_is_coherent_read(const struct sass_instruction *instruction)
{
    if (instruction->operation == SASS_ATOMIC)
        return instruction->result.kind == SASS_OPERAND_SLOT;
    return instruction->operation == SASS_MBARRIER_TEST ||
           (instruction->operation == SASS_LOAD && instruction->coherent);
}

static bool is_shared_load(const struct sass_instruction *instruction)
{
    return instruction->operation == SASS_LOAD && instruction->address.space == SASS_SPACE_SHARED;
}

static bool belongs_in_polling_loop(const struct sass_instruction *instruction)
{
    switch (instruction->operation) {
    case SASS_UNKNOWN:
    case SASS_MATH:
    case SASS_TRANSFER:
    case SASS_MBARRIER_UPDATE:
    case SASS_BARRIER:
    case SASS_CLUSTER_WAIT:
    case SASS_CALL:
        return false;
    case SASS_STORE:
        return instruction->address.space == SASS_SPACE_LOCAL;
    case SASS_ATOMIC:
        return sass_is_coherent_read(instruction);
    default:
        return true;
    }
}

bool sass_find_poll(struct sass_code *code, uint64_t pc, uint64_t *poll)
{
    struct sass_path loop;
    if (!find_path_within(code, pc, pc, POLLING_LOOP_LIMIT, &loop))
        return false;
    uint64_t coherent = UINT64_MAX;
    uint64_t shared = UINT64_MAX;
    for (size_t i = 0; i < loop.length; i++) {
        struct sass_instruction instruction;
        if (!sass_fetch(code, loop.pcs[i], &instruction) || !belongs_in_polling_loop(&instruction))
            return false;
        if (sass_is_coherent_read(&instruction))
            coherent = MINIMUM(coherent, instruction.pc);
        else if (is_shared_load(&instruction) && loop.length <= SHARED_POLLING_LOOP_LIMIT)
            shared = MINIMUM(shared, instruction.pc);
    }
    if (coherent == UINT64_MAX && shared == UINT64_MAX)
        return false;
    *poll = coherent != UINT64_MAX ? coherent : shared;
    return true;
}

bool sass_find_register_request(struct sass_code *code, uint64_t pc,
                                struct sass_instruction *request)
{
    struct sass_path loop;
    if (!find_path_within(code, pc, pc, REQUEST_LOOP_LIMIT, &loop))
        return false;
    for (size_t i = 0; i < loop.length; i++)
        if (sass_fetch(code, loop.pcs[i], request) && request->operation == SASS_WARPGROUP_WAIT &&
            request->modifier)
            return true;
    return false;
}

bool sass_may_release_registers(struct sass_code *code, uint64_t pc)
{
    struct search search = {0};
    search_add(&search, pc, 0);
    for (size_t node = 0; node < search.count; node++) {
        struct sass_instruction instruction;
        if (!sass_fetch(code, search.pcs[node], &instruction))
            continue;
        /* Only a request has an outcome. */
        if (instruction.operation == SASS_RETURN ||
            (instruction.operation == SASS_WARPGROUP_WAIT && instruction.modifier &&
             instruction.flags[0].kind != SASS_OPERAND_SLOT))
            return true;
        uint64_t next[2];
        for (size_t i = sass_successors(&instruction, next); i-- > 0;)
            search_add(&search, next[i], node);
    }
    return false;
}

static bool may_arrive_by(const struct sass_instruction *instruction, uint32_t ids)
{
    const struct sass_operand *id = &instruction->sources[0];
    if (instruction->operation == SASS_BARRIER)
        return id->kind != SASS_OPERAND_IMMEDIATE || id->value >= 32 || ids >> id->value & 1;
    return instruction->operation == SASS_CALL || instruction->operation == SASS_RETURN ||
           (instruction->operation == SASS_BRANCH && is_indirect(instruction));
}

bool sass_may_arrive(struct sass_code *code, uint64_t pc, uint32_t ids)
{
    struct search search = {0};
    search_add(&search, pc, 0);
    for (size_t node = 0; node < search.count; node++) {
        struct sass_instruction instruction;
        if (!sass_fetch(code, search.pcs[node], &instruction) || may_arrive_by(&instruction, ids))
            return true;
        uint64_t next[2];
        for (size_t i = sass_successors(&instruction, next); i-- > 0;)
            search_add(&search, next[i], node);
    }
    return search.overflowed;
}

static bool find_barrier_within(struct sass_code *code, uint64_t pc, unsigned cycle_limit,
                                struct sass_instruction *barrier)
{
    /* From the barrier's start to that of the last instruction before `pc`. */
    unsigned cycles = 0;
    for (uint64_t back = 1; back <= DEFERRAL_CYCLES; back++) {
        struct sass_instruction earlier;
        if (!sass_fetch(code, pc - back * SASS_INSTRUCTION_SIZE, &earlier))
            return false;
        cycles += back > 1 ? earlier.stall : 0;
        if (sass_is_blocking_barrier(&earlier) && cycles < cycle_limit &&
            (back == 1 || earlier.deferred)) {
            *barrier = earlier;
            return true;
        }
        if (earlier.operation >= SASS_BARRIER)
            return false;
    }
    return false;
}

bool sass_find_barrier(struct sass_code *code, uint64_t pc, struct sass_instruction *barrier)
{
    return find_barrier_within(code, pc, DEFERRAL_CYCLES, barrier);
}

bool sass_find_barrier_behind(struct sass_code *code, uint64_t pc, struct sass_instruction *barrier)
{
    return find_barrier_within(code, pc, UINT32_MAX, barrier);
}

uint64_t sass_barrier_distance(const void *bytes, size_t size, uint32_t architecture,
                               uint64_t offset)
{
    struct sass_code code = {.architecture = architecture, .bytes = bytes, .size = size};
    struct sass_instruction barrier;
    return sass_find_barrier(&code, offset, &barrier) ? offset - barrier.pc : 0;
}

static bool may_wait(const struct sass_instruction *instruction, bool calls_are_safe)
{
    switch (instruction->operation) {
    case SASS_UNKNOWN:
    case SASS_CLUSTER_WAIT:
    case SASS_GRID_WAIT:
    case SASS_WARPGROUP_WAIT:
    case SASS_MBARRIER_TEST:
        return true;
    case SASS_CALL:
        return !calls_are_safe;
    case SASS_BRANCH:
        return is_indirect(instruction);
    default:
        return sass_is_blocking_barrier(instruction);
    }
}

bool sass_runs_alone(const void *bytes, size_t size, uint32_t architecture, uint64_t from,
                     uint64_t to, bool calls_are_safe)
{
    struct sass_code code = {.architecture = architecture, .bytes = bytes, .size = size};
    struct search search = {0};
    bool loops = false;
    bool polls = false;
    search_add(&search, from, 0);
    for (size_t node = 0; node < search.count; node++) {
        struct sass_instruction instruction;
        if (!sass_fetch(&code, search.pcs[node], &instruction) ||
            may_wait(&instruction, calls_are_safe))
            return false;
        polls |= sass_is_coherent_read(&instruction) || is_shared_load(&instruction) ||
                 instruction.operation == SASS_SLEEP || instruction.operation == SASS_CALL;
        uint64_t next[2];
        for (size_t i = sass_successors(&instruction, next); i-- > 0;) {
            if (next[i] == to)
                continue;
            if (next[i] == instruction.pc)
                return false;
            loops |= next[i] < instruction.pc;
            search_add(&search, next[i], node);
        }
    }
    return !search.overflowed && !(loops && polls);
}
