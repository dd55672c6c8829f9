#include "tests/standin/driver/tools.h"

#include <limits.h>
#include <stdio.h>

#include "tests/standin/debugger/session.h"
#include "tests/standin/driver/handlers.h"

static bool profiling;
static bool enabled_by_call;
static char file[PATH_MAX];

static bool start_profiling(void)
{
    LOCKED(&model.lock);
    bool possible = !session_ever_attached();
    profiling |= possible;
    return possible;
}

enum status profiler_export_table(const struct standin_export_table **table)
{
    static const struct standin_export_table exports = {start_profiling};
    *table = &exports;
    return STATUS_SUCCESS;
}

bool profiler_started(void)
{
    return profiling;
}

enum status coredump_set_global(int attribute, const void *value)
{
    if (attribute == COREDUMP_ON_EXCEPTION)
        enabled_by_call = *(const bool *)value;
    else if (attribute == COREDUMP_FILE)
        snprintf(file, sizeof file, "%s", (const char *)value);
    return STATUS_SUCCESS;
}

enum status coredump_set(int attribute, const void *value)
{
    struct context *context;
    return context_usable(&context) ?: coredump_set_global(attribute, value);
}

bool coredump_enabled(void)
{
    return (enabled_by_call || getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION")) && !session_touched();
}

void coredump_write(void)
{
    const char *path = *file ? file : getenv("CUDA_COREDUMP_FILE");
    if (path && coredump_enabled())
        session_write_core(path);
}
