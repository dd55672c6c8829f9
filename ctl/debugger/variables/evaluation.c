#include "ctl/debugger/variables/evaluation.h"

#include <dwarf.h>
#include <string.h>

#include "base/scope.h"

enum {
    READ_AHEAD_LIMIT = 128 * 1024
};

static const struct {
    const char *name;
    Dwarf_Word address_class; /* a ptxStorageKind */
} SPACES[SPACE_COUNT] = {
    [SPACE_GENERIC] = {"generic", 12}, [SPACE_GLOBAL] = {"global", 5},
    [SPACE_SHARED] = {"shared", 8},    [SPACE_LOCAL] = {"local", 6},
    [SPACE_PARAMETER] = {"param", 7},  [SPACE_CONSTANT] = {"constant", 4},
};

const char *space_name(enum space space)
{
    return SPACES[space].name;
}

enum space space_of_entry(Dwarf_Die *entry, enum space fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word address_class;
    if (dwarf_formudata(dwarf_attr(entry, DW_AT_address_class, &attribute), &address_class) != 0)
        return fallback;
    for (enum space space = 0; space < SPACE_COUNT; space++) {
        if (SPACES[space].address_class == address_class)
            return space;
    }
    return fallback;
}

struct variables_image *variables_image_create(const void *bytes, size_t size, struct error *error)
{
    SCOPED_CUBIN struct cubin *cubin = cubin_create(bytes, size, error);
    if (!cubin)
        return NULL;
    struct variables_image *image = malloc(sizeof *image);
    if (image)
        *image = (struct variables_image){.cubin = TAKE(cubin), .bytes = bytes, .size = size};
    else
        (void)fail_memory(error);
    return image;
}

void variables_image_destroy(struct variables_image *image)
{
    if (!image)
        return;
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    cubin_destroy(image->cubin);
    free(image);
}

Dwarf *image_dwarf(struct variables_image *image)
{
    if (image && !image->dwarf_tried && cubin_is_debug_build(image->cubin)) {
        image->dwarf_tried = true;
        elf_version(EV_CURRENT);
        image->elf = elf_memory((char *)image->bytes, image->size);
        image->dwarf = image->elf ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
    }
    return image ? image->dwarf : NULL;
}

uint64_t call_instruction(const struct variables_frame *frame, size_t call)
{
    return frame->calls[call].pc - (call ? INSTRUCTION_SIZE : 0);
}

void evaluation_deinit(struct evaluation *evaluation)
{
    vector_each (allocation, &evaluation->allocations)
        free(*allocation);
    vector_deinit(&evaluation->allocations);
    vector_deinit(&evaluation->scopes);
    buffer_deinit(&evaluation->window.bytes);
}

static void *adopt(struct evaluation *evaluation, void *allocation)
{
    if (allocation && vector_append(&evaluation->allocations, allocation))
        return allocation;
    free(allocation);
    (void)fail_memory(evaluation->error);
    return NULL;
}

void *evaluation_allocate(struct evaluation *evaluation, size_t size)
{
    return adopt(evaluation, calloc(1, size));
}

char *evaluation_format(struct evaluation *evaluation, const char *format, ...)
{
    return adopt(evaluation, FORMATTED(format));
}

static const char *in_window(const struct evaluation *evaluation, enum space space,
                             uint64_t address, uint64_t size)
{
    const struct buffer *bytes = &evaluation->window.bytes;
    uint64_t offset = address - evaluation->window.address;
    bool is_inside =
        space == evaluation->window.space && offset < bytes->size && size <= bytes->size - offset;
    return is_inside ? bytes->data + offset : NULL;
}

bool evaluation_read(struct evaluation *evaluation, enum space space, uint64_t address, void *bytes,
                     size_t size)
{
    const struct variables_target *target = &evaluation->frame->target;
    const char *known = in_window(evaluation, space, address, size);
    if (!known)
        return target->read(target->context, space_name(space), address, bytes, size,
                            evaluation->error);
    memcpy(bytes, known, size);
    return true;
}

bool evaluation_write(struct evaluation *evaluation, enum space space, uint64_t address,
                      const void *bytes, size_t size)
{
    const struct variables_target *target = &evaluation->frame->target;
    buffer_deinit(&evaluation->window.bytes);
    return target->write(target->context, space_name(space), address, bytes, size,
                         evaluation->error);
}

void evaluation_read_ahead(struct evaluation *evaluation, enum space space, uint64_t address,
                           uint64_t size)
{
    size = MINIMUM(size, READ_AHEAD_LIMIT);
    if (!size || in_window(evaluation, space, address, size))
        return;
    const struct variables_target *target = &evaluation->frame->target;
    struct buffer *window = &evaluation->window.bytes;
    buffer_deinit(window);
    evaluation->window.space = space;
    evaluation->window.address = address;
    void *bytes = buffer_extend(window, size);
    if (!bytes || !target->read(target->context, space_name(space), address, bytes, size, NULL))
        buffer_deinit(window);
}
