/* A kernel's arguments as they were launched: in constant bank 0, where .nv.info puts them. */
#include <dwarf.h>
#include <string.h>

#include "base/scope.h"
#include "ctl/debugger/variables/scopes.h"
#include "ctl/debugger/variables/type_names.h"
#include "cubin/demangle.h"
#include "cubin/facts.h"

static const struct type *type_from_signature(struct evaluation *evaluation, const char *kernel,
                                              size_t index, uint32_t size)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!demangle_parameter(&text, kernel, index) || text.failed)
        return type_raw(evaluation, size);
    const char *rest = buffer_text(&text);
    const struct type *type = type_name_parse(evaluation, &rest, scope_find_type);
    if (type && !*rest && type->size == size)
        return type;
    bool is_pointer = text.data[text.size - 1] == '*' && size == sizeof(uint64_t);
    type = is_pointer ? type_pointer(evaluation, &type_void, SPACE_GENERIC)
                      : type_raw(evaluation, size);
    return type_renamed(evaluation, type, evaluation_format(evaluation, "%s", text.data));
}

static bool find_parameter(Dwarf_Die *function, size_t index, Dwarf_Die *parameter)
{
    entry_each_child (entry, function) {
        if (dwarf_tag(&entry) == DW_TAG_formal_parameter && index-- == 0) {
            *parameter = entry;
            return true;
        }
    }
    return false;
}

bool kernel_arguments_list(struct evaluation *evaluation, struct named_values *values)
{
    const struct variables_frame *frame = evaluation->frame;
    struct variables_image *image = frame->calls[frame->call_count - 1].image;
    uint64_t pc = call_instruction(frame, frame->call_count - 1);
    const struct cubin_function *kernel = image ? cubin_function_at(image->cubin, pc) : NULL;
    if (kernel && kernel->parent)
        kernel = kernel->parent;
    if (!kernel || !kernel->is_kernel)
        return fail(evaluation->error, ERROR_NOT_FOUND, "the backtrace does not reach a kernel");
    const struct cubin_kernel *facts = cubin_kernel_facts(image->cubin, kernel);
    if (!facts)
        return fail_memory(evaluation->error);
    Dwarf_Die function;
    Dwarf_Die entry;
    /* With a parameter left out of the debug information, their order would say nothing. */
    bool is_described = scope_function_at(image, kernel->address, &function) &&
                        find_parameter(&function, facts->parameter_count - 1, &entry);
    for (uint32_t i = 0; i < facts->parameter_count; i++) {
        struct cubin_parameter parameter = facts->parameters[i];
        struct named_value argument = {.expression = evaluation_format(evaluation, "arg%u", i)};
        const struct type *type = NULL;
        if (is_described && find_parameter(&function, i, &entry)) {
            argument.name = entry_name(evaluation, &entry);
            type = type_of_entry(evaluation, &entry);
        }
        if (!argument.name || !*argument.name)
            argument.name = argument.expression;
        if (!type || type->size != parameter.size)
            type = type_from_signature(evaluation, kernel->name, i, parameter.size);
        argument.value =
            value_in_memory(type, SPACE_PARAMETER, facts->parameter_base + parameter.offset);
        if (!type || !argument.expression || !vector_append(&values->all, argument))
            return fail_memory(evaluation->error);
    }
    return true;
}
