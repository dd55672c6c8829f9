#include "snapshot/xid.h"

#include <stdbool.h>
#include <stddef.h>

/* The list ends with 0. */
static bool is_among(uint32_t xid, const uint32_t *list)
{
    while (*list && *list != xid)
        list++;
    return *list != 0;
}

enum xid_class xid_classify(uint32_t xid)
{
    static const uint32_t of_applications[] = {11, 13, 25, 31, 32, 37, 43, 45, 69, 80, 0};
    static const uint32_t not_urgent[] = {14,  38,  44,  66,  67,  92,  93,  108, 121,
                                          137, 141, 152, 153, 157, 160, 161, 0};
    static const uint32_t harmless[] = {63, 106, 107, 0};
    if (is_among(xid, of_applications))
        return XID_APPLICATION;
    if (is_among(xid, not_urgent))
        return XID_NOT_URGENT;
    return is_among(xid, harmless) ? XID_HARMLESS : XID_NODE;
}
