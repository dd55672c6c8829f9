#include "ctl/debugger/cells.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/debugger/variables/floats.h"

static const struct {
    const char *name;
    struct cell_type type;
} named_types[] = {
    {"f16", {CELL_FLOAT, 2}},      {"half", {CELL_FLOAT, 2}},    {"bf16", {CELL_BRAIN_FLOAT, 2}},
    {"f32", {CELL_FLOAT, 4}},      {"float", {CELL_FLOAT, 4}},   {"f64", {CELL_FLOAT, 8}},
    {"double", {CELL_FLOAT, 8}},   {"int", {CELL_SIGNED, 4}},    {"unsigned", {CELL_UNSIGNED, 4}},
    {"char", {CELL_CHARACTER, 1}}, {"string", {CELL_STRING, 1}},
};

static const char integer_letters[] = {
    [CELL_HEXADECIMAL] = 'x', [CELL_UNSIGNED] = 'u', [CELL_SIGNED] = 'i',
    [CELL_OCTAL] = 'o',       [CELL_BINARY] = 't',
};

bool cell_type_parse(const char *name, struct cell_type *type, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(named_types); i++) {
        if (parse_is_word(name, named_types[i].name)) {
            *type = named_types[i].type;
            return true;
        }
    }
    for (enum cell_style style = 0; style < COUNT_OF(integer_letters); style++) {
        for (uint32_t size = 1; size <= sizeof(uint64_t); size *= 2) {
            char word[16];
            snprintf(word, sizeof word, "%c%" PRIu32, integer_letters[style], size * 8);
            if (parse_is_word(name, word)) {
                *type = (struct cell_type){style, size};
                return true;
            }
        }
    }
    return fail(error, ERROR_USAGE,
                "'%s' is not a type: use x, u, i, o or t with 8, 16, 32 or 64, or f16, bf16, f32, "
                "f64, char or string",
                name);
}

static double float_decode(struct cell_type type, uint64_t bits)
{
    float single;
    double full;
    memcpy(&single, &bits, sizeof single);
    memcpy(&full, &bits, sizeof full);
    if (type.size == sizeof full)
        return full;
    if (type.size == sizeof single)
        return single;
    return (type.style == CELL_BRAIN_FLOAT ? bfloat16_to_double : half_to_double)((uint16_t)bits);
}

static uint64_t float_encode(struct cell_type type, double value)
{
    uint64_t bits = 0;
    float single = (float)value;
    if (type.size == sizeof value)
        memcpy(&bits, &value, sizeof value);
    else if (type.size == sizeof single)
        memcpy(&bits, &single, sizeof single);
    else
        bits = (type.style == CELL_BRAIN_FLOAT ? bfloat16_from_double : half_from_double)(value);
    return bits;
}

/* The fewest digits that give the same bits back; %g would write 100 as 1e+02 with fewer. */
static void format_float(struct cell_type type, uint64_t bits, struct buffer *text)
{
    enum {
        PLAIN_DIGITS = 6,
        EXACT_DIGITS = 17
    };
    double value = float_decode(type, bits);
    char digits[40];
    for (int precision = 1; precision <= EXACT_DIGITS; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (float_encode(type, strtod(digits, NULL)) == bits &&
            (precision >= PLAIN_DIGITS || !strchr(digits, '+')))
            break;
    }
    buffer_printf(text, "%s", digits);
}

static void format_quoted(const char *bytes, size_t size, char quote, struct buffer *text)
{
    buffer_append(text, &quote, 1);
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == quote || bytes[i] == '\\')
            buffer_printf(text, "\\%c", bytes[i]);
        else if (bytes[i] == '\n')
            buffer_printf(text, "\\n");
        else if (bytes[i] >= ' ' && bytes[i] <= '~')
            buffer_append(text, &bytes[i], 1);
        else
            buffer_printf(text, "\\x%02x", (uint8_t)bytes[i]);
    }
    buffer_append(text, &quote, 1);
}

static void format_value(struct cell_type type, const char *bytes, size_t size, struct buffer *text)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes, type.size);
    uint64_t sign = UINT64_C(1) << (type.size * 8 - 1);
    switch (type.style) {
    case CELL_HEXADECIMAL:
        buffer_printf(text, "0x%0*" PRIx64, (int)type.size * 2, bits);
        break;
    case CELL_UNSIGNED:
        buffer_printf(text, "%" PRIu64, bits);
        break;
    case CELL_SIGNED:
        buffer_printf(text, "%" PRId64, (int64_t)((bits ^ sign) - sign));
        break;
    case CELL_OCTAL:
        buffer_printf(text, "%#" PRIo64, bits);
        break;
    case CELL_BINARY:
        for (uint64_t bit = sign; bit; bit >>= 1)
            buffer_append(text, bits & bit ? "1" : "0", 1);
        break;
    case CELL_FLOAT:
    case CELL_BRAIN_FLOAT:
        format_float(type, bits, text);
        break;
    case CELL_CHARACTER:
        format_quoted(bytes, 1, '\'', text);
        break;
    case CELL_STRING:
        format_quoted(bytes, strnlen(bytes, size), '"', text);
        break;
    }
}

void cells_format(struct cell_type type, const struct buffer *bytes, json_object *values)
{
    size_t stride = type.style == CELL_STRING ? bytes->size : type.size;
    for (size_t offset = 0; offset + type.size <= bytes->size; offset += stride) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        format_value(type, bytes->data + offset, stride, &text);
        json_push(values, json_new_text(buffer_text(&text)));
    }
}

static bool parse_float(struct cell_type type, const char *text, uint64_t *bits,
                        struct error *error)
{
    char *end;
    errno = 0;
    double value = strtod(text, &end);
    bool overflows = errno == ERANGE && isinf(value);
    if (end == text || !(parse_is_word(end, "") || parse_is_word(end, "f")))
        return fail(error, ERROR_USAGE, "'%s' is not a number", text);
    *bits = float_encode(type, value);
    if (overflows || (isfinite(value) && isinf(float_decode(type, *bits))))
        return fail(error, ERROR_USAGE, "%s does not fit in %" PRIu32 " bits", text, type.size * 8);
    return true;
}

/* Either reading of the bits is taken: -1 and 255 both fill a byte. */
static bool parse_integer(struct cell_type type, const char *text, uint64_t *bits,
                          struct error *error)
{
    text += strspn(text, " \t");
    bool negative = *text == '-';
    uint64_t sign = UINT64_C(1) << (type.size * 8 - 1);
    if (!parse_unsigned(text + negative, negative ? sign : sign | (sign - 1), bits, error))
        return false;
    if (negative)
        *bits = -*bits;
    return true;
}

bool cell_parse(struct cell_type type, const char *text, struct buffer *bytes, struct error *error)
{
    uint64_t bits = 0;
    bool parsed = true;
    if (type.style == CELL_STRING || type.style == CELL_CHARACTER)
        buffer_append(bytes, text, strlen(text) + (type.style == CELL_STRING));
    else if (type.style == CELL_FLOAT || type.style == CELL_BRAIN_FLOAT)
        parsed = parse_float(type, text, &bits, error);
    else
        parsed = parse_integer(type, text, &bits, error);
    if (parsed && type.style < CELL_CHARACTER)
        buffer_append(bytes, &bits, type.size);
    return parsed && (!bytes->failed || fail_memory(error));
}
