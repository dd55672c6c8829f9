#include "snapshot/calls.h"

#include <string.h>

#include "base/scope.h"

static const struct {
    const char *name;
    enum call_kind kind;
} calls[] = {
    {"cuCtxSynchronize", CALL_CONTEXT_WAIT}, {"cuEventSynchronize", CALL_EVENT_WAIT},
    {"cuGraphLaunch", CALL_GRAPH_LAUNCH},    {"cuMemAllocHost", CALL_HOST_MEMORY},
    {"cuMemHostAlloc", CALL_HOST_MEMORY},    {"cuMemHostRegister", CALL_HOST_MEMORY},
};

enum call_kind call_kind_of(const char *name)
{
    size_t length = name ? strcspn(name, "_") : 0;
    for (size_t i = 0; name && i < COUNT_OF(calls); i++)
        if (strlen(calls[i].name) == length && memcmp(calls[i].name, name, length) == 0)
            return calls[i].kind;
    return CALL_OTHER;
}
