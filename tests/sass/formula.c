/* Arithmetic that is run in software gives what the host computes. */
#include <math.h>
#include <string.h>

#include "cubin/facts.h"
#include "cubin/sass/runner.h"
#include "tests/support/chance.h"
#include "tests/support/cubin_fixture.h"

enum {
    CONSTANTS_SIZE = 0x400,
    ROUNDS = 50,
};

static bool read_constants(void *context, enum sass_space space, uint64_t address, void *out,
                           size_t size)
{
    return space == SASS_SPACE_CONSTANT && address + size <= CONSTANTS_SIZE &&
           memcpy(out, (const uint8_t *)context + address, size);
}

/* Gives what the kernel stores first, for the second and third arguments. */
static uint64_t run(struct cubin *cubin, const char *name, const void *a, const void *b)
{
    const struct cubin_function *function = cubin_function_named(cubin, name);
    const struct cubin_kernel *facts = cubin_kernel_facts(cubin, function);
    uint8_t constants[CONSTANTS_SIZE] = {0};
    const struct cubin_parameter *parameters = facts->parameters;
    memcpy(constants + facts->parameter_base + parameters[1].offset, a, parameters[1].size);
    memcpy(constants + facts->parameter_base + parameters[2].offset, b, parameters[2].size);
    struct sass_code code = {.cubin = cubin, .architecture = cubin_architecture(cubin)};
    struct runner runner = {.machine = {.pc = function->address,
                                        .read = read_constants,
                                        .context = constants,
                                        .formulas = &sass_formulas}};
    struct sass_machine *machine = &runner.machine;
    for (struct sass_instruction instruction; sass_fetch(&code, machine->pc, &instruction);) {
        machine->pc += SASS_INSTRUCTION_SIZE;
        if (instruction.operation == SASS_STORE) {
            struct sass_value value =
                sass_integer(machine, &instruction.sources[0], instruction.result_words == 2);
            cr_assert(value.known, "%s on sm_%u", name, code.architecture);
            return value.bits;
        }
        if (instruction.operation < SASS_BRANCH) {
            struct sass_effect effect = runner_evaluate(&runner, &instruction, false);
            runner_commit(machine, &instruction, &effect);
        } else if (runner_condition(machine, &instruction).bits) {
            machine->pc =
                instruction.target + sass_integer(machine, &instruction.sources[0], true).bits;
        }
    }
    cr_assert_fail("%s stores nothing", name);
    return 0;
}

Test(formula, gives_what_the_host_computes)
{
    static const char *const cubins[] = {"looping80", "looping90"};
    uint64_t seed = 22;
    for (size_t i = 0; i < COUNT_OF(cubins); i++) {
        SCOPED(fixture_deinit) struct fixture fixture = fixture_open(cubins[i]);
        for (size_t round = 0; round < ROUNDS; round++) {
            int32_t m = (int32_t)chance_below(&seed, 2000000) - 1000000;
            int32_t n = 2 * (int32_t)chance_below(&seed, 2000) - 1999;
            uint32_t whole =
                (uint32_t)(m / n) + (uint32_t)m % (uint32_t)n + (uint32_t)(abs(m) * 7 + n);
            cr_assert_eq(run(fixture.cubin, "integer_formula", &m, &n), whole);

            float a = (float)m / 1024;
            float b = (float)n / 8;
            float x = fmaxf(fabsf(a) - b, a * -0.75F);
            cr_assert(sass_real(run(fixture.cubin, "float_formula", &a, &b), false) ==
                      fmaf(-x, fminf(a, b), a < -fabsf(b) ? x : 3.5F) / b);

            double c = a;
            double d = b;
            double y = c * -d - fabs(c);
            cr_assert(sass_real(run(fixture.cubin, "double_formula", &c, &d), true) ==
                      fma(y, d, -c) + (y < 0.5 ? 2.25 : d));
        }
    }
}
