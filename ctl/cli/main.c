#include "ctl/cli/execute.h"

int main(int count, char **words)
{
    SCOPED(session_deinit) struct session session = {0};
    return (int)command_execute(&session, MAXIMUM(count - 1, 0), words + (count > 0));
}
