/* Where each instruction of a code section comes from. An index of the whole image is made once,
 * and a section's map when it is first wanted. Private to cubin/. One thread at a time. */
#pragma once

#include "cubin/relocations.h"

#define UNKNOWN_FUNCTION "??"

/* One frame of an inline chain. Positions are numbered from 1, and a caller comes first. */
struct position {
    const char *function; /* the inlined one; NULL in the real function's own code */
    const char *file;
    uint32_t line;
    uint32_t caller; /* 0 for none */
    bool is_statement;
};

struct source_map {
    VECTOR(struct position) positions;
    size_t instruction_count;
    uint32_t instructions[]; /* the innermost position of each; 0 for none */
};

/* The header of one line program. */
struct line_unit {
    uint64_t offset; /* in .debug_line */
    uint8_t instruction_length;
    bool default_is_statement;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts;
    uint64_t names_offset;         /* in .debug_str */
    VECTOR(uint32_t) name_offsets; /* those that its rows use, until linked_names_place */
    VECTOR(char *) files;
};

struct line_sequence {
    uint32_t section;
    size_t unit;
    struct cursor program;
};

/* A DW_TAG_inlined_subroutine. Those of a function are in pre-order. */
struct inlined_call {
    const char *function;
    struct place start;
    uint64_t end;
    const char *file; /* of the call */
    uint32_t line;
    uint32_t depth; /* 0 when the real function makes the call */
};

struct debug_index {
    const struct cubin_section *names; /* .debug_str, or NULL */
    struct relocations line_relocations;
    VECTOR(struct line_unit) units;
    VECTOR(struct line_sequence) sequences;
    VECTOR(struct inlined_call) calls;
};

/* Both belong to the cubin. NULL when out of memory, and the map also without line information. */
const struct debug_index *debug_index_get(struct cubin *cubin);
const struct source_map *source_map_get(struct cubin *cubin, struct section *section);

static inline const struct position *source_map_position(const struct source_map *map,
                                                         uint32_t number)
{
    return number ? &map->positions.items[number - 1] : NULL;
}

/* NULL when `map` is, or no line covers that offset. */
static inline const struct position *source_map_at(const struct source_map *map, uint64_t offset)
{
    uint64_t instruction = offset / IMAGE_INSTRUCTION_SIZE;
    if (!map || instruction >= map->instruction_count)
        return NULL;
    return source_map_position(map, map->instructions[instruction]);
}

/* These stop at damage and keep what came before it; false means out of memory. */
bool line_program_index(struct debug_index *index);
bool line_program_run(const struct debug_index *index, const struct line_sequence *sequence,
                      struct source_map *map);
bool inlined_calls_index(const struct cubin *cubin, struct debug_index *index);

/* Finds where in .debug_str the names of each line program begin. */
void linked_names_place(struct debug_index *index);

/* NULL for a number that the unit does not have. */
const char *line_unit_file(const struct line_unit *unit, uint64_t number);
