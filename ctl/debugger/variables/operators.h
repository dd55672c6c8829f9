/* C's operators. Each replaces its first operand with the result. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/value.h"

/* A sign of one character is that character. */
enum operator_sign {
    OPERATOR_SHIFT_LEFT = 256,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_AT_MOST,
    OPERATOR_AT_LEAST,
    OPERATOR_EQUAL,
    OPERATOR_UNEQUAL,
    OPERATOR_AND,
    OPERATOR_OR,
};

/* One of - + ~ ! * & */
bool operator_unary(struct evaluation *evaluation, int sign, struct value *operand);

/* Any but && and ||; also '@', which repeats, and '[', which indexes. */
bool operator_binary(struct evaluation *evaluation, int sign, struct value *left,
                     struct value right);

bool operator_truth(struct evaluation *evaluation, struct value value, bool *truth);
