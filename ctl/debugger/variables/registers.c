/* Machine registers, followed through the calls that saved them. */
#include "ctl/debugger/variables/registers.h"

#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "base/scope.h"
#include "ctl/debugger/variables/call_frames.h"

enum {
    STACK_POINTER = 1,
    NAME_SIZE = 16,
};

static const struct {
    const char *prefix;
    enum register_class class;
} FILES[] = {
    {"R", CLASS_FULL},
    {"UR", CLASS_UNIFORM_FULL},
    {"P", CLASS_PREDICATE},
    {"UP", CLASS_UNIFORM_PREDICATE},
};

/* Where a call's register is now. */
struct home {
    enum {
        HOME_REGISTER,
        HOME_STACK,
        HOME_NONE, /* computed */
    } kind;
    uint32_t number; /* the register, the local address or the value */
};

bool register_parse(const char *name, uint32_t *machine_register)
{
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        size_t length = strlen(FILES[i].prefix);
        uint64_t number;
        if (strncasecmp(name, FILES[i].prefix, length) == 0 &&
            parse_unsigned(name + length, ZERO_REGISTER, &number, NULL)) {
            *machine_register = register_of(FILES[i].class, (uint32_t)number);
            return true;
        }
    }
    return false;
}

static bool name_register(struct evaluation *evaluation, uint32_t machine_register,
                          char name[NAME_SIZE])
{
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        if (FILES[i].class == machine_register >> CLASS_SHIFT) {
            snprintf(name, NAME_SIZE, "%s%u", FILES[i].prefix,
                     machine_register & REGISTER_NUMBER_MASK);
            return true;
        }
    }
    return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
}

static bool read_home(struct evaluation *evaluation, struct home home, uint32_t *value)
{
    const struct variables_target *target = &evaluation->frame->target;
    char name[NAME_SIZE];
    if (home.kind == HOME_STACK)
        return evaluation_read(evaluation, SPACE_LOCAL, home.number, value, sizeof *value);
    if (home.kind == HOME_REGISTER)
        return name_register(evaluation, home.number, name) &&
               target->read_register(target->context, name, value, evaluation->error);
    *value = home.number;
    return true;
}

static bool find_rule(struct evaluation *evaluation, size_t call, uint32_t machine_register,
                      struct frame_rule *rule)
{
    const struct variables_image *image = evaluation->frame->calls[call].image;
    if (image && call_frame_rule(image->cubin, call_instruction(evaluation->frame, call),
                                 machine_register, rule))
        return true;
    return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
}

static bool find_home(struct evaluation *evaluation, size_t call, uint32_t machine_register,
                      struct home *home);

static bool base_of(struct evaluation *evaluation, size_t call, const struct frame_rule *rule,
                    uint32_t *base)
{
    struct home home;
    if (!find_home(evaluation, call, rule->base_register, &home) ||
        !read_home(evaluation, home, base))
        return false;
    *base += (uint32_t)rule->base_offset;
    return true;
}

static bool find_home(struct evaluation *evaluation, size_t call, uint32_t machine_register,
                      struct home *home)
{
    if (machine_register == register_of(CLASS_FULL, ZERO_REGISTER)) {
        *home = (struct home){HOME_NONE, 0};
        return true;
    }
    while (call-- > 0) {
        struct frame_rule rule;
        if (!find_rule(evaluation, call, machine_register, &rule))
            return false;
        bool is_stack_pointer = machine_register == register_of(CLASS_FULL, STACK_POINTER);
        if (is_stack_pointer || rule.saved_as == SAVED_IN_FRAME) {
            uint32_t base;
            if (!base_of(evaluation, call, &rule, &base))
                return false;
            *home = is_stack_pointer ? (struct home){HOME_NONE, base}
                                     : (struct home){HOME_STACK, base + (uint32_t)rule.operand};
            return true;
        }
        if (rule.saved_as == SAVED_NOWHERE)
            return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
        if (rule.saved_as == SAVED_IN_REGISTER)
            machine_register = (uint32_t)rule.operand;
    }
    *home = (struct home){HOME_REGISTER, machine_register};
    return true;
}

bool register_read(struct evaluation *evaluation, uint32_t machine_register, uint32_t *value)
{
    struct home home;
    return find_home(evaluation, evaluation->frame->call, machine_register, &home) &&
           read_home(evaluation, home, value);
}

bool register_write(struct evaluation *evaluation, uint32_t machine_register, uint32_t value)
{
    const struct variables_target *target = &evaluation->frame->target;
    struct home home;
    char name[NAME_SIZE];
    if (!find_home(evaluation, evaluation->frame->call, machine_register, &home))
        return false;
    if (home.kind == HOME_NONE)
        return fail(evaluation->error, ERROR_STATE, "that value is not stored anywhere");
    if (home.kind == HOME_STACK)
        return evaluation_write(evaluation, SPACE_LOCAL, home.number, &value, sizeof value);
    return name_register(evaluation, home.number, name) &&
           target->write_register(target->context, name, value, evaluation->error);
}

bool register_frame_base(struct evaluation *evaluation, uint64_t *address)
{
    size_t call = evaluation->frame->call;
    struct frame_rule rule;
    uint32_t base;
    if (!find_rule(evaluation, call, 0, &rule) || !base_of(evaluation, call, &rule, &base))
        return false;
    *address = base;
    return true;
}
