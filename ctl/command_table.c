#include "ctl/command.h"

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
    /* Looking at a stop */                 \
    /* Other ways in */                     \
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
