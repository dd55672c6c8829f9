#include "ctl/debugger/dap/attached.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "ctl/debugger/dap/program.h"

enum {
    STATUS_SIZE_LIMIT = 1 << 20
};

/* What the process gets from getpid(): the last number of its NSpid line. */
static int64_t own_pid_of(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    SCOPED(buffer_deinit) struct buffer text = {0};
    const char *line = file_read(path, STATUS_SIZE_LIMIT, &text, NULL)
                           ? strstr(buffer_text(&text), "\nNSpid:")
                           : NULL;
    const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
    return last ? strtol(last, NULL, 10) : pid;
}

bool attached_terminate(struct client *client, int64_t deadline, struct error *error)
{
    SCOPED_JSON json_object *status = client_call(client, "status", NULL, deadline, error);
    if (!status)
        return false;
    /* The peer of a forwarded socket is the forwarder. */
    pid_t pid = (pid_t)client_peer_pid(client);
    if (pid <= 0 || own_pid_of(pid) != json_integer(status, "pid", 0))
        return fail(
            error, ERROR_UNAVAILABLE,
            "the job runs on: it is in another container or on another host, so end it there");
    if (kill(pid, SIGTERM) != 0)
        return fail_errno(error, ERROR_FAILED, "the job runs on: cannot signal process %d", pid);
    /* While the connection is open the process lives, so its pid has not passed to another. */
    int64_t grace_end = clock_now() + TERMINATE_GRACE;
    while (!client_closed(client) && clock_now() < grace_end)
        json_object_put(client_event(client, grace_end, NULL));
    if (!client_closed(client))
        kill(pid, SIGKILL);
    return true;
}
