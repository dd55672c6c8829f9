#include "ctl/analysis/process/finding.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cubin/cubin.h"
#include "cubin/demangle.h"

enum {
    LARGEST_DECIMAL_WORD = 99999,
    SENTENCE_SIZE = 1024,
};

struct phrase phrase_index(struct dim3 index, struct dim3 size)
{
    if (size.y <= 1 && size.z <= 1)
        return text_format("%u", index.x);
    return text_index(index);
}

struct phrase phrase_word(uint64_t value)
{
    return value <= LARGEST_DECIMAL_WORD ? text_format("%" PRIu64, value)
                                         : text_format("0x%" PRIx64, value);
}

static const char *role_of(const char *kind, enum priority priority)
{
    if (priority == PRIORITY_VICTIM)
        return "victim";
    bool tells_cause = strcmp(kind, "unknown") != 0 && priority < PRIORITY_PROGRESS;
    return tells_cause ? "cause" : "state";
}

json_object *finding_add(struct findings *findings, const char *kind, enum priority priority)
{
    json_object *object = json_object_new_object();
    if (!object || !vector_append(&findings->list, (struct listed_finding){priority, object})) {
        json_object_put(object);
        findings->failed = true;
        return NULL;
    }
    json_set_text(object, "kind", kind);
    json_set_text(object, "summary", "");
    json_set_text(object, "role", role_of(kind, priority));
    json_set(object, "details", json_object_new_array());
    json_set(object, "notes", json_object_new_array());
    return object;
}

void finding_summarize(json_object *finding, const char *format, ...)
{
    char sentence[SENTENCE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    json_set_text(finding, "summary", sentence);
}

void finding_note(json_object *finding, const char *format, ...)
{
    char sentence[SENTENCE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    json_push(json_get(finding, "notes"), json_new_text(sentence));
}

const char *kernel_symbol(const struct gpu_state *gpu, const struct snapshot_kernel *kernel)
{
    struct cubin *cubin = kernel_cubin(gpu, kernel);
    const struct cubin_function *function =
        cubin && !kernel->name ? cubin_function_at(cubin, kernel->entry) : NULL;
    return function ? function->name : kernel->name;
}

struct cubin *kernel_cubin(const struct gpu_state *gpu, const struct snapshot_kernel *kernel)
{
    return kernel->image == SNAPSHOT_NONE ? NULL : gpu->replay.cubins[kernel->image];
}

void finding_set_kernel(json_object *finding, const struct gpu_state *gpu, uint32_t kernel,
                        size_t warps)
{
    const struct snapshot_kernel *launch = &gpu->snapshot->kernels.items[kernel];
    const char *symbol = kernel_symbol(gpu, launch);
    SCOPED_FREE char *name = symbol ? demangle(symbol, DEMANGLE_SHORT) : NULL;
    json_set_text(finding, "kernel", name);
    json_set_integer(finding, "kernel_index", kernel);
    json_set_integer(finding, "device", launch->device);
    json_set_integer(finding, "warps", (int64_t)warps);
}

json_object *finding_row(json_object *finding, const char *text)
{
    json_object *row = json_push(json_get(finding, "details"), json_object_new_object());
    json_set_text(row, "text", text);
    return row;
}

json_object *finding_warps_row(json_object *finding, const struct warp_view *example, size_t warps,
                               const char *text)
{
    json_object *row = finding_row(finding, text);
    uint64_t pc = example->pc;
    if (1U << example->state & STATES_POLLING) {
        /* In a caller's loop, the poll may lie in another function than the stack was read in. */
        const struct sass_walk *walk = &example->thread->walk;
        pc = walk->calls ? pc : walk->polls[0].instruction.pc;
    } else if (example->state == STATE_BARRIER) {
        pc = example->barrier.pc;
    }
    json_set_integer(row, "warps", (int64_t)warps);
    json_set_integer(row, "kernel_index", example->warp->kernel);
    json_set_hex(row, "pc", pc);
    if (example->thread) {
        json_object *callers = json_set(row, "callers", json_object_new_array());
        vector_each (caller, &example->thread->probe->callers)
            json_push(callers, json_new_hex(*caller));
    }
    return row;
}
