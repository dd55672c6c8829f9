#include "ctl/debugger/debuggee.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ctl/render/report/frames.h"

enum {
    CHUNK_SIZE = 512 << 10, /* the most that the agent takes in one write */
    PREDICATE_COUNT = 7,    /* the eighth is the constant PT */
};

void debuggee_forget(struct debuggee *debuggee)
{
    vector_each (image, &debuggee->images) {
        variables_image_destroy(image->variables);
        cubin_destroy(image->cubin);
        buffer_deinit(&image->bytes);
    }
    vector_deinit(&debuggee->images);
}

bool debuggee_subscribe(struct debuggee *debuggee, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_boolean(params, "history", false);
    return debuggee_tell(debuggee, "subscribe", params, error);
}

void debuggee_notice(struct debuggee *debuggee, json_object *event)
{
    const char *action = json_text(event, "action", "");
    if (strcmp(action, "unloaded") != 0 && strcmp(action, "destroyed") != 0 &&
        strcmp(json_text(event, "kind", ""), "dropped") != 0)
        return;
    vector_each (image, &debuggee->images)
        image->superseded = true;
}

json_object *debuggee_call(struct debuggee *debuggee, const char *method, json_object *at,
                           json_object *params, struct error *error)
{
    SCOPED_JSON json_object *request = params ? json_object_get(params) : json_object_new_object();
    json_set(request, "at", json_object_get(at));
    return client_call(debuggee->client, method, request, debuggee->deadline, error);
}

bool debuggee_tell(struct debuggee *debuggee, const char *method, json_object *params,
                   struct error *error)
{
    SCOPED_JSON json_object *result = debuggee_call(debuggee, method, NULL, params, error);
    return result != NULL;
}

bool debuggee_stop(struct debuggee *debuggee, bool renew, json_object **stop, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    if (renew)
        json_set_boolean(params, "lease", true);
    SCOPED_JSON json_object *status = debuggee_call(debuggee, "status", NULL, params, error);
    if (!status)
        return false;
    /* Another command's brief look at a running GPU is no stop to anyone else. */
    json_object *current = json_get(status, "stop");
    *stop = json_boolean(current, "brief") ? NULL : json_object_get(current);
    return true;
}

json_object *debuggee_selector(json_object *thread)
{
    static const char *const keys[] = {"device", "sm", "slot", "lane"};
    json_object *selector = json_object_new_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_set_integer(selector, keys[i], json_integer(thread, keys[i], 0));
    return selector;
}

bool debuggee_warps(struct debuggee *debuggee, struct snapshot *snapshot, struct error *error)
{
    if (!client_warps(debuggee->client, 1, 0, debuggee->deadline, snapshot, error))
        return false;
    if (snapshot->unavailable)
        return fail(error, ERROR_UNAVAILABLE, "%s", snapshot->unavailable);
    return snapshot->samples.count > 0 || vector_push(&snapshot->samples) || fail_memory(error);
}

bool debuggee_warp_holds(const struct snapshot *snapshot, const struct snapshot_warp *warp,
                         json_object *thread)
{
    return snapshot->kernels.items[warp->kernel].device == json_integer(thread, "device", -1) &&
           warp->sm == json_integer(thread, "sm", -1) &&
           warp->slot == json_integer(thread, "slot", -1);
}

const struct debuggee_image *debuggee_fetch(struct debuggee *debuggee, uint64_t module,
                                            struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_hex(params, "module", module);
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!client_fetch(debuggee->client, "image", params, debuggee->deadline, &bytes, error))
        return NULL;
    vector_each (image, &debuggee->images) {
        if (image->module != module)
            continue;
        image->superseded = image->bytes.size != bytes.size ||
                            memcmp(image->bytes.data, bytes.data, bytes.size) != 0;
        if (!image->superseded)
            return image;
    }

    SCOPED_CUBIN struct cubin *cubin = cubin_create(bytes.data, bytes.size, error);
    struct variables_image *variables =
        cubin ? variables_image_create(bytes.data, bytes.size, error) : NULL;
    if (!variables)
        return NULL;
    struct debuggee_image *image = vector_push(&debuggee->images);
    if (!image) {
        variables_image_destroy(variables);
        (void)fail_memory(error);
        return NULL;
    }
    *image = (struct debuggee_image){
        .module = module, .bytes = bytes, .cubin = TAKE(cubin), .variables = variables};
    bytes = (struct buffer){0};
    return image;
}

bool debuggee_each_module(struct debuggee *debuggee,
                          bool (*visit)(void *context, uint64_t module, struct cubin *cubin),
                          void *context, struct error *error)
{
    SCOPED_JSON json_object *result = debuggee_call(debuggee, "modules", NULL, NULL, error);
    if (!result)
        return false;
    json_each (module, json_get(result, "modules")) {
        if (json_boolean(module, "system"))
            continue;
        const struct debuggee_image *image =
            debuggee_fetch(debuggee, json_hex(module, "module"), error);
        if (!image)
            return false;
        if (!visit(context, image->module, image->cubin))
            break;
    }
    return true;
}

static const struct debuggee_image *find_code(struct debuggee *debuggee, uint64_t module,
                                              uint64_t address)
{
    vector_each (image, &debuggee->images) {
        if (!image->superseded && (!module || image->module == module) &&
            cubin_contains(image->cubin, address))
            return image;
    }
    return NULL;
}

static bool lacks_address(void *address, uint64_t module, struct cubin *cubin)
{
    (void)module;
    return !cubin_contains(cubin, *(uint64_t *)address);
}

const struct debuggee_image *debuggee_code(struct debuggee *debuggee, uint64_t module,
                                           uint64_t address, struct error *error)
{
    const struct debuggee_image *image = find_code(debuggee, module, address);
    if (image)
        return image;
    /* A copy from before a function was loaded lazily does not have its address. */
    if (module ? !debuggee_fetch(debuggee, module, error)
               : !debuggee_each_module(debuggee, lacks_address, &address, error))
        return NULL;
    image = find_code(debuggee, module, address);
    if (!image)
        error_set(error, ERROR_NOT_FOUND, "no code is loaded at 0x%" PRIx64, address);
    return image;
}

json_object *debuggee_backtrace(struct debuggee *debuggee, json_object *at, struct error *error)
{
    SCOPED_JSON json_object *result = debuggee_call(debuggee, "backtrace", at, NULL, error);
    if (!result)
        return NULL;
    json_object *calls = json_get(result, "frames");
    json_object *frames = json_object_new_array();
    for (size_t depth = 0; depth < json_length(calls); depth++) {
        json_object *call = json_at(calls, depth);
        uint64_t module = json_hex(call, "module");
        uint64_t pc = json_hex(call, "pc");
        /* Code without an image, such as the driver's, still has its address to show. */
        const struct debuggee_image *image =
            module ? debuggee_code(debuggee, module, pc, NULL) : NULL;
        size_t level = json_length(frames);
        frames_append(image ? image->cubin : NULL, pc, depth > 0, frames);
        for (; level < json_length(frames); level++) {
            json_object *frame = json_at(frames, level);
            json_set_integer(frame, "level", (int64_t)level);
            json_set_integer(frame, "depth", (int64_t)depth);
            json_set_boolean(frame, "inlined", json_boolean(frame, "inlined"));
            json_set_hex(frame, "module", module);
        }
    }
    json_set(result, "frames", frames);
    return TAKE(result);
}

json_object *debuggee_frame(json_object *backtrace, size_t level, struct error *error)
{
    json_object *frames = json_get(backtrace, "frames");
    if (level < json_length(frames))
        return json_at(frames, level);
    error_set(error, ERROR_NOT_FOUND, "there is no frame %zu: the stack has %zu", level,
              json_length(frames));
    return NULL;
}

static void add_register(json_object *registers, const char *file, size_t number, uint64_t value)
{
    char name[32];
    snprintf(name, sizeof name, "%s%zu", file, number);
    json_set_hex(registers, name, value);
}

static void add_words(json_object *registers, const char *file, json_object *words)
{
    for (size_t i = 0; i < json_length(words); i++) {
        const char *word = json_object_get_string(json_at(words, i));
        add_register(registers, file, i, word ? strtoull(word, NULL, 0) : 0);
    }
}

static void add_predicates(json_object *registers, const char *file, json_object *result,
                           const char *key)
{
    uint64_t mask = 0;
    json_read_u64(result, key, &mask, NULL);
    for (size_t i = 0; i < PREDICATE_COUNT; i++)
        add_register(registers, file, i, mask >> i & 1);
}

json_object *debuggee_registers(struct debuggee *debuggee, json_object *at, struct error *error)
{
    SCOPED_JSON json_object *read = debuggee_call(debuggee, "registers", at, NULL, error);
    if (!read)
        return NULL;
    json_object *result = json_object_new_object();
    json_object *thread = json_set(result, "thread", json_object_get(json_get(read, "thread")));
    json_object *registers = json_set(result, "registers", json_object_new_object());
    json_set_hex(registers, "pc", json_hex(thread, "pc"));
    add_words(registers, "R", json_get(read, "registers"));
    add_words(registers, "UR", json_get(read, "uniform_registers"));
    add_predicates(registers, "P", read, "predicates");
    add_predicates(registers, "UP", read, "uniform_predicates");
    return result;
}

static json_object *place_params(struct debuggee_place place, size_t offset)
{
    json_object *params = json_object_new_object();
    json_set_text(params, "space", place.space);
    json_set_hex(params, "address", place.address + offset);
    return params;
}

bool debuggee_read(struct debuggee *debuggee, struct debuggee_place place, size_t size,
                   struct buffer *bytes, struct error *error)
{
    if (size > DEBUGGEE_TRANSFER_LIMIT)
        return fail(error, ERROR_LIMIT, "at most %d MiB can be read at once",
                    DEBUGGEE_TRANSFER_LIMIT >> 20);
    size_t start = bytes->size;
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        SCOPED_JSON json_object *params = place_params(place, done);
        json_set_integer(params, "size", (int64_t)MINIMUM(size - done, CHUNK_SIZE));
        SCOPED_JSON json_object *read = debuggee_call(debuggee, "memory", place.at, params, error);
        if (!read || !json_read_bytes(read, "data", bytes, error))
            return false;
    }
    return bytes->size - start == size ||
           fail(error, ERROR_CORRUPT, "the agent sent the wrong number of bytes");
}

bool debuggee_read_some(struct debuggee *debuggee, struct debuggee_place place, size_t size,
                        struct buffer *bytes, struct error *error)
{
    size_t done = 0;
    for (size_t attempt = MINIMUM(size, CHUNK_SIZE); attempt > 0;) {
        if (debuggee_read(debuggee, place, attempt, bytes, error)) {
            place.address += attempt;
            done += attempt;
            attempt = MINIMUM(attempt, size - done);
        } else {
            attempt /= 2;
        }
    }
    return done > 0 || size == 0;
}

bool debuggee_write(struct debuggee *debuggee, struct debuggee_place place, const void *bytes,
                    size_t size, struct error *error)
{
    for (size_t done = 0; done < size; done += CHUNK_SIZE) {
        SCOPED_JSON json_object *params = place_params(place, done);
        json_set_bytes(params, "data", (const char *)bytes + done,
                       MINIMUM(size - done, CHUNK_SIZE));
        SCOPED_JSON json_object *written =
            debuggee_call(debuggee, "set_memory", place.at, params, error);
        if (!written)
            return false;
    }
    return true;
}
