/* The structure of symbols and of demangled names. Private to cubin/. Any thread. */
#pragma once

#include "base/buffer.h"

struct name_parts {
    const char *name; /* past the return type */
    size_t name_length;
    const char *parameters; /* from the opening parenthesis on; empty when there is none */
};

/* The callee of "$kernel$callee", or the symbol itself. */
const char *name_of_symbol(const char *symbol);

struct name_parts name_split(const char *demangled);

/* Appends a name less its template arguments. */
void name_append_bare(struct buffer *text, const char *name, size_t length);

/* The first of the characters `wanted` that no bracket encloses, or the end of the text. */
const char *name_find_outside_brackets(const char *text, const char *wanted);

/* Past the bracket group, operator name or single character at `text`, which is not empty. */
const char *name_skip(const char *text);

bool name_is_word_character(char character);
