/* `ps`: the agents, the CUDA processes that lack one, and those that have died. */
#include <inttypes.h>
#include <libgen.h>
#include <string.h>

#include "ctl/cli/command.h"
#include "ctl/client/agents.h"
#include "ctl/client/processes.h"
#include "ctl/render/describe.h"
#include "ctl/render/ending.h"
#include "ctl/sources/records.h"
#include "snapshot/json.h"

enum {
    COMMAND_WIDTH = 60,
    DIRECTORY_WIDTH = 200,
    DEATHS_SHOWN = 8,
};

static json_object *agent_json(const agent_list *agents, const struct agent_entry *agent)
{
    json_object *entry = agent->status ? json_object_get(agent->status) : json_object_new_object();
    json_set_integer(entry, "pid", agent->pid);
    if (agent->local_pid)
        json_set_integer(entry, "local_pid", agent->local_pid);
    SCOPED(buffer_deinit) struct buffer target = {0};
    agents_name(agents, agent, &target);
    json_set_text(entry, "target", buffer_text(&target));
    json_set_text(entry, "socket", agent->path);
    struct process process;
    if (!agent->status) {
        json_set_text(entry, "state", "unreachable");
        json_set_text(entry, "problem", agent->problem.message);
        if (process_read(agent->local_pid, &process))
            json_set_text(entry, "command", process.command);
    }
    return entry;
}

static bool has_agent(const agent_list *agents, uint32_t pid)
{
    vector_each (agent, agents) {
        if (agent->local_pid == pid)
            return true;
    }
    return false;
}

static void add_others(const agent_list *agents, int64_t deadline, json_object *list)
{
    process_list processes = {0};
    processes_with_driver(&processes, deadline);
    vector_each (process, &processes) {
        if (has_agent(agents, process->pid))
            continue;
        json_object *entry = json_push(list, json_object_new_object());
        json_set_integer(entry, "pid", process->pid);
        json_set_text(entry, "command", process->command);
        json_set_boolean(entry, "preloaded", process->has_agent);
        json_set_text(entry, "reason", process_absence(process));
    }
    vector_deinit(&processes);
}

static void add_deaths(json_object *list)
{
    SCOPED(death_list_deinit) death_list deaths = {0};
    records_list_deaths(&deaths);
    vector_each (death, &deaths) {
        const struct snapshot *process = &death->snapshot;
        json_object *entry = json_push(list, snapshot_end_json(process));
        json_set_integer(entry, "pid", process->pid);
        json_set_text(entry, "host", process->host);
        json_set_text(entry, "command", process->command);
        if (process->ranked) {
            json_set_integer(entry, "rank", process->rank);
            json_set_integer(entry, "world_size", process->world_size);
        }
        json_set_text(entry, "record", death->path);
    }
}

static struct phrase waiting(json_object *agent)
{
    json_object *oldest = describe_longest_call(agent);
    if (!oldest)
        return text_format("-");
    return text_format("%s, %s", describe_word(oldest, "call").text,
                       describe_age(oldest, "since", clock_wall()).text);
}

static struct phrase command_line(json_object *entry)
{
    return text_fit(json_text(entry, "command", NULL), COMMAND_WIDTH);
}

static struct phrase number_or_dash(json_object *object, const char *key)
{
    return json_get(object, key) ? text_format("%" PRIu64, json_hex(object, key))
                                 : text_format("-");
}

static void print_deaths(json_object *deaths)
{
    size_t count = json_length(deaths);
    if (!count)
        return;
    text_print("\nEnded within the last day, with a record for 'warpspy show':\n");
    struct table table = {0};
    table_row(&table, "PID\tRANK\tAGO\tHOW\tCOMMAND\tDIRECTORY");
    for (size_t i = 0; i < MINIMUM(count, DEATHS_SHOWN); i++) {
        json_object *death = json_at(deaths, i);
        SCOPED_FREE char *record = strdup(json_text(death, "record", ""));
        table_row(&table, "%" PRIu64 "\t%s\t%s\t%s\t%s\t%s", json_hex(death, "pid"),
                  number_or_dash(death, "rank").text,
                  describe_age(death, "last_alive", clock_wall()).text, ending_manner(death).text,
                  text_command(json_text(death, "command", NULL)).text,
                  text_fit(dirname(record), DIRECTORY_WIDTH).text);
    }
    table_print(&table, 2, "rr");
    if (count > DEATHS_SHOWN)
        text_print("  ... and %zu more (--json)\n", count - DEATHS_SHOWN);
}

static void print_processes(json_object *result)
{
    struct table table = {0};
    if (json_length(json_get(result, "agents")))
        table_row(&table, "PID\tRANK\tDEBUGGER\tLAUNCHES\tWAITING IN\tCOMMAND");
    else
        text_print("No agents. Start a program with 'warpspy run -- PROGRAM'.\n");
    json_each (agent, json_get(result, "agents")) {
        table_row(&table, "%s\t%s\t%s\t%s\t%s\t%s", describe_word(agent, "target").text,
                  number_or_dash(agent, "rank").text, describe_state(agent).text,
                  number_or_dash(agent, "launches").text, waiting(agent).text,
                  command_line(agent).text);
    }
    table_print(&table, 0, "rrlr");
    if (json_length(json_get(result, "without_agent")))
        text_print("\nCUDA processes with no agent:\n");
    json_each (process, json_get(result, "without_agent")) {
        table_row(&table, "%" PRIu64 "\t%s\t%s", json_hex(process, "pid"),
                  command_line(process).text, describe_word(process, "reason").text);
    }
    table_print(&table, 2, "r");
    print_deaths(json_get(result, "ended"));
}

static bool run_ps(struct invocation *invocation, struct error *error)
{
    SCOPED(agents_deinit) agent_list agents = {0};
    if (!agents_list(&agents, invocation->deadline, error))
        return false;
    SCOPED_JSON json_object *result = json_object_new_object();
    json_object *list = json_set(result, "agents", json_object_new_array());
    json_object *others = json_set(result, "without_agent", json_object_new_array());
    json_object *ended = json_set(result, "ended", json_object_new_array());
    if (invocation->target && !agents_select(&agents, invocation->target, error))
        return false;
    vector_each (agent, &agents)
        json_push(list, agent_json(&agents, agent));
    if (!invocation->target) {
        add_others(&agents, invocation->deadline, others);
        add_deaths(ended);
    }
    invocation_print(invocation, result, print_processes);
    return true;
}

const struct command command_ps = {
    .name = "ps",
    .summary = "List the agents, and CUDA processes that lack one",
    .details =
        "The first column is what -p takes. Processes that have died and left a record follow.",
    .run = run_ps,
};
