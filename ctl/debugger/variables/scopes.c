#include "ctl/debugger/variables/scopes.h"

#include <dwarf.h>
#include <string.h>

#include "base/scope.h"
#include "cubin/demangle.h"

enum {
    NESTING_LIMIT = 256
};

/* Steps through the entries at the top of every unit. Zeroed is before the first. */
struct top_level {
    Dwarf_CU *unit;
    Dwarf_Die entry;
};

static bool next_top_level(Dwarf *dwarf, struct top_level *at)
{
    if (at->unit && dwarf_siblingof(&at->entry, &at->entry) == 0)
        return true;
    Dwarf_Die root;
    while (dwarf && dwarf_get_units(dwarf, at->unit, &at->unit, NULL, NULL, &root, NULL) == 0) {
        if (dwarf_child(&root, &at->entry) == 0)
            return true;
    }
    return false;
}

bool scope_function_at(struct variables_image *image, uint64_t pc, Dwarf_Die *function)
{
    for (struct top_level at = {0}; next_top_level(image_dwarf(image), &at);) {
        if (dwarf_tag(&at.entry) == DW_TAG_subprogram && dwarf_haspc(&at.entry, pc) == 1) {
            *function = at.entry;
            return true;
        }
    }
    return false;
}

static bool enter_scope(Dwarf_Die *scope, uint64_t pc, Dwarf_Die *inner)
{
    entry_each_child (child, scope) {
        if (dwarf_haspc(&child, pc) == 1) {
            *inner = child;
            return true;
        }
    }
    return false;
}

bool evaluation_init(struct evaluation *evaluation, const struct variables_frame *frame,
                     struct error *error)
{
    *evaluation = (struct evaluation){.frame = frame, .error = error};
    if (frame->call >= frame->call_count)
        return fail(error, ERROR_NOT_FOUND, "there is no such frame");
    evaluation->image = frame->calls[frame->call].image;
    evaluation->pc = call_instruction(frame, frame->call);
    Dwarf_Die chain[NESTING_LIMIT];
    size_t count = scope_function_at(evaluation->image, evaluation->pc, &chain[0]);
    while (count && count < NESTING_LIMIT &&
           enter_scope(&chain[count - 1], evaluation->pc, &chain[count]))
        count++;
    for (size_t level = 0; count-- > 0;) {
        if (level == frame->inline_level && !vector_append(&evaluation->scopes, chain[count]))
            return fail_memory(error);
        level += dwarf_tag(&chain[count]) == DW_TAG_inlined_subroutine;
    }
    return true;
}

static const char *readable_name(struct evaluation *evaluation, const char *name)
{
    if (!name || strncmp(name, "_Z", 2) != 0)
        return name ? name : "";
    SCOPED_FREE char *readable = demangle(name, DEMANGLE_FULL);
    const char *kept = readable ? evaluation_format(evaluation, "%s", readable) : NULL;
    return kept ? kept : name;
}

const char *entry_name(struct evaluation *evaluation, Dwarf_Die *entry)
{
    return readable_name(evaluation, dwarf_diename(entry));
}

/* How well a typed name fits one that may have scopes before it. */
enum fit {
    FIT_NONE,
    FIT_END,
    FIT_WHOLE,
};

static enum fit fit_of(const char *typed, const char *name)
{
    size_t typed_length = strlen(typed);
    size_t length = strlen(name);
    if (length < typed_length || strcmp(name + length - typed_length, typed) != 0)
        return FIT_NONE;
    if (length == typed_length)
        return FIT_WHOLE;
    return name[length - typed_length - 1] == ':' ? FIT_END : FIT_NONE;
}

static bool is_variable(int tag)
{
    return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter;
}

static bool is_type(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef;
}

static bool find_local(struct evaluation *evaluation, const char *name, Dwarf_Die *found)
{
    vector_each (scope, &evaluation->scopes) {
        entry_each_child (entry, scope) {
            if (is_variable(dwarf_tag(&entry)) && fit_of(name, entry_name(evaluation, &entry))) {
                *found = entry;
                return true;
            }
        }
    }
    return false;
}

static bool find_top_level(struct evaluation *evaluation, bool (*is_wanted)(int tag),
                           const char *name, Dwarf_Die *found)
{
    enum fit best = FIT_NONE;
    for (struct top_level at = {0}; next_top_level(image_dwarf(evaluation->image), &at);) {
        if (!is_wanted(dwarf_tag(&at.entry)) || dwarf_hasattr(&at.entry, DW_AT_declaration))
            continue;
        enum fit fit = fit_of(name, entry_name(evaluation, &at.entry));
        if (fit > best) {
            best = fit;
            *found = at.entry;
        }
    }
    return best != FIT_NONE;
}

const struct type *scope_find_type(struct evaluation *evaluation, const char *name)
{
    Dwarf_Die entry;
    return find_top_level(evaluation, is_type, name, &entry) ? type_defined_by(evaluation, &entry)
                                                             : NULL;
}

static bool find_enumerator(struct evaluation *evaluation, const char *name, struct value *value)
{
    for (struct top_level at = {0}; next_top_level(image_dwarf(evaluation->image), &at);) {
        if (dwarf_tag(&at.entry) != DW_TAG_enumeration_type)
            continue;
        entry_each_child (entry, &at.entry) {
            if (!fit_of(name, entry_name(evaluation, &entry)))
                continue;
            *value = value_of_integer(type_defined_by(evaluation, &at.entry),
                                      entry_number(&entry, DW_AT_const_value, 0));
            return value->type != NULL;
        }
    }
    return false;
}

static bool find_built_in(const struct variables_frame *frame, const char *name,
                          struct value *value)
{
    const struct {
        const char *name;
        struct dim3 value;
    } indices[] = {{"threadIdx", frame->thread},
                   {"blockIdx", frame->block},
                   {"blockDim", frame->block_size},
                   {"gridDim", frame->grid_size}};
    const struct {
        const char *name;
        const struct type *type;
        uint64_t value;
    } constants[] = {{"warpSize", &type_int, WARP_LANES},
                     {"true", &type_bool, 1},
                     {"false", &type_bool, 0},
                     {"nullptr", &type_long, 0},
                     {"NULL", &type_long, 0}};
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        if (strcmp(name, indices[i].name) == 0) {
            *value = (struct value){.type = &type_dim3};
            memcpy(value->bytes, &indices[i].value, sizeof indices[i].value);
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (strcmp(name, constants[i].name) == 0) {
            *value = value_of_integer(constants[i].type, constants[i].value);
            return true;
        }
    }
    return false;
}

static bool add(struct evaluation *evaluation, struct named_values *values,
                struct named_value added)
{
    return vector_append(&values->all, added) || fail_memory(evaluation->error);
}

/* Without -G a global has a name, an address and a size, but no type. */
static bool list_symbols(struct evaluation *evaluation, struct named_values *values)
{
    size_t count = 0;
    const struct cubin_data *symbols =
        evaluation->image ? cubin_variables(evaluation->image->cubin, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = readable_name(evaluation, symbols[i].name);
        struct named_value global = {.name = name, .expression = name};
        const struct type *type = type_raw(evaluation, symbols[i].size);
        if (type && !strchr(name, '$') && value_of_symbol(&symbols[i], type, &global.value) &&
            !add(evaluation, values, global))
            return false;
    }
    return true;
}

static bool find_untyped(struct evaluation *evaluation, const char *name, struct value *value)
{
    SCOPED(named_values_deinit) struct named_values values = {0};
    if (list_symbols(evaluation, &values))
        kernel_arguments_list(evaluation, &values);
    vector_each (candidate, &values.all) {
        if (fit_of(name, candidate->expression)) {
            *value = candidate->value;
            return true;
        }
    }
    return false;
}

bool scope_find(struct evaluation *evaluation, const char *name, struct value *value)
{
    Dwarf_Die entry;
    if (strncmp(name, "::", 2) == 0) {
        name += 2;
    } else {
        if (find_local(evaluation, name, &entry))
            return value_of_entry(evaluation, &entry, value);
        if (find_local(evaluation, "this", &entry) && value_of_entry(evaluation, &entry, value) &&
            value_select(evaluation, value, name))
            return true;
    }
    if (find_built_in(evaluation->frame, name, value))
        return true;
    if (find_top_level(evaluation, is_variable, name, &entry))
        return value_of_entry(evaluation, &entry, value);
    if (find_enumerator(evaluation, name, value) || find_untyped(evaluation, name, value))
        return true;
    return fail(evaluation->error, ERROR_NOT_FOUND, "there is no variable '%s' here%s", name,
                evaluation->scopes.count ? "" : ": names need code built with nvcc -G");
}

static bool add_entry(struct evaluation *evaluation, Dwarf_Die *entry, const char *prefix,
                      struct named_values *values)
{
    struct named_value added = {.name = entry_name(evaluation, entry)};
    if (!*added.name)
        return true;
    Dwarf_Die visible;
    if (*prefix || (find_local(evaluation, added.name, &visible) && visible.addr == entry->addr))
        added.expression = evaluation_format(evaluation, "%s%s", prefix, added.name);
    return value_of_entry(evaluation, entry, &added.value) && add(evaluation, values, added);
}

static bool list_globals(struct evaluation *evaluation, struct named_values *values)
{
    Dwarf *dwarf = image_dwarf(evaluation->image);
    for (struct top_level at = {0}; next_top_level(dwarf, &at);) {
        if (dwarf_tag(&at.entry) == DW_TAG_variable &&
            !add_entry(evaluation, &at.entry, "::", values))
            return false;
    }
    return dwarf || list_symbols(evaluation, values);
}

bool scope_list(struct evaluation *evaluation, enum variables_scope scope,
                struct named_values *values)
{
    if (scope == VARIABLES_KERNEL_ARGUMENTS)
        return kernel_arguments_list(evaluation, values);
    if (scope == VARIABLES_GLOBALS)
        return list_globals(evaluation, values);
    if (!evaluation->scopes.count)
        return fail(evaluation->error, ERROR_NOT_FOUND,
                    "this frame has no debug information: build it with nvcc -G");
    int tag = scope == VARIABLES_PARAMETERS ? DW_TAG_formal_parameter : DW_TAG_variable;
    vector_each (block, &evaluation->scopes) {
        entry_each_child (entry, block) {
            if (dwarf_tag(&entry) == tag && !add_entry(evaluation, &entry, "", values))
                return false;
        }
    }
    return true;
}
