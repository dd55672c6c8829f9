#include "ctl/debugger/variables/operators.h"

#include <limits.h>
#include <math.h>

#include "base/scope.h"

static const struct type *promoted(const struct type *type)
{
    if (type_is_floating(type))
        return type->size == sizeof(double) ? &type_double : &type_float;
    if (type->size < type_int.size)
        return &type_int;
    if (type->size == type_int.size)
        return type->is_signed ? &type_int : &type_unsigned;
    return type->is_signed ? &type_long : &type_unsigned_long;
}

static const struct type *promoted_value(const struct value *value)
{
    bool is_narrow = value->bit_size && value->bit_size < type_int.size * CHAR_BIT;
    return is_narrow ? &type_int : promoted(value->type);
}

static const struct type *common_type(const struct type *a, const struct type *b)
{
    if (type_is_floating(a) != type_is_floating(b))
        return type_is_floating(a) ? a : b;
    if (a->size != b->size)
        return a->size > b->size ? a : b;
    return a->is_signed ? b : a;
}

static bool number_as(struct evaluation *evaluation, struct value value, const struct type *type,
                      struct number *number)
{
    return value_convert(evaluation, &value, type) && value_number(evaluation, &value, number);
}

static bool need_integer(struct evaluation *evaluation, const struct value *value)
{
    return type_is_integral(value->type) ||
           fail(evaluation->error, ERROR_USAGE, "an integer is needed, not %s", value->type->name);
}

bool operator_truth(struct evaluation *evaluation, struct value value, bool *truth)
{
    struct number number;
    if (!number_as(evaluation, value, &type_bool, &number))
        return false;
    *truth = number.integer;
    return true;
}

bool operator_unary(struct evaluation *evaluation, int sign, struct value *operand)
{
    if (sign == '*')
        return value_dereference(evaluation, operand);
    if (sign == '&')
        return value_take_address(evaluation, operand);
    const struct type *type = sign == '!' ? &type_bool : promoted_value(operand);
    struct number number;
    if ((sign == '~' && !need_integer(evaluation, operand)) ||
        !number_as(evaluation, *operand, type, &number))
        return false;
    if (type_is_floating(type))
        *operand = value_of_real(type, sign == '-' ? -number.real : number.real);
    else if (sign == '!' || sign == '~')
        *operand = value_of_integer(type, sign == '!' ? !number.integer : ~number.integer);
    else
        *operand = value_of_integer(type, sign == '-' ? -number.integer : number.integer);
    return true;
}

/* False when the sign is not a comparison's. */
static bool compare(int sign, const struct type *type, struct number a, struct number b,
                    bool *truth)
{
    bool less = type->is_signed ? (int64_t)a.integer < (int64_t)b.integer : a.integer < b.integer;
    bool equal = a.integer == b.integer;
    bool greater = !less && !equal;
    if (type_is_floating(type)) {
        less = a.real < b.real;
        equal = a.real == b.real;
        greater = a.real > b.real;
    }
    switch (sign) {
    case '<':
    case OPERATOR_AT_MOST:
        *truth = less || (equal && sign != '<');
        return true;
    case '>':
    case OPERATOR_AT_LEAST:
        *truth = greater || (equal && sign != '>');
        return true;
    default:
        *truth = equal == (sign == OPERATOR_EQUAL);
        return sign == OPERATOR_EQUAL || sign == OPERATOR_UNEQUAL;
    }
}

static uint64_t divide(int sign, bool is_signed, uint64_t a, uint64_t b)
{
    if (b == 0)
        return 0; /* in an operand that is skipped */
    if (!is_signed)
        return sign == '/' ? a / b : a % b;
    if ((int64_t)b == -1) /* the one quotient that can overflow */
        return sign == '/' ? -a : 0;
    return (uint64_t)(sign == '/' ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b);
}

static uint64_t compute_integer(int sign, bool is_signed, uint64_t a, uint64_t b)
{
    const uint64_t width = sizeof a * CHAR_BIT;
    switch (sign) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '&':
        return a & b;
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case OPERATOR_SHIFT_LEFT:
        return b < width ? a << b : 0;
    case OPERATOR_SHIFT_RIGHT:
        if (is_signed)
            return (uint64_t)((int64_t)a >> MINIMUM(b, width - 1));
        return b < width ? a >> b : 0;
    default:
        return divide(sign, is_signed, a, b);
    }
}

static bool compute_real(struct evaluation *evaluation, int sign, double *a, double b)
{
    if (sign == '+' || sign == '-')
        *a += sign == '+' ? b : -b;
    else if (sign == '*' || sign == '/')
        *a = sign == '*' ? *a * b : *a / b;
    else
        return fail(evaluation->error, ERROR_USAGE, "that operator needs integers");
    return true;
}

static bool compute(struct evaluation *evaluation, int sign, struct value *left, struct value right)
{
    bool is_shift = sign == OPERATOR_SHIFT_LEFT || sign == OPERATOR_SHIFT_RIGHT;
    const struct type *type = promoted_value(left);
    if (!is_shift || type_is_floating(right.type))
        type = common_type(type, promoted_value(&right));
    struct number a;
    struct number b;
    bool truth;
    if (!number_as(evaluation, *left, type, &a) || !number_as(evaluation, right, type, &b))
        return false;
    if (compare(sign, type, a, b, &truth)) {
        *left = value_of_integer(&type_bool, truth);
    } else if (type_is_floating(type)) {
        if (!compute_real(evaluation, sign, &a.real, b.real))
            return false;
        *left = value_of_real(type, a.real);
    } else {
        if ((sign == '/' || sign == '%') && b.integer == 0 && !evaluation->is_skipping)
            return fail(evaluation->error, ERROR_USAGE, "division by zero");
        *left =
            value_of_integer(type, compute_integer(sign, type->is_signed, a.integer, b.integer));
    }
    return true;
}

static bool move_pointer(struct evaluation *evaluation, int sign, struct value *pointer,
                         struct value other)
{
    uint64_t step = MAXIMUM(pointer->type->target->size, 1);
    bool is_difference = sign == '-' && other.type->kind == TYPE_POINTER;
    struct number a;
    struct number b;
    if ((!is_difference && !need_integer(evaluation, &other)) ||
        !value_number(evaluation, pointer, &a) || !value_number(evaluation, &other, &b))
        return false;
    if (is_difference)
        *pointer = value_of_integer(&type_long, divide('/', true, a.integer - b.integer, step));
    else
        *pointer = value_of_integer(pointer->type,
                                    compute_integer(sign, false, a.integer, b.integer * step));
    return true;
}

static bool repeat(struct evaluation *evaluation, struct value *first, struct value count)
{
    struct number number;
    struct value address = *first;
    if (!value_take_address(evaluation, &address) || !need_integer(evaluation, &count) ||
        !value_number(evaluation, &count, &number))
        return false;
    if (number.real < 1 && !evaluation->is_skipping)
        return fail(evaluation->error, ERROR_USAGE, "the count after @ must be at least 1");
    first->type = type_array(evaluation, first->type, number.integer);
    return first->type != NULL;
}

static bool subscript(struct evaluation *evaluation, struct value *base, struct value index)
{
    if (base->type->kind == TYPE_POINTER)
        return move_pointer(evaluation, '+', base, index) && value_dereference(evaluation, base);
    if (base->type->kind != TYPE_ARRAY)
        return value_dereference(evaluation, base); /* which says what is wrong */
    struct number number;
    if (!need_integer(evaluation, &index) || !value_number(evaluation, &index, &number))
        return false;
    *base = value_element(base, number.integer);
    return true;
}

bool operator_binary(struct evaluation *evaluation, int sign, struct value *left,
                     struct value right)
{
    if (sign == '@')
        return repeat(evaluation, left, right);
    if (sign == '[')
        return subscript(evaluation, left, right);
    if (!value_decay(evaluation, left) || !value_decay(evaluation, &right))
        return false;
    if ((sign == '+' || sign == '-') && left->type->kind == TYPE_POINTER)
        return move_pointer(evaluation, sign, left, right);
    if (sign == '+' && right.type->kind == TYPE_POINTER) {
        struct value offset = *left;
        *left = right;
        return move_pointer(evaluation, sign, left, offset);
    }
    return compute(evaluation, sign, left, right);
}
