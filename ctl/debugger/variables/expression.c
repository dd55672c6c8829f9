#include "ctl/debugger/variables/expression.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/prefix.h"
#include "base/scope.h"
#include "ctl/debugger/variables/operators.h"
#include "ctl/debugger/variables/registers.h"
#include "ctl/debugger/variables/scopes.h"
#include "ctl/debugger/variables/type_names.h"

enum {
    NESTING_LIMIT = 100
};

/* Longer signs come first, and a higher precedence binds tighter. */
static const struct binary {
    const char *text;
    int sign;
    int precedence;
} BINARIES[] = {
    {"||", OPERATOR_OR, 1},
    {"&&", OPERATOR_AND, 2},
    {"==", OPERATOR_EQUAL, 6},
    {"!=", OPERATOR_UNEQUAL, 6},
    {"<=", OPERATOR_AT_MOST, 7},
    {">=", OPERATOR_AT_LEAST, 7},
    {"<<", OPERATOR_SHIFT_LEFT, 8},
    {">>", OPERATOR_SHIFT_RIGHT, 8},
    {"|", '|', 3},
    {"^", '^', 4},
    {"&", '&', 5},
    {"<", '<', 7},
    {">", '>', 7},
    {"@", '@', 9},
    {"+", '+', 10},
    {"-", '-', 10},
    {"*", '*', 11},
    {"/", '/', 11},
    {"%", '%', 11},
};

struct parser {
    struct evaluation *evaluation;
    const char *next;
    int depth;
};

static bool parse_conditional(struct parser *parser, struct value *value);
static bool parse_unary(struct parser *parser, struct value *value);

static bool accept(struct parser *parser, const char *token)
{
    parser->next = skip_spaces(parser->next);
    if (!starts_with(parser->next, token))
        return false;
    parser->next += strlen(token);
    return true;
}

static bool expected(const struct parser *parser, const char *what)
{
    const char *rest = skip_spaces(parser->next);
    if (!*rest)
        return fail(parser->evaluation->error, ERROR_USAGE, "expected %s at the end", what);
    return fail(parser->evaluation->error, ERROR_USAGE, "expected %s before '%.40s'", what, rest);
}

static const char *take_name(struct parser *parser, const char *what)
{
    parser->next = skip_spaces(parser->next);
    size_t length = name_length(parser->next);
    if (!length) {
        expected(parser, what);
        return NULL;
    }
    parser->next += length;
    return evaluation_format(parser->evaluation, "%.*s", (int)length, parser->next - length);
}

static const struct type *literal_type(uint64_t integer, bool is_decimal, const char *suffix,
                                       size_t length)
{
    bool is_unsigned = memchr(suffix, 'u', length) || memchr(suffix, 'U', length);
    bool is_long = length > (is_unsigned ? 1 : 0);
    if (!is_long && !is_unsigned && integer <= INT32_MAX)
        return &type_int;
    if (!is_long && (is_unsigned || !is_decimal) && integer <= UINT32_MAX)
        return &type_unsigned;
    return is_unsigned || integer > INT64_MAX ? &type_unsigned_long : &type_long;
}

static bool parse_number(struct parser *parser, struct value *value)
{
    const char *start = parser->next;
    bool is_binary = strncasecmp(start, "0b", 2) == 0;
    char *real_end;
    char *end;
    double real = strtod(start, &real_end);
    errno = 0;
    uint64_t integer = is_binary ? strtoull(start + 2, &end, 2) : strtoull(start, &end, 0);
    if (real_end > end && !isdigit((unsigned char)*end)) {
        bool is_single = *real_end == 'f' || *real_end == 'F';
        *value = value_of_real(is_single ? &type_float : &type_double, real);
        end = real_end + is_single;
    } else {
        size_t suffix = strspn(end, "uUlL");
        *value = value_of_integer(literal_type(integer, *start != '0', end, suffix), integer);
        end += suffix;
    }
    if ((errno == ERANGE && type_is_integral(value->type)) || isalnum((unsigned char)*end))
        return fail(parser->evaluation->error, ERROR_USAGE,
                    "'%.40s' does not start with a number that fits in 64 bits", start);
    parser->next = end;
    return true;
}

static bool parse_character(struct parser *parser, struct value *value)
{
    static const char letters[] = "ntr0\\'\"";
    static const char meanings[] = "\n\t\r\0\\'\"";
    char character = *parser->next;
    const char *escape =
        character == '\\' && parser->next[1] ? strchr(letters, parser->next[1]) : NULL;
    if (!character)
        return expected(parser, "a character");
    parser->next += escape ? 2 : 1;
    *value =
        value_of_integer(&type_char, (uint8_t)(escape ? meanings[escape - letters] : character));
    return accept(parser, "'") || expected(parser, "the closing quote");
}

static bool parse_register(struct parser *parser, struct value *value)
{
    struct evaluation *evaluation = parser->evaluation;
    const char *name = take_name(parser, "a register");
    uint32_t found;
    if (!name)
        return false;
    if (strcasecmp(name, "pc") == 0) {
        *value = value_of_integer(type_raw(evaluation, sizeof(uint64_t)),
                                  evaluation->frame->calls[evaluation->frame->call].pc);
        return true;
    }
    if (!register_parse(name, &found))
        return fail(evaluation->error, ERROR_NOT_FOUND,
                    "there is no register $%s: they are named like $R4, $UR4, $P0, $UP0 and $pc",
                    name);
    uint32_t class = found >> CLASS_SHIFT;
    bool is_predicate = class == CLASS_PREDICATE || class == CLASS_UNIFORM_PREDICATE;
    *value = (struct value){.type = is_predicate ? &type_bool : type_raw(evaluation, sizeof found),
                            .home = VALUE_REGISTER,
                            .name = found};
    return true;
}

static bool parse_primary(struct parser *parser, struct value *value)
{
    if (accept(parser, "("))
        return parse_conditional(parser, value) && (accept(parser, ")") || expected(parser, "')'"));
    if (accept(parser, "$"))
        return parse_register(parser, value);
    if (accept(parser, "'"))
        return parse_character(parser, value);
    if (isdigit((unsigned char)parser->next[*parser->next == '.']))
        return parse_number(parser, value);
    const char *name = take_name(parser, "a value");
    return name && scope_find(parser->evaluation, name, value);
}

static bool parse_postfix(struct parser *parser, struct value *value)
{
    if (!parse_primary(parser, value))
        return false;
    for (;;) {
        if (accept(parser, "[")) {
            struct value index;
            if (!parse_conditional(parser, &index) ||
                !(accept(parser, "]") || expected(parser, "']'")) ||
                !operator_binary(parser->evaluation, '[', value, index))
                return false;
        } else if (accept(parser, ".") || accept(parser, "->")) {
            const char *name = take_name(parser, "a member");
            if (!name || !value_decay(parser->evaluation, value) ||
                !value_select(parser->evaluation, value, name))
                return false;
        } else if (accept(parser, "(")) {
            return fail(parser->evaluation->error, ERROR_USAGE, "functions cannot be called");
        } else {
            return true;
        }
    }
}

/* A type in parentheses, unless a variable has that name; or NULL. */
static const struct type *take_type(struct parser *parser)
{
    struct parser ahead = *parser;
    if (!accept(&ahead, "("))
        return NULL;
    struct parser word = ahead;
    const struct type *type = type_name_parse(parser->evaluation, &ahead.next, scope_find_type);
    if (!type || !accept(&ahead, ")"))
        return NULL;
    struct value variable;
    const char *name = take_name(&word, "a type");
    if (name && accept(&word, ")") && scope_find(parser->evaluation, name, &variable))
        return NULL;
    *parser = ahead;
    return type;
}

/* Reads an operand, without touching the GPU if C would not evaluate it. */
static bool parse_unless(struct parser *parser, bool is_skipped,
                         bool (*parse)(struct parser *, struct value *), struct value *value)
{
    bool was_skipping = parser->evaluation->is_skipping;
    parser->evaluation->is_skipping |= is_skipped;
    bool parsed = parse(parser, value);
    parser->evaluation->is_skipping = was_skipping;
    return parsed;
}

static bool parse_size(struct parser *parser, struct value *value)
{
    const struct type *type = take_type(parser);
    if (!type && !parse_unless(parser, true, parse_unary, value))
        return false;
    *value = value_of_integer(&type_unsigned_long, (type ? type : value->type)->size);
    return true;
}

static bool parse_cast(struct parser *parser, const struct type *type, struct value *value)
{
    struct evaluation *evaluation = parser->evaluation;
    if (!parse_unary(parser, value) || !value_decay(evaluation, value))
        return false;
    /* An address in shared or local memory stays one. */
    if (type->kind == TYPE_POINTER && type->space == SPACE_GENERIC &&
        value->type->kind == TYPE_POINTER)
        type = type_pointer(evaluation, type->target, value->type->space);
    return type && value_convert(evaluation, value, type);
}

static bool parse_prefixed(struct parser *parser, struct value *value)
{
    if (accept(parser, "++") || accept(parser, "--"))
        return fail(parser->evaluation->error, ERROR_USAGE, "++ and -- are not supported");
    if (*parser->next && strchr("-+~!*&", *parser->next)) {
        char sign = *parser->next++;
        return parse_unary(parser, value) && operator_unary(parser->evaluation, sign, value);
    }
    if (name_length(parser->next) == strlen("sizeof") && accept(parser, "sizeof"))
        return parse_size(parser, value);
    const struct type *type = take_type(parser);
    return type ? parse_cast(parser, type, value) : parse_postfix(parser, value);
}

static bool parse_nested(struct parser *parser, bool (*parse)(struct parser *, struct value *),
                         struct value *value)
{
    if (parser->depth == NESTING_LIMIT)
        return fail(parser->evaluation->error, ERROR_USAGE,
                    "an expression is nested at most %d deep", NESTING_LIMIT);
    parser->depth++;
    bool parsed = parse(parser, value);
    parser->depth--;
    return parsed;
}

static bool parse_unary(struct parser *parser, struct value *value)
{
    return parse_nested(parser, parse_prefixed, value);
}

static const struct binary *take_binary(struct parser *parser, int least_precedence)
{
    struct parser ahead = *parser;
    for (size_t i = 0; i < COUNT_OF(BINARIES); i++) {
        if (!accept(&ahead, BINARIES[i].text))
            continue;
        if (BINARIES[i].precedence < least_precedence)
            break;
        *parser = ahead;
        return &BINARIES[i];
    }
    return NULL;
}

static bool parse_binary(struct parser *parser, int least_precedence, struct value *value);

static bool parse_logical(struct parser *parser, const struct binary *binary, struct value *value)
{
    struct evaluation *evaluation = parser->evaluation;
    bool left;
    bool right = false;
    if (!operator_truth(evaluation, *value, &left))
        return false;
    bool is_decided = left == (binary->sign == OPERATOR_OR);
    bool was_skipping = evaluation->is_skipping;
    evaluation->is_skipping |= is_decided;
    bool parsed = parse_binary(parser, binary->precedence + 1, value) &&
                  operator_truth(evaluation, *value, &right);
    evaluation->is_skipping = was_skipping;
    *value = value_of_integer(&type_bool, is_decided ? left : right);
    return parsed;
}

static bool parse_binary(struct parser *parser, int least_precedence, struct value *value)
{
    bool parsed = parse_unary(parser, value);
    for (const struct binary *binary; parsed && (binary = take_binary(parser, least_precedence));) {
        struct value right;
        if (binary->sign == OPERATOR_AND || binary->sign == OPERATOR_OR)
            parsed = parse_logical(parser, binary, value);
        else
            parsed = parse_binary(parser, binary->precedence + 1, &right) &&
                     operator_binary(parser->evaluation, binary->sign, value, right);
    }
    return parsed;
}

static bool parse_choice(struct parser *parser, struct value *value)
{
    bool truth;
    struct value other;
    return operator_truth(parser->evaluation, *value, &truth) &&
           parse_unless(parser, !truth, parse_conditional, truth ? value : &other) &&
           (accept(parser, ":") || expected(parser, "':'")) &&
           parse_unless(parser, truth, parse_conditional, truth ? &other : value);
}

static bool parse_conditional(struct parser *parser, struct value *value)
{
    return parse_binary(parser, 0, value) &&
           (!accept(parser, "?") || parse_nested(parser, parse_choice, value));
}

bool expression_evaluate(struct evaluation *evaluation, const char *text, struct value *value)
{
    if (strnlen(text, VARIABLES_TEXT_LIMIT + 1) > VARIABLES_TEXT_LIMIT)
        return fail(evaluation->error, ERROR_USAGE, "an expression is at most %d bytes",
                    VARIABLES_TEXT_LIMIT);
    struct parser parser = {.evaluation = evaluation, .next = text};
    return parse_conditional(&parser, value) &&
           (!*skip_spaces(parser.next) || expected(&parser, "an operator"));
}
