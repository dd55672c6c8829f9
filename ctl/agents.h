/* Finding the agents that this user can reach. The main thread only. */
#pragma once

#include <limits.h>

#include "ctl/client.h"

struct agent_entry {
    char path[PATH_MAX];
    uint32_t pid;       /* as its own pid namespace numbers it */
    uint32_t local_pid; /* as ours does; 0 when it is not visible here */
    /* The result of `status`; NULL when it did not answer, and `problem` says why. */
    json_object *status;
    struct error problem;
};

typedef VECTOR(struct agent_entry) agent_list;

/* Every live agent, by pid. All are asked for their status at once. */
bool agents_list(agent_list *agents, int64_t deadline, struct error *error);
void agents_deinit(agent_list *agents);

/* Connects to the agent that `target` names: a pid (ours for it, else its own), "HOST:PID", the
 * path of a socket, or NULL for the only one. ERROR_NO_AGENT when there is none, ERROR_USAGE when
 * there are several. */
struct client *agents_connect(const char *target, int64_t deadline, struct error *error);
