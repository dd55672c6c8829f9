/* Any thread. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* NULL starts with nothing. */
static inline bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}
