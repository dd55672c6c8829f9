/* Lines from a terminal through libedit, with history and completion, while another descriptor is
 * served. The main thread only. */
#pragma once

#include "ctl/cli/shell/words.h"

struct prompt;

struct prompt_owner {
    void *context;
    int descriptor;
    /* Called when the descriptor is readable, and at least every few seconds. Returning false ends
     * the input. Call prompt_make_room() before printing. */
    bool (*serve)(void *context);
    /* Adds the words that can follow `before`; those that do not begin as typed are ignored. */
    void (*complete)(void *context, const char *before, word_list *candidates);
};

enum prompt_result {
    PROMPT_LINE,
    PROMPT_INTERRUPTED, /* by a signal; what was typed is dropped */
    PROMPT_END,
};

struct prompt *prompt_create(struct prompt_owner owner, struct error *error);
void prompt_destroy(struct prompt *prompt); /* accepts NULL */

/* `*line` lasts until the next call. */
enum prompt_result prompt_read(struct prompt *prompt, const char **line);

/* Clears the line being typed, which is drawn again afterwards. Accepts NULL. */
void prompt_make_room(struct prompt *prompt);
