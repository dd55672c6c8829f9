#include "cubin/sass/simulation.h"
#include "cubin/sass/step.h"
#include "tests/support/cubin_fixture.h"

static const struct cubin_function *function_of(const struct fixture *fixture, const char *name)
{
    const struct cubin_function *function = cubin_function_named(fixture->cubin, name);
    cr_assert(function, "no function %s", name);
    return function;
}

static size_t count_kind(const struct cubin_function *function, enum sass_step kind)
{
    size_t count = 0;
    for (size_t offset = 0; offset < function->size; offset += SASS_INSTRUCTION_SIZE)
        count += sass_step_kind(90, function->code + offset) == kind;
    return count;
}

Test(step, names_what_waits)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("barriers90");
    /* Six waits and two reductions; the arrival does not wait. */
    cr_expect_eq(count_kind(function_of(&fixture, "named_barriers"), SASS_STEP_BLOCK_BARRIER), 8);
    cr_expect_eq(count_kind(function_of(&fixture, "cluster_barrier"), SASS_STEP_CLUSTER_BARRIER),
                 2);
    cr_expect_eq(count_kind(function_of(&fixture, "dependent_launch"), SASS_STEP_CLUSTER_BARRIER),
                 1);
    cr_expect_gt(count_kind(function_of(&fixture, "pipeline"), SASS_STEP_MBARRIER), 0);
    cr_expect_gt(count_kind(function_of(&fixture, "warp_barriers"), SASS_STEP_WARP_BARRIER), 0);
    cr_expect_eq(count_kind(function_of(&fixture, "warp_barriers"), SASS_STEP_BLOCK_BARRIER), 0);
}

static bool runs_to_its_end(const char *cubin, const char *name)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open(cubin);
    const struct cubin_function *function = function_of(&fixture, name);
    return sass_runs_alone(function->code, function->size, 90, 0, function->size, false);
}

Test(step, runs_alone_only_without_waits)
{
    cr_expect(runs_to_its_end("working90", "chase"));
    cr_expect(runs_to_its_end("working90", "tensor_product"));
    cr_expect_not(runs_to_its_end("working90", "product"));
    cr_expect_not(runs_to_its_end("working90", "forever"));
    cr_expect_not(runs_to_its_end("working90", "calls"));
    cr_expect_not(runs_to_its_end("polling90", "poll_u32"));
    cr_expect_not(runs_to_its_end("polling90", "lock_by_swap"));
}

/* How many distinct polls the places of a function are mapped to. */
static size_t count_polls(const char *cubin, const char *name)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open(cubin);
    const struct cubin_function *function = function_of(&fixture, name);
    struct sass_code code = {.cubin = fixture.cubin,
                             .architecture = cubin_architecture(fixture.cubin)};
    size_t count = 0;
    uint64_t latest = 0;
    for (uint64_t offset = 0, poll; offset < function->size; offset += SASS_INSTRUCTION_SIZE) {
        if (sass_find_poll(&code, function->address + offset, &poll) && poll != latest) {
            latest = poll;
            count++;
        }
    }
    return count;
}

Test(flow, a_polling_loop_is_one_place)
{
    cr_expect_eq(count_polls("polling90", "poll_u64"), 1);
    cr_expect_eq(count_polls("polling90", "poll_with_retries"), 1);
    cr_expect_eq(count_polls("polling80", "lock_by_swap"), 1);
    cr_expect_eq(count_polls("polling120", "poll_shared"), 1);
    cr_expect_eq(count_polls("barriers90", "library_barrier"), 1);
    cr_expect_eq(count_polls("working90", "product"), 0);
    cr_expect_eq(count_polls("working90", "chase"), 0);
    cr_expect_eq(count_polls("working90", "work_until_told"), 0);
}

static bool read_noise(void *context, enum sass_space space, uint64_t address, void *out,
                       size_t size)
{
    memset(out, (int)(address % 3), size);
    return space != SASS_SPACE_LOCAL || rand_r(context) % 2;
}

/* The agent runs whatever a job has loaded, so any bytes must do no harm. */
Test(simulation, survives_damaged_code)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("polling90");
    const struct cubin_function *function = function_of(&fixture, "wait_for_semaphore");
    SCOPED_FREE uint8_t *bytes = malloc(function->size);
    unsigned seed = 1;
    unsigned outcomes = 0;
    for (int round = 0; round < 600; round++) {
        memcpy(bytes, function->code, function->size);
        for (int left = round % 30; left > 0; left--)
            fixture_damage(bytes, function->size, &seed);
        struct sass_code code = {
            .architecture = round % 2 ? 90 : 120, .bytes = bytes, .size = function->size};
        struct sass_machine machine = {.read = read_noise, .context = &seed};
        struct sass_simulation simulation;
        sass_simulate(&code, &machine, &simulation);
        cr_assert(simulation.outcome != SASS_POLLS || simulation.poll_count > 0);
        outcomes |= 1U << simulation.outcome;
    }
    cr_expect(outcomes >> SASS_POLLS & 1 && outcomes >> SASS_LOST & 1);
}

Test(flow, a_callee_may_return_to_a_release_of_registers)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("working90");
    struct sass_code code = {.cubin = fixture.cubin, .architecture = 90};
    uint64_t pc = function_of(&fixture, "calls")->address;
    cr_expect_not(sass_may_release_registers(&code, pc));
    struct sass_instruction call = {0};
    for (; call.operation != SASS_CALL || call.sources[0].kind != SASS_OPERAND_NONE;
         pc += SASS_INSTRUCTION_SIZE)
        cr_assert(sass_fetch(&code, pc, &call));
    cr_expect(sass_may_release_registers(&code, call.target));
}
