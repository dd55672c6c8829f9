/* C expressions, evaluated as they are read. Private to ctl/variables/. */
#pragma once

#include "ctl/variables/value.h"

bool expression_evaluate(struct evaluation *evaluation, const char *text, struct value *value);
