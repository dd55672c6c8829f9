/* C types, from debug information or made up. Functions that give NULL have set the evaluation's
 * error, and those that build on a type pass its NULL on. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/evaluation.h"

enum type_kind {
    TYPE_OPAQUE, /* void, a function, or something known by name alone */
    TYPE_INTEGER,
    TYPE_CHARACTER,
    TYPE_BOOLEAN,
    TYPE_ENUMERATION,
    TYPE_WORD, /* bits of unknown meaning */
    TYPE_FLOAT,
    TYPE_BFLOAT,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_STRUCTURE, /* unions and classes too */
};

struct type {
    enum type_kind kind;
    const char *name;
    uint64_t size;
    bool is_signed;
    const struct type *target;    /* of a pointer or a reference; an array's element */
    enum space space;             /* of the target */
    uint64_t count;               /* of an array's or a structure's children; see type_members */
    const struct member *members; /* of a structure that has no entry */
    Dwarf_Die entry;
};

struct member {
    const char *name;
    const struct type *type;
    uint64_t offset;
    uint32_t bit_offset; /* from the least significant bit of the byte at `offset` */
    uint32_t bit_size;   /* 0 but for a bit field */
};

struct members {
    VECTOR(struct member) all;
};

extern const struct type type_void, type_bool, type_char, type_int, type_unsigned, type_long,
    type_unsigned_long, type_float, type_double, type_dim3;

/* The type of a variable, a member or a typedef. */
const struct type *type_of_entry(struct evaluation *evaluation, Dwarf_Die *entry);

/* The type that the entry defines. */
const struct type *type_defined_by(struct evaluation *evaluation, Dwarf_Die *entry);

const struct type *type_pointer(struct evaluation *evaluation, const struct type *target,
                                enum space space);
const struct type *type_array(struct evaluation *evaluation, const struct type *element,
                              uint64_t count);
const struct type *type_renamed(struct evaluation *evaluation, const struct type *type,
                                const char *name);

/* Words that cover `size` bytes of something whose type is not known. */
const struct type *type_raw(struct evaluation *evaluation, uint64_t size);

/* "unsigned long", "uint32_t", "half" and so on; or NULL, with no error. */
const struct type *type_built_in(const char *name);

/* Appends a structure's members, with those of its bases and of unnamed unions in their place. */
bool type_members(struct evaluation *evaluation, const struct type *type, struct members *members);
void members_deinit(struct members *members);

static inline bool type_is_integral(const struct type *type)
{
    return type->kind >= TYPE_INTEGER && type->kind <= TYPE_WORD;
}

static inline bool type_is_floating(const struct type *type)
{
    return type->kind == TYPE_FLOAT || type->kind == TYPE_BFLOAT;
}

/* The attribute's value, looking through abstract origins; or `fallback`. */
uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t fallback);

/* Declares `child` as each child of the entry in turn. */
#define entry_each_child(child, entry)                                                    \
    for (Dwarf_Die child, *more_ = dwarf_child(entry, &(child)) ? NULL : &(child); more_; \
         more_ = dwarf_siblingof(more_, more_) ? NULL : more_)
