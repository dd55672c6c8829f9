#include "ctl/debugger/inspection.h"

#include <string.h>

static bool read_memory(void *context, const char *space, uint64_t address, void *out, size_t size,
                        struct error *error)
{
    struct inspection *inspection = context;
    struct debuggee_place place = {inspection->at, space, address};
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!debuggee_read(inspection->debuggee, place, size, &bytes, error))
        return false;
    memcpy(out, buffer_text(&bytes), size);
    return true;
}

static bool write_memory(void *context, const char *space, uint64_t address, const void *bytes,
                         size_t size, struct error *error)
{
    struct inspection *inspection = context;
    struct debuggee_place place = {inspection->at, space, address};
    return debuggee_write(inspection->debuggee, place, bytes, size, error);
}

static bool read_register(void *context, const char *name, uint32_t *value, struct error *error)
{
    struct inspection *inspection = context;
    if (!inspection->registers)
        inspection->registers = debuggee_registers(inspection->debuggee, inspection->at, error);
    json_object *registers = json_get(inspection->registers, "registers");
    if (!registers)
        return false;
    if (!json_get(registers, name))
        return fail(error, ERROR_NOT_FOUND, "this kernel has no register %s", name);
    *value = (uint32_t)json_hex(registers, name);
    return true;
}

static bool write_register(void *context, const char *name, uint32_t value, struct error *error)
{
    struct inspection *inspection = context;
    json_object_put(TAKE(inspection->registers));
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_text(params, "name", name);
    json_set_hex(params, "value", value);
    SCOPED_JSON json_object *result =
        debuggee_call(inspection->debuggee, "set_register", inspection->at, params, error);
    return result != NULL;
}

static bool add_calls(struct inspection *inspection, json_object *frames, size_t level,
                      struct error *error)
{
    for (size_t i = 0; i < json_length(frames); i++) {
        json_object *frame = json_at(frames, i);
        if (json_boolean(frame, "inlined")) {
            inspection->frame.inline_level += i < level;
            continue;
        }
        if (i < level) {
            inspection->frame.call++;
            inspection->frame.inline_level = 0;
        }
        uint64_t module = json_hex(frame, "module");
        struct variables_call call = {.pc = json_hex(frame, "pc")};
        const struct debuggee_image *image =
            module ? debuggee_code(inspection->debuggee, module, call.pc, NULL) : NULL;
        call.image = image ? image->variables : NULL;
        if (!vector_append(&inspection->calls, call))
            return fail_memory(error);
    }
    inspection->frame.calls = inspection->calls.items;
    inspection->frame.call_count = inspection->calls.count;
    return true;
}

bool inspection_init(struct inspection *inspection, struct debuggee *debuggee, json_object *at,
                     size_t level, struct error *error)
{
    SCOPED_JSON json_object *backtrace = debuggee_backtrace(debuggee, at, error);
    if (!backtrace || !debuggee_frame(backtrace, level, error))
        return false;
    json_object *thread = json_object_get(json_get(backtrace, "thread"));
    inspection->debuggee = debuggee;
    inspection->thread = thread;
    inspection->at = debuggee_selector(thread);
    inspection->frame = (struct variables_frame){
        .target = {inspection, read_memory, write_memory, read_register, write_register},
        .thread = json_dim3(thread, "thread"),
        .block = json_dim3(thread, "block"),
        .block_size = json_dim3(thread, "block_size"),
        .grid_size = json_dim3(thread, "grid_size"),
    };
    return add_calls(inspection, json_get(backtrace, "frames"), level, error);
}

void inspection_deinit(struct inspection *inspection)
{
    json_object_put(inspection->thread);
    json_object_put(inspection->at);
    json_object_put(inspection->registers);
    vector_deinit(&inspection->calls);
}

json_object *inspection_locals(const struct inspection *inspection, struct variables_style style,
                               struct error *error)
{
    SCOPED_JSON json_object *all =
        variables_list(&inspection->frame, VARIABLES_PARAMETERS, style, error);
    SCOPED_JSON json_object *locals =
        all ? variables_list(&inspection->frame, VARIABLES_LOCALS, style, error) : NULL;
    json_each (local, locals)
        json_push(all, json_object_get(local));
    return locals ? TAKE(all) : NULL;
}

bool inspection_memory(json_object *variable, const char **space, uint64_t *address)
{
    bool pointer = json_get(variable, "target") != NULL;
    const char *found = json_text(variable, pointer ? "target_space" : "space", NULL);
    if (!found)
        return false;
    *space = found;
    *address = json_hex(variable, pointer ? "target" : "address");
    return true;
}
