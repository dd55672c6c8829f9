/* The C library's ways to end a program, which the record's files must learn of. */
#pragma once

/* Once, when the agent is loaded. */
void ending_hooks_prepare(void);
