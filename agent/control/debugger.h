/* The thread that owns the debugger API. Any thread may call these. */
#pragma once

#include "agent/control/examine.h"
#include "agent/control/request.h"

/* Also sets up the breakpoints and holds that the variables ask for. */
bool debugger_start(snapshot_saver *save, struct error *error);

/* Requests run in order. */
void debugger_submit(struct request *request);

/* Ends what a connection owns, once its running request is over. */
void debugger_release(owner_id owner);

/* After the lease's deadline has changed. */
void debugger_wake(void);
