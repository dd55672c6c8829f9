/* What a running command asks of its invocation. */
#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/command.h"
#include "ctl/client/agents.h"
#include "ctl/render/text.h"

enum {
    ANSWER_SIZE = 4096 /* a terminal's longest line */
};

void session_deinit(struct session *session)
{
    client_destroy(TAKE(session->client));
}

const char *invocation_text(const struct invocation *invocation, const char *name)
{
    const char *value = NULL;
    vector_each (option, &invocation->options) {
        if (strcmp(option->name, name) == 0)
            value = option->value;
    }
    return value;
}

bool invocation_flag(const struct invocation *invocation, const char *name)
{
    return invocation_text(invocation, name) != NULL;
}

bool invocation_unsigned(const struct invocation *invocation, const char *name, uint64_t minimum,
                         uint64_t maximum, uint64_t *value, struct error *error)
{
    const char *text = invocation_text(invocation, name);
    uint64_t number;
    if (!text)
        return true;
    if (!parse_unsigned(text, maximum, &number, NULL) || number < minimum)
        return fail(error, ERROR_USAGE,
                    "--%s: '%.80s' is not a whole number from %" PRIu64 " to %" PRIu64, name, text,
                    minimum, maximum);
    *value = number;
    return true;
}

bool invocation_duration(const struct invocation *invocation, const char *name,
                         int64_t *nanoseconds, struct error *error)
{
    const char *text = invocation_text(invocation, name);
    return !text || parse_duration(text, nanoseconds, error) || fail_prefix(error, "--%s", name);
}

bool invocation_index(const struct invocation *invocation, const char *name, struct dim3 *index,
                      struct error *error)
{
    const char *text = invocation_text(invocation, name);
    return !text || parse_index(text, index, error) || fail_prefix(error, "--%s", name);
}

static struct client *connect_session(struct invocation *invocation, bool patiently,
                                      struct error *error)
{
    struct session *session = invocation->session;
    const char *target = invocation->target ? invocation->target : session->target;
    int64_t patience = invocation->timeout == NEVER ? COMMAND_DEFAULT_TIMEOUT : NEVER;
    if (!session->client)
        session->client = patiently ? agents_await(target, patience, invocation->deadline, error)
                                    : agents_connect(target, invocation->deadline, error);
    if (!session->client)
        return NULL;
    if (!session->interactive)
        client_use_lease(session->client);
    client_set_force(session->client, invocation->force);
    invocation->can_force = !invocation->force && command_has_option(invocation->command, "force");
    return session->client;
}

struct client *invocation_client(struct invocation *invocation, struct error *error)
{
    return connect_session(invocation, false, error);
}

struct client *invocation_await_client(struct invocation *invocation, struct error *error)
{
    return connect_session(invocation, true, error);
}

bool invocation_can_ask(const struct invocation *invocation)
{
    /* Reading the terminal would stop a command that runs in the background. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return invocation->can_force && !invocation->json && !invocation->session->scripted &&
           isatty(STDIN_FILENO) && isatty(STDERR_FILENO) &&
           (foreground < 0 || foreground == getpgrp());
}

/* Silence until the deadline, a signal and the end of the input all mean no. */
static bool ask(const char *question, int64_t deadline)
{
    fprintf(stderr, "%s [y/N] ", question);
    char answer[ANSWER_SIZE + 1] = "";
    struct pollfd typed = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&typed, 1, clock_poll_timeout(deadline)) <= 0 ||
        read(STDIN_FILENO, answer, ANSWER_SIZE) <= 0)
        fputc('\n', stderr);
    return parse_is_word(answer, "y") || parse_is_word(answer, "yes");
}

bool invocation_offer_force(struct invocation *invocation, struct error *refusal)
{
    if (refusal->code != ERROR_UNSAFE || !invocation->can_force)
        return false;
    bool attended = invocation_can_ask(invocation);
    invocation->can_force = false;
    error_set(refusal, ERROR_UNSAFE, "%s. --force " CLIENT_FORCE_RISK, refusal->message);
    if (!attended)
        return false;
    text_warn("%s", refusal->message);
    if (!ask("Attach anyway?",
             invocation_flag(invocation, "timeout") ? invocation->deadline : NEVER))
        return fail(refusal, ERROR_UNSAFE, "did not attach");
    invocation->force = true;
    client_set_force(invocation->session->client, true);
    if (invocation->timeout != NEVER)
        invocation->deadline = clock_now() + invocation->timeout;
    return true;
}

json_object *invocation_call(struct invocation *invocation, const char *method, json_object *params,
                             struct error *error)
{
    struct client *client = invocation_client(invocation, error);
    return client ? client_call(client, method, params, invocation->deadline, error) : NULL;
}

void invocation_print(const struct invocation *invocation, json_object *result,
                      void (*print)(json_object *result))
{
    if (invocation->json)
        text_print_json(result, isatty(STDOUT_FILENO));
    else
        print(result);
}

bool invocation_show(struct invocation *invocation, const char *method, json_object *params,
                     void (*print)(json_object *result), struct error *error)
{
    SCOPED_JSON json_object *result = invocation_call(invocation, method, params, error);
    if (result)
        invocation_print(invocation, result, print);
    return result != NULL;
}
