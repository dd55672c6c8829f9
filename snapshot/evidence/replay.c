#include "snapshot/evidence/replay.h"

#include <stdio.h>
#include <string.h>

#include "base/scope.h"
#include "cubin/cubin.h"

enum {
    VARIABLE_BANK = 3,
    BARRIER_ID_MASK = 0xf,
    BARRIER_COUNT_MASK = 0xfff,
    PACKED_COUNT_SHIFT = 16,
    RECOMPUTE_LIMIT = 24, /* instructions before a barrier */
};

_Static_assert((int)SASS_SPACE_GLOBAL == SNAPSHOT_SPACE_GLOBAL &&
                   (int)SASS_SPACE_SHARED == SNAPSHOT_SPACE_SHARED &&
                   (int)SASS_SPACE_LOCAL == SNAPSHOT_SPACE_LOCAL &&
                   (int)SASS_SPACE_CONSTANT == SNAPSHOT_SPACE_CONSTANT &&
                   (int)SASS_SPACE_GENERIC == SNAPSHOT_SPACE_GENERIC,
               "the two lists of spaces agree");

struct sass_code replay_code(const struct replay *replay, uint32_t kernel, uint64_t pc)
{
    const struct snapshot *snapshot = replay->snapshot;
    uint32_t device = snapshot->kernels.items[kernel].device;
    for (size_t i = 0; i < snapshot->images.count; i++) {
        struct cubin *cubin = replay->cubins[i];
        if (cubin && snapshot->images.items[i].device == device && cubin_contains(cubin, pc) &&
            sass_supports(cubin_architecture(cubin)))
            return (struct sass_code){.cubin = cubin, .architecture = cubin_architecture(cubin)};
    }
    return (struct sass_code){0};
}

static bool copy_part(const uint8_t *bytes, uint64_t available, uint64_t offset, void *out,
                      size_t size)
{
    if (!bytes || offset > available || size > available - offset)
        return false;
    memcpy(out, bytes + offset, size);
    return true;
}

static bool read_captured(const struct replay_thread *thread, enum snapshot_space space,
                          uint64_t address, void *out, size_t size)
{
    const struct replay *replay = thread->replay;
    const struct snapshot_probe *probe = thread->probe;
    if (snapshot_read_memory(replay->sample, space, probe->warp, probe->lane, address, out, size))
        return true;
    if (!replay->capture)
        return false;
    replay->capture(replay->context, probe, space, address, size);
    return snapshot_read_memory(replay->sample, space, probe->warp, probe->lane, address, out,
                                size);
}

/* The driver cannot read the bank that holds the addresses of variables, but it does fill in the
 * image's copy. The bank of __constant__ variables may have changed since it was loaded. */
static bool read_constant(const struct replay_thread *thread, uint64_t address, void *out,
                          size_t size)
{
    uint32_t bank = (uint32_t)(address >> 32);
    uint32_t offset = (uint32_t)address;
    if (bank == 0) {
        const struct snapshot_bytes *constants = &thread->kernel->constants;
        return copy_part(constants->data, constants->size, offset, out, size);
    }
    if (bank == VARIABLE_BANK)
        return read_captured(thread, SNAPSHOT_SPACE_CONSTANT, address, out, size);
    char name[sizeof ".nv.constant4294967295"];
    snprintf(name, sizeof name, ".nv.constant%u", bank);
    const struct cubin_section *section = cubin_section_named(thread->cubin, name);
    return section && copy_part(section->bytes, section->size, offset, out, size);
}

static bool read_memory(void *context, enum sass_space space, uint64_t address, void *out,
                        size_t size)
{
    const struct replay_thread *thread = context;
    if (space == SASS_SPACE_CONSTANT)
        return read_constant(thread, address, out, size);
    if (copy_part((const uint8_t *)thread->seen_words, thread->seen_size,
                  address - thread->seen_address, out, size))
        return true;
    /* Most generic addresses are global ones, and one copy of those serves every thread. */
    if (space == SASS_SPACE_GENERIC &&
        read_captured(thread, SNAPSHOT_SPACE_GLOBAL, address, out, size))
        return true;
    return read_captured(thread, (enum snapshot_space)space, address, out, size);
}

static void load_registers(struct sass_machine *machine, const struct snapshot_probe *probe)
{
    const size_t limit = SASS_SLOT_UNIFORM - SASS_SLOT_REGISTER;
    for (size_t i = 0; i < MINIMUM(probe->registers.count, limit); i++)
        machine->slots[SASS_SLOT_REGISTER + i] = sass_known(probe->registers.items[i]);
    for (size_t i = 0; i < MINIMUM(probe->uniform_registers.count, limit); i++)
        machine->slots[SASS_SLOT_UNIFORM + i] = sass_known(probe->uniform_registers.items[i]);
    for (size_t i = 0; i < SASS_PREDICATE_COUNT && probe->registers.count > 0; i++) {
        machine->slots[SASS_SLOT_PREDICATE + i] = sass_known(probe->predicates >> i & 1);
        machine->slots[SASS_SLOT_UNIFORM_PREDICATE + i] =
            sass_known(probe->uniform_predicates >> i & 1);
    }
}

static uint32_t cluster_rank(struct dim3 block, struct dim3 cluster)
{
    if (!cluster.x || !cluster.y || !cluster.z)
        return 0;
    struct dim3 within = {block.x % cluster.x, block.y % cluster.y, block.z % cluster.z};
    return (uint32_t)dim3_flatten(within, cluster);
}

struct sass_code replay_start(struct replay_thread *thread, struct sass_machine *machine,
                              const struct replay *replay, const struct snapshot_probe *probe)
{
    const struct snapshot_warp *warp = &replay->sample->warps.items[probe->warp];
    const struct snapshot_kernel *kernel = &replay->snapshot->kernels.items[warp->kernel];
    struct sass_code code = replay_code(replay, warp->kernel, probe->pc);
    *thread = (struct replay_thread){replay, probe, kernel, .cubin = code.cubin};
    *machine = (struct sass_machine){
        .pc = probe->pc,
        .lane = probe->lane,
        .thread = dim3_unflatten((uint64_t)warp->first_thread + probe->lane, kernel->block),
        .block = warp->block,
        .cluster_rank = cluster_rank(warp->block, kernel->cluster),
        .read = read_memory,
        .context = thread,
    };
    load_registers(machine, probe);
    return code;
}

/* A thread is mostly found waiting for its read, whose result is then still in the register. */
static bool recall_word(struct replay_thread *thread, struct sass_code *code,
                        const struct sass_poll *poll)
{
    const struct sass_instruction *read = &poll->instruction;
    const struct snapshot_probe *probe = thread->probe;
    struct sass_path path;
    if (!poll->address.known || poll->value.known || poll->scans || probe->pc <= read->pc ||
        read->address.space == SASS_SPACE_SHARED || read->result.kind != SASS_OPERAND_SLOT ||
        read->size > sizeof thread->seen_words || read->guard.kind == SASS_OPERAND_SLOT ||
        read->result.slot + read->result_words > probe->registers.count ||
        !sass_find_path(code, read->pc, probe->pc, &path))
        return false;
    bool written[SASS_SLOT_COUNT] = {false};
    struct sass_instruction instruction;
    for (size_t i = 1; i < path.length && sass_fetch(code, path.pcs[i], &instruction); i++)
        sass_mark_written(&instruction, written);
    for (size_t i = 0; i < read->result_words; i++) {
        if (written[read->result.slot + i])
            return false;
        thread->seen_words[i] = probe->registers.items[read->result.slot + i];
    }
    thread->seen_address = poll->address.bits;
    thread->seen_size = read->size;
    return true;
}

void replay_simulate(const struct replay *replay, const struct snapshot_probe *probe,
                     struct sass_simulation *simulation)
{
    struct replay_thread thread;
    struct sass_machine machine;
    struct sass_code code = replay_start(&thread, &machine, replay, probe);
    struct sass_machine start = machine;
    sass_simulate(&code, &machine, simulation);
    if (simulation->outcome == SASS_POLLS && simulation->starts_in_loop &&
        recall_word(&thread, &code, simulation->polls))
        sass_simulate(&code, &start, simulation);
}

const struct snapshot_memory *replay_shared_memory(const struct snapshot *snapshot,
                                                   const struct snapshot_sample *sample,
                                                   const struct snapshot_warp *warp)
{
    uint32_t end = snapshot->kernels.items[warp->kernel].shared_bytes;
    vector_each (memory, &sample->memory) {
        if (memory->space != SNAPSHOT_SPACE_SHARED || memory->warp == SNAPSHOT_NONE ||
            memory->address > REPLAY_SYSTEM_SHARED || memory->address + memory->bytes.size < end)
            continue;
        if (warps_share_block(&sample->warps.items[memory->warp], warp))
            return memory;
    }
    return NULL;
}

/* Runs the code from `from` to the barrier again. Registers that have been written since `from` no
 * longer hold what they did, and have the bits of `disturbance` flipped: an operand that comes out
 * the same for two disturbances does not depend on them. */
static struct replay_barrier recompute(struct sass_code *code, struct sass_machine machine,
                                       uint64_t from, const struct sass_instruction *barrier,
                                       uint32_t disturbance)
{
    bool written[SASS_SLOT_COUNT] = {false};
    struct sass_instruction instruction;
    for (uint64_t pc = from; pc < machine.pc && sass_fetch(code, pc, &instruction);
         pc += SASS_INSTRUCTION_SIZE)
        sass_mark_written(&instruction, written);
    for (size_t slot = 0; slot < SASS_SLOT_COUNT; slot++)
        machine.slots[slot].bits ^=
            written[slot] * (slot < SASS_SLOT_PREDICATE ? disturbance : disturbance & 1);

    for (uint64_t pc = from; pc < barrier->pc && sass_fetch(code, pc, &instruction);
         pc += SASS_INSTRUCTION_SIZE) {
        struct sass_value guard = sass_predicate(&machine, &instruction.guard);
        struct sass_effect effect = sass_evaluate(&machine, &instruction);
        struct sass_operand constant = {.kind = SASS_OPERAND_CONSTANT,
                                        .value =
                                            sass_address_of(&machine, &instruction.address).bits};
        for (unsigned i = 0; instruction.address.space == SASS_SPACE_CONSTANT &&
                             i < instruction.size / sizeof(uint32_t);
             i++)
            effect.words[i] = sass_word(&machine, &constant, i);
        if (!guard.known || guard.bits)
            sass_commit(&machine, &instruction, &effect, guard);
    }
    struct replay_barrier operands = {
        .guard = sass_predicate(&machine, &barrier->guard),
        .id = sass_word(&machine, &barrier->sources[0], 0),
        .count = sass_word(&machine, &barrier->sources[1], 0),
    };
    operands.id.bits &= BARRIER_ID_MASK;
    operands.count.bits =
        operands.count.bits >> (barrier->packed ? PACKED_COUNT_SHIFT : 0) & BARRIER_COUNT_MASK;
    return operands;
}

static void settle(struct sass_value *value, struct sass_value a, struct sass_value b)
{
    if (!value->known && a.known && b.known && a.bits == b.bits)
        *value = a;
}

struct replay_barrier replay_barrier(const struct replay *replay,
                                     const struct snapshot_probe *probe,
                                     const struct sass_instruction *barrier)
{
    struct replay_thread thread;
    struct sass_machine machine;
    struct sass_code code = replay_start(&thread, &machine, replay, probe);
    struct replay_barrier found = {0};
    /* The compiler packs the id into the count's register, and shifts it out again at once. */
    struct sass_instruction next;
    if (barrier->packed && probe->pc > barrier->pc + SASS_INSTRUCTION_SIZE &&
        sass_fetch(&code, barrier->pc + SASS_INSTRUCTION_SIZE, &next) &&
        next.operation == SASS_SHIFT && next.rightward &&
        next.result.slot == barrier->sources[1].slot &&
        next.sources[1].value == PACKED_COUNT_SHIFT) {
        found.count = sass_word(&machine, &next.result, 0);
        found.count.bits &= BARRIER_COUNT_MASK;
    }
    for (uint64_t back = 0; back <= RECOMPUTE_LIMIT && !(found.id.known && found.count.known);
         back++) {
        uint64_t from = barrier->pc - back * SASS_INSTRUCTION_SIZE;
        struct sass_instruction first;
        if (!sass_fetch(&code, from, &first) || first.operation >= SASS_BRANCH)
            break;
        struct replay_barrier a = recompute(&code, machine, from, barrier, 0);
        struct replay_barrier b = recompute(&code, machine, from, barrier, UINT32_MAX);
        settle(&found.guard, a.guard, b.guard);
        settle(&found.id, a.id, b.id);
        settle(&found.count, a.count, b.count);
    }
    return found;
}
