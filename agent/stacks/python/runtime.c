#include "agent/stacks/python/runtime.h"

#define VERSION_3_9 0x030900f0
#define VERSION_3_10 0x030a00f0

/* Before 3.11 there is no number to read, but each version added functions. */
static uint32_t find_version(const struct exports *exports)
{
    uint64_t number = exports_find(exports, "Py_Version");
    if (number)
        return memory_u32(exports->memory, number);
    if (exports_find(exports, "Py_NewRef"))
        return VERSION_3_10;
    return exports_find(exports, "PyThreadState_GetFrame") ? VERSION_3_9 : 0;
}

/* A program that is linked with libpython can have its own copy of a variable, which then counts.
 */
static uint64_t find_variable(const struct exports *program, const struct exports *library,
                              const char *name)
{
    uint64_t copy = exports_find(program, name);
    return copy ? copy : exports_find(library, name);
}

static bool is_python(struct python *python, const struct loaded_object *object)
{
    python->object = object;
    return exports_open(&python->exports, python->memory, object->range.start) &&
           exports_find(&python->exports, "_PyEval_EvalFrameDefault");
}

enum python_search python_find(struct python *python, const struct memory *memory,
                               const struct maps *maps)
{
    *python = (struct python){.memory = memory};
    struct exports program = {.memory = memory};
    if (maps->program)
        exports_open(&program, memory, maps->program->range.start);
    vector_each (object, &maps->objects) {
        if ((object != maps->program && !strstr(basename(object->path), "python")) ||
            !is_python(python, object))
            continue;
        python->version = find_version(&python->exports);
        python->runtime = find_variable(&program, &python->exports, "_PyRuntime");
        python->code_type = find_variable(&program, &python->exports, "PyCode_Type");
        return python->runtime && python->code_type &&
                       python_layout_read(&python->layout, python->version, memory, python->runtime)
                   ? PYTHON_FOUND
                   : PYTHON_UNKNOWN;
    }
    python->object = NULL;
    return PYTHON_ABSENT;
}
