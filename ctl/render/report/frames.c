#include "ctl/render/report/frames.h"

#include <fnmatch.h>

#include "ctl/render/members.h"
#include "cubin/lines.h"
#include "cubin/sass/instruction.h"

enum {
    CHAIN_LINKS = 3
};

void frames_append(struct cubin *cubin, uint64_t pc, bool caller, json_object *frames)
{
    uint64_t address = caller ? pc - SASS_INSTRUCTION_SIZE : pc;
    struct cubin_frame found[CUBIN_FRAME_LIMIT];
    size_t count = cubin ? cubin_frames_at(cubin, address, found, COUNT_OF(found)) : 0;
    const struct cubin_function *function = count ? cubin_function_at(cubin, address) : NULL;
    if (count == 0)
        json_set_hex(add_item(frames), "pc", pc);
    for (size_t i = 0; i < count; i++) {
        json_object *frame = add_item(frames);
        json_set_hex(frame, "pc", pc);
        set_demangled(frame, "function", found[i].function);
        json_set_text(frame, "symbol", found[i].function);
        if (function)
            json_set_hex(frame, "offset", pc - function->address);
        if (found[i].file) {
            json_set_text(frame, "file", found[i].file);
            json_set_integer(frame, "line", found[i].line);
        }
        json_set_boolean(frame, "inlined", found[i].inlined);
    }
}

void frames_append_stack(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc,
                         const struct snapshot_probe *probe, json_object *frames)
{
    frames_append(symbolizer_cubin(symbolizer, kernel, pc), pc, false, frames);
    for (size_t i = 0; probe && i < probe->callers.count; i++) {
        pc = probe->callers.items[i];
        frames_append(symbolizer_cubin(symbolizer, kernel, pc - SASS_INSTRUCTION_SIZE), pc, true,
                      frames);
    }
}

static bool is_toolkit_header(const char *file)
{
    static const char *const patterns[] = {
        "*/targets/*/include/*",
        "*/cuda*/include/*",
        "*/include/cuda/*",
        "*/include/crt/*",
        "*/include/cooperative_groups*",
        "*/include/sm_*",
        "*/include/device_*",
        "*/triton/language/*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], file, 0) == 0)
            return true;
    }
    return false;
}

size_t frames_first_own(json_object *frames)
{
    size_t first = 0;
    while (first + 1 < json_length(frames) &&
           is_toolkit_header(json_text(json_at(frames, first), "file", "")))
        first++;
    return first;
}

struct phrase frames_function(json_object *frames)
{
    return text_function(json_text(json_at(frames, frames_first_own(frames)), "function", NULL));
}

static struct phrase caller(json_object *frame)
{
    const char *function = json_text(frame, "function", NULL);
    bool needs_name = function && !json_get(frame, "file");
    return text_format("%s%s", needs_name ? text_function(function).text : "",
                       text_source(frame).text);
}

struct phrase frames_chain(json_object *frames)
{
    size_t first = frames_first_own(frames);
    size_t count = json_length(frames);
    struct phrase chain = text_source(json_at(frames, first));
    for (size_t i = first + 1; i < count; i++) {
        if (i - first < CHAIN_LINKS - 1 || i + 1 == count)
            chain = text_format("%s ← %s", chain.text, caller(json_at(frames, i)).text);
        else if (i + 2 == count)
            chain = text_format("%s ← ...", chain.text);
    }
    return chain;
}
