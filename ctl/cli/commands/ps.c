/* `ps`: the agents, and the CUDA processes that lack one. */
#include <inttypes.h>

#include "ctl/cli/command.h"
#include "ctl/client/agents.h"
#include "ctl/client/processes.h"
#include "ctl/render/describe.h"

enum {
    COMMAND_WIDTH = 60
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
}

static bool run_ps(struct invocation *invocation, struct error *error)
{
    SCOPED(agents_deinit) agent_list agents = {0};
    if (!agents_list(&agents, invocation->deadline, error))
        return false;
    SCOPED_JSON json_object *result = json_object_new_object();
    json_object *list = json_set(result, "agents", json_object_new_array());
    json_object *others = json_set(result, "without_agent", json_object_new_array());
    if (invocation->target && !agents_select(&agents, invocation->target, error))
        return false;
    vector_each (agent, &agents)
        json_push(list, agent_json(&agents, agent));
    if (!invocation->target)
        add_others(&agents, invocation->deadline, others);
    invocation_print(invocation, result, print_processes);
    return true;
}

const struct command command_ps = {
    .name = "ps",
    .summary = "List the agents, and CUDA processes that lack one",
    .details = "The first column is what -p takes.",
    .run = run_ps,
};
