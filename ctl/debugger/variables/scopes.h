/* What the names in a frame stand for. Functions that fail have set the evaluation's error.
 * Private to this folder. */
#pragma once

#include "ctl/debugger/variables/value.h"

struct named_value {
    const char *name;
    const char *expression; /* NULL when an inner name hides it */
    struct value value;
};

struct named_values {
    VECTOR(struct named_value) all;
};

/* `error` is not NULL. Needs evaluation_deinit either way. */
bool evaluation_init(struct evaluation *evaluation, const struct variables_frame *frame,
                     struct error *error);

/* Tries the frame's variables, the members of `this`, globals, built-in variables, enumerators and
 * kernel arguments. "::name" is a global. */
bool scope_find(struct evaluation *evaluation, const char *name, struct value *value);

/* A struct, an enum or a typedef; or NULL. */
const struct type *scope_find_type(struct evaluation *evaluation, const char *name);

bool scope_list(struct evaluation *evaluation, enum variables_scope scope,
                struct named_values *values);

/* The real function's entry at `pc`; false, with no error, when there is none. */
bool scope_function_at(struct variables_image *image, uint64_t pc, Dwarf_Die *function);

/* Demangled; empty for an entry without a name. */
const char *entry_name(struct evaluation *evaluation, Dwarf_Die *entry);

/* A variable or a parameter, at the frame's instruction. */
bool value_of_entry(struct evaluation *evaluation, Dwarf_Die *entry, struct value *value);

/* False, with no error, for a variable that has no known address. */
bool value_of_symbol(const struct cubin_data *symbol, const struct type *type, struct value *value);

bool kernel_arguments_list(struct evaluation *evaluation, struct named_values *values);

static inline void named_values_deinit(struct named_values *values)
{
    vector_deinit(&values->all);
}
