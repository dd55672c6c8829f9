/* Shared by the two halves of discovery. Any thread. */
#pragma once

#include <dirent.h>

#include "ipc/discovery.h"

static inline void discovery_close_stream(DIR **stream)
{
    if (*stream)
        closedir(*stream);
}

/* Appends the agents' sockets in a directory that has been checked. */
bool discovery_scan(const char *directory, discovery_sockets *sockets, struct error *error);
