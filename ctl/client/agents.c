#include "ctl/client/agents.h"

#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "ctl/client/processes.h"
#include "ipc/discovery.h"

/* `status` never waits for the driver, so a slower agent is frozen and must not hold up the rest.
 */
#define STATUS_TIMEOUT (3 * SECOND)
#define AWAIT_INTERVAL (25 * MILLISECOND)

enum {
    NAMED_CANDIDATES = 8,
};

/* -p as a pid, HOST:PID or a socket's path. */
struct target {
    uint32_t pid; /* 0 for any */
    const char *host;
    size_t host_length;
    const char *path;
};

struct question {
    struct client *client;
    int64_t id;
};

void agents_deinit(agent_list *agents)
{
    vector_each (agent, agents)
        json_object_put(agent->status);
    vector_deinit(agents);
}

static int compare_sockets(const void *left, const void *right)
{
    const struct discovery_socket *a = left;
    const struct discovery_socket *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : strcmp(a->path, b->path);
}

static void release_sockets(discovery_sockets *sockets)
{
    vector_deinit(sockets);
}

/* Lists the live agents without a word to them. */
static bool find_live(agent_list *agents, struct error *error)
{
    SCOPED(release_sockets) discovery_sockets sockets = {0};
    if (!discovery_list(&sockets, error))
        return false;
    vector_sort(&sockets, compare_sockets);
    vector_each (found, &sockets) {
        struct agent_entry agent = {.pid = found->pid};
        SCOPED_CLIENT struct client *client = client_connect(found->path, &agent.problem);
        if (!client && agent.problem.code == ERROR_NO_AGENT)
            continue;
        memcpy(agent.path, found->path, sizeof agent.path);
        agent.local_pid = client ? client_peer_pid(client) : 0;
        if (!vector_append(agents, agent))
            return fail_memory(error);
    }
    return true;
}

static bool ask_status(agent_list *agents, int64_t deadline, struct error *error)
{
    SCOPED_FREE struct question *questions = calloc(agents->count + 1, sizeof *questions);
    if (!questions)
        return fail_memory(error);
    deadline = MINIMUM(deadline, clock_now() + STATUS_TIMEOUT);
    vector_each (agent, agents) {
        struct question *question = &questions[agent - agents->items];
        question->client = client_connect(agent->path, &agent->problem);
        if (question->client)
            client_send(question->client, "status", NULL, deadline, &question->id, &agent->problem);
    }
    vector_each (agent, agents) {
        struct question *question = &questions[agent - agents->items];
        if (question->id)
            agent->status =
                client_receive(question->client, question->id, deadline, &agent->problem);
        client_destroy(question->client);
    }
    return true;
}

bool agents_list(agent_list *agents, int64_t deadline, struct error *error)
{
    return find_live(agents, error) && ask_status(agents, deadline, error);
}

static bool parse_target(const char *text, struct target *target, struct error *error)
{
    *target = (struct target){0};
    if (!text || strchr(text, '/') || strstr(text, ".sock")) {
        target->path = text;
        return true;
    }
    const char *colon = strrchr(text, ':');
    uint64_t pid = 0;
    if (!parse_unsigned(colon ? colon + 1 : text, INT32_MAX, &pid, NULL) || pid == 0)
        return fail(error, ERROR_USAGE, "-p takes a pid, HOST:PID or a socket's path, not '%.80s'",
                    text);
    target->pid = (uint32_t)pid;
    if (colon) {
        target->host = text + strspn(text, " \t");
        target->host_length = (size_t)(colon - target->host);
    }
    return true;
}

/* 2 for a match, 1 for one that serves unless there is a better, else 0. */
static int rate(const struct agent_entry *agent, const struct target *target)
{
    if (target->path)
        return strcmp(basename(agent->path), basename(target->path)) == 0;
    if (target->host) {
        const char *host = json_text(agent->status, "host", "");
        if (agent->pid != target->pid || strncasecmp(host, target->host, target->host_length) != 0)
            return 0;
        char next = host[target->host_length];
        return next == '\0' ? 2 : next == '.';
    }
    if (target->pid == 0 || agent->local_pid == target->pid)
        return 2;
    return agent->pid == target->pid;
}

static void keep_best(agent_list *agents, const struct target *target)
{
    int best = 1;
    vector_each (agent, agents)
        best = MAXIMUM(best, rate(agent, target));
    size_t kept = 0;
    vector_each (agent, agents) {
        if (rate(agent, target) == best)
            agents->items[kept++] = *agent;
        else
            json_object_put(agent->status);
    }
    agents->count = kept;
}

static void explain_absence(const struct target *target, struct error *error)
{
    struct process process;
    if (target->pid == 0)
        error_set(error, ERROR_NO_AGENT,
                  "no agent found: start the program with 'warpspy run -- PROGRAM', and see "
                  "'warpspy ps'");
    else if (target->host)
        error_set(error, ERROR_NO_AGENT, "no agent has pid %u on %.*s: see 'warpspy ps'",
                  target->pid, (int)target->host_length, target->host);
    else if (process_read(target->pid, &process))
        error_set(error, ERROR_NO_AGENT, "no agent found in pid %u (%.60s): %s", target->pid,
                  process.command, process_absence(&process));
    else
        error_set(error, ERROR_NO_AGENT, "no agent found: there is no process %u", target->pid);
}

void agents_name(const agent_list *agents, const struct agent_entry *agent, struct buffer *out)
{
    const char *host = json_text(agent->status, "host", "");
    bool pid_shared = false;
    bool host_shared = !*host;
    vector_each (other, agents) {
        if (other == agent)
            continue;
        pid_shared |= other->pid == agent->pid || other->local_pid == agent->pid;
        host_shared |=
            other->pid == agent->pid && !strcasecmp(json_text(other->status, "host", ""), host);
    }
    if (agent->local_pid || !pid_shared)
        buffer_printf(out, "%u", agent->local_pid ? agent->local_pid : agent->pid);
    else if (host_shared)
        buffer_printf(out, "%s", agent->path);
    else
        buffer_printf(out, "%s:%u", host, agent->pid);
}

static void explain_choice(const agent_list *agents, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < MINIMUM(agents->count, NAMED_CANDIDATES); i++) {
        buffer_printf(&names, "%s", i ? ", " : "");
        agents_name(agents, &agents->items[i], &names);
    }
    error_set(error, ERROR_USAGE, "%zu agents found; choose one with -p (see 'warpspy ps'): %s%s",
              agents->count, buffer_text(&names), agents->count > NAMED_CANDIDATES ? ", ..." : "");
}

bool agents_select(agent_list *agents, const char *target, struct error *error)
{
    struct target wanted;
    if (!parse_target(target, &wanted, error))
        return false;
    keep_best(agents, &wanted);
    if (agents->count == 0)
        explain_absence(&wanted, error);
    return agents->count > 0;
}

struct client *agents_connect(const char *target, int64_t deadline, struct error *error)
{
    struct target wanted;
    if (!parse_target(target, &wanted, error))
        return NULL;
    if (wanted.path)
        return client_connect(wanted.path, error);
    SCOPED(agents_deinit) agent_list agents = {0};
    if (!find_live(&agents, error) || (wanted.host && !ask_status(&agents, deadline, error)) ||
        !agents_select(&agents, target, error))
        return NULL;
    if (agents.count == 1)
        return client_connect(agents.items[0].path, error);
    if (wanted.host || ask_status(&agents, deadline, error))
        explain_choice(&agents, error);
    return NULL;
}

struct client *agents_await(const char *target, int64_t patience, int64_t deadline,
                            struct error *error)
{
    struct target wanted = {0};
    if (!parse_target(target, &wanted, error))
        return NULL;
    if (!wanted.pid || wanted.host)
        deadline = MINIMUM(deadline, patience == NEVER ? NEVER : clock_now() + patience);
    for (;; clock_sleep(AWAIT_INTERVAL)) {
        struct error problem;
        struct process process;
        struct client *client = agents_connect(target, deadline, &problem);
        if (client)
            return client;
        bool gone = wanted.pid && !wanted.host && !process_read(wanted.pid, &process);
        if (problem.code != ERROR_NO_AGENT || gone || clock_now() >= deadline) {
            error_set(error, problem.code, "%s", problem.message);
            return NULL;
        }
    }
}

bool agents_library(char path[PATH_MAX], struct error *error)
{
    static const char *const places[] = {"../lib", "../lib64", "../libexec", "."};
    char directory[PATH_MAX];
    if (!realpath("/proc/self/exe", directory))
        return fail_errno(error, ERROR_FAILED, "cannot find warpspy's own folder through /proc");
    *strrchr(directory, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        SCOPED(buffer_deinit) struct buffer candidate = {0};
        buffer_printf(&candidate, "%s/%s/libwarpspy.so", directory, places[i]);
        if (realpath(buffer_text(&candidate), path) && access(path, R_OK) == 0)
            return true;
    }
    return fail(error, ERROR_NOT_FOUND, "cannot find the agent, %s/%s/libwarpspy.so", directory,
                places[0]);
}
