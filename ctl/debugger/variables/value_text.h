/* Values as text. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/value.h"

/* `format` is as in variables_style. Parts that cannot be read are shown as such; this fails when
 * nothing of the value can. */
bool value_append_text(struct evaluation *evaluation, const struct value *value, char format,
                       struct buffer *text);
