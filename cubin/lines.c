#include "cubin/lines.h"

#include "cubin/source_map.h"

size_t cubin_frames_at(struct cubin *cubin, uint64_t address, struct cubin_frame *frames,
                       size_t capacity)
{
    const struct cubin_function *function = cubin_function_at(cubin, address);
    if (!function || !capacity)
        return 0;
    struct section *section = &cubin->sections[function->section];
    const struct source_map *map = source_map_get(cubin, section);
    const struct position *position = source_map_at(map, address - section->public.address);
    size_t count = 0;
    for (; position && position->caller; position = source_map_position(map, position->caller)) {
        if (count + 1 < capacity)
            frames[count++] =
                (struct cubin_frame){position->function, position->file, position->line, true};
    }
    frames[count] = (struct cubin_frame){.function = function->name};
    if (position) {
        frames[count].file = position->file;
        frames[count].line = position->line;
    }
    return count + 1;
}

static bool is_same_line(const struct position *a, const struct position *b)
{
    return b && a->file == b->file && a->line == b->line && a->caller == b->caller;
}

bool cubin_line_at(struct cubin *cubin, uint64_t address, struct cubin_line *line)
{
    struct section *section = image_code_section_at(cubin, address);
    if (!section)
        return false;
    const struct source_map *map = source_map_get(cubin, section);
    uint64_t start = (address - section->public.address) & -(uint64_t)IMAGE_INSTRUCTION_SIZE;
    const struct position *position = source_map_at(map, start);
    if (!position)
        return false;
    uint64_t end = start;
    while (start && is_same_line(position, source_map_at(map, start - IMAGE_INSTRUCTION_SIZE)))
        start -= IMAGE_INSTRUCTION_SIZE;
    while (is_same_line(position, source_map_at(map, end)))
        end += IMAGE_INSTRUCTION_SIZE;
    *line = (struct cubin_line){
        .file = position->file,
        .line = position->line,
        .is_statement = position->is_statement,
        .start = section->public.address + start,
        .end = section->public.address + end,
    };
    for (; position->caller; position = source_map_position(map, position->caller))
        line->depth++;
    return true;
}
