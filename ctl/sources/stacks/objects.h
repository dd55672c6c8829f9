/* Opens the programs and libraries that a snapshot names, for libdwfl. One thread at a time for
 * each session. */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/scope.h"
#include "snapshot/snapshot.h"

#define SCOPED_DWFL SCOPED(objects_end)

/* A session that looks for no separate debug files: libdw's search may ask a debuginfod server. */
Dwfl *objects_begin(void);

static inline void objects_end(Dwfl **session)
{
    dwfl_end(*session);
}

/* Reports the object at its address. `pid` is the live process as we number it, whose view of the
 * files is tried first, or 0. NULL when the file is missing, or is not the one that was loaded. */
Dwfl_Module *objects_report(Dwfl *session, const struct snapshot_object *object, uint32_t pid);

/* The object of that process which holds the address, or NULL. */
const struct snapshot_object *objects_find(const struct snapshot *snapshot, uint32_t process,
                                           uint64_t address);
