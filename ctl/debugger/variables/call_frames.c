#include "ctl/debugger/variables/call_frames.h"

#include <dwarf.h>

#include "cubin/dwarf_input.h"

enum {
    PACKED_OPCODE_MASK = 0xc0
};

struct interpreter {
    uint32_t wanted;
    uint64_t code_factor;
    uint64_t data_factor;
    uint64_t distance; /* from the function's start to the address of interest */
    uint64_t reached;
    struct frame_rule rule;
    struct frame_rule initial;
};

static void save(struct interpreter *interpreter, uint64_t machine_register, enum saved_as saved_as,
                 uint64_t operand)
{
    if (machine_register == interpreter->wanted) {
        interpreter->rule.saved_as = saved_as;
        interpreter->rule.operand = operand;
    }
}

static void advance(struct interpreter *interpreter, uint64_t steps)
{
    interpreter->reached += steps * interpreter->code_factor;
}

static bool run_register_rule(struct interpreter *interpreter, uint8_t opcode, struct cursor *code)
{
    uint64_t subject = cursor_uleb(code);
    switch (opcode) {
    case DW_CFA_def_cfa:
        interpreter->rule.base_register = (uint32_t)subject;
        interpreter->rule.base_offset = cursor_uleb(code);
        return true;
    case DW_CFA_def_cfa_register:
        interpreter->rule.base_register = (uint32_t)subject;
        return true;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        save(interpreter, subject, SAVED_IN_FRAME,
             cursor_leb(code, opcode == DW_CFA_offset_extended_sf) * interpreter->data_factor);
        return true;
    case DW_CFA_restore_extended:
        save(interpreter, subject, interpreter->initial.saved_as, interpreter->initial.operand);
        return true;
    case DW_CFA_undefined:
        save(interpreter, subject, SAVED_NOWHERE, 0);
        return true;
    case DW_CFA_same_value:
        save(interpreter, subject, SAVED_UNCHANGED, 0);
        return true;
    case DW_CFA_register:
        save(interpreter, subject, SAVED_IN_REGISTER, cursor_uleb(code));
        return true;
    default:
        return false;
    }
}

static bool run(struct interpreter *interpreter, struct cursor code)
{
    while (code.left && interpreter->reached <= interpreter->distance) {
        uint8_t opcode = cursor_u8(&code);
        if ((opcode & PACKED_OPCODE_MASK) == DW_CFA_advance_loc)
            advance(interpreter, opcode - (unsigned)DW_CFA_advance_loc);
        else if (opcode == DW_CFA_advance_loc1)
            advance(interpreter, cursor_u8(&code));
        else if (opcode == DW_CFA_advance_loc2)
            advance(interpreter, cursor_u16(&code));
        else if (opcode == DW_CFA_advance_loc4)
            advance(interpreter, cursor_u32(&code));
        else if (opcode == DW_CFA_def_cfa_offset)
            interpreter->rule.base_offset = cursor_uleb(&code);
        else if (opcode != DW_CFA_nop && !run_register_rule(interpreter, opcode, &code))
            return false;
    }
    return !code.failed;
}

/* Steps over an entry and gives its body. A common entry has no `link` to one: UINT64_MAX. */
static struct cursor next_entry(struct cursor *entries, uint64_t *link)
{
    uint32_t length = cursor_u32(entries);
    bool is_wide = length == UINT32_MAX;
    struct cursor body = cursor_split(entries, is_wide ? cursor_u64(entries) : length);
    *link = is_wide ? cursor_u64(&body) : (uint64_t)(int32_t)cursor_u32(&body);
    return body;
}

static bool run_common_entry(struct interpreter *interpreter, struct cursor body)
{
    uint8_t version = cursor_u8(&body);
    if (*cursor_string(&body))
        return false; /* an augmentation */
    interpreter->code_factor = cursor_uleb(&body);
    interpreter->data_factor = cursor_sleb(&body);
    if (version == 1)
        cursor_u8(&body); /* the return address's register */
    else
        cursor_uleb(&body);
    bool understood = run(interpreter, body);
    interpreter->initial = interpreter->rule;
    return understood;
}

bool call_frame_rule(const struct cubin *cubin, uint64_t address, uint32_t machine_register,
                     struct frame_rule *rule)
{
    const struct cubin_section *section = cubin_section_named(cubin, ".debug_frame");
    if (!section || !section->bytes)
        return false;
    struct cursor entries = cursor_over(section->bytes, section->size);
    struct cursor common = {.failed = true};
    while (entries.left) {
        uint64_t link;
        struct cursor body = next_entry(&entries, &link);
        /* ptxas writes a common entry before each function's. */
        if (link == UINT64_MAX) {
            common = body;
            continue;
        }
        struct interpreter interpreter = {.wanted = machine_register,
                                          .distance = address - cursor_u64(&body),
                                          .rule.saved_as = SAVED_NOWHERE};
        if (interpreter.distance >= cursor_u64(&body))
            continue;
        if (!run_common_entry(&interpreter, common) || !run(&interpreter, body))
            return false;
        *rule = interpreter.rule;
        return true;
    }
    return false;
}
