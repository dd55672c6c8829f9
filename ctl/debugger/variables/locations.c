/* Where the debug information says that a variable is. */
#include <dwarf.h>
#include <string.h>

#include "base/scope.h"
#include "ctl/debugger/variables/registers.h"
#include "ctl/debugger/variables/scopes.h"

enum {
    BANK_SHIFT = 32
};

bool value_of_symbol(const struct cubin_data *symbol, const struct type *type, struct value *value)
{
    if (symbol->address)
        *value = value_in_memory(type, SPACE_GLOBAL, symbol->address);
    else if (symbol->space == CUBIN_SPACE_CONSTANT)
        *value = value_in_memory(type, SPACE_CONSTANT,
                                 (uint64_t)symbol->bank << BANK_SHIFT | symbol->offset);
    else
        return false;
    return true;
}

static bool locate_by_symbol(struct evaluation *evaluation, Dwarf_Die *entry, struct value *value)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(entry, DW_AT_MIPS_linkage_name, &attribute));
    const struct cubin_data *symbol =
        name ? cubin_variable_named(evaluation->image->cubin, name) : NULL;
    return symbol && value_of_symbol(symbol, value->type, value);
}

/* Compilers for the GPU write a starting point and adjust it, so one slot does for a stack. */
static bool run(struct evaluation *evaluation, const Dwarf_Op *operation, struct value *value)
{
    switch (operation->atom) {
    case DW_OP_nop:
        return true;
    case DW_OP_addr:
    case DW_OP_constu:
    case DW_OP_consts:
        value->address = operation->number;
        return true;
    case DW_OP_plus_uconst:
        value->address += operation->number;
        return true;
    case DW_OP_fbreg:
        value->space = SPACE_LOCAL;
        if (!register_frame_base(evaluation, &value->address))
            return false;
        value->address += operation->number;
        return true;
    case DW_OP_regx:
        value->home = VALUE_PTX_REGISTER;
        value->name = operation->number;
        return true;
    case DW_OP_bregx:
        if (!ptx_register_read(evaluation, operation->number, &value->address,
                               sizeof value->address))
            return false;
        value->address += operation->number2;
        return true;
    case DW_OP_stack_value:
        if (value->home == VALUE_MEMORY)
            *value = value_of_integer(value->type, value->address);
        return true;
    default:
        return fail(evaluation->error, ERROR_FAILED,
                    "its location uses DWARF operation %#x, which is not supported",
                    operation->atom);
    }
}

static bool locate_constant(struct evaluation *evaluation, Dwarf_Die *entry, struct value *value)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    Dwarf_Word bits = 0;
    if (!dwarf_attr_integrate(entry, DW_AT_const_value, &attribute))
        return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
    if (dwarf_formblock(&attribute, &block) == 0 && block.length <= sizeof bits)
        memcpy(&bits, block.data, block.length);
    else if (dwarf_formudata(&attribute, &bits) != 0)
        return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
    *value = value_of_integer(value->type, bits);
    return true;
}

static bool locate(struct evaluation *evaluation, Dwarf_Die *entry, struct value *value)
{
    if (locate_by_symbol(evaluation, entry, value))
        return true;
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(entry, DW_AT_location, &attribute))
        return locate_constant(evaluation, entry, value);
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation_addr(&attribute, evaluation->pc, &operations, &count, 1) < 1 || !count)
        return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
    for (size_t i = 0; i < count; i++) {
        if (!run(evaluation, &operations[i], value))
            return false;
    }
    return true;
}

bool value_of_entry(struct evaluation *evaluation, Dwarf_Die *entry, struct value *value)
{
    const struct type *type = type_of_entry(evaluation, entry);
    if (!type)
        return false;
    *value = value_in_memory(type, space_of_entry(entry, SPACE_GENERIC), 0);
    if (!locate(evaluation, entry, value))
        *value =
            value_missing(type, evaluation_format(evaluation, "%s", evaluation->error->message));
    value_follow_reference(evaluation, value);
    return true;
}
