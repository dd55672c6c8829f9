/* How agents' sockets are named and found (docs/security.md). Any thread. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/vector.h"

struct discovery_socket {
    char path[PATH_MAX];
    uint32_t pid; /* as the agent's own pid namespace numbers it */
};

typedef VECTOR(struct discovery_socket) discovery_sockets;

/* directory_make, with $WARPSPY_DIR as it is now. */
bool discovery_directory(char directory[PATH_MAX], struct error *error);

/* For the agent: a non-blocking, close-on-exec listening socket under a name that no live agent
 * has, even where pids collide across containers. Sockets of dead agents are removed. The
 * directory's path may be longer than sockaddr_un allows. */
bool discovery_listen(const char *directory, int *descriptor, char path[PATH_MAX],
                      struct error *error);

/* For clients: every socket in the directories that this user may use (root: every user's).
 * Some may be stale, which connecting shows. */
bool discovery_list(discovery_sockets *sockets, struct error *error);

/* ERROR_NO_AGENT when nobody listens there. */
bool discovery_connect(const char *path, int *descriptor, struct error *error);
