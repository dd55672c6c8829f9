#include <malloc.h>

#include "ctl/cli/execute.h"

int main(int count, char **words)
{
    /* json-c frees its small objects by the thousand, and merging them later costs more. */
    mallopt(M_MXFAST, 0);
    SCOPED(session_deinit) struct session session = {0};
    return (int)command_execute(&session, MAXIMUM(count - 1, 0), words + (count > 0));
}
