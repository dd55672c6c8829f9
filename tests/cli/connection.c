/* Choosing an agent, and agents that misbehave. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "ctl/client/client.h"
#include "ctl/render/text.h"
#include "ipc/message.h"
#include "tests/cli/mock.h"

#define STATUS_ON(host)                                                          \
    {                                                                            \
        "status", .result = "{'pid': 7, 'state': 'standby', 'host': '" host "'}" \
    }

Test(choice, colliding_pids_are_told_apart)
{
    struct job *box = sandbox_create();
    struct mock first = mock_start(box, 7, STATUS_ON("pod-a.cluster"));
    assert_at(cli(0, "status", "--json").json, "host", "pod-a.cluster");
    assert_at(cli(0, "status", "--json", "-p", " 7").json, "host", "pod-a.cluster");

    struct mock second = mock_start(box, 7, STATUS_ON("pod-b"));
    assert_contains(cli(2, "status").errors, second.pid_text);
    assert_contains(cli(2, "status", "-p", "7").errors, first.pid_text);
    assert_at(cli(0, "status", "--json", "-p", second.pid_text).json, "host", "pod-b");
    assert_at(cli(0, "status", "--json", "-p", "POD-A:7").json, "host", "pod-a.cluster");
    assert_at(cli(0, "status", "--json", "-p", second.socket).json, "host", "pod-b");
    cli(3, "status", "-p", "pod:7");
    assert_at(cli(0, "ps", "--json", "-p", second.socket).json, "agents.0.host", "pod-b");
    cli(3, "ps", "-p", "pod:7");
}

Test(choice, a_dead_agents_socket_is_not_in_the_way)
{
    struct job *box = sandbox_create();
    struct mock dead = mock_start(box, 0, STATUS_ON("dead"));
    mock_start(box, 0, STATUS_ON("alive"));
    cr_assert(kill(dead.pid, SIGKILL) == 0 && waitpid(dead.pid, NULL, 0) == dead.pid);
    assert_at(cli(0, "status", "--json").json, "host", "alive");
    cr_assert_eq(json_length(json_get(cli(0, "ps", "--json").json, "agents")), 1);
}

Test(choice, a_directory_that_others_can_write_is_not_trusted)
{
    struct job *box = sandbox_create();
    struct mock mock = mock_start(box, 0, STATUS_ON("planted"));
    cr_assert_eq(chmod(box->directory, 0777), 0);
    assert_at(cli(1, "status", "--json").json, "error.kind", "denied");
    cr_assert_eq(json_length(mock_requests(&mock, "status")), 0);
}

Test(ps, a_silent_agent_does_not_hide_the_others)
{
    struct job *box = sandbox_create();
    mock_start(box, 1, {"nothing", .result = "{}"});
    struct mock mock = mock_start(box, 7, STATUS_ON("a"));
    json_object *agents = json_get(cli(0, "ps", "--json").json, "agents");
    assert_at(agents, "0.state", "unreachable");
    assert_at(agents, "1.state", "standby");
    assert_at(agents, "1.target", mock.pid_text);
}

Test(ps, names_a_cuda_process_that_lacks_the_agent)
{
    struct job *box = job_start("LD_PRELOAD=");
    job_do(box, "start");
    int found = 0;
    json_each (process, json_get(cli(0, "ps", "--json").json, "without_agent")) {
        if (json_integer(process, "pid", 0) == box->pid && !json_boolean(process, "preloaded"))
            found++;
    }
    cr_assert_eq(found, 1);
    assert_contains(cli(3, "dump", "-p", text_format("%d", box->pid).text).errors,
                    "not started with 'warpspy run'");
}

static struct cli_result status_from(struct mock_rule rule)
{
    struct job *box = sandbox_create();
    rule.method = "status";
    mock_start(box, 0, rule);
    return job_cli(box, "status", "--json");
}

Test(reply, refusals_keep_their_meaning)
{
    static const struct {
        int code;
        int status;
        const char *kind;
    } cases[] = {{ERROR_DENIED, 1, "denied"},
                 {ERROR_TIMEOUT, 4, "timeout"},
                 {MESSAGE_INVALID_PARAMS, 2, "usage"},
                 {MESSAGE_METHOD_NOT_FOUND, 1, "unavailable"},
                 {999, 1, "failed"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mock_rule rule = {.code = cases[i].code, .result = "because"};
        struct cli_result result = assert_exit(status_from(rule), cases[i].status);
        assert_at(result.json, "error.kind", cases[i].kind);
        assert_contains(result.output, "because");
    }
}

Test(reply, nonsense_is_a_clear_error)
{
    SCOPED(buffer_deinit) struct buffer endless = {0};
    memset(buffer_extend(&endless, MESSAGE_REPLY_LIMIT + 1), 'x', MESSAGE_REPLY_LIMIT + 1);
    const char *const cases[][2] = {
        {"HTTP/1.1 400\r\n", "invalid JSON"},
        {"[[[[[[[[[[[[[[[[[[[[[[[[\n", "nested"},
        {endless.data, "longer than the limit"},
        {"{\"id\":null,\"error\":{\"code\":10,\"message\":\"too many clients\"}}\n", "too many"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(assert_exit(status_from((struct mock_rule){.raw = cases[i][0]}), 1).output,
                        cases[i][1]);
    assert_contains(assert_exit(status_from((struct mock_rule){.hang_up = true}), 3).output,
                    "closed");
}

Test(reply, silence_ends_at_the_deadline)
{
    struct job *box = sandbox_create();
    struct mock mock = mock_start(box, 0, STATUS_ON("a"));
    assert_contains(cli(4, "pause", "--timeout", "50ms").errors, "did not answer");
    job_await(box, json_length(mock_requests(&mock, "pause")) == 1);
    cr_assert_leq(json_seconds(json_at(mock_requests(&mock, "pause"), 0), "timeout"),
                  50 * MILLISECOND);
}

Test(reply, a_snapshot_that_breaks_off_is_an_error)
{
    struct job *box = sandbox_create();
    mock_start(box, 0, {"dump", .result = "{'size': 100}"});
    assert_contains(cli(1, "dump").errors, "broke off");
}

Test(client, keeps_events_and_replies_that_come_early)
{
    struct job *box = sandbox_create();
    struct mock mock =
        mock_start(box, 0, {"one", .result = "{'n': 1}"},
                   {"two", .raw = "{\"method\":\"event\",\"params\":{\"kind\":\"log\"}}\n",
                    .result = "{'n': 2}"});
    SCOPED_CLIENT struct client *client = client_connect(mock.socket, NULL);
    int64_t first;
    struct error error;
    cr_assert(client && client_send(client, "one", NULL, NEVER, &first, NULL));
    assert_at(job_keep(client_call(client, "two", NULL, NEVER, NULL)), "n", "2");
    cr_assert(client_answered(client, first));
    assert_at(job_keep(client_receive(client, first, 0, NULL)), "n", "1");
    assert_at(job_keep(client_event(client, 0, NULL)), "kind", "log");
    cr_assert(!client_event(client, 0, &error) && error.code == ERROR_TIMEOUT);

    client_interrupt();
    cr_assert(!client_event(client, NEVER, &error) && error.code == ERROR_FAILED);
    cr_assert_not(client_closed(client));
    cr_assert_null(json_get(json_at(mock_requests(&mock, "one"), 0), "lease"));
}
