/* .debug_line in DWARF 2 to 4, with NVIDIA's extension for inlined calls. libdw takes the call's
 * operand for a row of the whole table. It is a row of the current sequence, counted from 1. */
#include <stdio.h>

#include "base/scope.h"
#include "cubin/dwarf_input.h"
#include "cubin/source_map.h"

enum {
    OLDEST_VERSION = 2,
    VLIW_VERSION = 4, /* its header has one more field */
    LAST_OPCODE = 255,

    OPCODE_EXTENDED = 0,
    OPCODE_COPY = 1,
    OPCODE_ADVANCE_ADDRESS = 2,
    OPCODE_ADVANCE_LINE = 3,
    OPCODE_SET_FILE = 4,
    OPCODE_NEGATE_STATEMENT = 6,
    OPCODE_ADD_CONSTANT = 8,
    OPCODE_ADD_FIXED = 9,

    EXTENDED_END_SEQUENCE = 1,
    EXTENDED_SET_ADDRESS = 2,
    EXTENDED_INLINED_CALL = 0x90,
    EXTENDED_SET_FUNCTION = 0x91,
};

struct machine {
    const struct debug_index *index;
    const struct line_unit *unit;
    struct cursor program;
    struct place place;
    uint64_t file;
    uint64_t line;
    uint64_t caller;
    uint64_t function;
    bool is_statement;
    bool ended;
};

static struct machine machine_start(const struct debug_index *index, size_t unit,
                                    struct cursor program)
{
    return (struct machine){
        .index = index,
        .unit = &index->units.items[unit],
        .program = program,
        .file = 1,
        .line = 1,
        .is_statement = index->units.items[unit].default_is_statement,
    };
}

static void run_extended(struct machine *machine)
{
    struct cursor operands = cursor_split(&machine->program, cursor_uleb(&machine->program));
    switch (cursor_u8(&operands)) {
    case EXTENDED_END_SEQUENCE:
        machine->ended = true;
        break;
    case EXTENDED_SET_ADDRESS:
        machine->place = relocations_read_place(&machine->index->line_relocations, &operands);
        break;
    case EXTENDED_INLINED_CALL:
        machine->caller = cursor_uleb(&operands);
        machine->function = cursor_uleb(&operands);
        break;
    case EXTENDED_SET_FUNCTION:
        machine->function = cursor_uleb(&operands);
        break;
    default:
        break;
    }
}

static void advance(struct machine *machine, uint64_t steps)
{
    machine->place.offset += steps * machine->unit->instruction_length;
}

static void run_standard(struct machine *machine, uint8_t opcode)
{
    const struct line_unit *unit = machine->unit;
    struct cursor *program = &machine->program;
    switch (opcode) {
    case OPCODE_EXTENDED:
        run_extended(machine);
        break;
    case OPCODE_ADVANCE_ADDRESS:
        advance(machine, cursor_uleb(program));
        break;
    case OPCODE_ADVANCE_LINE:
        machine->line += cursor_sleb(program);
        break;
    case OPCODE_SET_FILE:
        machine->file = cursor_uleb(program);
        break;
    case OPCODE_NEGATE_STATEMENT:
        machine->is_statement = !machine->is_statement;
        break;
    case OPCODE_ADD_CONSTANT:
        advance(machine, (uint64_t)((LAST_OPCODE - unit->opcode_base) / unit->line_range));
        break;
    case OPCODE_ADD_FIXED:
        machine->place.offset += cursor_u16(program);
        break;
    default:
        for (uint8_t i = 0; i < unit->operand_counts[opcode - 1]; i++)
            cursor_uleb(program);
    }
}

/* Runs to the next row. False at the end of the sequence. */
static bool next_row(struct machine *machine)
{
    const struct line_unit *unit = machine->unit;
    while (machine->program.left && !machine->ended) {
        uint8_t opcode = cursor_u8(&machine->program);
        if (opcode >= unit->opcode_base) {
            int special = opcode - unit->opcode_base;
            advance(machine, (uint64_t)(special / unit->line_range));
            machine->line += (uint64_t)(unit->line_base + special % unit->line_range);
            return true;
        }
        if (opcode == OPCODE_COPY)
            return true;
        run_standard(machine, opcode);
    }
    return false;
}

const char *line_unit_file(const struct line_unit *unit, uint64_t number)
{
    return number > 0 && number <= unit->files.count ? unit->files.items[number - 1] : NULL;
}

static char *join_path(const char *folder, const char *name)
{
    char *path;
    if (!folder[0] || name[0] == '/')
        return strdup(name);
    bool has_slash = folder[strlen(folder) - 1] == '/';
    return asprintf(&path, "%s%s%s", folder, has_slash ? "" : "/", name) < 0 ? NULL : path;
}

static bool read_files(struct line_unit *unit, struct cursor *header)
{
    VECTOR(const char *) folders = {0};
    bool fits = true;
    for (const char *folder; fits && *(folder = cursor_string(header));)
        fits = vector_append(&folders, folder);
    for (const char *name; fits && *(name = cursor_string(header));) {
        uint64_t folder = cursor_uleb(header);
        cursor_uleb(header); /* time */
        cursor_uleb(header); /* size */
        char *path =
            join_path(folder && folder <= folders.count ? folders.items[folder - 1] : "", name);
        fits = path && vector_append(&unit->files, path);
        if (!fits)
            free(path);
    }
    vector_deinit(&folders);
    return fits;
}

/* Leaves `header` at the table of folders. */
static bool read_parameters(struct line_unit *unit, uint16_t version, struct cursor *header)
{
    unit->instruction_length = cursor_u8(header);
    if (version == VLIW_VERSION)
        cursor_u8(header);
    unit->default_is_statement = cursor_u8(header);
    unit->line_base = (int8_t)cursor_u8(header);
    unit->line_range = cursor_u8(header);
    unit->opcode_base = cursor_u8(header);
    unit->operand_counts = cursor_take(header, unit->opcode_base - 1U);
    return version >= OLDEST_VERSION && version <= VLIW_VERSION && unit->line_range &&
           !header->failed;
}

static bool index_sequences(struct debug_index *index, size_t unit, struct cursor program)
{
    while (program.left) {
        struct machine machine = machine_start(index, unit, program);
        struct line_sequence sequence = {.unit = unit, .program = program};
        for (uint64_t noted = UINT64_MAX; next_row(&machine);) {
            sequence.section = machine.place.section;
            if (!machine.caller || machine.function == noted)
                continue;
            noted = machine.function;
            if (!vector_append(&index->units.items[unit].name_offsets, (uint32_t)noted))
                return false;
        }
        if (sequence.section && !vector_append(&index->sequences, sequence))
            return false;
        program = machine.program;
    }
    return true;
}

bool line_program_index(struct debug_index *index)
{
    const struct cubin_section *section = index->line_relocations.section;
    struct cursor units = section_cursor(section);
    while (units.left) {
        struct line_unit read = {.offset = section->size - units.left};
        struct cursor program = cursor_split(&units, cursor_u32(&units));
        uint16_t version = cursor_u16(&program);
        struct cursor header = cursor_split(&program, cursor_u32(&program));
        if (!read_parameters(&read, version, &header))
            continue;
        if (!vector_append(&index->units, read))
            return false;
        size_t number = index->units.count - 1;
        if (!read_files(&index->units.items[number], &header))
            return false;
        index->units.items[number].names_offset = cursor_u32(&header);
        if (!index_sequences(index, number, program))
            return false;
    }
    linked_names_place(index);
    return true;
}

static struct position current_position(const struct machine *machine, size_t first, size_t count)
{
    struct position position = {
        .file = line_unit_file(machine->unit, machine->file),
        .line = machine->line <= UINT32_MAX ? (uint32_t)machine->line : 0,
        .is_statement = machine->is_statement,
    };
    if (machine->caller && machine->caller <= count - first) {
        const char *name =
            section_string(machine->index->names, machine->unit->names_offset + machine->function);
        position.function = name ? name : UNKNOWN_FUNCTION;
        position.caller = (uint32_t)(first + machine->caller);
    }
    return position;
}

bool line_program_run(const struct debug_index *index, const struct line_sequence *sequence,
                      struct source_map *map)
{
    struct machine machine = machine_start(index, sequence->unit, sequence->program);
    size_t first = map->positions.count;
    uint64_t done = 0;
    for (bool more = true; more;) {
        more = next_row(&machine);
        /* The last row at an address is the innermost, and covers the code up to the next. */
        uint64_t reached =
            MINIMUM(machine.place.offset / IMAGE_INSTRUCTION_SIZE, map->instruction_count);
        for (; map->positions.count > first && done < reached; done++)
            map->instructions[done] = (uint32_t)map->positions.count;
        done = MAXIMUM(done, reached);
        struct position position = current_position(&machine, first, map->positions.count);
        if (more && !vector_append(&map->positions, position))
            return false;
    }
    return true;
}
