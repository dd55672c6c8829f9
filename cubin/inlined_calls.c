/* The inlined calls in .debug_info. With -G, and from Triton, the line table has none. This reads
 * just enough of DWARF 2 to 4 to find them, so that the agent does not need libdw. */
#include "base/scope.h"
#include "cubin/dwarf_input.h"
#include "cubin/source_map.h"

enum {
    TAG_INLINED_SUBROUTINE = 0x1d,

    ATTRIBUTE_NAME = 0x03,
    ATTRIBUTE_LINE_UNIT = 0x10,
    ATTRIBUTE_LOW_PC = 0x11,
    ATTRIBUTE_HIGH_PC = 0x12,
    ATTRIBUTE_ORIGIN = 0x31,
    ATTRIBUTE_SPECIFICATION = 0x47,
    ATTRIBUTE_CALL_FILE = 0x58,
    ATTRIBUTE_CALL_LINE = 0x59,
    ATTRIBUTE_LINKAGE_NAME = 0x6e,
    ATTRIBUTE_MIPS_LINKAGE_NAME = 0x2007,

    FORM_ADDRESS = 0x01,
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4 = 0x04,
    FORM_DATA2 = 0x05,
    FORM_DATA4 = 0x06,
    FORM_DATA8 = 0x07,
    FORM_STRING = 0x08,
    FORM_BLOCK = 0x09,
    FORM_BLOCK1 = 0x0a,
    FORM_DATA1 = 0x0b,
    FORM_FLAG = 0x0c,
    FORM_SIGNED = 0x0d,
    FORM_STRING_OFFSET = 0x0e,
    FORM_UNSIGNED = 0x0f,
    FORM_SECTION_REFERENCE = 0x10,
    FORM_REFERENCE1 = 0x11,
    FORM_REFERENCE2 = 0x12,
    FORM_REFERENCE4 = 0x13,
    FORM_REFERENCE8 = 0x14,
    FORM_REFERENCE = 0x15,
    FORM_SECTION_OFFSET = 0x17,
    FORM_EXPRESSION = 0x18,
    FORM_PRESENT = 0x19,

    OLDEST_VERSION = 2,
    NEWEST_VERSION = 4,
    ORIGIN_LIMIT = 4,
    NESTING_LIMIT = 512,
};

struct abbreviation {
    uint64_t tag;
    bool has_children;
    struct cursor attributes;
};

struct unit {
    struct debug_index *index;
    const struct relocations *relocations;
    struct cursor whole; /* references count from its start */
    uint16_t version;
    VECTOR(struct abbreviation) abbreviations; /* by code, from 1 */
};

struct value {
    uint64_t number;
    const char *text;
    struct place place;
};

struct entry {
    const struct abbreviation *abbreviation; /* NULL at the end of a list of children */
    const char *name;
    const char *linkage_name;
    uint64_t origin;
    uint64_t line_unit;
    uint64_t call_file;
    uint64_t call_line;
    struct value low;
    struct value high;
};

static uint64_t read_number(const struct unit *unit, uint64_t form, struct cursor *cursor)
{
    switch (form) {
    case FORM_DATA1:
    case FORM_FLAG:
    case FORM_REFERENCE1:
    case FORM_BLOCK1:
        return cursor_u8(cursor);
    case FORM_DATA2:
    case FORM_REFERENCE2:
    case FORM_BLOCK2:
        return cursor_u16(cursor);
    case FORM_DATA4:
    case FORM_REFERENCE4:
    case FORM_BLOCK4:
    case FORM_STRING_OFFSET:
    case FORM_SECTION_OFFSET:
        return cursor_u32(cursor);
    case FORM_DATA8:
    case FORM_REFERENCE8:
        return cursor_u64(cursor);
    case FORM_SIGNED:
    case FORM_UNSIGNED:
    case FORM_REFERENCE:
    case FORM_BLOCK:
    case FORM_EXPRESSION:
        return cursor_leb(cursor, form == FORM_SIGNED);
    case FORM_SECTION_REFERENCE:
        return (unit->version == OLDEST_VERSION ? cursor_u64(cursor) : cursor_u32(cursor)) -
               (uint64_t)(unit->whole.next - unit->relocations->section->bytes);
    case FORM_PRESENT:
        return 1;
    default:
        cursor_take(cursor, SIZE_MAX); /* of unknown size, so nothing after it can be read */
        return 0;
    }
}

static struct value read_value(const struct unit *unit, uint64_t form, struct cursor *cursor)
{
    if (form == FORM_ADDRESS)
        return (struct value){.place = relocations_read_place(unit->relocations, cursor)};
    if (form == FORM_STRING)
        return (struct value){.text = cursor_string(cursor)};
    struct value value = {.number = read_number(unit, form, cursor)};
    if (form == FORM_STRING_OFFSET)
        value.text = section_string(unit->index->names, value.number);
    if (form == FORM_BLOCK1 || form == FORM_BLOCK2 || form == FORM_BLOCK4 || form == FORM_BLOCK ||
        form == FORM_EXPRESSION)
        cursor_take(cursor, value.number);
    return value;
}

static void keep_value(struct entry *entry, uint64_t attribute, struct value value)
{
    switch (attribute) {
    case ATTRIBUTE_NAME:
        entry->name = value.text;
        break;
    case ATTRIBUTE_LINKAGE_NAME:
    case ATTRIBUTE_MIPS_LINKAGE_NAME:
        entry->linkage_name = value.text;
        break;
    case ATTRIBUTE_ORIGIN:
    case ATTRIBUTE_SPECIFICATION:
        entry->origin = value.number;
        break;
    case ATTRIBUTE_LINE_UNIT:
        entry->line_unit = value.number;
        break;
    case ATTRIBUTE_CALL_FILE:
        entry->call_file = value.number;
        break;
    case ATTRIBUTE_CALL_LINE:
        entry->call_line = value.number;
        break;
    case ATTRIBUTE_LOW_PC:
        entry->low = value;
        break;
    case ATTRIBUTE_HIGH_PC:
        entry->high = value;
        break;
    default:
        break;
    }
}

static bool read_entry(const struct unit *unit, struct cursor *cursor, struct entry *entry)
{
    *entry = (struct entry){0};
    uint64_t code = cursor_uleb(cursor);
    if (code == 0 || code > unit->abbreviations.count)
        return code == 0 && !cursor->failed;
    entry->abbreviation = &unit->abbreviations.items[code - 1];
    struct cursor attributes = entry->abbreviation->attributes;
    for (uint64_t attribute; (attribute = cursor_uleb(&attributes)) != 0;)
        keep_value(entry, attribute, read_value(unit, cursor_uleb(&attributes), cursor));
    return !cursor->failed;
}

static const char *function_name(const struct unit *unit, struct entry entry)
{
    const char *plain = UNKNOWN_FUNCTION;
    for (int i = 0; i < ORIGIN_LIMIT && entry.origin && !entry.linkage_name; i++) {
        struct cursor cursor = unit->whole;
        cursor_take(&cursor, entry.origin);
        if (!read_entry(unit, &cursor, &entry))
            return plain;
        if (entry.name)
            plain = entry.name;
    }
    return entry.linkage_name ? entry.linkage_name : plain;
}

/* Compilers number them 1, 2, 3, and the table is taken to end where that stops. */
static bool read_abbreviations(struct unit *unit, struct cursor table)
{
    while (cursor_uleb(&table) == unit->abbreviations.count + 1) {
        struct abbreviation abbreviation = {.tag = cursor_uleb(&table)};
        abbreviation.has_children = cursor_u8(&table);
        abbreviation.attributes = table;
        while (cursor_uleb(&table))
            cursor_uleb(&table);
        cursor_uleb(&table);
        if (!vector_append(&unit->abbreviations, abbreviation))
            return false;
    }
    return true;
}

static const struct line_unit *find_line_unit(const struct debug_index *index, uint64_t offset)
{
    vector_each (lines, &index->units) {
        if (lines->offset == offset)
            return lines;
    }
    return NULL;
}

static bool read_entries(const struct unit *unit, struct cursor cursor)
{
    struct entry entry;
    if (!read_entry(unit, &cursor, &entry))
        return true;
    const struct line_unit *lines = find_line_unit(unit->index, entry.line_unit);
    uint32_t depths[NESTING_LIMIT] = {0}; /* the calls around each open level */
    size_t level = 1;
    while (lines && level > 0 && level < NESTING_LIMIT - 1 && read_entry(unit, &cursor, &entry)) {
        if (!entry.abbreviation) {
            level--;
            continue;
        }
        bool is_call = entry.abbreviation->tag == TAG_INLINED_SUBROUTINE && entry.low.place.section;
        if (is_call) {
            struct inlined_call call = {
                .function = function_name(unit, entry),
                .start = entry.low.place,
                .end = entry.high.place.section ? entry.high.place.offset
                                                : entry.low.place.offset + entry.high.number,
                .file = line_unit_file(lines, entry.call_file),
                .line = (uint32_t)entry.call_line,
                .depth = depths[level],
            };
            if (!vector_append(&unit->index->calls, call))
                return false;
        }
        if (entry.abbreviation->has_children) {
            depths[level + 1] = depths[level] + is_call;
            level++;
        }
    }
    return true;
}

bool inlined_calls_index(const struct cubin *cubin, struct debug_index *index)
{
    SCOPED(relocations_deinit) struct relocations relocations;
    bool fits = relocations_init(&relocations, cubin, cubin_section_named(cubin, ".debug_info"));
    struct cursor abbreviations = section_cursor(cubin_section_named(cubin, ".debug_abbrev"));
    struct cursor units = section_cursor(relocations.section);
    while (fits && units.left) {
        struct unit unit = {.index = index, .relocations = &relocations, .whole = units};
        struct cursor entries = cursor_split(&units, cursor_u32(&units));
        struct cursor table = abbreviations;
        unit.version = cursor_u16(&entries);
        cursor_take(&table, cursor_u32(&entries));
        if (unit.version < OLDEST_VERSION || unit.version > NEWEST_VERSION ||
            cursor_u8(&entries) != sizeof(uint64_t))
            continue;
        fits = read_abbreviations(&unit, table) && read_entries(&unit, entries);
        vector_deinit(&unit.abbreviations);
    }
    return fits;
}
