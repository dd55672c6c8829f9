/* Any thread. */
#pragma once

#include <stdint.h>

/* A CUDBGException_t in words, such as "illegal address". Never NULL. */
const char *exception_name(uint32_t code);
