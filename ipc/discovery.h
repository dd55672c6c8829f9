/* Where agents' sockets live, and how they are named (docs/security.md). Any thread. */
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

/* For the agent: finds or makes the socket directory ($WARPSPY_DIR, else one for this user under
 * /tmp, else under /dev/shm) and checks its owner and mode. */
bool discovery_directory(char directory[PATH_MAX], struct error *error);

/* The same in two steps, for an agent that must make the directory again after the program has
 * changed its environment or working directory. `setting` is an absolute path, or empty. */
void discovery_read_setting(char setting[PATH_MAX]);
bool discovery_directory_for(const char *setting, char directory[PATH_MAX], struct error *error);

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
