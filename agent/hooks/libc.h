/* The few functions of the C library that the agent stands in front of, each so that the program
 * behaves as it would without the agent. Any thread. */
#pragma once

/* Once, when the agent is loaded. */
void libc_hooks_prepare(void);
