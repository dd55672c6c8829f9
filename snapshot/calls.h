/* What the CUDA calls that a snapshot names do. Any thread. */
#pragma once

enum call_kind {
    CALL_OTHER,
    CALL_GRAPH_LAUNCH,
    CALL_HOST_MEMORY,  /* allocates or registers it */
    CALL_CONTEXT_WAIT, /* returns once all of a context's work has ended */
    CALL_EVENT_WAIT,
};

/* A suffix such as _v2 or _ptsz makes no difference. `name` may be NULL. */
enum call_kind call_kind_of(const char *name);
