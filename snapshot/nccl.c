#include "snapshot/nccl.h"

#include <string.h>

static const char *const kernels[] = {"ncclDevKernel", "ncclKernel", "ncclSymkDevKernel",
                                      "ncclSymDevKernel", NULL};
static const char *const functions[] = {"ncclDevFunc", "ncclFunction", NULL};

bool nccl_is_kernel(const char *name)
{
    for (const char *const *prefix = kernels; name && *prefix; prefix++)
        if (strstr(name, *prefix))
            return true;
    return false;
}

static const char *operation(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        size_t length = strlen(*prefixes);
        if (strncmp(name, *prefixes, length) == 0 && name[length] == '_')
            return name + length + 1;
    }
    return NULL;
}

const char *nccl_kernel_operation(const char *name)
{
    return operation(name, kernels);
}

const char *nccl_function_operation(const char *name)
{
    return operation(name, functions);
}
