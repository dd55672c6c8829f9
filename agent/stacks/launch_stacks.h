/* Native call stacks of launches, each distinct one kept once and for good. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

struct stack;

/* The calling thread's, without the agent's frames. NULL when 2 MiB of stacks are kept already. */
const struct stack *stack_capture(void);

void stack_describe(const struct stack *stack, struct snapshot_launch *launch);

/* "function+0x1c (object+0x4711)", from malloc. Takes the dynamic loader's lock. */
char *stack_name_address(const void *address);
