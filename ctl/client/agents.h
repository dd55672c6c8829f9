/* Finding the agents that this user can reach. The main thread only. */
#pragma once

#include <limits.h>

#include "ctl/client/client.h"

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

/* Keeps those that `target` names, as for agents_connect(). ERROR_NO_AGENT when none is left. */
bool agents_select(agent_list *agents, const char *target, struct error *error);

/* Appends the shortest target that tells `agent` from the rest of `agents`. */
void agents_name(const agent_list *agents, const struct agent_entry *agent, struct buffer *out);

/* Connects to the agent that `target` names: a pid (ours for it, else its own), "HOST:PID", the
 * path of a socket, or NULL for the only one. ERROR_NO_AGENT when there is none, ERROR_USAGE when
 * there are several. */
struct client *agents_connect(const char *target, int64_t deadline, struct error *error);

/* The same, but waits for the agent to start: for as long as the process that `target` names lives,
 * or else for `patience`; never past `deadline`. */
struct client *agents_await(const char *target, int64_t patience, int64_t deadline,
                            struct error *error);

/* The absolute path of the libwarpspy.so that belongs to this executable. */
bool agents_library(char path[PATH_MAX], struct error *error);
