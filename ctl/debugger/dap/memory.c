/* Memory and disassembly. A memory reference is "0xADDRESS" for global memory and code, and
 * "SPACE:0xADDRESS@THREAD" for what depends on the thread. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/debugger/dap/adapter.h"
#include "ctl/debugger/inspection.h"
#include "ctl/debugger/listing.h"
#include "cubin/demangle.h"

enum {
    READ_LIMIT = 1 << 20,
    INSTRUCTION_LIMIT = 1 << 16,
    REFERENCE_SIZE = 64,
};

void memory_set_reference(json_object *out, json_object *variable, int64_t thread)
{
    const char *space;
    uint64_t address;
    if (!inspection_memory(variable, &space, &address))
        return;
    if (strcmp(space, "global") == 0)
        json_set_hex(out, "memoryReference", address);
    else
        json_set_format(out, "memoryReference", "%s:0x%" PRIx64 "@%" PRId64, space, address,
                        thread);
}

/* The place's `space` points into `text`. */
static bool read_place(struct adapter *adapter, json_object *arguments, char text[REFERENCE_SIZE],
                       struct debuggee_place *place, struct error *error)
{
    if (snprintf(text, REFERENCE_SIZE, "%s", json_text(arguments, "memoryReference", "")) >=
        REFERENCE_SIZE)
        return fail(error, ERROR_USAGE, "the memory reference is too long");
    char *rest = text;
    place->space = strchr(rest, ':') ? strsep(&rest, ":") : "global";
    uint64_t thread = FOCUS_THREAD;
    if (!parse_address(strsep(&rest, "@"), &place->address, error) ||
        (rest && !parse_unsigned(rest, INT32_MAX, &thread, error)))
        return fail_prefix(error, "memoryReference");
    place->address += (uint64_t)json_integer(arguments, "offset", 0);
    return threads_selector(adapter, (int64_t)thread, &place->at, error);
}

bool request_read_memory(struct adapter *adapter, json_object *arguments, json_object *body,
                         struct error *error)
{
    char reference[REFERENCE_SIZE];
    struct debuggee_place place;
    uint32_t count = 0;
    if (!read_place(adapter, arguments, reference, &place, error) ||
        !json_read_u32(arguments, "count", READ_LIMIT, &count, error))
        return false;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    /* Memory that the GPU refuses is an answer; any other failure is not. */
    if (!debuggee_read_some(&adapter->debuggee, place, count, &bytes, error) &&
        error->code != ERROR_DRIVER && error->code != ERROR_NOT_FOUND)
        return false;
    json_set_hex(body, "address", place.address);
    json_set_bytes(body, "data", buffer_text(&bytes), bytes.size);
    json_set_integer(body, "unreadableBytes", (int64_t)(count - bytes.size));
    return true;
}

bool request_write_memory(struct adapter *adapter, json_object *arguments, json_object *body,
                          struct error *error)
{
    char reference[REFERENCE_SIZE];
    struct debuggee_place place;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!read_place(adapter, arguments, reference, &place, error) ||
        !json_read_bytes(arguments, "data", &bytes, error) ||
        !debuggee_write(&adapter->debuggee, place, bytes.data, bytes.size, error))
        return false;
    json_set_integer(body, "bytesWritten", (int64_t)bytes.size);
    return true;
}

/* `listed` is NULL outside the function. */
static json_object *describe_instruction(struct adapter *adapter, struct cubin *cubin,
                                         uint64_t address, json_object *listed)
{
    json_object *out = json_object_new_object();
    json_set_hex(out, "address", address);
    json_set_text(out, "instruction", json_text(listed, "text", "??"));
    if (!listed) {
        json_set_text(out, "presentationHint", "invalid");
        return out;
    }
    threads_set_source(adapter, out, "location", listed);
    const struct cubin_function *function = cubin_function_at(cubin, address);
    SCOPED_FREE char *name =
        function && function->address == address ? demangle(function->name, DEMANGLE_SHORT) : NULL;
    json_set_text(out, "symbol", name);
    return out;
}

bool request_disassemble(struct adapter *adapter, json_object *arguments, json_object *body,
                         struct error *error)
{
    char reference[REFERENCE_SIZE];
    struct debuggee_place place;
    uint32_t count = 0;
    if (!read_place(adapter, arguments, reference, &place, error) ||
        !json_read_u32(arguments, "instructionCount", INSTRUCTION_LIMIT, &count, error))
        return false;
    uint64_t anchor = place.address - (uint64_t)json_integer(arguments, "offset", 0);
    const struct debuggee_image *image = debuggee_code(&adapter->debuggee, 0, anchor, error);
    if (!image)
        return false;
    const struct cubin_function *function = cubin_function_at(image->cubin, anchor);
    if (!function)
        return fail(error, ERROR_NOT_FOUND, "no function is at 0x%" PRIx64, anchor);

    uint64_t start =
        place.address - place.address % SASS_INSTRUCTION_SIZE +
        (uint64_t)json_integer(arguments, "instructionOffset", 0) * SASS_INSTRUCTION_SIZE;
    SCOPED_JSON json_object *listing = listing_build(
        image->cubin, function->parent ? function->parent : function, start,
        start + (uint64_t)count * SASS_INSTRUCTION_SIZE, adapter->debuggee.deadline, error);
    if (!listing)
        return false;
    /* The editor counts on getting as many as it asked for. */
    json_object *instructions = json_set(body, "instructions", json_object_new_array());
    for (size_t i = 0, next = 0; i < count; i++) {
        uint64_t address = start + i * SASS_INSTRUCTION_SIZE;
        json_object *listed = json_at(listing, next);
        bool present = listed && json_hex(listed, "address") == address;
        json_push(instructions,
                  describe_instruction(adapter, image->cubin, address, present ? listed : NULL));
        next += present;
    }
    return true;
}
