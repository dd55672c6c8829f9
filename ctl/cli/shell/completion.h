/* What Tab offers in the shell. The main thread only. */
#pragma once

#include "ctl/cli/shell/words.h"
#include "ctl/debugger/debuggee.h"

/* Adds the words that can follow the text `before`: commands, options and function names. It never
 * stops a running GPU. */
void completion_list(struct debuggee *debuggee, const char *before, word_list *candidates);
