/* What a printer writes to standard output; it lasts until the next call. */
#pragma once

#include <stdio.h>

#include "base/json.h"

static inline const char *printed_by(void (*print)(json_object *, bool), json_object *shown,
                                     bool full)
{
    static char *text;
    free(text);
    size_t size;
    FILE *terminal = stdout;
    stdout = open_memstream(&text, &size);
    print(shown, full);
    fclose(stdout);
    stdout = terminal;
    return text;
}
