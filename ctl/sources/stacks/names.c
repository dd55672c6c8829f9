#include "ctl/sources/stacks/names.h"

#include <dwarf.h>
#include <string.h>

#include "ctl/sources/stacks/objects.h"
#include "snapshot/origin.h"

/* The places in one file, in order. */
struct run {
    struct code_place *places;
    size_t count;
    uint64_t start; /* where the file is reported */
};

static int compare_files(const struct snapshot_object *a, const struct snapshot_object *b)
{
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->identity ? a->identity : "", b->identity ? b->identity : "");
}

static int compare(const void *left, const void *right)
{
    const struct code_place *a = left;
    const struct code_place *b = right;
    int order = compare_files(a->object, b->object);
    return order ? order : COMPARE(a->offset, b->offset);
}

void code_places_deinit(struct code_places *places)
{
    vector_each (place, &places->list) {
        vector_each (frame, &place->frames)
            snapshot_frame_deinit(frame);
        vector_deinit(&place->frames);
    }
    vector_deinit(&places->list);
}

void code_places_add(struct code_places *places, const struct snapshot_object *object, uint64_t pc)
{
    (void)vector_append(&places->list, (struct code_place){object, .offset = pc - object->start});
}

const struct code_place *code_places_find(const struct code_places *places,
                                          const struct snapshot_object *object, uint64_t pc)
{
    struct code_place key = {object, .offset = pc - object->start};
    return places->list.count
               ? bsearch(&key, places->list.items, places->list.count, sizeof key, compare)
               : NULL;
}

static size_t first_from(const struct run *run, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = run->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (run->places[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* One pass for all places. libdwfl makes one for each, and a framework has a million symbols. Of
 * two names for a function, the shorter is the public one: "read", not "__read". */
static void find_symbols(const struct run *run, Elf *elf, Elf_Scn *section, uint64_t bias,
                         const char **names)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        uint64_t offset = symbol.st_value + bias - run->start;
        for (size_t j = first_from(run, offset);
             j < run->count && run->places[j].offset - offset < symbol.st_size; j++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && *name && (!names[j] || strlen(name) < strlen(names[j])))
                names[j] = name;
        }
    }
}

static void add_frame(struct code_place *place, const char *function, const char *file,
                      uint64_t line)
{
    enum snapshot_origin origin = origin_of_native(place->object->path, function);
    struct snapshot_frame *frame = vector_push(&place->frames);
    if (frame)
        *frame = (struct snapshot_frame){.origin = file ? MINIMUM(origin, origin_of(file)) : origin,
                                         .function = function ? strdup(function) : NULL,
                                         .file = file ? strdup(file) : NULL,
                                         .line = (uint32_t)line,
                                         .object = strdup(place->object->path),
                                         .offset = place->offset};
}

static Dwarf_Word read_number(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

/* Without these, a lock that the user takes would be at a line of <mutex>. */
static void add_source_frames(struct code_place *place, Dwfl_Module *module, uint64_t pc,
                              const char *symbol)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = NULL;
    /* Not dwfl_module_addrdie, which needs an index that clang does not write. */
    while ((unit = dwfl_module_nextcu(module, unit, &bias)) && dwarf_haspc(unit, pc - bias) != 1)
        continue;
    Dwarf_Line *row = dwarf_getsrc_die(unit, pc - bias);
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int number = 0;
    dwarf_lineno(row, &number);
    Dwarf_Word line = (Dwarf_Word)number;
    Dwarf_Files *files = NULL;
    SCOPED_FREE Dwarf_Die *innermost = NULL;
    SCOPED_FREE Dwarf_Die *scopes = NULL;
    int count = 0;
    if (unit && dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
        dwarf_getscopes(unit, pc - bias, &innermost) > 0)
        count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        Dwarf_Attribute attribute;
        const char *mangled =
            dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        add_frame(place, mangled ? mangled : dwarf_diename(&scopes[i]), file, line);
        file = dwarf_filesrc(files, read_number(&scopes[i], DW_AT_call_file), NULL, NULL);
        line = read_number(&scopes[i], DW_AT_call_line);
    }
    add_frame(place, symbol, file, line);
}

static void name_run(const struct run *run, uint32_t live_pid)
{
    const struct snapshot_object *object = run->places->object;
    SCOPED_FREE const char **names = calloc(run->count, sizeof *names);
    SCOPED_DWFL Dwfl *session = objects_begin();
    Dwfl_Module *module = objects_report(session, object, live_pid);
    Dwarf_Addr bias = 0;
    Elf *elf = module && dwfl_report_end(session, NULL, NULL) == 0
                   ? dwfl_module_getelf(module, &bias)
                   : NULL;
    if (!names)
        return;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        find_symbols(run, elf, section, bias, names);
    /* A library's debug information can take seconds to load. */
    bool with_source = elf && origin_of(object->path) != SNAPSHOT_ORIGIN_LIBRARY;
    for (size_t i = 0; i < run->count; i++) {
        if (with_source)
            add_source_frames(&run->places[i], module, run->start + run->places[i].offset,
                              names[i]);
        else
            add_frame(&run->places[i], names[i], NULL, 0);
    }
}

void code_places_name(struct code_places *places, uint32_t live_pid)
{
    struct code_place *all = places->list.items;
    if (!places->list.count)
        return;
    qsort(all, places->list.count, sizeof *all, compare);
    size_t count = 1;
    for (size_t i = 1; i < places->list.count; i++) {
        if (compare(&all[count - 1], &all[i]) != 0)
            all[count++] = all[i];
    }
    places->list.count = count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_files(all[first].object, all[end].object) == 0)
            end++;
        name_run(&(struct run){all + first, end - first, all[first].object->start}, live_pid);
    }
}
