/* Types from debug information. */
#include <dwarf.h>
#include <limits.h>

#include "base/prefix.h"
#include "base/scope.h"
#include "ctl/debugger/variables/types.h"
#include "cubin/demangle.h"

enum {
    NESTING_LIMIT = 32, /* ends the cycles that damaged information can hold */
    MEMBER_LIMIT = 65536,
};

/* nvcc turns a base class into a member with such a name. */
static const char BASE_PREFIX[] = "__b_";

static const struct type *define(struct evaluation *evaluation, Dwarf_Die *entry, int depth);

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t fallback)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &number) ? fallback
                                                                                    : number;
}

static const struct type *referenced(struct evaluation *evaluation, Dwarf_Die *entry, int depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &target))
        return &type_void;
    if (depth < NESTING_LIMIT)
        return define(evaluation, &target, depth + 1);
    error_set(evaluation->error, ERROR_CORRUPT, "a type is nested over %d deep", NESTING_LIMIT);
    return NULL;
}

static const char *name_of(struct evaluation *evaluation, Dwarf_Die *entry)
{
    const char *name = dwarf_diename(entry);
    SCOPED_FREE char *readable = demangle(name ? name : "{...}", DEMANGLE_FULL);
    return evaluation_format(evaluation, "%s", readable ? readable : "?");
}

static void classify_base(Dwarf_Die *entry, struct type *type)
{
    uint64_t encoding = entry_number(entry, DW_AT_encoding, 0);
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    if (encoding == DW_ATE_float)
        type->kind = TYPE_FLOAT;
    else if (encoding == DW_ATE_boolean)
        type->kind = TYPE_BOOLEAN;
    else if (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char)
        type->kind = TYPE_CHARACTER;
    else
        type->kind = TYPE_INTEGER;
}

static bool has_negative_enumerator(Dwarf_Die *entry)
{
    entry_each_child (child, entry) {
        if ((int64_t)entry_number(&child, DW_AT_const_value, 0) < 0)
            return true;
    }
    return false;
}

static const struct type *define_named(struct evaluation *evaluation, Dwarf_Die *entry, int tag)
{
    struct type type = {.size = entry_number(entry, DW_AT_byte_size, 0), .entry = *entry};
    const char *name = name_of(evaluation, entry);
    if (!name)
        return NULL;
    if (tag == DW_TAG_base_type) {
        classify_base(entry, &type);
    } else if (tag == DW_TAG_enumeration_type) {
        type.kind = TYPE_ENUMERATION;
        type.is_signed = has_negative_enumerator(entry);
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
               tag == DW_TAG_union_type) {
        const struct type *number = type_built_in(name); /* __half is a struct */
        if (number && number->size == type.size)
            return number;
        type.kind = type.size ? TYPE_STRUCTURE : TYPE_OPAQUE;
    }
    bool is_scalar = type_is_integral(&type) || type_is_floating(&type);
    if (is_scalar && (type.size > sizeof(uint64_t) || __builtin_popcountll(type.size) != 1 ||
                      (type.kind == TYPE_FLOAT && type.size == 1)))
        return type_renamed(evaluation, type_raw(evaluation, type.size), name);
    return type_renamed(evaluation, &type, name);
}

static const struct type *define_array(struct evaluation *evaluation, Dwarf_Die *entry, int depth)
{
    uint64_t counts[NESTING_LIMIT];
    size_t dimensions = 0;
    entry_each_child (range, entry) {
        if (dimensions < COUNT_OF(counts))
            counts[dimensions++] = entry_number(
                &range, DW_AT_count, entry_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
    }
    const struct type *type = referenced(evaluation, entry, depth);
    while (dimensions)
        type = type_array(evaluation, type, counts[--dimensions]);
    return type;
}

static const struct type *define_qualified(struct evaluation *evaluation, const struct type *type,
                                           const char *word)
{
    if (!type)
        return NULL;
    return type_renamed(evaluation, type,
                        type->kind == TYPE_POINTER
                            ? evaluation_format(evaluation, "%s %s", type->name, word)
                            : evaluation_format(evaluation, "%s %s", word, type->name));
}

static const struct type *define_reference(struct evaluation *evaluation, Dwarf_Die *entry,
                                           const struct type *target)
{
    if (!target)
        return NULL;
    struct type type = {.kind = TYPE_REFERENCE,
                        .size = sizeof(uint64_t),
                        .target = target,
                        .space = space_of_entry(entry, SPACE_GENERIC)};
    return type_renamed(evaluation, &type, evaluation_format(evaluation, "%s &", target->name));
}

static const struct type *define(struct evaluation *evaluation, Dwarf_Die *entry, int depth)
{
    int tag = dwarf_tag(entry);
    switch (tag) {
    case DW_TAG_pointer_type:
        return type_pointer(evaluation, referenced(evaluation, entry, depth),
                            space_of_entry(entry, SPACE_GENERIC));
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return define_reference(evaluation, entry, referenced(evaluation, entry, depth));
    case DW_TAG_array_type:
        return define_array(evaluation, entry, depth);
    case DW_TAG_typedef:
        return type_renamed(evaluation, referenced(evaluation, entry, depth),
                            name_of(evaluation, entry));
    case DW_TAG_const_type:
        return define_qualified(evaluation, referenced(evaluation, entry, depth), "const");
    case DW_TAG_volatile_type:
        return define_qualified(evaluation, referenced(evaluation, entry, depth), "volatile");
    case DW_TAG_restrict_type:
        return referenced(evaluation, entry, depth);
    case DW_TAG_subroutine_type:
        return type_renamed(evaluation, &type_void, "function");
    default:
        return define_named(evaluation, entry, tag);
    }
}

const struct type *type_of_entry(struct evaluation *evaluation, Dwarf_Die *entry)
{
    return referenced(evaluation, entry, 0);
}

const struct type *type_defined_by(struct evaluation *evaluation, Dwarf_Die *entry)
{
    return define(evaluation, entry, 0);
}

static uint64_t member_offset(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_attr(entry, DW_AT_data_member_location, &attribute) &&
        dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1)
        return operations[0].number;
    return 0;
}

static void place_bit_field(Dwarf_Die *entry, struct member *member)
{
    uint64_t size = entry_number(entry, DW_AT_bit_size, 0);
    if (size == 0 || size > member->type->size * CHAR_BIT || !type_is_integral(member->type))
        return;
    /* DWARF 2 counts from the most significant bit of the storage unit. */
    uint64_t unit = entry_number(entry, DW_AT_byte_size, member->type->size) * CHAR_BIT;
    int64_t start = (int64_t)entry_number(entry, DW_AT_data_bit_offset,
                                          unit - entry_number(entry, DW_AT_bit_offset, 0) - size);
    member->offset += (uint64_t)(start / CHAR_BIT);
    member->bit_offset = (uint32_t)((uint64_t)start % CHAR_BIT);
    member->bit_size = (uint32_t)size;
}

static bool add_members(struct evaluation *evaluation, Dwarf_Die structure, uint64_t base,
                        int depth, struct members *members)
{
    entry_each_child (entry, &structure) {
        int tag = dwarf_tag(&entry);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&entry, DW_AT_declaration))
            continue;
        if (depth > NESTING_LIMIT || members->all.count >= MEMBER_LIMIT)
            return fail(evaluation->error, ERROR_LIMIT,
                        "a structure has over %d members or %d levels of bases", MEMBER_LIMIT,
                        NESTING_LIMIT);
        struct member member = {.name = dwarf_diename(&entry),
                                .type = type_of_entry(evaluation, &entry),
                                .offset = base + member_offset(&entry)};
        if (!member.type)
            return false;
        bool is_part = !member.name || starts_with(member.name, BASE_PREFIX);
        if (is_part && member.type->kind == TYPE_STRUCTURE) {
            if (!add_members(evaluation, member.type->entry, member.offset, depth + 1, members))
                return false;
        } else if (member.name) {
            place_bit_field(&entry, &member);
            if (!vector_append(&members->all, member))
                return fail_memory(evaluation->error);
        }
    }
    return true;
}

bool type_members(struct evaluation *evaluation, const struct type *type, struct members *members)
{
    if (!type->members)
        return add_members(evaluation, type->entry, 0, 0, members);
    for (size_t i = 0; i < type->count; i++) {
        if (!vector_append(&members->all, type->members[i]))
            return fail_memory(evaluation->error);
    }
    return true;
}

void members_deinit(struct members *members)
{
    vector_deinit(&members->all);
}
