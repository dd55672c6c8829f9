#include "ctl/analysis/process/position.h"

#include "cubin/cubin.h"

enum {
    INSTRUCTION_LIMIT = 4 * SASS_FUNCTION_LIMIT
};

void functions_deinit(struct functions *functions)
{
    vector_each (function, &functions->list)
        sass_function_destroy(*function);
    vector_deinit(&functions->list);
}

static struct sass_function *find_function(struct functions *functions, struct sass_code code,
                                           uint64_t pc)
{
    const struct cubin_function *symbol = code.cubin ? cubin_function_at(code.cubin, pc) : NULL;
    vector_each (known, &functions->list)
        if (symbol && (*known)->code.cubin == code.cubin && (*known)->start == symbol->address)
            return *known;
    struct sass_function *function =
        functions->instructions < INSTRUCTION_LIMIT ? sass_function_create(code, pc) : NULL;
    if (!function || !vector_append(&functions->list, function)) {
        sass_function_destroy(function);
        return NULL;
    }
    functions->instructions += function->count;
    return function;
}

static bool may_be_in_a_loop(struct functions *functions, struct sass_code code, uint64_t pc)
{
    struct sass_function *function = find_function(functions, code, pc);
    struct sass_nest nest;
    return !sass_find_nest(function, pc, &nest) || nest.depth > 0 || function->jumps_indirectly;
}

static struct sass_code start(struct position *position, const struct replay *replay,
                              const struct snapshot_probe *probe)
{
    struct sass_code code = replay_start(&position->memory, &position->machine, replay, probe);
    position->machine.formulas = &sass_formulas;
    return code;
}

bool position_init(struct position *position, struct functions *functions,
                   const struct replay *replay, const struct snapshot_probe *probe)
{
    struct sass_machine *machine = &position->machine;
    struct sass_code code = start(position, replay, probe);
    if (probe->registers.count == 0 || !code.cubin)
        return false;
    size_t returns = 0;
    if (!cubin_is_in_kernel(code.cubin, machine->pc) &&
        !may_be_in_a_loop(functions, code, machine->pc)) {
        returns = sass_finish_call(code, machine);
        if (!returns)
            start(position, replay, probe);
    }
    struct sass_function *function = find_function(functions, code, machine->pc);
    if (!sass_find_nest(function, machine->pc, &position->nest))
        return false;
    position->function = function;
    position->caller_may_loop =
        function->jumps_indirectly ||
        (!cubin_is_in_kernel(code.cubin, machine->pc) && probe->callers.count <= returns);
    for (size_t i = returns; i < probe->callers.count; i++)
        position->caller_may_loop |=
            may_be_in_a_loop(functions, code, probe->callers.items[i] - SASS_INSTRUCTION_SIZE);
    return true;
}

struct sass_nest position_nest_at(const struct position *position, struct functions *functions,
                                  uint64_t pc)
{
    const struct sass_function *function = position->function;
    struct sass_nest nest;
    sass_find_nest(find_function(functions, function->code, function->start), pc, &nest);
    return nest;
}
