#include "agent/server/methods.h"

#include <string.h>

static const struct method methods[] = {
#define METHOD_ROW(name, allow, needs) {#name, allow, needs, method_##name},
    METHODS(METHOD_ROW)};

const struct method *method_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(methods[i].name, name) == 0)
            return &methods[i];
    }
    return NULL;
}
