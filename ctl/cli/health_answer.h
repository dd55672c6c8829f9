/* What the agent starts the CLI for when it makes a report. The main thread only. */
#pragma once

#include <stdbool.h>

/* Reads a snapshot from standard input, and writes one with its devices, their health and any notes
 * to standard output. */
bool health_answer(void);
