/* The methods that read and change the GPU's state. */
#include <inttypes.h>
#include <string.h>

#include "agent/control/stop.h"
#include "agent/gpu/focus.h"
#include "agent/server/methods.h"
#include "base/parse.h"

enum {
    READ_LIMIT = 1 << 20,
    WRITE_LIMIT = 512 << 10,
    WRITABLE_PREDICATES = 7, /* the last is always true */
};

static const char *const space_names[] = {
    [GPU_SPACE_GLOBAL] = "global",   [GPU_SPACE_SHARED] = "shared",
    [GPU_SPACE_LOCAL] = "local",     [GPU_SPACE_CONSTANT] = "constant",
    [GPU_SPACE_GENERIC] = "generic", [GPU_SPACE_PARAMETER] = "param",
    [GPU_SPACE_CODE] = "code",
};

static bool select_thread(const struct request *request, struct gpu_thread *thread,
                          struct error *error)
{
    return request_require_attach(request->session, error) &&
           focus_select(request->session, json_get(request->params, "at"), stop_focus(), thread,
                        error);
}

bool method_focus(struct request *request, struct error *error)
{
    struct session *session = request->session;
    struct gpu_thread thread;
    if (!select_thread(request, &thread, error))
        return false;
    if (session->stopped)
        stop_move_focus(session, thread);
    json_object_put(request->result);
    request->result = focus_json(session, thread);
    return true;
}

bool method_contexts(struct request *request, struct error *error)
{
    struct session *session = request->session;
    (void)error;
    json_object *list = json_set(request->result, "contexts", json_object_new_array());
    for (size_t i = 0; session_is_attached(session) && i < session->contexts.count; i++) {
        const struct session_context *context = &session->contexts.items[i];
        int64_t count = 0;
        vector_each (module, &session->modules)
            count += (*module)->context == context->id;
        json_object *entry = json_push(list, json_object_new_object());
        json_set_hex(entry, "context", context->id);
        json_set_integer(entry, "device", context->device);
        json_set_integer(entry, "modules", count);
    }
    return true;
}

bool method_modules(struct request *request, struct error *error)
{
    (void)error;
    json_object *list = json_set(request->result, "modules", json_object_new_array());
    vector_each (module, &request->session->modules) {
        json_object *entry = json_push(list, json_object_new_object());
        json_set_hex(entry, "module", (*module)->id);
        json_set_hex(entry, "context", (*module)->context);
        json_set_integer(entry, "device", (*module)->device);
        json_set_integer(entry, "size", (int64_t)(*module)->size);
        json_set_boolean(entry, "system", (*module)->system);
    }
    return true;
}

bool method_image(struct request *request, struct error *error)
{
    uint64_t id = 0;
    if (!json_require(request->params, "module", error) ||
        !json_read_u64(request->params, "module", &id, error))
        return false;
    const struct module *module = module_find(&request->session->modules, id);
    if (!module)
        return fail(error, ERROR_NOT_FOUND, "there is no module 0x%" PRIx64, id);
    void *bytes = buffer_extend(&request->bytes, module->size);
    if (!bytes)
        return fail_memory(error);
    return api_read_image(module->device, module->handle, bytes, module->size, error);
}

bool method_backtrace(struct request *request, struct error *error)
{
    struct session *session = request->session;
    struct gpu_thread thread;
    struct gpu_stack stack;
    if (!select_thread(request, &thread, error) ||
        !focus_read_stack(session, thread, &stack, error))
        return false;
    json_object *described = json_set(request->result, "thread", focus_json(session, thread));
    json_object *frames = json_set(request->result, "frames", json_object_new_array());
    const struct gpu_warp *warp = focus_warp(session, thread);
    for (uint32_t level = 0; level <= stack.depth; level++) {
        uint64_t pc = level ? stack.callers[level - 1] : warp->pcs[thread.lane];
        const struct module *module = focus_module(session, warp, pc);
        json_object *frame = json_push(frames, json_object_new_object());
        json_set_hex(frame, "pc", pc);
        json_set_hex(frame, "module", module ? module->id : json_hex(described, "module"));
    }
    return true;
}

static void set_words(json_object *object, const char *key, const uint32_t *words, uint32_t count)
{
    json_object *list = json_set(object, key, json_object_new_array());
    for (uint32_t i = 0; i < count; i++)
        json_push(list, json_new_hex(words[i]));
}

bool method_registers(struct request *request, struct error *error)
{
    struct gpu_thread thread;
    struct gpu_registers registers;
    if (!select_thread(request, &thread, error) || !gpu_read_registers(thread, &registers, error))
        return false;
    json_object *result = request->result;
    json_set(result, "thread", focus_json(request->session, thread));
    set_words(result, "registers", registers.values, registers.count);
    set_words(result, "uniform_registers", registers.uniform_values, registers.uniform_count);
    json_set_hex(result, "predicates", registers.predicates);
    json_set_hex(result, "uniform_predicates", registers.uniform_predicates);
    return true;
}

struct access {
    struct gpu_thread thread;
    enum gpu_space space;
    uint64_t address;
};

static bool read_access(const struct request *request, struct access *access, struct error *error)
{
    const char *name = space_names[GPU_SPACE_GLOBAL];
    if (!request_require_attach(request->session, error) ||
        !json_read_text(request->params, "space", &name, error) ||
        !json_require(request->params, "address", error) ||
        !json_read_u64(request->params, "address", &access->address, error))
        return false;
    size_t space = 0;
    while (space < COUNT_OF(space_names) && !parse_is_word(name, space_names[space]))
        space++;
    if (space == COUNT_OF(space_names))
        return fail(error, ERROR_USAGE,
                    "\"%.40s\" is not global, shared, local, generic, param, constant or code",
                    name);
    access->space = (enum gpu_space)space;
    if (select_thread(request, &access->thread, error))
        return true;
    /* These need no warp, and an idle GPU has none. */
    return (space == GPU_SPACE_GLOBAL || space == GPU_SPACE_CODE) &&
           !json_get(request->params, "at");
}

static bool explain(const struct access *access, const char *verb, size_t size, struct error *error)
{
    return fail_prefix(error, "cannot %s %zu bytes of %s memory at 0x%" PRIx64, verb, size,
                       space_names[access->space], access->address);
}

bool method_memory(struct request *request, struct error *error)
{
    struct access access = {0};
    uint32_t size = 0;
    if (!json_require(request->params, "size", error) ||
        !json_read_u32(request->params, "size", READ_LIMIT, &size, error) ||
        !read_access(request, &access, error))
        return false;
    SCOPED_FREE void *bytes = malloc(size + 1);
    if (!bytes)
        return fail_memory(error);
    if (size && !gpu_read_memory(access.thread, access.space, access.address, bytes, size, error))
        return explain(&access, "read", size, error);
    json_set_bytes(request->result, "data", bytes, size);
    return true;
}

bool method_set_memory(struct request *request, struct error *error)
{
    struct access access = {0};
    SCOPED(buffer_deinit) struct buffer data = {0};
    if (!json_require(request->params, "data", error) ||
        !json_read_bytes(request->params, "data", &data, error) ||
        !read_access(request, &access, error))
        return false;
    if (data.size > WRITE_LIMIT)
        return fail(error, ERROR_LIMIT, "at most %d bytes can be written at once", WRITE_LIMIT);
    return !data.size ||
           gpu_write_memory(access.thread, access.space, access.address, data.data,
                            (uint32_t)data.size, error) ||
           explain(&access, "write", data.size, error);
}

static bool parse_register(const char *name, const struct gpu_registers *registers,
                           enum gpu_register_file *file, uint32_t *number, struct error *error)
{
    const struct {
        const char *prefix;
        uint32_t count;
    } files[] = {
        [GPU_REGISTER] = {"R", registers->count},
        [GPU_UNIFORM_REGISTER] = {"UR", registers->uniform_count},
        [GPU_PREDICATE] = {"P", WRITABLE_PREDICATES},
        [GPU_UNIFORM_PREDICATE] = {"UP", WRITABLE_PREDICATES},
    };
    name += strspn(name, " $");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t length = strlen(files[i].prefix);
        uint64_t value = 0;
        if (strncasecmp(name, files[i].prefix, length) != 0 ||
            !parse_unsigned(name + length, UINT32_MAX, &value, NULL))
            continue;
        if (value >= files[i].count)
            return fail(error, ERROR_NOT_FOUND, "this kernel has only %u %s registers",
                        files[i].count, files[i].prefix);
        *file = (enum gpu_register_file)i;
        *number = (uint32_t)value;
        return true;
    }
    return fail(error, ERROR_USAGE, "\"%.40s\" is no register, such as R4, UR4, P0 or UP0", name);
}

bool method_set_register(struct request *request, struct error *error)
{
    const char *name = NULL;
    uint64_t value = 0;
    struct gpu_thread thread;
    struct gpu_registers registers;
    enum gpu_register_file file = GPU_REGISTER;
    uint32_t number = 0;
    if (!json_require(request->params, "name", error) ||
        !json_require(request->params, "value", error) ||
        !json_read_text(request->params, "name", &name, error) ||
        !json_read_u64(request->params, "value", &value, error))
        return false;
    if (value > UINT32_MAX)
        return fail(error, ERROR_USAGE, "a register holds 32 bits");
    return select_thread(request, &thread, error) &&
           gpu_read_registers(thread, &registers, error) &&
           parse_register(name, &registers, &file, &number, error) &&
           gpu_write_register(thread, file, number, (uint32_t)value, error);
}
