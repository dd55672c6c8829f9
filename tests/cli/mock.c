#include "tests/cli/mock.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/file.h"
#include "ctl/render/text.h"
#include "ipc/discovery.h"
#include "ipc/message.h"
#include "snapshot/file.h"

enum {
    CONNECTION_LIMIT = 16,
    PIECE_SIZE = 1000,
};

static struct buffer held;

static void put_piece(json_object *request, struct buffer *out)
{
    size_t offset = MINIMUM(json_hex(json_get(request, "params"), "offset"), held.size);
    size_t size = MINIMUM(held.size - offset, PIECE_SIZE);
    json_object *result = json_object_new_object();
    json_set_bytes(result, "data", buffer_text(&held) + offset, size);
    json_set_boolean(result, "end", offset + size == held.size);
    message_put_result(out, json_get(request, "id"), result);
}

static void put_answer(const struct mock_rule *rule, json_object *id, struct buffer *out)
{
    buffer_printf(out, "%s", rule->raw ? rule->raw : "");
    if (rule->snapshot) {
        buffer_deinit(&held);
        snapshot_encode(rule->snapshot, &held, NULL);
        message_put_result(out, id,
                           json_tokener_parse(text_format("{'size': %zu}", held.size).text));
    } else if (rule->code) {
        message_put_error(out, id, rule->code, rule->result);
    } else if (rule->result) {
        message_put_result(out, id, json_tokener_parse(rule->result));
    }
}

/* False once the connection is over. */
static bool converse(int connection, struct buffer *input, const struct mock_rule *rules, int log)
{
    char chunk[4096];
    ssize_t size = read(connection, chunk, sizeof chunk);
    if (size <= 0 || !file_write_descriptor(log, chunk, (size_t)size))
        return false;
    buffer_append(input, chunk, (size_t)size);
    json_object *request;
    while (message_take(input, MESSAGE_REQUEST_LIMIT, &request, NULL) == MESSAGE_READY) {
        const char *method = json_text(request, "method", "");
        const struct mock_rule *rule = rules;
        while (rule->method &&
               (strcmp(rule->method, method) != 0 ||
                (rule->with && !json_boolean(json_get(request, "params"), rule->with))))
            rule++;
        SCOPED(buffer_deinit) struct buffer out = {0};
        if (!rule->method && strcmp(method, "read") == 0)
            put_piece(request, &out);
        put_answer(rule, json_get(request, "id"), &out);
        if (!file_write_descriptor(connection, out.data, out.size) || rule->hang_up)
            return false;
    }
    return true;
}

static void serve(int listener, const struct mock_rule *rules, int log)
{
    struct pollfd watches[CONNECTION_LIMIT];
    struct buffer inputs[CONNECTION_LIMIT] = {0};
    for (int i = 0; i < CONNECTION_LIMIT; i++)
        watches[i] = (struct pollfd){.fd = i ? -1 : listener, .events = POLLIN};
    while (poll(watches, CONNECTION_LIMIT, -1) > 0) {
        for (int i = 1; i < CONNECTION_LIMIT; i++) {
            if (watches[i].fd < 0) {
                watches[i].fd = accept(listener, NULL, NULL);
            } else if (watches[i].revents && !converse(watches[i].fd, &inputs[i], rules, log)) {
                close(watches[i].fd);
                watches[i].fd = -1;
                buffer_deinit(&inputs[i]);
            }
        }
    }
}

static const char *socket_name(struct job *box, uint32_t claimed_pid, pid_t pid)
{
    return job_path(box,
                    text_format("%u-%d.sock", claimed_pid ? claimed_pid : (uint32_t)pid, pid).text);
}

static const char *log_name(struct job *box, pid_t pid)
{
    return job_path(box, text_format("%d.requests", pid).text);
}

struct mock mock_start_rules(struct job *box, uint32_t claimed_pid, const struct mock_rule *rules)
{
    pid_t pid = fork();
    cr_assert_geq(pid, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        int log = open(log_name(box, getpid()), O_WRONLY | O_CREAT | O_APPEND, 0600);
        int listener;
        char path[PATH_MAX];
        if (discovery_listen(box->directory, &listener, path, NULL) &&
            rename(path, socket_name(box, claimed_pid, getpid())) == 0)
            serve(listener, rules, log);
        _exit(1);
    }
    struct mock mock = {
        .pid = pid,
        .pid_text = json_object_get_string(job_keep(json_object_new_int(pid))),
        .socket = socket_name(box, claimed_pid, pid),
        .log = log_name(box, pid),
    };
    job_await(box, access(mock.socket, F_OK) == 0);
    return mock;
}

json_object *mock_requests(const struct mock *mock, const char *method)
{
    SCOPED(buffer_deinit) struct buffer log = {0};
    cr_assert(file_read(mock->log, MESSAGE_REPLY_LIMIT, &log, NULL));
    json_object *found = job_keep(json_object_new_array());
    json_object *request;
    while (message_take(&log, MESSAGE_REQUEST_LIMIT, &request, NULL) == MESSAGE_READY) {
        if (strcmp(json_text(job_keep(request), "method", ""), method) == 0)
            json_push(found, json_object_get(json_get(request, "params")));
    }
    return found;
}

void mock_invent(struct snapshot *snapshot, const char *name)
{
    *snapshot =
        (struct snapshot){.pid = 4711, .command = strdup(name), .python_stacks = strdup(name)};
    snapshot_note(snapshot, "%s", name);
    vector_append(&snapshot->kernels, (struct snapshot_kernel){.image = SNAPSHOT_NONE,
                                                               .name = strdup(name),
                                                               .grid = {9, 1, 1},
                                                               .block = {1280, 1, 1}});
    struct snapshot_sample *sample = vector_push(&snapshot->samples);
    for (uint32_t i = 80; i-- > 0;) {
        vector_append(&sample->warps,
                      (struct snapshot_warp){.pc = 0x100,
                                             .block = {.x = i / 40},
                                             .first_thread = i % 40 * 32,
                                             .valid_lanes = UINT32_MAX,
                                             .lane_pcs = i == 79 ? 0 : SNAPSHOT_NONE,
                                             .sm = (uint16_t)(i / 40)});
    }
    for (int lane = 0; lane < WARP_LANES; lane++)
        vector_append(&sample->lane_pcs, lane ? 0x100 : 0x200);
}

struct cli_result mock_shell(struct job *box, const char *line)
{
    const char *program = CLI_PATH;
    return job_run(box, WORDS("sh", "-c", "warpspy() { \"$0\" \"$@\"; }; cd \"$1\" && eval \"$2\"",
                              program, box->directory, line));
}
