#include <argz.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "ctl/client/agents.h"
#include "ctl/render/text.h"
#include "ctl/sources/ranks/gather.h"
#include "snapshot/file.h"
#include "snapshot/ranking.h"

/* An agent answers `status` at once, unless its process is stopped. */
#define STATUS_PATIENCE (3 * SECOND)

enum {
    ENVIRONMENT_LIMIT = 4 << 20
};

struct capture {
    struct gathering *gathering;
    const char *params; /* as text, since threads cannot share a json_object */
    bool quick;
    int64_t deadline;
    char host[HOST_NAME_MAX + 1];
    agent_list agents;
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

static json_object *dump_agent(const struct capture *capture, const struct agent_entry *agent,
                               struct buffer *file, struct error *error)
{
    SCOPED_JSON json_object *params = json_tokener_parse(capture->params);
    SCOPED_CLIENT struct client *client = client_connect(agent->path, error);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!client ||
        !client_snapshot_with_health(client, params, capture->deadline, &snapshot, error))
        return NULL;
    if (capture->gathering->directory && !snapshot_encode(&snapshot, file, error))
        return NULL;
    json_object *report = report_build(&snapshot, capture->gathering->parts, error);
    if (snapshot.look == SNAPSHOT_LOOK_REFUSED)
        json_set_text(report, "look", "refused");
    return report;
}

/* A process that does not answer may still show the variables that it was started with. */
static void find_rank(uint32_t pid, json_object *failure)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!file_read(text_format("/proc/%u/environ", pid).text, ENVIRONMENT_LIMIT, &text, NULL) ||
        text.size == 0 || text.data[text.size - 1] != '\0')
        return;
    SCOPED_FREE char **variables = calloc(argz_count(text.data, text.size) + 1, sizeof *variables);
    if (!variables)
        return;
    argz_extract(text.data, text.size, variables);
    uint32_t rank;
    uint32_t world_size = 0;
    if (ranking_read(variables, &rank, &world_size)) {
        json_set_integer(failure, "rank", rank);
        json_set_integer(failure, "world_size", world_size);
    }
}

static json_object *describe_failure(const struct capture *capture, const struct agent_entry *agent,
                                     const struct error *problem)
{
    json_object *failure = json_object_new_object();
    json_set_text(failure, "problem", problem->message);
    json_set_integer(failure, "pid", agent->pid);
    json_set_text(failure, "host", json_text(agent->status, "host", capture->host));
    json_set(failure, "rank", json_object_get(json_get(agent->status, "rank")));
    json_set(failure, "world_size", json_object_get(json_get(agent->status, "world_size")));
    if (!agent->status)
        find_rank(agent->local_pid, failure);
    return failure;
}

/* Gives a job that has only just hung the time to show it. */
static void let_settle(const struct capture *capture)
{
    int64_t launched = 0;
    vector_each (agent, &capture->agents)
        launched = MAXIMUM(launched, json_seconds(agent->status, "last_launch"));
    int64_t left = RANK_LEAST_WAIT - MAXIMUM(clock_wall() - launched, 0);
    if (left > 0 && !capture->quick)
        clock_sleep(MINIMUM(left, (capture->deadline - clock_now()) / 2));
}

static void capture_agent(size_t index, void *context)
{
    const struct capture *capture = context;
    const struct agent_entry *agent = &capture->agents.items[index];
    if (capture->gathering->relay && !claim(capture->gathering->relay, agent->path))
        return;
    SCOPED(buffer_deinit) struct buffer file = {0};
    struct error problem = agent->problem;
    SCOPED_JSON json_object *report =
        agent->status ? dump_agent(capture, agent, &file, &problem) : NULL;
    if (!report) {
        buffer_deinit(&file);
        report = describe_failure(capture, agent, &problem);
    }
    gathering_take(capture->gathering, report, file.data, file.size);
}

bool gather_agents(struct gathering *gathering, json_object *params, int64_t deadline,
                   struct error *error)
{
    struct capture capture = {.gathering = gathering,
                              .params = json_object_to_json_string(params),
                              .quick = client_dump_is_quick(params),
                              .deadline = deadline};
    gethostname(capture.host, sizeof capture.host - 1);
    int64_t now = clock_now();
    if (!agents_list(&capture.agents, now + MINIMUM((deadline - now) / 2, STATUS_PATIENCE), error))
        return false;
    size_t count = capture.agents.count;
    let_settle(&capture);
    gather_each(count, count, capture_agent, &capture);
    agents_deinit(&capture.agents);
    if (count)
        return true;
    if (!gathering->relay)
        return fail(error, ERROR_NO_AGENT, "no agent is running here: `warpspy ps` tells more");
    /* Not a failure, at which some launchers would end the other nodes' work. */
    SCOPED_JSON json_object *news = json_object_new_object();
    json_set_format(news, "note", "No agent is running on %s.", capture.host);
    gathering_take(gathering, news, NULL, 0);
    return true;
}
