/* A typed value and where it lies. Nothing is read until it is needed. Functions that fail have set
 * the evaluation's error. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/types.h"

enum {
    VALUE_SIZE_LIMIT = 16 /* of one outside memory */
};

enum value_home {
    VALUE_COMPUTED,
    VALUE_MEMORY,
    VALUE_PTX_REGISTER,
    VALUE_REGISTER,
    VALUE_MISSING,
};

struct value {
    const struct type *type;
    enum value_home home;
    enum space space;
    uint64_t address; /* outside memory, an offset into the register or `bytes` */
    uint64_t name;    /* of the register, as registers.h takes it */
    uint32_t bit_offset;
    uint32_t bit_size;
    uint8_t bytes[VALUE_SIZE_LIMIT];
    const char *why_missing;
};

/* An integer is extended to 64 bits by its type's sign. */
struct number {
    uint64_t integer;
    double real; /* for every arithmetic type */
};

struct value value_in_memory(const struct type *type, enum space space, uint64_t address);
struct value value_missing(const struct type *type, const char *why);
struct value value_of_integer(const struct type *type, uint64_t integer);
struct value value_of_real(const struct type *type, double real);

/* For a scalar or a pointer. Of a floating type, `integer` gets the bits. */
bool value_number(struct evaluation *evaluation, const struct value *value, struct number *number);

/* Turns a reference into what it refers to. That may be missing, so this does not fail. */
void value_follow_reference(struct evaluation *evaluation, struct value *value);

struct value value_member(struct evaluation *evaluation, const struct value *structure,
                          const struct member *member);
struct value value_element(const struct value *array, uint64_t index);

/* These replace `value` with the result. */
bool value_select(struct evaluation *evaluation, struct value *value, const char *member_name);
bool value_dereference(struct evaluation *evaluation, struct value *value);
bool value_take_address(struct evaluation *evaluation, struct value *value);
bool value_decay(struct evaluation *evaluation, struct value *value); /* an array to a pointer */
bool value_convert(struct evaluation *evaluation, struct value *value, const struct type *type);

bool value_assign(struct evaluation *evaluation, const struct value *target, struct value source);
