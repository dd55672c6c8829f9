#include "ctl/debugger/variables/value_text.h"

#include <dwarf.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/scope.h"
#include "ctl/debugger/variables/registers.h"
#include "ctl/debugger/variables/scopes.h"

enum {
    NESTING_LIMIT = 16,
    INTEGER_BITS = 64,
    PLAIN_DIGITS = 15, /* a real number with more before its point gets an exponent */
};

struct printer {
    struct evaluation *evaluation;
    struct buffer *text;
    char format;
    size_t budget; /* parts still to be shown */
    int depth;
    bool has_read;
    bool has_failed;
};

static void print_value(struct printer *printer, const struct value *value);

/* The fewest digits that read back as the same number. */
static void print_real(struct buffer *text, const struct type *type, double real)
{
    struct value exact = value_of_real(type, real);
    char digits[2 * DBL_DECIMAL_DIG];
    int least = fabs(real) >= 1 && isfinite(real) ? (int)log10(fabs(real)) + 1 : 1;
    for (int precision = least > PLAIN_DIGITS ? 1 : least; precision <= DBL_DECIMAL_DIG;
         precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, real);
        struct value again = value_of_real(type, strtod(digits, NULL));
        if (memcmp(again.bytes, exact.bytes, type->size) == 0)
            break;
    }
    buffer_printf(text, "%s", digits);
}

static void print_character(struct buffer *text, uint8_t character, uint8_t quote)
{
    if (character == quote || character == '\\')
        buffer_printf(text, "\\%c", character);
    else if (character == '\n')
        buffer_printf(text, "\\n");
    else if (character < ' ' || character > '~')
        buffer_printf(text, "\\%03o", character);
    else
        buffer_append(text, &character, 1);
}

static void print_formatted(const struct printer *printer, const struct value *value,
                            uint64_t integer)
{
    uint64_t unused =
        INTEGER_BITS - (value->bit_size ? value->bit_size : value->type->size * CHAR_BIT);
    uint64_t bits = integer << unused >> unused;
    if (printer->format == 'd') {
        buffer_printf(printer->text, "%" PRId64, (int64_t)(integer << unused) >> unused);
    } else if (printer->format == 'u') {
        buffer_printf(printer->text, "%" PRIu64, bits);
    } else if (printer->format == 'o') {
        buffer_printf(printer->text, "%#" PRIo64, bits);
    } else if (printer->format == 't') {
        for (int bit = INTEGER_BITS - 1 - __builtin_clzll(bits | 1); bit >= 0; bit--)
            buffer_append(printer->text, bits >> bit & 1 ? "1" : "0", 1);
    } else {
        buffer_printf(printer->text, "0x%" PRIx64, bits);
    }
}

static bool print_enumerator(const struct printer *printer, const struct type *type,
                             uint64_t integer)
{
    Dwarf_Die enumeration = type->entry;
    entry_each_child (entry, &enumeration) {
        if (entry_number(&entry, DW_AT_const_value, ~integer) == integer) {
            buffer_printf(printer->text, "%s", entry_name(printer->evaluation, &entry));
            return true;
        }
    }
    return false;
}

static void print_natural(const struct printer *printer, const struct type *type,
                          struct number number)
{
    struct buffer *text = printer->text;
    if (type_is_floating(type))
        print_real(text, type, number.real);
    else if (type->kind == TYPE_BOOLEAN && number.integer <= 1)
        buffer_printf(text, "%s", number.integer ? "true" : "false");
    else if (!type_is_integral(type) || type->kind == TYPE_WORD)
        buffer_printf(text, "0x%" PRIx64, number.integer);
    else if (type->kind != TYPE_ENUMERATION || !print_enumerator(printer, type, number.integer))
        buffer_printf(text, type->is_signed ? "%" PRId64 : "%" PRIu64, number.integer);
    if (type->kind == TYPE_CHARACTER) {
        buffer_printf(text, " '");
        print_character(text, (uint8_t)number.integer, '\'');
        buffer_printf(text, "'");
    }
}

static void print_failure(struct printer *printer)
{
    const char *message = printer->evaluation->error->message;
    buffer_printf(printer->text, "<%s>", strcmp(message, OPTIMIZED_OUT) ? "unreadable" : message);
    printer->has_failed = true;
}

static bool read_number(struct printer *printer, const struct value *value, struct number *number)
{
    if (value_number(printer->evaluation, value, number)) {
        printer->has_read = true;
        return true;
    }
    print_failure(printer);
    return false;
}

static void print_string(struct printer *printer, const struct value *array)
{
    buffer_printf(printer->text, "\"");
    uint64_t shown = 0;
    struct number number = {.integer = 1};
    for (; shown < MINIMUM(array->type->count, VARIABLES_MEMBER_LIMIT); shown++) {
        struct value element = value_element(array, shown);
        if (!read_number(printer, &element, &number) || !number.integer)
            break;
        print_character(printer->text, (uint8_t)number.integer, '"');
    }
    buffer_printf(printer->text, number.integer && shown < array->type->count ? "\"..." : "\"");
}

/* Writes what comes before part number `index`; false when no more parts are to be shown. */
static bool begin_part(struct printer *printer, uint64_t index)
{
    buffer_printf(printer->text, "%s%s", index ? ", " : "", printer->budget ? "" : "...");
    if (!printer->budget)
        return false;
    printer->budget--;
    return true;
}

static void print_array(struct printer *printer, const struct value *array)
{
    /* The size of `extern __shared__ float tile[]` is not known. */
    if (!array->type->count)
        buffer_printf(printer->text, "...");
    for (uint64_t i = 0; i < array->type->count && begin_part(printer, i); i++) {
        struct value element = value_element(array, i);
        bool had_failed = printer->has_failed;
        print_value(printer, &element);
        if (printer->has_failed && !had_failed && array->home == VALUE_MEMORY)
            printer->budget = 0; /* each failure costs a request, and the rest would fail too */
    }
}

static void print_structure(struct printer *printer, const struct value *structure)
{
    SCOPED(members_deinit) struct members members = {0};
    if (!type_members(printer->evaluation, structure->type, &members)) {
        print_failure(printer);
        return;
    }
    for (size_t i = 0; i < members.all.count && begin_part(printer, i); i++) {
        struct value member = value_member(printer->evaluation, structure, &members.all.items[i]);
        buffer_printf(printer->text, "%s = ", members.all.items[i].name);
        print_value(printer, &member);
    }
}

static void print_aggregate(struct printer *printer, const struct value *value)
{
    const struct type *type = value->type;
    bool is_array = type->kind == TYPE_ARRAY;
    if (value->home == VALUE_MEMORY)
        evaluation_read_ahead(printer->evaluation, value->space, value->address,
                              is_array ? MINIMUM(type->count, VARIABLES_MEMBER_LIMIT) *
                                             type->target->size
                                       : type->size);
    if (is_array && type->count && type->target->kind == TYPE_CHARACTER &&
        !strstr(type->target->name, "signed") && !strstr(type->target->name, "int8") &&
        !printer->format) {
        print_string(printer, value);
        return;
    }
    buffer_printf(printer->text, "{");
    if (++printer->depth > NESTING_LIMIT)
        buffer_printf(printer->text, "...");
    else if (is_array)
        print_array(printer, value);
    else
        print_structure(printer, value);
    printer->depth--;
    buffer_printf(printer->text, "}");
}

static void print_value(struct printer *printer, const struct value *value)
{
    struct number number;
    if (value->type->kind == TYPE_ARRAY || value->type->kind == TYPE_STRUCTURE)
        print_aggregate(printer, value);
    else if (value->type->kind == TYPE_OPAQUE)
        buffer_printf(printer->text, "{...}");
    else if (!read_number(printer, value, &number))
        return;
    else if (printer->format)
        print_formatted(printer, value, number.integer);
    else
        print_natural(printer, value->type, number);
}

bool value_append_text(struct evaluation *evaluation, const struct value *value, char format,
                       struct buffer *text)
{
    if (value->home == VALUE_MISSING)
        return fail(evaluation->error, ERROR_STATE, "%s", value->why_missing);
    struct printer printer = {
        .evaluation = evaluation, .text = text, .format = format, .budget = VARIABLES_MEMBER_LIMIT};
    print_value(&printer, value);
    if (text->failed)
        return fail_memory(evaluation->error);
    return printer.has_read || !printer.has_failed;
}
