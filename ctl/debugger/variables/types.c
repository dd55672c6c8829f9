/* Types that need no debug information. */
#include "ctl/debugger/variables/types.h"

#include <inttypes.h>
#include <string.h>

#include "base/scope.h"

#define SIGNED(text, bytes)                                                      \
    {                                                                            \
        .kind = TYPE_INTEGER, .name = (text), .size = (bytes), .is_signed = true \
    }
#define SCALAR(which, text, bytes)                       \
    {                                                    \
        .kind = (which), .name = (text), .size = (bytes) \
    }
#define UNSIGNED(text, bytes) SCALAR(TYPE_INTEGER, text, bytes)

const struct type type_void = SCALAR(TYPE_OPAQUE, "void", 0);
const struct type type_bool = SCALAR(TYPE_BOOLEAN, "bool", 1);
const struct type type_char = {
    .kind = TYPE_CHARACTER, .name = "char", .size = 1, .is_signed = true};
const struct type type_int = SIGNED("int", 4);
const struct type type_unsigned = UNSIGNED("unsigned int", 4);
const struct type type_long = SIGNED("long", 8);
const struct type type_unsigned_long = UNSIGNED("unsigned long", 8);
const struct type type_float = SCALAR(TYPE_FLOAT, "float", 4);
const struct type type_double = SCALAR(TYPE_FLOAT, "double", 8);

static const struct member DIM3_MEMBERS[] = {
    {.name = "x", .type = &type_unsigned, .offset = offsetof(struct dim3, x)},
    {.name = "y", .type = &type_unsigned, .offset = offsetof(struct dim3, y)},
    {.name = "z", .type = &type_unsigned, .offset = offsetof(struct dim3, z)},
};

const struct type type_dim3 = {.kind = TYPE_STRUCTURE,
                               .name = "dim3",
                               .size = sizeof(struct dim3),
                               .count = COUNT_OF(DIM3_MEMBERS),
                               .members = DIM3_MEMBERS};

static const struct type OTHERS[] = {
    SIGNED("signed char", 1),
    UNSIGNED("unsigned char", 1),
    SIGNED("short", 2),
    UNSIGNED("unsigned short", 2),
    SIGNED("signed", 4),
    UNSIGNED("unsigned", 4),
    SIGNED("long long", 8),
    UNSIGNED("unsigned long long", 8),
    SIGNED("int8_t", 1),
    UNSIGNED("uint8_t", 1),
    SIGNED("int16_t", 2),
    UNSIGNED("uint16_t", 2),
    SIGNED("int32_t", 4),
    UNSIGNED("uint32_t", 4),
    SIGNED("int64_t", 8),
    UNSIGNED("uint64_t", 8),
    SIGNED("ptrdiff_t", 8),
    UNSIGNED("size_t", 8),
    UNSIGNED("uintptr_t", 8),
    SCALAR(TYPE_FLOAT, "half", 2),
    SCALAR(TYPE_FLOAT, "__half", 2),
    SCALAR(TYPE_FLOAT, "c10::Half", 2),
    SCALAR(TYPE_BFLOAT, "bfloat16", 2),
    SCALAR(TYPE_BFLOAT, "nv_bfloat16", 2),
    SCALAR(TYPE_BFLOAT, "__nv_bfloat16", 2),
    SCALAR(TYPE_BFLOAT, "c10::BFloat16", 2),
};

static const struct type WORDS[] = {
    SCALAR(TYPE_WORD, "b64", 8),
    SCALAR(TYPE_WORD, "b32", 4),
    SCALAR(TYPE_WORD, "b16", 2),
    SCALAR(TYPE_WORD, "b8", 1),
};

const struct type *type_built_in(const char *name)
{
    static const struct type *const common[] = {
        &type_void, &type_bool,          &type_char,  &type_int,    &type_unsigned,
        &type_long, &type_unsigned_long, &type_float, &type_double,
    };
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        if (strcmp(common[i]->name, name) == 0)
            return common[i];
    }
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        if (strcmp(OTHERS[i].name, name) == 0)
            return &OTHERS[i];
    }
    return NULL;
}

const struct type *type_renamed(struct evaluation *evaluation, const struct type *type,
                                const char *name)
{
    struct type *copy = type && name ? evaluation_allocate(evaluation, sizeof *copy) : NULL;
    if (copy) {
        *copy = *type;
        copy->name = name;
    }
    return copy;
}

const struct type *type_pointer(struct evaluation *evaluation, const struct type *target,
                                enum space space)
{
    if (!target)
        return NULL;
    struct type pointer = {
        .kind = TYPE_POINTER, .size = sizeof(uint64_t), .target = target, .space = space};
    const char *name = target->name;
    const char *suffix = target->kind == TYPE_ARRAY ? strchrnul(name, '[') : strchr(name, '\0');
    const char *star = suffix > name && suffix[-1] == '*' ? "*" : " *";
    bool is_plain = space == SPACE_GENERIC || space == SPACE_GLOBAL;
    return type_renamed(evaluation, &pointer,
                        evaluation_format(evaluation, "%s%s%s%.*s%s%s", is_plain ? "" : "@",
                                          is_plain ? "" : space_name(space), is_plain ? "" : " ",
                                          (int)(suffix - name), name, *suffix ? " (*)" : star,
                                          suffix));
}

const struct type *type_array(struct evaluation *evaluation, const struct type *element,
                              uint64_t count)
{
    if (!element)
        return NULL;
    struct type array = {.kind = TYPE_ARRAY, .target = element, .count = count};
    if (__builtin_mul_overflow(element->size, count, &array.size) || array.size > INT64_MAX) {
        error_set(evaluation->error, ERROR_LIMIT, "an array of %" PRIu64 " is too large", count);
        return NULL;
    }
    const char *name = element->name;
    const char *inner = element->kind == TYPE_ARRAY ? strchrnul(name, '[') : strchr(name, '\0');
    /* A count of 0 prints no digit. */
    return type_renamed(evaluation, &array,
                        evaluation_format(evaluation, "%.*s[%.0" PRIu64 "]%s", (int)(inner - name),
                                          name, count, inner));
}

const struct type *type_raw(struct evaluation *evaluation, uint64_t size)
{
    const struct type *word = WORDS;
    while (size % word->size)
        word++;
    return size == word->size ? word : type_array(evaluation, word, size / word->size);
}
