#include "ctl/command.h"

/* One row for each `const struct command command_NAME`, in the order of --help. */
// clang-format off
#define COMMANDS(ROW)                       \
    /* Starting */                          \
    /* Finding out why it hangs */          \
    /* Stopping */                          \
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
