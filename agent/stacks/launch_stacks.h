/* Native call stacks of launches, each distinct one named once and for good. Any thread. */
#pragma once

#include "snapshot/record.h"

/* The calling thread's, without the agent's frames, as a text of the record. 0 for a new one once
 * 2 MiB of stacks are kept. */
record_offset launch_stack_capture(void);

/* "function+0x1c (object+0x4711)", from malloc. Takes the dynamic loader's lock. */
char *stack_name_address(const void *address);
