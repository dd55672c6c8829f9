#include <malloc.h>
#include <string.h>

#include "ctl/cli/execute.h"
#include "ctl/cli/health_answer.h"
#include "snapshot/file.h"

int main(int count, char **words)
{
    /* json-c frees its small objects by the thousand, and merging them later costs more. */
    mallopt(M_MXFAST, 0);
    if (count > 1 && strcmp(words[1], SNAPSHOT_HEALTH_COMMAND) == 0)
        return health_answer() ? EXIT_STATUS_DONE : EXIT_STATUS_FAILED;
    SCOPED(session_deinit) struct session session = {0};
    return (int)command_execute(&session, MAXIMUM(count - 1, 0), words + (count > 0));
}
