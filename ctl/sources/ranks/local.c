#include <argz.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/table.h"
#include "ctl/client/agents.h"
#include "ctl/sources/ranks/gather.h"
#include "ctl/sources/records.h"
#include "ctl/sources/stacks/resolve.h"
#include "snapshot/ranking.h"
#include "snapshot/record_file.h"

/* An agent answers `status` at once, unless its process is stopped. */
#define STATUS_PATIENCE (3 * SECOND)

enum {
    ENVIRONMENT_LIMIT = 4 << 20,
    DECIMAL = 10,
};

struct capture {
    const struct receiver *receiver;
    struct gather_plan plan;
    const char *params; /* as text, since threads cannot share a json_object */
    char host[HOST_NAME_MAX + 1];
    agent_list agents;
    pthread_mutex_t lock;
    struct table communicators; /* that the live processes have open, by id */
};

/* A launcher may start one of us for each rank of a node. Whoever binds an agent's name first
 * dumps it; the name is free again when that process ends. */
static bool claim(const char *run, const char *socket_path)
{
    struct stat status;
    if (stat(socket_path, &status) != 0)
        return true;
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "warpspy-%.32s-%jx-%jx", run,
             (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (const struct sockaddr *)&name, sizeof name) == 0)
        return true;
    bool taken = errno == EADDRINUSE;
    close(holder);
    return !taken;
}

static void note_communicators(struct capture *capture, const struct snapshot *snapshot)
{
    LOCKED(&capture->lock);
    vector_each (communicator, &snapshot->nccl.communicators)
        if (!communicator->closed)
            (void)table_set(&capture->communicators, communicator->id, capture);
}

static void add_dead_peers(struct capture *capture)
{
    SCOPED(death_list_deinit) death_list deaths = {0};
    if (capture->communicators.count && !capture->plan.chosen)
        records_list_deaths(&deaths);
    vector_each (death, &deaths) {
        bool is_peer = false;
        vector_each (communicator, &death->snapshot.nccl.communicators)
            is_peer |= table_get(&capture->communicators, communicator->id) != NULL;
        SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
        struct error error;
        if (is_peer &&
            !(records_load(death->path, NULL, &snapshot, &error) &&
              capture->receiver->snapshot(capture->receiver->context, &snapshot, NULL, &error)))
            gather_note(capture->receiver, false, "A record is left out: %s.", error.message);
    }
}

static bool is_chosen(const char *chosen, uint32_t pid)
{
    for (const char *next = chosen; next; next = strchr(next + 1, '+')) {
        if (strtoul(next + 1, NULL, DECIMAL) == pid)
            return true;
    }
    return !chosen;
}

static bool dump_agent(struct capture *capture, const struct agent_entry *agent,
                       struct error *error)
{
    SCOPED_JSON json_object *params = json_tokener_parse(capture->params);
    SCOPED_CLIENT struct client *client = client_connect(agent->path, error);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!client ||
        !client_snapshot_with_health(client, params, capture->plan.deadline, &snapshot, error))
        return false;
    stacks_resolve(&snapshot, client_peer_pid(client));
    note_communicators(capture, &snapshot);
    return capture->receiver->snapshot(capture->receiver->context, &snapshot, NULL, error);
}

/* A process that does not answer still has its record, beside its socket. */
static bool find_recorded_rank(const struct agent_entry *agent, struct snapshot *process)
{
    char pattern[PATH_MAX];
    int folder = (int)(basename(agent->path) - agent->path);
    snprintf(pattern, sizeof pattern, "%.*swarpspy-*-%u-rank*" RECORD_SUFFIX, folder, agent->path,
             agent->pid);
    SCOPED(globfree) glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t alive = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        SCOPED(snapshot_deinit) struct snapshot record = {0};
        int64_t started;
        if (!records_peek(found.gl_pathv[i], &record, &started, NULL) || record.ended ||
            record.pid != agent->pid)
            continue;
        alive++;
        process->rank = record.rank;
        process->world_size = record.world_size;
    }
    return alive == 1;
}

/* Failing that, it may show the variables that it was started with. */
static bool find_rank(uint32_t pid, struct snapshot *process)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%u/environ", pid);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!file_read(path, ENVIRONMENT_LIMIT, &text, NULL) || text.size == 0 ||
        text.data[text.size - 1] != '\0')
        return false;
    SCOPED_FREE char **variables = calloc(argz_count(text.data, text.size) + 1, sizeof *variables);
    if (!variables)
        return false;
    argz_extract(text.data, text.size, variables);
    struct ranking ranking;
    bool is_ranked = ranking_read(variables, &ranking);
    process->rank = ranking.rank;
    process->world_size = ranking.world_size;
    return is_ranked;
}

static void capture_agent(size_t index, void *context)
{
    struct capture *capture = context;
    const struct agent_entry *agent = &capture->agents.items[index];
    struct error problem = agent->problem;
    if (!is_chosen(capture->plan.chosen, agent->pid) ||
        (capture->plan.run && !claim(capture->plan.run, agent->path)) ||
        (agent->status && dump_agent(capture, agent, &problem)))
        return;
    if (capture->plan.chosen) {
        gather_note(capture->receiver, false, "The warps of pid %u were not read: %s.", agent->pid,
                    problem.message);
        return;
    }
    struct snapshot process = {
        .pid = agent->pid,
        .host = (char *)json_text(agent->status, "host", capture->host),
        .rank = (uint32_t)json_integer(agent->status, "rank", 0),
        .world_size = (uint32_t)json_integer(agent->status, "world_size", 0),
    };
    process.ranked = agent->status ? json_get(agent->status, "rank") != NULL
                                   : find_recorded_rank(agent, &process) ||
                                         find_rank(agent->local_pid, &process);
    capture->receiver->failure(capture->receiver->context, &process, problem.message);
}

/* Gives a job that has only just hung the time to show it. */
static void let_settle(const struct capture *capture)
{
    int64_t launched = 0;
    vector_each (agent, &capture->agents)
        launched = MAXIMUM(launched, json_seconds(agent->status, "last_launch"));
    int64_t left = capture->plan.settle - MAXIMUM(clock_wall() - launched, 0);
    if (left > 0 && !client_dump_is_quick(capture->plan.params))
        clock_sleep(MINIMUM(left, (capture->plan.deadline - clock_now()) / 2));
}

bool gather_agents(const struct receiver *receiver, struct gather_plan plan, struct error *error)
{
    struct capture capture = {.receiver = receiver,
                              .plan = plan,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .params = json_object_to_json_string(plan.params)};
    gethostname(capture.host, sizeof capture.host - 1);
    int64_t now = clock_now();
    if (!agents_list(&capture.agents, now + MINIMUM((plan.deadline - now) / 2, STATUS_PATIENCE),
                     error))
        return false;
    size_t count = capture.agents.count;
    let_settle(&capture);
    gather_each(count, count, capture_agent, &capture);
    agents_deinit(&capture.agents);
    add_dead_peers(&capture);
    table_deinit(&capture.communicators);
    /* On a node it is not a failure, at which some launchers would end the other nodes' work. */
    if (!count && plan.run)
        gather_note(receiver, false, "No agent is running on %s.", capture.host);
    return count || plan.run ||
           fail(error, ERROR_NO_AGENT, "no agent is running here: `warpspy ps` tells more");
}
