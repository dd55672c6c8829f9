/* What comes from a process's environment and command line. */
#include <string.h>

#include "base/command_line.h"
#include "ipc/variables.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(buffer_deinit) struct buffer words = {0};
    buffer_append(&words, data, size);
    for (int keep_arguments = 0; keep_arguments < 2; keep_arguments++) {
        SCOPED(buffer_deinit) struct buffer line = {0};
        command_line_describe(&words, keep_arguments, &line);
        REQUIRE(line.size <= COMMAND_LINE_LIMIT && strlen(buffer_text(&line)) == line.size);
    }
    for (enum variable_id id = 0; id < VARIABLE_COUNT; id++) {
        struct error error = {0};
        SCOPED(variable_value_deinit) struct variable_value value = {0};
        if (!variable_parse(id, buffer_text(&words), &value, &error))
            REQUIRE_REASON(error);
    }
    return 0;
}
