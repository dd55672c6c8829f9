/* Core files written from a snapshot, laid out as the driver does. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

enum driver_age {
    DRIVER_CURRENT,
    DRIVER_OLDEST, /* the shortest entries, and no metadata */
    DRIVER_FUTURE, /* members that we do not know follow each entry */
};

struct core_style {
    enum driver_age age;
    uint32_t skipped;         /* the driver's flags */
    bool counts_in_section_0; /* as files with 65,280 sections or more have them */
};

enum {
    SKIP_GLOBAL = 1 << 1,
    SKIP_SHARED = 1 << 2,
};

/* Writes the first sample of a snapshot of one device, with what it holds of registers and memory.
 * Only probed lanes get registers. */
void write_core(const struct snapshot *snapshot, struct core_style style, struct buffer *file);
