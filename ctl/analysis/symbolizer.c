#include "ctl/analysis/symbolizer.h"

#include "cubin/demangle.h"
#include "cubin/lines.h"
#include "cubin/sass/instruction.h"

struct symbolizer {
    const struct snapshot *snapshot;
    struct error problem;
    struct cubin *cubins[];
};

struct symbolizer *symbolizer_create(const struct snapshot *snapshot)
{
    size_t count = snapshot->images.count;
    struct symbolizer *symbolizer = calloc(1, sizeof *symbolizer + count * sizeof(struct cubin *));
    if (!symbolizer)
        return NULL;
    symbolizer->snapshot = snapshot;
    for (size_t i = 0; i < count; i++) {
        const struct snapshot_bytes *elf = &snapshot->images.items[i].elf;
        symbolizer->cubins[i] = cubin_create(elf->data, elf->size, &symbolizer->problem);
    }
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    for (size_t i = 0; symbolizer && i < symbolizer->snapshot->images.count; i++)
        cubin_destroy(symbolizer->cubins[i]);
    free(symbolizer);
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    return symbolizer->problem.code ? symbolizer->problem.message : NULL;
}

struct cubin *const *symbolizer_cubins(struct symbolizer *symbolizer)
{
    return symbolizer->cubins;
}

struct cubin *symbolizer_cubin(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    if (kernel >= snapshot->kernels.count)
        return NULL;
    const struct snapshot_kernel *launch = &snapshot->kernels.items[kernel];
    struct cubin *own = launch->image == SNAPSHOT_NONE ? NULL : symbolizer->cubins[launch->image];
    if (own && cubin_contains(own, pc))
        return own;
    for (size_t i = 0; i < snapshot->images.count; i++) {
        struct cubin *cubin = symbolizer->cubins[i];
        if (cubin && snapshot->images.items[i].device == launch->device &&
            cubin_contains(cubin, pc))
            return cubin;
    }
    return NULL;
}

const char *symbolizer_kernel_symbol(struct symbolizer *symbolizer, uint32_t kernel)
{
    const struct snapshot_kernel *launch = &symbolizer->snapshot->kernels.items[kernel];
    if (launch->name)
        return launch->name;
    struct cubin *cubin = symbolizer_cubin(symbolizer, kernel, launch->entry);
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, launch->entry) : NULL;
    return function ? function->name : NULL;
}

static json_object *push_frame(json_object *frames, uint64_t pc)
{
    json_object *frame = json_push(frames, json_object_new_object());
    json_set_hex(frame, "pc", pc);
    return frame;
}

void symbolizer_frames(struct cubin *cubin, uint64_t pc, bool caller, json_object *frames)
{
    uint64_t address = caller ? pc - SASS_INSTRUCTION_SIZE : pc;
    struct cubin_frame found[CUBIN_FRAME_LIMIT];
    size_t count = cubin ? cubin_frames_at(cubin, address, found, COUNT_OF(found)) : 0;
    const struct cubin_function *function = count ? cubin_function_at(cubin, address) : NULL;
    if (count == 0)
        push_frame(frames, pc);
    for (size_t i = 0; i < count; i++) {
        json_object *frame = push_frame(frames, pc);
        SCOPED_FREE char *name = demangle(found[i].function, DEMANGLE_SHORT);
        json_set_text(frame, "function", name);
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

void symbolizer_kernel_frames(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc,
                              bool caller, json_object *frames)
{
    uint64_t address = caller ? pc - SASS_INSTRUCTION_SIZE : pc;
    symbolizer_frames(symbolizer_cubin(symbolizer, kernel, address), pc, caller, frames);
}
