/* What the routine path shares with the handlers of launches. The program's threads. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/record/history.h"

/* Puts a LAUNCH_CONFIGURED call in cuLaunchKernel's words. False when it has no configuration. */
bool launch_spell_out(const struct call *call, word words[LAUNCH_WORDS], word *stream_handle);

/* After the driver has answered the thread's newest launch. */
void launch_account(struct thread *thread, struct stream *stream, const struct work *work,
                    int result);
