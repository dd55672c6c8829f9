#include "ctl/cli/command.h"

/* One row for each `const struct command command_NAME`, in the order of --help. */
// clang-format off
#define COMMANDS(ROW)                       \
    /* Starting */                          \
    ROW(START, run)                         \
    ROW(START, ps)                          \
    ROW(START, status)                      \
    ROW(START, doctor)                      \
    /* Finding out why it hangs */          \
    ROW(HANG, dump)                         \
    ROW(HANG, show)                         \
    ROW(HANG, warps)                        \
    ROW(HANG, launches)                     \
    ROW(HANG, events)                       \
    ROW(HANG, core)                         \
    ROW(HANG, profile)                      \
    /* Stopping */                          \
    ROW(STOP, break)                        \
    ROW(STOP, breakpoints)                  \
    ROW(STOP, delete)                       \
    ROW(STOP, enable)                       \
    ROW(STOP, disable)                      \
    ROW(STOP, wait)                         \
    ROW(STOP, pause)                        \
    ROW(STOP, continue)                     \
    ROW(STOP, step)                         \
    ROW(STOP, stepi)                        \
    ROW(STOP, next)                         \
    ROW(STOP, finish)                       \
    ROW(STOP, until)                        \
    ROW(STOP, attach)                       \
    ROW(STOP, detach)                       \
    ROW(STOP, hold)                         \
    /* Looking at a stop */                 \
    ROW(STATE, contexts)                    \
    ROW(STATE, modules)                     \
    ROW(STATE, functions)                   \
    ROW(STATE, kernels)                     \
    ROW(STATE, focus)                       \
    ROW(STATE, lanes)                       \
    ROW(STATE, bt)                          \
    ROW(STATE, regs)                        \
    ROW(STATE, args)                        \
    ROW(STATE, locals)                      \
    ROW(STATE, print)                       \
    ROW(STATE, mem)                         \
    ROW(STATE, disasm)                      \
    ROW(STATE, list)                        \
    ROW(STATE, set)                         \
    /* Other ways in */                     \
    ROW(OTHER, shell)                       \
    ROW(OTHER, dap)                         \
    /* The end of the table */
// clang-format on

#define DECLARE(section, name) extern const struct command command_##name;
COMMANDS(DECLARE)

#define SECTION_START "Starting"
#define SECTION_HANG "Finding out why it hangs"
#define SECTION_STOP "Stopping"
#define SECTION_STATE "Looking at a stop"
#define SECTION_OTHER "Other ways in"

#define LIST(section, name) {SECTION_##section, &command_##name},
const struct command_row command_table[] = {COMMANDS(LIST){0}};
