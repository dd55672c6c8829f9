/* The state of `warpspy shell`, shared by its loop and its own commands. The main thread only. */
#pragma once

#include "ctl/cli/command.h"
#include "ctl/cli/shell/prompt.h"
#include "ctl/debugger/debuggee.h"

struct shell {
    const struct invocation *invocation; /* of the shell itself */
    struct debuggee debuggee;
    struct prompt *prompt; /* NULL when it reads a script */
    int64_t shown_stop;    /* the id of the latest stop that the user knows of */
    bool stopped;          /* when the agent was last asked */
    size_t level;          /* the frame that `frame`, `up` and `down` chose */
    char *repeated;        /* the line that an empty one stands for, or NULL */
    uint32_t page;         /* how often it has been repeated */
    bool done;
};

/* Gives the next piece of work the time that --timeout allows. */
void shell_renew_deadline(struct shell *shell);

/* Gives the current stop if the user does not know of it yet, else NULL; the caller owns it. */
bool shell_new_stop(struct shell *shell, json_object **stop, struct error *error);

/* Prints a stop, and notes that the user knows of it. */
void shell_show_stop(struct shell *shell, json_object *stop);

/* Prints the event if it is news to the user, and says whether the stop may have changed. */
bool shell_take_event(struct shell *shell, json_object *event);

/* Whether Ctrl-C was pressed since the last call. */
bool shell_take_interrupt(void);

/* Runs one of the shell's own commands; `words` has at least one. */
typedef bool shell_builtin(struct shell *shell, const word_list *words, struct error *error);

/* NULL for the commands that also work outside the shell. */
shell_builtin *shell_find_builtin(const char *name);
