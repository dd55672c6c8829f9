#include "cubin/source_map.h"

#include "base/scope.h"

static void debug_index_destroy(struct debug_index *index)
{
    vector_each (unit, &index->units) {
        vector_each (file, &unit->files)
            free(*file);
        vector_deinit(&unit->files);
        vector_deinit(&unit->name_offsets);
    }
    vector_deinit(&index->units);
    vector_deinit(&index->sequences);
    vector_deinit(&index->calls);
    relocations_deinit(&index->line_relocations);
    free(index);
}

static void source_map_destroy(struct source_map *map)
{
    if (map)
        vector_deinit(&map->positions);
    free(map);
}

static void release_debug(struct cubin *cubin)
{
    for (uint32_t i = 0; i < cubin->section_count; i++)
        source_map_destroy(cubin->sections[i].source);
    debug_index_destroy(cubin->debug);
}

const struct debug_index *debug_index_get(struct cubin *cubin)
{
    if (cubin->debug)
        return cubin->debug;
    struct debug_index *index = calloc(1, sizeof *index);
    if (!index)
        return NULL;
    cubin->release_debug = release_debug;
    index->names = cubin_section_named(cubin, ".debug_str");
    if (relocations_init(&index->line_relocations, cubin,
                         cubin_section_named(cubin, ".debug_line")) &&
        line_program_index(index) && inlined_calls_index(cubin, index))
        cubin->debug = index;
    else
        debug_index_destroy(index);
    return cubin->debug;
}

/* Makes the instructions that the call covers part of the inlined function. `site` is its own
 * position. In optimized code the range also spans instructions of the caller, and the file is all
 * that tells them apart. */
static bool enter_call(struct source_map *map, const struct inlined_call *call, uint32_t site,
                       bool is_exact)
{
    uint32_t outer = source_map_position(map, site)->caller;
    uint32_t original = 0;
    uint64_t end = MINIMUM(call->end / IMAGE_INSTRUCTION_SIZE, map->instruction_count);
    for (uint64_t i = call->start.offset / IMAGE_INSTRUCTION_SIZE; i < end; i++) {
        const struct position *known = source_map_position(map, map->instructions[i]);
        if (!known || known->caller != outer || (!is_exact && known->file == call->file))
            continue;
        if (map->instructions[i] != original) {
            struct position position = *known;
            position.function = call->function;
            position.caller = site;
            if (!vector_append(&map->positions, position))
                return false;
            original = map->instructions[i];
        }
        map->instructions[i] = (uint32_t)map->positions.count;
    }
    return true;
}

struct open_call {
    const char *function;
    uint32_t site;
};

static bool add_calls(const struct debug_index *index, uint32_t section, bool is_exact,
                      struct source_map *map)
{
    VECTOR(struct open_call) open = {0};
    bool fits = true;
    vector_each (call, &index->calls) {
        if (!fits || call->start.section != section || call->depth > open.count)
            continue;
        open.count = call->depth;
        struct open_call outer = open.count ? open.items[open.count - 1] : (struct open_call){0};
        struct position site = {outer.function, call->file, call->line, outer.site, true};
        struct open_call entered = {call->function, (uint32_t)map->positions.count + 1};
        fits = vector_append(&map->positions, site) && vector_append(&open, entered) &&
               enter_call(map, call, entered.site, is_exact);
    }
    vector_deinit(&open);
    return fits;
}

static bool has_calls(const struct source_map *map)
{
    vector_each (position, &map->positions) {
        if (position->caller)
            return true;
    }
    return false;
}

static bool fill(const struct cubin *cubin, uint32_t section, struct source_map *map)
{
    const struct debug_index *index = cubin->debug;
    vector_each (sequence, &index->sequences) {
        if (sequence->section == section && !line_program_run(index, sequence, map))
            return false;
    }
    return !index->calls.count || has_calls(map) ||
           add_calls(index, section, cubin_is_debug_build(cubin), map);
}

const struct source_map *source_map_get(struct cubin *cubin, struct section *section)
{
    if (section->source)
        return section->source;
    const struct debug_index *index = debug_index_get(cubin);
    if (!index || !index->sequences.count || !section->public.bytes)
        return NULL;
    size_t count = section->public.size / IMAGE_INSTRUCTION_SIZE;
    struct source_map *map = calloc(1, sizeof *map + count * sizeof map->instructions[0]);
    if (!map)
        return NULL;
    map->instruction_count = count;
    if (fill(cubin, section->public.index, map))
        section->source = map;
    else
        source_map_destroy(map);
    return section->source;
}
