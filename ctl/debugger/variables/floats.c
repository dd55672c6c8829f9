#include "ctl/debugger/variables/floats.h"

#include <math.h>

enum {
    SIGN = 0x8000,
    MAGNITUDE_BITS = 15,
    HALF_FRACTION_BITS = 10,
    BFLOAT16_FRACTION_BITS = 7,
};

static int bias_of(int fraction_bits)
{
    return (1 << (MAGNITUDE_BITS - fraction_bits - 1)) - 1;
}

static double widen(uint16_t bits, int fraction_bits)
{
    int bias = bias_of(fraction_bits);
    int exponent = (bits & ~SIGN) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude;
    if (exponent > 2 * bias)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexp(fraction, 1 - bias - fraction_bits);
    else
        magnitude = ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
    return bits & SIGN ? -magnitude : magnitude;
}

static uint16_t narrow(double value, int fraction_bits)
{
    if (isnan(value))
        return SIGN - 1;
    int bias = bias_of(fraction_bits);
    int sign = signbit(value) ? SIGN : 0;
    int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(value);
    if (exponent > bias)
        return (uint16_t)(sign | (2 * bias + 1) << fraction_bits);
    /* The leading one, and a carry out of the fraction, each add to the exponent. */
    int significand = (int)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

double half_to_double(uint16_t bits)
{
    return widen(bits, HALF_FRACTION_BITS);
}

uint16_t half_from_double(double value)
{
    return narrow(value, HALF_FRACTION_BITS);
}

double bfloat16_to_double(uint16_t bits)
{
    return widen(bits, BFLOAT16_FRACTION_BITS);
}

uint16_t bfloat16_from_double(double value)
{
    return narrow(value, BFLOAT16_FRACTION_BITS);
}
