#pragma once

#include <stdbool.h>

/* First call it once the program's libraries have all used CUDA. Does nothing without an agent. */
void bypass_agent(bool bypass);
