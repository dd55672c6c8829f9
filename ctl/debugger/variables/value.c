#include "ctl/debugger/variables/value.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/scope.h"
#include "ctl/debugger/variables/floats.h"
#include "ctl/debugger/variables/registers.h"

enum {
    INTEGER_BITS = 64,
    COPY_LIMIT = 512 * 1024, /* bytes in one assignment */
};

typedef unsigned __int128 storage; /* any bit field, with the bytes that it touches */

struct value value_in_memory(const struct type *type, enum space space, uint64_t address)
{
    return (struct value){.type = type, .home = VALUE_MEMORY, .space = space, .address = address};
}

struct value value_missing(const struct type *type, const char *why)
{
    return (struct value){
        .type = type, .home = VALUE_MISSING, .why_missing = why ? why : "unknown"};
}

struct value value_of_integer(const struct type *type, uint64_t integer)
{
    struct value value = {.type = type};
    memcpy(value.bytes, &integer, sizeof integer);
    return value;
}

struct value value_of_real(const struct type *type, double real)
{
    if (type->size == sizeof(uint16_t))
        return value_of_integer(type, type->kind == TYPE_BFLOAT ? bfloat16_from_double(real)
                                                                : half_from_double(real));
    struct value value = {.type = type};
    float single = (float)real;
    if (type->size == sizeof single)
        memcpy(value.bytes, &single, sizeof single);
    else
        memcpy(value.bytes, &real, sizeof real);
    return value;
}

static double real_of_bits(const struct type *type, uint64_t bits)
{
    if (type->size == sizeof(uint16_t))
        return type->kind == TYPE_BFLOAT ? bfloat16_to_double((uint16_t)bits)
                                         : half_to_double((uint16_t)bits);
    float single;
    double real;
    memcpy(&single, &bits, sizeof single);
    memcpy(&real, &bits, sizeof real);
    return type->size == sizeof single ? single : real;
}

/* Reads the first `size` bytes of the register or the result that holds the value. */
static bool read_holder(struct evaluation *evaluation, const struct value *value, size_t size,
                        uint8_t bytes[VALUE_SIZE_LIMIT])
{
    if (value->home == VALUE_MISSING)
        return fail(evaluation->error, ERROR_STATE, "%s", value->why_missing);
    if (value->address > VALUE_SIZE_LIMIT || size > VALUE_SIZE_LIMIT)
        return fail(evaluation->error, ERROR_USAGE, "that lies outside a value in registers");
    memcpy(bytes, value->bytes, VALUE_SIZE_LIMIT);
    if (value->home == VALUE_PTX_REGISTER)
        return ptx_register_read(evaluation, value->name, bytes, size);
    uint32_t word;
    if (value->home == VALUE_REGISTER) {
        if (!register_read(evaluation, (uint32_t)value->name, &word))
            return false;
        memcpy(bytes, &word, sizeof word);
    }
    return true;
}

static bool read_bytes(struct evaluation *evaluation, const struct value *value, void *bytes,
                       size_t size)
{
    if (evaluation->is_skipping) {
        memset(bytes, 0, size);
        return true;
    }
    if (value->home == VALUE_MEMORY)
        return evaluation_read(evaluation, value->space, value->address, bytes, size);
    uint8_t holder[VALUE_SIZE_LIMIT];
    if (!read_holder(evaluation, value, value->address + size, holder))
        return false;
    memcpy(bytes, holder + value->address, size);
    return true;
}

static bool write_bytes(struct evaluation *evaluation, const struct value *value, const void *bytes,
                        size_t size)
{
    if (value->home == VALUE_MEMORY)
        return evaluation_write(evaluation, value->space, value->address, bytes, size);
    if (value->home == VALUE_COMPUTED)
        return fail(evaluation->error, ERROR_USAGE,
                    "only a variable, a register or memory can be changed");
    uint8_t holder[VALUE_SIZE_LIMIT];
    if (!read_holder(evaluation, value, value->address + size, holder))
        return false;
    memcpy(holder + value->address, bytes, size);
    if (value->home == VALUE_PTX_REGISTER)
        return ptx_register_write(evaluation, value->name, holder, value->address + size);
    uint32_t word;
    memcpy(&word, holder, sizeof word);
    return register_write(evaluation, (uint32_t)value->name, word);
}

static size_t storage_size(const struct value *value)
{
    return value->bit_size ? (value->bit_offset + value->bit_size + CHAR_BIT - 1) / CHAR_BIT
                           : value->type->size;
}

static bool is_scalar(const struct type *type)
{
    return type_is_integral(type) || type_is_floating(type) || type->kind == TYPE_POINTER ||
           type->kind == TYPE_REFERENCE;
}

bool value_number(struct evaluation *evaluation, const struct value *value, struct number *number)
{
    const struct type *type = value->type;
    if (!is_scalar(type))
        return fail(evaluation->error, ERROR_USAGE, "a value of type %s is not a number",
                    type->name);
    storage held = 0;
    if (!read_bytes(evaluation, value, &held, storage_size(value)))
        return false;
    uint64_t unused = INTEGER_BITS - (value->bit_size ? value->bit_size : type->size * CHAR_BIT);
    uint64_t top = (uint64_t)(held >> value->bit_offset) << unused;
    number->integer = type->is_signed ? (uint64_t)((int64_t)top >> unused) : top >> unused;
    if (type_is_floating(type))
        number->real = real_of_bits(type, number->integer);
    else
        number->real = type->is_signed ? (double)(int64_t)number->integer : (double)number->integer;
    return true;
}

void value_follow_reference(struct evaluation *evaluation, struct value *value)
{
    if (value->type->kind != TYPE_REFERENCE)
        return;
    const struct type *type = value->type;
    struct number address;
    if (value_number(evaluation, value, &address))
        *value = value_in_memory(type->target, type->space, address.integer);
    else
        *value = value_missing(type->target,
                               evaluation_format(evaluation, "%s", evaluation->error->message));
}

struct value value_member(struct evaluation *evaluation, const struct value *structure,
                          const struct member *member)
{
    struct value value = *structure;
    value.type = member->type;
    value.address += member->offset;
    value.bit_offset = member->bit_size ? member->bit_offset : 0;
    value.bit_size = member->bit_size;
    value_follow_reference(evaluation, &value);
    return value;
}

struct value value_element(const struct value *array, uint64_t index)
{
    struct value value = *array;
    value.type = array->type->target;
    value.address += index * value.type->size;
    return value;
}

bool value_select(struct evaluation *evaluation, struct value *value, const char *member_name)
{
    if (value->type->kind == TYPE_POINTER && !value_dereference(evaluation, value))
        return false;
    SCOPED(members_deinit) struct members members = {0};
    if (value->type->kind == TYPE_STRUCTURE && !type_members(evaluation, value->type, &members))
        return false;
    /* From the end, because a class's own members hide those of its bases. */
    for (size_t i = members.all.count; i-- > 0;) {
        if (strcmp(members.all.items[i].name, member_name) == 0) {
            *value = value_member(evaluation, value, &members.all.items[i]);
            return true;
        }
    }
    return fail(evaluation->error, ERROR_NOT_FOUND, "%s has no member '%s'", value->type->name,
                member_name);
}

bool value_dereference(struct evaluation *evaluation, struct value *value)
{
    const struct type *type = value->type;
    if (type->kind == TYPE_ARRAY) {
        *value = value_element(value, 0);
        return true;
    }
    if (type->kind != TYPE_POINTER || type->target->kind == TYPE_OPAQUE)
        return fail(evaluation->error, ERROR_USAGE,
                    "a value of type %s points to nothing known: cast it, as in (float *)",
                    type->name);
    struct number address;
    if (!value_number(evaluation, value, &address))
        return false;
    *value = value_in_memory(type->target, type->space, address.integer);
    return true;
}

bool value_take_address(struct evaluation *evaluation, struct value *value)
{
    if (value->home == VALUE_MISSING && !evaluation->is_skipping)
        return fail(evaluation->error, ERROR_STATE, "%s", value->why_missing);
    if ((value->home != VALUE_MEMORY || value->bit_size) && !evaluation->is_skipping)
        return fail(evaluation->error, ERROR_USAGE, "%s has no address",
                    value->bit_size ? "a bit field" : "a value that is not in memory");
    const struct type *pointer = type_pointer(evaluation, value->type, value->space);
    if (pointer)
        *value = value_of_integer(pointer, value->address);
    return pointer != NULL;
}

bool value_decay(struct evaluation *evaluation, struct value *value)
{
    return value->type->kind != TYPE_ARRAY ||
           (value_dereference(evaluation, value) && value_take_address(evaluation, value));
}

/* Saturates, as the GPU's conversions do. */
static uint64_t integer_of_real(double real, const struct type *type)
{
    int bits = (int)type->size * CHAR_BIT - type->is_signed;
    uint64_t largest = UINT64_MAX >> (INTEGER_BITS - bits);
    if (isnan(real) || (real < 0 && !type->is_signed))
        return 0;
    if (fabs(real) >= ldexp(1, bits))
        return real < 0 ? ~largest : largest;
    return real < 0 ? (uint64_t)(int64_t)real : (uint64_t)real;
}

bool value_convert(struct evaluation *evaluation, struct value *value, const struct type *type)
{
    struct number number;
    if (!is_scalar(type) || (type->kind == TYPE_POINTER && type_is_floating(value->type)))
        return fail(evaluation->error, ERROR_USAGE, "%s does not convert to %s", value->type->name,
                    type->name);
    if (!value_decay(evaluation, value) || !value_number(evaluation, value, &number))
        return false;
    if (type_is_floating(type))
        *value = value_of_real(type, number.real);
    else if (type->kind == TYPE_BOOLEAN)
        *value = value_of_integer(type, number.real != 0);
    else if (type_is_floating(value->type))
        *value = value_of_integer(type, integer_of_real(number.real, type));
    else
        *value = value_of_integer(type, number.integer);
    return true;
}

static bool copy_whole(struct evaluation *evaluation, const struct value *target,
                       const struct value *source)
{
    size_t size = target->type->size;
    if (source->type->kind != target->type->kind || source->type->size != size || !size)
        return fail(evaluation->error, ERROR_USAGE, "%s does not convert to %s", source->type->name,
                    target->type->name);
    if (size > COPY_LIMIT)
        return fail(evaluation->error, ERROR_LIMIT, "one assignment copies at most %d bytes",
                    COPY_LIMIT);
    void *bytes = evaluation_allocate(evaluation, size);
    return bytes && read_bytes(evaluation, source, bytes, size) &&
           write_bytes(evaluation, target, bytes, size);
}

/* A global address is a generic one too. Those of the other spaces are offsets into them. */
static bool check_space(struct evaluation *evaluation, const struct type *to,
                        const struct type *from)
{
    if (to->kind != TYPE_POINTER || from->kind != TYPE_POINTER || to->space == from->space ||
        (to->space == SPACE_GENERIC && from->space == SPACE_GLOBAL))
        return true;
    return fail(evaluation->error, ERROR_USAGE, "a %s pointer cannot hold a %s address",
                space_name(to->space), space_name(from->space));
}

bool value_assign(struct evaluation *evaluation, const struct value *target, struct value source)
{
    if (!is_scalar(target->type))
        return copy_whole(evaluation, target, &source);
    /* A register has no type of its own, so a real number is stored as its bits. */
    const struct type *type = target->type;
    if (type->kind == TYPE_WORD && type_is_floating(source.type) && type->size >= sizeof(float))
        type = type->size == sizeof(float) ? &type_float : &type_double;
    struct number number;
    if (!value_decay(evaluation, &source) || !check_space(evaluation, type, source.type) ||
        !value_convert(evaluation, &source, type) || !value_number(evaluation, &source, &number))
        return false;
    storage held = number.integer;
    if (target->bit_size) {
        storage mask = (((storage)1 << target->bit_size) - 1) << target->bit_offset;
        if (!read_bytes(evaluation, target, &held, storage_size(target)))
            return false;
        held = (held & ~mask) | ((storage)number.integer << target->bit_offset & mask);
    }
    return write_bytes(evaluation, target, &held, storage_size(target));
}
