/* The exported driver API and its resolver, both made from calls.h. */
#include <errno.h>
#include <string.h>

#include "tests/standin/calls.h"
#include "tests/standin/driver/handlers.h"
#include "tests/standin/inject.h"

enum resolution {
    RESOLVED,
    NO_SUCH_NAME,
    VERSION_TOO_LOW,
};

struct row {
    const char *name;
    int version;
    any_function *handler;
    int stream_position;
};

__thread struct current_call current_call;

static enum status driver_resolve(const char *name, call_function **function, int version,
                                  uint64_t flags, enum resolution *resolution);

static enum status driver_resolve_first(const char *name, call_function **function, int version,
                                        uint64_t flags)
{
    driver_resolve(name, function, version, flags, NULL);
    return *function ? STATUS_SUCCESS : STATUS_NOT_FOUND;
}

static bool works_uninitialized(const char *name)
{
    return strcmp(name, "cuInit") == 0 || strcmp(name, "cuDriverGetVersion") == 0 ||
           strncmp(name, "cuGet", strlen("cuGet")) == 0;
}

static int perform(const struct row *row, bool per_thread, const uintptr_t *arguments)
{
    /* The lock may have been held when the parent forked. */
    if (model.forked)
        return STATUS_NOT_INITIALIZED;
    LOCKED(&model.lock);
    int failure = inject(row->name, STATUS_UNKNOWN);
    if (failure)
        return failure;
    if (model.exiting)
        return STATUS_DEINITIALIZED;
    if (!model.initialized && !works_uninitialized(row->name))
        return STATUS_NOT_INITIALIZED;
    current_call.per_thread = per_thread;
    current_call.stream = row->stream_position ? (void *)arguments[row->stream_position - 1] : NULL;
    return call_with(row->handler, arguments);
}

/* errno is kept so that a test can tell when the agent changes it. */
static int dispatch(const struct row *row, bool per_thread, const uintptr_t *arguments)
{
    int saved = errno;
    int status = perform(row, per_thread, arguments);
    errno = saved;
    return status;
}

#define DEFINE(exported, symbol, per_thread)                                             \
    STANDIN_EXPORT call_function exported;                                               \
    int exported(CALL_PARAMETERS)                                                        \
    {                                                                                    \
        return dispatch(&row_##symbol, per_thread, (const uintptr_t[]){CALL_ARGUMENTS}); \
    }
#define DEFINE_TWIN(exported, symbol) DEFINE(exported, symbol, true)
#define DEFINE_CALL(name, suffix, version, twin, handler, stream)                            \
    static const struct row row_##name##suffix = {#name, version, (any_function *)(handler), \
                                                  stream};                                   \
    DEFINE(name##suffix, name##suffix, false)                                                \
    IF_TWIN_##twin(DEFINE_TWIN, name##suffix)

DRIVER_CALLS(DEFINE_CALL)

#define TWIN_ADDRESS(exported, symbol) exported
#define FORMS(name, suffix, version, twin, handler, stream) \
    {.row = &row_##name##suffix, name##suffix, IF_TWIN_##twin(TWIN_ADDRESS, name##suffix)},

static const struct forms {
    const struct row *row;
    call_function *usual;
    call_function *per_thread;
} forms[] = {DRIVER_CALLS(FORMS)};

/* A name's rows are in order of version, so the last one that is old enough wins. */
static enum status driver_resolve(const char *name, call_function **function, int version,
                                  uint64_t flags, enum resolution *resolution)
{
    enum resolution result = NO_SUCH_NAME;
    *function = NULL;
    for (const struct forms *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (strcmp(form->row->name, name) != 0)
            continue;
        if (form->row->version <= version)
            *function =
                (flags & RESOLVE_PER_THREAD) && form->per_thread ? form->per_thread : form->usual;
        result = *function ? RESOLVED : VERSION_TOO_LOW;
    }
    if (resolution)
        *resolution = result;
    return STATUS_SUCCESS;
}
