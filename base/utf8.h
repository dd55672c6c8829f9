/* Strict UTF-8, whatever the locale. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of the character that starts the NUL-terminated `text`, whose value goes to `*code`.
 * 0 for a stray byte, an overlong form, a surrogate or a value beyond Unicode. */
size_t utf8_decode(const char *text, uint32_t *code);

static inline bool utf8_is_continuation(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}
