/* What an Xid says about a node, by the actions in NVIDIA's Xid catalogue. Any thread. */
#pragma once

#include <stdint.h>

enum xid_class {
    XID_NODE,        /* also any that is not known here */
    XID_APPLICATION, /* a program's own fault, or its end */
    XID_NOT_URGENT,  /* no action at first, but worth looking into */
    XID_HARMLESS,
};

enum xid_class xid_classify(uint32_t xid);
