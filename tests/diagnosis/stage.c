#include "tests/diagnosis/stage.h"

#include "base/clock.h"
#include "ctl/render/report/report.h"
#include "cubin/facts.h"
#include "cubin/sass/formula.h"
#include "cubin/sass/simulation.h"
#include "snapshot/evidence/collect.h"

enum {
    DEFAULT_STEPS = 700,
    STEPS_BETWEEN_SAMPLES = 101,
    CONSTANTS_SIZE = 0x400,
    REGISTERS = 64,
    LOCAL_SIZE = 0x400,
};

enum stop {
    RUNNING,
    EXITED,
    WAITING,
};

struct staged_thread {
    struct stage *stage;
    struct sass_machine machine;
    enum stop stop;
    uint32_t warp_syncs; /* passed so far */
    uint32_t barriers;
    bool arrived; /* at the barrier that it stays at */
    uint8_t local[LOCAL_SIZE];
};

static uint8_t *locate(struct stage *stage, enum snapshot_space space, uint64_t address,
                       size_t size)
{
    if (space == SNAPSHOT_SPACE_SHARED)
        return address + size <= sizeof stage->shared ? stage->shared + address : NULL;
    return address >= FLAG && address - FLAG + size <= sizeof stage->global
               ? stage->global + (address - FLAG)
               : NULL;
}

void stage_write(struct stage *stage, uint64_t address, uint64_t value)
{
    uint8_t *bytes = locate(stage, address < FLAG ? SNAPSHOT_SPACE_SHARED : SNAPSHOT_SPACE_GLOBAL,
                            address, sizeof value);
    cr_assert(bytes);
    memcpy(bytes, &value, sizeof value);
}

static bool read_staged(void *context, enum sass_space space, uint64_t address, void *out,
                        size_t size)
{
    struct staged_thread *thread = context;
    const uint8_t *bytes = locate(thread->stage, (enum snapshot_space)space, address, size);
    if (space == SASS_SPACE_LOCAL)
        bytes = thread->local + address % (LOCAL_SIZE - size);
    else if (space == SASS_SPACE_CONSTANT && address + size <= CONSTANTS_SIZE)
        bytes = thread->stage->snapshot.kernels.items->constants.data + address;
    else if (space == SASS_SPACE_CONSTANT && address >> 32 == 4)
        bytes = cubin_section_named(thread->stage->fixture.cubin, ".nv.constant4")->bytes +
                (uint32_t)address;
    memset(out, 0, size);
    if (bytes)
        memcpy(out, bytes, size);
    return true;
}

static void execute(struct staged_thread *thread, const struct sass_instruction *instruction,
                    uint32_t clock)
{
    struct sass_machine *machine = &thread->machine;
    struct sass_effect effect = sass_formulas.evaluate(machine, instruction);
    uint32_t words[4] = {0};
    if (instruction->size) {
        read_staged(thread, instruction->address.space,
                    sass_address_of(machine, &instruction->address).bits, words, instruction->size);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            effect.words[i].bits = words[i];
        if (instruction->operation == SASS_MBARRIER_TEST)
            effect.flags[0].bits =
                (words[1] ^ sass_word(machine, &instruction->sources[0], 0).bits) >> 31;
        else
            effect.flags[0].bits = true;
    } else if (effect.words[0].origins & SASS_FROM_CLOCK ||
               (instruction->operation == SASS_MATH && !instruction->formula.kind)) {
        effect.words[0].bits = clock;
    } else if (!effect.flags[0].known && instruction->sources[0].kind == SASS_OPERAND_NONE) {
        effect.flags[0].bits = true; /* it is elected, or some other lane still waits */
    }
    for (size_t i = 0; i < COUNT_OF(effect.words); i++)
        effect.words[i] = sass_known(effect.words[i].bits);
    for (size_t i = 0; i < COUNT_OF(effect.flags); i++)
        effect.flags[i] = sass_known(effect.flags[i].bits);
    sass_commit(machine, instruction, &effect, sass_known(true));
}

static enum stop advance(struct staged_thread *thread, struct sass_code *code, uint32_t clock,
                         uint32_t warp_syncs)
{
    struct sass_machine *machine = &thread->machine;
    struct sass_instruction instruction;
    cr_assert(sass_fetch(code, machine->pc, &instruction));
    enum sass_operation operation = instruction.operation;
    bool runs = sass_predicate(machine, &instruction.guard).bits;
    bool syncs_warp = operation == SASS_WARP_BARRIER || operation == SASS_RECONVERGE;
    if (runs && (operation == SASS_CLUSTER_WAIT || operation == SASS_GRID_WAIT ||
                 (syncs_warp && thread->warp_syncs++ == warp_syncs)))
        return WAITING;
    machine->pc += SASS_INSTRUCTION_SIZE;
    if (runs && operation < SASS_BRANCH) {
        execute(thread, &instruction, clock);
        thread->arrived |= sass_is_blocking_barrier(&instruction) &&
                           thread->barriers++ == thread->stage->passed_barriers;
    }
    /* As on an H100, it gets as far past the barrier as it can. */
    if (thread->arrived)
        return sass_find_barrier(code, machine->pc + SASS_INSTRUCTION_SIZE, &instruction) ? RUNNING
                                                                                          : WAITING;
    if (operation < SASS_BRANCH)
        return RUNNING;
    if (!runs || !sass_predicate(machine, &instruction.conditions[0]).bits ||
        !sass_predicate(machine, &instruction.conditions[1]).bits)
        return RUNNING;
    machine->pc = instruction.target + sass_integer(machine, &instruction.sources[0], true).bits;
    return operation == SASS_EXIT ? EXITED : RUNNING;
}

/* The thread stops at the warp's synchronization after the first `warp_syncs`. */
static void run_thread(struct staged_thread *thread, struct stage *stage,
                       const struct snapshot_warp *warp, uint32_t lane, uint32_t warp_syncs)
{
    struct sass_code code = {.cubin = stage->fixture.cubin,
                             .architecture = cubin_architecture(stage->fixture.cubin)};
    *thread = (struct staged_thread){
        .stage = stage,
        .machine = {.pc = stage->snapshot.kernels.items->entry,
                    .lane = lane,
                    .thread = {warp->first_thread + lane, 0, 0},
                    .block = warp->block,
                    .read = read_staged,
                    .context = thread},
    };
    for (size_t i = 0; i < SASS_SLOT_COUNT; i++)
        thread->machine.slots[i] = sass_known(0);
    for (uint32_t step = 0; step < stage->steps && thread->stop == RUNNING; step++)
        thread->stop = advance(thread, &code, step, warp_syncs);
}

/* Lanes wait at the first point of reconvergence that a spinning lane has not reached. */
static uint32_t count_warp_syncs(struct stage *stage, const struct snapshot_warp *warp)
{
    uint32_t least = UINT32_MAX;
    for (uint32_t lane = 0; lane < WARP_LANES && least; lane++) {
        struct staged_thread thread;
        run_thread(&thread, stage, warp, lane, UINT32_MAX);
        if (thread.stop == RUNNING)
            least = MINIMUM(least, thread.warp_syncs);
    }
    return least;
}

static void add_warp(struct stage *stage, struct snapshot_sample *sample, struct snapshot_warp warp)
{
    uint32_t warp_syncs = count_warp_syncs(stage, &warp);
    uint64_t pcs[WARP_LANES];
    bool diverged = false;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        struct staged_thread thread;
        run_thread(&thread, stage, &warp, lane, warp_syncs);
        pcs[lane] = thread.machine.pc;
        if (thread.stop == EXITED)
            continue;
        warp.pc = warp.valid_lanes ? warp.pc : pcs[lane];
        warp.valid_lanes |= 1U << lane;
        warp.active_lanes |= (uint32_t)(pcs[lane] == warp.pc) << lane;
        diverged |= pcs[lane] != warp.pc;
    }
    warp.lane_pcs = diverged ? (uint32_t)sample->lane_pcs.count : SNAPSHOT_NONE;
    if (diverged)
        memcpy(vector_extend(&sample->lane_pcs, WARP_LANES), pcs, sizeof pcs);
    cr_assert(!warp.valid_lanes || (vector_append(&sample->warps, warp) &&
                                    vector_append(&stage->warp_syncs, warp_syncs)));
}

static bool read_stack(void *context, const struct snapshot_warp *warp,
                       struct snapshot_probe *probe)
{
    struct stage *stage = context;
    if (stage->stalls) {
        stage->stalls--;
        clock_sleep(stage->patience);
    }
    return warp && probe;
}

static bool read_registers(void *context, const struct snapshot_warp *warp,
                           struct snapshot_probe *probe)
{
    struct stage *stage = context;
    const struct snapshot_sample *sample =
        &stage->snapshot.samples.items[stage->snapshot.samples.count - 1];
    struct staged_thread thread;
    run_thread(&thread, stage, warp, probe->lane,
               warp->lane_pcs == SNAPSHOT_NONE
                   ? UINT32_MAX
                   : stage->warp_syncs.items[warp - sample->warps.items]);
    const struct sass_value *slots = thread.machine.slots;
    for (size_t i = 0; i < REGISTERS; i++)
        cr_assert(
            vector_append(&probe->registers, (uint32_t)slots[i].bits) &&
            vector_append(&probe->uniform_registers, (uint32_t)slots[SASS_SLOT_UNIFORM + i].bits));
    for (unsigned i = 0; i < SASS_PREDICATE_COUNT; i++) {
        probe->predicates |= (uint32_t)slots[SASS_SLOT_PREDICATE + i].bits << i;
        probe->uniform_predicates |= (uint32_t)slots[SASS_SLOT_UNIFORM_PREDICATE + i].bits << i;
    }
    return true;
}

static bool read_memory(void *context, const struct snapshot_warp *warp, uint32_t lane,
                        enum snapshot_space space, uint64_t address, void *out, uint32_t size)
{
    struct stage *stage = context;
    const uint8_t *bytes = stage->without_memory ? NULL : locate(stage, space, address, size);
    cr_assert(warp->valid_lanes >> lane & 1);
    return bytes && memcpy(out, bytes, size);
}

static void fill_constants(struct stage *stage, struct snapshot_kernel *kernel,
                           const struct cubin_kernel *facts)
{
    /* Where the kernel finds blockDim and gridDim, and cooperative groups its workspace. */
    const size_t sizes_at = cubin_architecture(stage->fixture.cubin) >= 100 ? 0x360 : 0;
    const uint32_t workspace[] = {OTHER >> 32, (uint32_t)OTHER};
    const struct dim3 sizes[] = {kernel->block, kernel->grid};
    uint8_t *constants = calloc(1, CONSTANTS_SIZE);
    memcpy(constants + sizes_at, sizes, sizeof sizes);
    memcpy(constants + 0x44, workspace, sizeof workspace);
    for (size_t i = 0; i < facts->parameter_count; i++)
        memcpy(constants + facts->parameter_base + facts->parameters[i].offset,
               &stage->arguments[i], facts->parameters[i].size);
    kernel->constants = (struct snapshot_bytes){constants, CONSTANTS_SIZE};
}

/* The driver writes the addresses of variables into bank 4; here, all are that of `ready`. */
static void link_variables(struct fixture *fixture)
{
    const struct cubin_section *bank = cubin_section_named(fixture->cubin, ".nv.constant4");
    const struct cubin_data *ready = cubin_variable_named(fixture->cubin, "ready");
    for (size_t offset = 0; ready && bank && offset < bank->size; offset += sizeof ready->address)
        memcpy((uint8_t *)bank->bytes + offset, &ready->address, sizeof ready->address);
}

static void launch(struct stage *stage)
{
    stage->fixture = fixture_open(stage->cubin ? stage->cubin : "polling90");
    const struct cubin_function *function =
        cubin_function_named(stage->fixture.cubin, stage->kernel);
    cr_assert(function, "no kernel %s", stage->kernel);
    const struct cubin_kernel *facts = cubin_kernel_facts(stage->fixture.cubin, function);
    link_variables(&stage->fixture);
    struct snapshot *snapshot = &stage->snapshot;
    *vector_push(&snapshot->devices) =
        (struct snapshot_device){.architecture = cubin_architecture(stage->fixture.cubin),
                                 .sm_count = STAGE_SMS,
                                 .warps_per_sm = 4,
                                 .registers_per_sm = 65536,
                                 .shared_bytes_per_sm = 233472,
                                 .blocks_per_sm = 32};
    const struct buffer *image = &stage->fixture.image;
    struct snapshot_bytes elf = {malloc(image->size), image->size};
    cr_assert(elf.data && vector_append(&snapshot->images, (struct snapshot_image){.elf = elf}));
    memcpy(elf.data, image->data, elf.size);
    struct snapshot_kernel *kernel = vector_push(&snapshot->kernels);
    *kernel = (struct snapshot_kernel){
        .entry = function->address,
        .grid = {MAXIMUM(stage->grid, 1U), 1, 1},
        .block = {stage->block ? stage->block : WARP_LANES, 1, 1},
        .cluster = {stage->cluster, stage->cluster > 0, stage->cluster > 0},
        .registers = facts->registers,
        .shared_bytes = stage->shared_bytes,
    };
    fill_constants(stage, kernel, facts);
    stage->steps = stage->steps ? stage->steps : DEFAULT_STEPS;
}

void stage_sample(struct stage *stage)
{
    if (!stage->fixture.cubin)
        launch(stage);
    const struct snapshot_kernel *kernel = stage->snapshot.kernels.items;
    struct snapshot_sample *sample = vector_push(&stage->snapshot.samples);
    stage->warp_syncs.count = 0;
    sample->time = (int64_t)stage->snapshot.samples.count * 50 * MILLISECOND;
    for (uint32_t block = 0; block < (stage->resident ? stage->resident : kernel->grid.x); block++)
        for (uint32_t thread = 0; thread < kernel->block.x; thread += WARP_LANES)
            add_warp(stage, sample,
                     (struct snapshot_warp){.block = {stage->first_block + block, 0, 0},
                                            .first_thread = thread});
    evidence_gather(&(struct evidence_job){
        .snapshot = &stage->snapshot,
        .cubins = &stage->fixture.cubin,
        .source = {stage, read_stack, read_registers, read_memory, NULL},
        .patience = stage->patience ? stage->patience : NEVER,
    });
    stage->steps += STEPS_BETWEEN_SAMPLES;
}

json_object *stage_findings(struct stage *stage)
{
    json_object_put(stage->findings);
    SCOPED_JSON json_object *report = report_build(&stage->snapshot, REPORT_STANDARD, NULL);
    stage->findings = json_object_get(json_get(report, "findings"));
    cr_assert_gt(json_length(stage->findings), 0);
    return stage->findings;
}

json_object *stage_verdict(struct stage *stage)
{
    while (stage->snapshot.samples.count < 2)
        stage_sample(stage);
    return json_at(stage_findings(stage), 0);
}

void stage_deinit(struct stage *stage)
{
    json_object_put(stage->findings);
    snapshot_deinit(&stage->snapshot);
    vector_deinit(&stage->warp_syncs);
    fixture_deinit(&stage->fixture);
}
