/* Names in the text of an expression. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/types.h"

const char *skip_spaces(const char *text);

/* The length of the name, perhaps with "::" in it, that `text` starts with; or 0. */
size_t name_length(const char *text);

/* A struct, an enum or a typedef; or NULL. */
typedef const struct type *type_finder(struct evaluation *evaluation, const char *name);

/* Reads a type such as "const unsigned char *" or "@shared Node *" and moves `text` past it. NULL
 * when there is none. */
const struct type *type_name_parse(struct evaluation *evaluation, const char **text,
                                   type_finder *find);
