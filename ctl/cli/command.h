/* Commands: how one is described, and what it can ask. To add one, define `const struct command
 * command_NAME` and give it a row in ctl/cli/command_table.c. Every command takes --help, --json,
 * -p/--pid and --timeout. The main thread only. */
#pragma once

#include "base/vector.h"
#include "ctl/client/client.h"

enum exit_status {
    EXIT_STATUS_DONE = 0,
    EXIT_STATUS_FAILED = 1,
    EXIT_STATUS_USAGE = 2,
    EXIT_STATUS_NO_AGENT = 3,
    EXIT_STATUS_TIMEOUT = 4,
};

#define COMMAND_DEFAULT_TIMEOUT (20 * SECOND)

enum {
    COMMAND_MANY = INT32_MAX /* arguments */
};

struct command_option {
    const char *name;  /* without the dashes */
    char letter;       /* 0 for none */
    const char *value; /* its name in --help, such as "FILE"; NULL for a flag */
    const char *help;
};

/* Among the options of every command that can make the agent attach. */
// clang-format off
#define COMMAND_FORCE_OPTION {"force", 0, NULL, "attach even where that could deadlock the job"}
// clang-format on

struct debuggee;
struct invocation;

struct command {
    const char *name;
    const char *aliases;                  /* separated by spaces, such as "c cont"; may be NULL */
    const char *arguments;                /* for the usage line, such as "LOCATION"; may be NULL */
    const char *summary;                  /* one line, with no full stop */
    const char *details;                  /* more for --help, wrapped by the author; may be NULL */
    const struct command_option *options; /* ends with {0}; may be NULL */
    int minimum_arguments;
    int maximum_arguments;
    bool options_first; /* the first argument ends the options */
    bool open_ended;    /* has no deadline unless --timeout gives one */
    bool without_agent; /* -p and --timeout mean nothing to it */
    bool outside_shell; /* replaces the process or takes over its input */
    bool (*run)(struct invocation *invocation, struct error *error);
    /* Instead of `run`, for a command that only calls the method of its name: prints the result. */
    void (*print)(json_object *result);
};

/* What outlasts a command. Zeroed, it suits one-shot commands: they connect on first use and hand
 * what they own to the lease. A shell sets `interactive`, and its connection owns things. */
struct session {
    struct client *client;
    bool interactive;
    bool force;                /* for every command */
    bool scripted;             /* nobody is asked anything, even at a terminal */
    const char *target;        /* -p for commands that give none; borrowed */
    struct debuggee *debuggee; /* a shell's cache of images; borrowed, and NULL otherwise */
};

struct invocation_option {
    const char *name;
    const char *value; /* "" for a flag */
};

struct invocation {
    const struct command *command;
    struct session *session;
    bool json;
    bool force;         /* by --force, or by an answer */
    bool can_force;     /* it has --force, has reached an agent, and has not offered it yet */
    const char *target; /* -p, or NULL */
    int64_t timeout;    /* a duration, or NEVER */
    int64_t deadline;   /* by clock_now(), or NEVER */
    int argument_count;
    char **arguments;                         /* ends with NULL */
    VECTOR(struct invocation_option) options; /* in the order given */
    /* A command that has printed its result and still wants a failing status sets this. */
    enum exit_status status;
};

struct command_row {
    const char *section; /* a heading in --help */
    const struct command *command;
};

/* In the order of --help; ends with {0}. */
extern const struct command_row command_table[];

/* The options that every command takes; ends with {0}. */
extern const struct command_option command_common_options[];

/* COMMAND_FORCE_OPTION alone; ends with {0}. */
extern const struct command_option command_force_options[];

bool command_has_option(const struct command *command, const char *name);

/* By name or alias, in any letter case; NULL when there is none. */
const struct command *command_find(const char *name);

void session_deinit(struct session *session);

/* The last value given for one of the command's options ("" for a flag), or NULL. */
const char *invocation_text(const struct invocation *invocation, const char *name);
bool invocation_flag(const struct invocation *invocation, const char *name);

/* These leave the output alone when the option is absent. Errors name the option. */
bool invocation_unsigned(const struct invocation *invocation, const char *name, uint64_t minimum,
                         uint64_t maximum, uint64_t *value, struct error *error);
bool invocation_duration(const struct invocation *invocation, const char *name,
                         int64_t *nanoseconds, struct error *error);
bool invocation_index(const struct invocation *invocation, const char *name, struct dim3 *index,
                      struct error *error);

/* The session's connection, made on first use; borrowed. */
struct client *invocation_client(struct invocation *invocation, struct error *error);

/* The same, but it waits for a program that is still starting. */
struct client *invocation_await_client(struct invocation *invocation, struct error *error);

/* Whether a person is there to be asked about --force. */
bool invocation_can_ask(const struct invocation *invocation);

/* After a `refusal` of ERROR_UNSAFE, asks whether to attach anyway. With a yes, later requests are
 * forced and the deadline starts again. Otherwise the error gains what --force would do. It acts
 * once for each invocation, and leaves other errors alone. */
bool invocation_offer_force(struct invocation *invocation, struct error *refusal);

/* client_call() on that connection, with the invocation's deadline. */
json_object *invocation_call(struct invocation *invocation, const char *method, json_object *params,
                             struct error *error);

/* Prints a command's result, which is borrowed: as JSON under --json, else through `print`. */
void invocation_print(const struct invocation *invocation, json_object *result,
                      void (*print)(json_object *result));

/* invocation_call(), then invocation_print(). */
bool invocation_show(struct invocation *invocation, const char *method, json_object *params,
                     void (*print)(json_object *result), struct error *error);
