/* Finding a location's sites in an image. */
#include "base/scope.h"
#include "cubin/location.h"
#include "cubin/source_map.h"

enum {
    /* How far above a function's first code a line may be and still mean that function. */
    HEADING_LINES = 3
};

struct search {
    const struct location *location;
    struct cubin *cubin;
    struct location_sites *sites;
    uint32_t line; /* the one with code */
    const char *last_file;
    bool last_file_matches;
};

static bool holds(const struct cubin_section *section, const char *text)
{
    return section && section->bytes && memmem(section->bytes, section->size, text, strlen(text));
}

static bool may_be_inlined(const struct location *location, const struct cubin *cubin)
{
    const char *needle = buffer_text(&location->function.needle);
    return location->kind == LOCATION_FUNCTION && !location->function.is_pattern &&
           (holds(cubin_section_named(cubin, ".debug_str"), needle) ||
            holds(cubin_section_named(cubin, ".debug_info"), needle));
}

bool location_may_match(const struct location *location, const struct cubin *cubin)
{
    switch (location->kind) {
    case LOCATION_FUNCTION:
    case LOCATION_OFFSET:
        return holds(image_symbol_names(cubin), buffer_text(&location->function.needle)) ||
               may_be_inlined(location, cubin);
    case LOCATION_LINE:
        return holds(cubin_section_named(cubin, ".debug_line"), basename(location->file));
    case LOCATION_ADDRESS:
        return cubin_contains(cubin, location->number);
    default:
        return true;
    }
}

/* Steps back over the path's last component, and over those that "." and ".." cancel. */
static size_t previous_component(const char *path, const char **end)
{
    size_t cancelled = 0;
    while (*end > path) {
        const char *stop = *end;
        while (*end > path && (*end)[-1] != '/')
            --*end;
        size_t length = (size_t)(stop - *end);
        if (length == 0)
            --*end;
        else if (length == 2 && strncmp(*end, "..", 2) == 0)
            cancelled++;
        else if ((length > 1 || **end != '.') && cancelled-- == 0)
            return length;
    }
    return 0;
}

/* Whichever of the two is relative may be the end of the other. */
static bool is_same_path(const char *typed, const char *actual)
{
    const char *typed_part = typed + strlen(typed);
    const char *actual_part = actual + strlen(actual);
    for (bool any = false;; any = true) {
        size_t typed_length = previous_component(typed, &typed_part);
        size_t actual_length = previous_component(actual, &actual_part);
        if (!typed_length || !actual_length)
            return any &&
                   (typed_length == actual_length || *(typed_length ? actual : typed) != '/');
        if (typed_length != actual_length || memcmp(typed_part, actual_part, typed_length) != 0)
            return false;
    }
}

static bool is_wanted_file(struct search *search, const char *file)
{
    if (file != search->last_file) {
        search->last_file = file;
        search->last_file_matches = file && is_same_path(search->location->file, file);
    }
    return search->last_file_matches;
}

static const struct source_map *map_of(const struct search *search,
                                       const struct cubin_function *function)
{
    return source_map_get(search->cubin, &search->cubin->sections[function->section]);
}

static const struct position *outermost_at(const struct source_map *map, uint64_t offset)
{
    const struct position *position = source_map_at(map, offset);
    while (position && position->caller)
        position = source_map_position(map, position->caller);
    return position;
}

/* `offset` is within the section. `position` may be NULL. */
static bool add_site(const struct search *search, const struct cubin_function *function,
                     uint64_t offset, const struct position *position)
{
    struct location_site site = {
        .address = function->address ? function->address + (offset - function->offset) : 0,
        .function = function,
        .offset = offset - function->offset,
        .name = position && position->function ? position->function : function->name,
        .file = position ? position->file : NULL,
        .line = position ? position->line : 0,
    };
    return site.address ? vector_append(&search->sites->loaded, site)
                        : vector_append(&search->sites->unloaded, site);
}

/* Where the function's own code ends, and that of the functions nested in it begins. */
static uint64_t own_end(const struct cubin *cubin, const struct cubin_function *function)
{
    const struct cubin_function *next = function + 1;
    uint64_t end = function->offset + function->size;
    if (next < cubin->functions.items + cubin->functions.count &&
        next->section == function->section)
        return MINIMUM(end, next->offset);
    return end;
}

/* In -G code the parameters have no values until the code of the function's heading has run. */
static uint64_t entry_of(const struct search *search, const struct cubin_function *function)
{
    if (!cubin_is_debug_build(search->cubin))
        return function->offset;
    const struct source_map *map = map_of(search, function);
    const struct position *heading = source_map_at(map, function->offset);
    uint64_t end = own_end(search->cubin, function);
    for (uint64_t at = function->offset; heading && at < end; at += IMAGE_INSTRUCTION_SIZE) {
        if (source_map_at(map, at) != heading)
            return at;
    }
    return function->offset;
}

static bool is_wanted(struct search *search, const struct cubin_function *function,
                      const struct position *position, bool *copy_is_settled)
{
    if (search->location->kind == LOCATION_LINE) {
        *copy_is_settled = position->line == search->line && is_wanted_file(search, position->file);
        return *copy_is_settled;
    }
    *copy_is_settled = true;
    /* Triton gives every inlined function the kernel's name. */
    return position->function && strcmp(position->function, function->name) != 0 &&
           function_name_matches(&search->location->function, position->function);
}

/* Adds the first wanted instruction of the function's own code and of each inlined call in it. */
static bool add_copies(struct search *search, const struct cubin_function *function)
{
    const struct source_map *map = map_of(search, function);
    if (!map)
        return true;
    SCOPED_FREE bool *settled = calloc(map->positions.count + 1, sizeof *settled); /* by caller */
    if (!settled)
        return false;
    uint64_t end = own_end(search->cubin, function);
    for (uint64_t at = function->offset; at < end; at += IMAGE_INSTRUCTION_SIZE) {
        const struct position *found = NULL;
        for (const struct position *position = source_map_at(map, at); position;
             position = source_map_position(map, position->caller)) {
            bool *is_settled = &settled[position->caller];
            if (!*is_settled && is_wanted(search, function, position, is_settled) && !found)
                found = position;
        }
        if (found && !add_site(search, function, at, found))
            return false;
    }
    return true;
}

/* Lowers search->line to the function's first line with code from the one asked for on. A line
 * between two functions belongs to neither: its own may be in another image. */
static void consider_lines(struct search *search, const struct cubin_function *function)
{
    const struct source_map *map = map_of(search, function);
    uint32_t asked = search->location->line;
    const struct position *next = NULL;
    uint64_t end = map ? own_end(search->cubin, function) : 0;
    for (uint64_t at = function->offset; at < end; at += IMAGE_INSTRUCTION_SIZE) {
        for (const struct position *position = source_map_at(map, at); position;
             position = source_map_position(map, position->caller)) {
            if (position->line >= asked && (!next || position->line < next->line) &&
                is_wanted_file(search, position->file))
                next = position;
        }
    }
    if (!next || (search->line && search->line <= next->line))
        return;
    bool is_inside = next->line - asked <= HEADING_LINES;
    for (uint64_t at = function->offset; at < end && !is_inside; at += IMAGE_INSTRUCTION_SIZE) {
        for (const struct position *position = source_map_at(map, at); position;
             position = source_map_position(map, position->caller))
            is_inside |= position->caller == next->caller && position->file == next->file &&
                         position->line && position->line < asked;
    }
    if (is_inside)
        search->line = next->line;
}

static bool add_instruction(const struct search *search, const struct cubin_function *function,
                            uint64_t offset)
{
    if (offset >= function->size)
        return true;
    struct place place = {function->section, function->offset + offset};
    return add_site(search, image_function_in(search->cubin, place), place.offset,
                    source_map_at(map_of(search, function), place.offset));
}

static bool is_named(const struct location *location, const struct cubin_function *function)
{
    if (location->kind == LOCATION_ANY_KERNEL)
        return function->is_kernel;
    return strcmp(function->symbol, buffer_text(&location->function.typed)) == 0 ||
           function_name_matches(&location->function, function->name);
}

static bool search_function(struct search *search, const struct cubin_function *function,
                            bool with_copies)
{
    const struct location *location = search->location;
    if (own_end(search->cubin, function) == function->offset)
        return true; /* another name for the next */
    if (location->kind == LOCATION_LINE || !is_named(location, function))
        return !with_copies || add_copies(search, function);
    if (location->kind == LOCATION_OFFSET)
        return add_instruction(search, function, location->number);
    uint64_t entry =
        location->kind == LOCATION_FUNCTION ? entry_of(search, function) : function->offset;
    return add_site(search, function, entry, outermost_at(map_of(search, function), entry));
}

bool location_match(const struct location *location, struct cubin *cubin,
                    struct location_sites *sites, struct error *error)
{
    if (!location_may_match(location, cubin))
        return true;
    struct search search = {.location = location, .cubin = cubin, .sites = sites};
    if (location->kind == LOCATION_ADDRESS) {
        const struct cubin_function *function = cubin_function_at(cubin, location->number);
        return !function ||
               add_instruction(&search, function, location->number - function->address) ||
               fail_memory(error);
    }
    size_t count;
    const struct cubin_function *functions = cubin_functions(cubin, &count);
    for (size_t i = 0; location->kind == LOCATION_LINE && i < count; i++)
        consider_lines(&search, &functions[i]);
    bool with_copies = search.line || may_be_inlined(location, cubin);
    for (size_t i = 0; i < count; i++) {
        if (!search_function(&search, &functions[i], with_copies))
            return fail_memory(error);
    }
    return true;
}

void location_sites_deinit(struct location_sites *sites)
{
    vector_deinit(&sites->loaded);
    vector_deinit(&sites->unloaded);
}
