/* What the CUDA calls that a snapshot names do. Any thread. */
#pragma once

enum call_kind {
    CALL_OTHER,
    CALL_GRAPH_LAUNCH,
    CALL_HOST_MEMORY, /* allocates or registers it */
};

/* A suffix such as _v2 or _ptsz makes no difference. `name` may be NULL. */
enum call_kind call_kind_of(const char *name);
