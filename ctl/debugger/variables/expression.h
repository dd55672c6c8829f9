/* C expressions, evaluated as they are read. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/value.h"

bool expression_evaluate(struct evaluation *evaluation, const char *text, struct value *value);
