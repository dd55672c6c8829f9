/* What `mem` lends to `set`. The main thread only. */
#pragma once

#include "ctl/cli/command.h"

// clang-format off
#define VALUES_MEMORY_OPTIONS                                                                     \
    {"space", 's', "SPACE", "global (default), shared, local, generic, param, constant or code"}, \
    {"bank", 0, "N", "the constant bank"},                                                        \
    {"type", 0, "TYPE", "x32 (default), u8, i64, o16, t8, f16, bf16, f32, f64, char, string"}
// clang-format on

/* `set --address`: writes the arguments as consecutive values. */
bool values_write(struct invocation *invocation, struct error *error);
