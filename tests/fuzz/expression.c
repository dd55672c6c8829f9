/* Expressions and assignments, in a thread whose memory holds a pattern. */
#include <string.h>

#include "ctl/debugger/variables/variables.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/subject.h"
#include "tests/support/cubin.h"

enum {
    PATTERN = 0x10
};

static bool read_memory(void *context, const char *space, uint64_t address, void *bytes,
                        size_t size, struct error *error)
{
    (void)context;
    if (address == 0)
        return fail(error, ERROR_DRIVER, "nothing at 0 in %s memory", space);
    memset(bytes, PATTERN, size);
    return true;
}

static bool write_memory(void *context, const char *space, uint64_t address, const void *bytes,
                         size_t size, struct error *error)
{
    SCOPED_FREE void *copy = malloc(size);
    memcpy(copy, bytes, size);
    return read_memory(context, space, address, copy, size, error);
}

static bool read_register(void *context, const char *name, uint32_t *value, struct error *error)
{
    return read_memory(context, name, 1, value, sizeof *value, error);
}

static bool write_register(void *context, const char *name, uint32_t value, struct error *error)
{
    return write_memory(context, name, 1, &value, sizeof value, error);
}

/* Halfway through the kernel. */
static const struct variables_call *stop(void)
{
    static struct variables_call call;
    if (!call.image) {
        const struct cubin_function *kernel =
            cubin_function_named(subject_cubin(), "_Z5scaleP5Pointi4Mode");
        call.pc = kernel->address + kernel->size / 2;
        call.image = variables_image_create(subject_bytes()->data, subject_bytes()->size, NULL);
        REQUIRE(call.image);
    }
    return &call;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct variables_frame frame = {
        .target = {NULL, read_memory, write_memory, read_register, write_register},
        .calls = stop(),
        .call_count = 1,
    };
    const struct variables_style style = {.depth = 2};
    struct error error = {0};
    SCOPED_FREE char *text = strndup((const char *)data, size);
    SCOPED_JSON json_object *value = variables_evaluate(&frame, text, style, &error);
    if (!value)
        REQUIRE_REASON(error);
    json_object_put(variables_children(&frame, text, 1, 3, style, NULL));

    const char *equals = variables_find_assignment(text);
    if (equals) {
        SCOPED_FREE char *variable = strndup(text, (size_t)(equals - text));
        json_object_put(variables_assign(&frame, variable, equals + 1, NULL));
    }
    return 0;
}
