/* The GPU's 16-bit floating-point formats. Narrowing rounds to the nearest, ties to even. Any
 * thread. */
#pragma once

#include <stdint.h>

double half_to_double(uint16_t bits);
uint16_t half_from_double(double value);
double bfloat16_to_double(uint16_t bits);
uint16_t bfloat16_from_double(double value);
