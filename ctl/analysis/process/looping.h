/* Whether each thread's loops near their end, or never will. One thread at a time. */
#pragma once

#include "ctl/analysis/process/position.h"

/* For threads that have been compared: sets their `advance`, and makes those STATE_ENDLESS whose
 * loops are. */
void threads_examine_loops(thread_list *threads, const struct replay *replay);
