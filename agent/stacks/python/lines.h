/* Python's three encodings of a code object's lines. Any thread. */
#pragma once

#include "base/cursor.h"

/* The line of the instruction `offset` bytes into the bytecode, or 0 when it has none. */
uint32_t python_line(uint32_t minor, struct cursor table, uint32_t first_line, int64_t offset);
