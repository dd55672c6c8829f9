/* The socket, against clients that are many, slow or wrong. */
#include <grp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "ipc/discovery.h"
#include "tests/agent/fixture.h"

enum {
    CONNECTION_LIMIT = 128,
    NOBODY = 65534,
    MEBIBYTE = 1 << 20,
};

static json_object *say(const char *text)
{
    cr_assert_eq(write(peer->socket, text, strlen(text)), (ssize_t)strlen(text));
    return peer_receive(peer);
}

static uint64_t memory_size(const char *field)
{
    return strtoull(strstr(process_file("status"), field) + strlen(field), NULL, 0) * 1024;
}

Test(server, answers_mistakes_with_the_standard_codes)
{
    begin();
    assert_at(say("{oops\n"), "error.code", "-32700");
    assert_at(say("{\"id\":1}\n"), "error.code", "-32600");
    assert_at(say("[{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"status\"}]\n"), "error.code",
              "-32600");
    assert_at(say("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"status\",\"params\":[1]}\n"),
              "error.code", "-32602");
    cr_assert_eq(refusal_code("nothing", "{}"), MESSAGE_METHOD_NOT_FOUND);
    cr_assert_eq(refusal_code("dump", "{'timeout': 'soon'}"), MESSAGE_INVALID_PARAMS);
    json_object *reply = say("\r\n{\"jsonrpc\":\"2.0\",\"method\":\"status\"}\n"
                             "{\"jsonrpc\":\"2.0\",\"id\":\"x\",\"method\":\"status\"}\r\n");
    assert_at(reply, "id", "x");
    assert_at(reply, "result.state", "standby");
    end();
}

Test(server, answers_a_client_that_has_closed_its_sending_side)
{
    begin_hung();
    int64_t request = peer_send(peer, "dump", "{}");
    shutdown(peer->socket, SHUT_WR);
    cr_assert_gt(number_at(peer_reply(peer, request), "result.size"), 0);
    cr_assert_null(peer_receive(peer));
    end();
}

Test(server, pipelined_requests_are_all_answered)
{
    begin_hung();
    int64_t waiting = peer_send(peer, "wait", "{}");
    for (int count = 0; count < 100; count++)
        peer_send(peer, count % 2 ? "status" : "breakpoints", "{}");
    for (int64_t id = waiting + 1; id <= peer->last_id; id++)
        cr_assert_not_null(json_get(peer_reply(peer, id), "result"));
    call("pause", "{}");
    assert_at(peer_reply(peer, waiting), "result.reason", "pause");
}

static void flood(struct peer *client, const char *text, size_t total)
{
    SCOPED(buffer_deinit) struct buffer chunk = {0};
    while (chunk.size < MEBIBYTE / 16)
        buffer_append(&chunk, text, strlen(text));
    for (size_t sent = 0; sent < total; sent += chunk.size)
        if (send(client->socket, chunk.data, chunk.size, MSG_NOSIGNAL) < 0)
            return;
}

Test(server, oversized_and_deep_messages_are_refused_under_a_memory_cap)
{
    begin_hung();
    dump();
    if (!IS_SANITIZED)
        limit_job(RLIMIT_DATA, memory_size("VmData:") + 96 * MEBIBYTE);
    struct peer *client = peer_connect(job);
    flood(client, "x", 256 * MEBIBYTE);
    assert_contains(text_at(peer_receive(client), "error.message"), "long");
    cr_assert_null(peer_receive(client));

    const char *const fillings[] = {"[", "{\"a\":"};
    for (size_t index = 0; index < COUNT_OF(fillings); index++) {
        flood(peer, fillings[index], MEBIBYTE / 2);
        assert_at(say("\n"), "error.code", "-32700");
    }
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

Test(server, sixty_four_clients_of_which_half_never_read)
{
    const char *request = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"launches\"}\n";
    const struct timeval moment = {.tv_usec = 1000};
    struct peer *clients[64];
    begin();
    run("repeat 100 launch quick");
    run(HANG);
    uint64_t before = memory_size("VmRSS:");
    for (size_t index = 0; index < COUNT_OF(clients); index++) {
        clients[index] = peer_connect(job);
        if (index % 2 == 0)
            continue;
        peer_call(clients[index], "subscribe", "{}");
        setsockopt(clients[index]->socket, SOL_SOCKET, SO_SNDTIMEO, &moment, sizeof moment);
        flood(clients[index], request, MEBIBYTE);
    }
    for (size_t index = 0; index < COUNT_OF(clients); index += 2)
        peer_send(clients[index], "dump", "{'samples': 1}");
    for (size_t index = 0; index < COUNT_OF(clients); index += 2)
        cr_assert_gt(number_at(peer_reply(clients[index], 1), "result.size"), 0);
    if (!IS_SANITIZED)
        cr_assert_lt(memory_size("VmRSS:"), before + 100 * MEBIBYTE);
    end();
}

Test(server, connections_beyond_the_limit_are_told_so)
{
    begin();
    struct peer *last = NULL;
    for (int count = 1; count < CONNECTION_LIMIT; count++)
        peer_status(last = peer_connect(job));
    struct peer *extra = peer_connect(job);
    cr_assert_eq(number_at(peer_receive(extra), "error.code"), ERROR_LIMIT);
    peer_close(last);
    job_await(job, job_cli(job, "status").status == 0);
    end();
}

Test(server, survives_having_no_descriptor_for_a_client)
{
    begin();
    peer_status(peer);
    limit_job(RLIMIT_NOFILE, STDERR_FILENO + 1);
    struct peer *late = peer_connect(job);
    run("launch quick");
    limit_job(RLIMIT_NOFILE, 1024);
    peer_close(late);
    peer_status(peer_connect(job));
    end();
}

static int ask_as_nobody(const char *path)
{
    const char request[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"status\"}\n";
    int connection;
    if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY) ||
        !discovery_connect(path, &connection, NULL))
        return EXIT_FAILURE;
    struct buffer reply = {0};
    send(connection, request, strlen(request), MSG_NOSIGNAL);
    job_read_line(job, connection, &reply);
    return strstr(buffer_text(&reply), "result") ? EXIT_FAILURE : EXIT_SUCCESS;
}

Test(server, another_user_is_refused_even_past_the_directory)
{
    if (geteuid() != 0)
        cr_skip_test("only root can become another user");
    begin();
    const char *path;
    job_files(job, "*.sock", &path);
    cr_assert(chmod(job->directory, ACCESSPERMS) == 0 && chmod(path, ACCESSPERMS) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(ask_as_nobody(path));
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    peer_status(peer);
    end();
}
