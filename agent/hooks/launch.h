/* What the routine path shares with the handlers of launches. The program's threads. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/host/history.h"

/* Reads the handles and sizes of a LAUNCH or LAUNCH_CONFIGURED call. False when it has none. */
bool launch_read(const struct call *call, struct launch *launch);

/* After the driver has answered the thread's newest launch. */
void launch_account(struct thread *thread, struct stream *stream, const struct work *work,
                    int result);
