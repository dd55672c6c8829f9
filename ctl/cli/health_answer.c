#include "ctl/cli/health_answer.h"

#include <stdio.h>

#include "base/scope.h"
#include "ctl/health/health.h"
#include "ctl/sources/input.h"
#include "snapshot/file.h"

bool health_answer(void)
{
    SCOPED(snapshot_deinit) struct snapshot asked = {0};
    SCOPED(buffer_deinit) struct buffer output = {0};
    if (!input_load("-", &asked, NULL))
        return false;
    health_finish(health_begin(), &asked);
    const struct snapshot answer = {.devices = asked.devices, .notes = asked.notes};
    return snapshot_encode(&answer, &output, NULL) &&
           fwrite(output.data, output.size, 1, stdout) == 1 && fflush(stdout) == 0;
}
