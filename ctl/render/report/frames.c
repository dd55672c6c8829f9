#include "ctl/render/report/frames.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "ctl/render/members.h"
#include "cubin/lines.h"
#include "cubin/sass/instruction.h"
#include "snapshot/origin.h"

enum {
    CHAIN_LINKS = 3,
    PATH_WIDTH = 200,
    NEARBY_REACH = 128, /* instructions, each way */
};

static void append_frame(json_object *frames, const struct cubin_function *function, uint64_t pc,
                         const struct cubin_frame *found)
{
    json_object *frame = add_item(frames);
    json_set_hex(frame, "pc", pc);
    set_demangled(frame, "function", found->function);
    json_set_text(frame, "symbol", found->function);
    if (function)
        json_set_hex(frame, "offset", pc - function->address);
    if (found->file) {
        json_set_text(frame, "file", found->file);
        json_set_integer(frame, "line", found->line);
    }
    json_set_boolean(frame, "inlined", found->inlined);
}

void frames_append(struct cubin *cubin, uint64_t pc, bool caller, json_object *frames)
{
    uint64_t address = caller ? pc - SASS_INSTRUCTION_SIZE : pc;
    struct cubin_frame found[CUBIN_FRAME_LIMIT];
    size_t count = cubin ? cubin_frames_at(cubin, address, found, COUNT_OF(found)) : 0;
    const struct cubin_function *function = count ? cubin_function_at(cubin, address) : NULL;
    if (count == 0)
        json_set_hex(add_item(frames), "pc", pc);
    for (size_t i = 0; i < count; i++)
        append_frame(frames, function, pc, &found[i]);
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

/* Triton does not record where most of its library's code was inlined. Its result is soon used, as
 * a rule by the line that called it. */
static void append_nearby_line(struct cubin *cubin, uint64_t pc, json_object *frames)
{
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, pc) : NULL;
    json_object *outermost = json_at(frames, json_length(frames) - 1);
    if (!function || !is_toolkit_header(json_text(outermost, "file", "")))
        return;
    for (uint64_t i = 1; i < 2 * (uint64_t)NEARBY_REACH; i++) {
        uint64_t near = pc + (i < NEARBY_REACH ? i : NEARBY_REACH - i) * SASS_INSTRUCTION_SIZE;
        struct cubin_frame found[CUBIN_FRAME_LIMIT];
        size_t count = near - function->address < function->size
                           ? cubin_frames_at(cubin, near, found, COUNT_OF(found))
                           : 0;
        if (count == 0 || !found[count - 1].file || is_toolkit_header(found[count - 1].file))
            continue;
        json_set_boolean(outermost, "inlined", true);
        append_frame(frames, function, pc, &found[count - 1]);
        json_set_boolean(json_at(frames, json_length(frames) - 1), "nearby", true);
        return;
    }
}

void frames_append_stack(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc,
                         const struct snapshot_probe *probe, json_object *frames)
{
    frames_append(symbolizer_cubin(symbolizer, kernel, pc), pc, false, frames);
    if (!probe || probe->callers.count == 0)
        append_nearby_line(symbolizer_cubin(symbolizer, kernel, pc), pc, frames);
    for (size_t i = 0; probe && i < probe->callers.count; i++) {
        pc = probe->callers.items[i];
        frames_append(symbolizer_cubin(symbolizer, kernel, pc - SASS_INSTRUCTION_SIZE), pc, true,
                      frames);
    }
}

static bool is_library(const char *file)
{
    return !file || is_toolkit_header(file) || origin_of(file) == SNAPSHOT_ORIGIN_LIBRARY ||
           strstr(file, "/include/cutlass/") || strstr(file, "/include/cute/");
}

size_t frames_first_own(json_object *frames)
{
    size_t first = 0;
    while (first + 1 < json_length(frames) &&
           is_toolkit_header(json_text(json_at(frames, first), "file", "")))
        first++;
    /* A kernel that is all a library's is best told by its innermost frame. */
    for (size_t i = first; i < json_length(frames); i++)
        if (!is_library(json_text(json_at(frames, i), "file", i == first ? "" : NULL)))
            return i;
    return first;
}

struct phrase frames_function(json_object *frames)
{
    return text_function(json_text(json_at(frames, frames_first_own(frames)), "function", NULL));
}

/* A generated file's name means nothing, and the file cannot be found without its folder. */
static struct phrase source_of(json_object *frame)
{
    const char *file = json_text(frame, "file", NULL);
    const char *near = json_boolean(frame, "nearby") ? "near " : "";
    if (!file || origin_of(file) != SNAPSHOT_ORIGIN_GENERATED)
        return text_format("%s%s", near, text_source(frame).text);
    return text_format("%s%s:%" PRId64, near, text_fit(file, PATH_WIDTH).text,
                       json_integer(frame, "line", 0));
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
    struct phrase chain = source_of(json_at(frames, first));
    for (size_t i = first + 1; i < count; i++) {
        if (i - first < CHAIN_LINKS - 1 || i + 1 == count)
            chain = text_format("%s ← %s", chain.text, caller(json_at(frames, i)).text);
        else if (i + 2 == count)
            chain = text_format("%s ← ...", chain.text);
    }
    return chain;
}
