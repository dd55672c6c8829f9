/* A parsed location. Private to cubin/. */
#pragma once

#include <string.h>

#include "cubin/function_name.h"
#include "cubin/location.h"

struct location {
    enum location_kind kind;
    char *text;
    struct function_name function;
    char *file;
    uint32_t line;
    uint64_t number; /* the address, or the offset */
};

static inline const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
