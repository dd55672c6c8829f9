/* Adds the GPU's part to a snapshot that has the host's. The debugger thread only, attached. */
#pragma once

#include "agent/control/request.h"

void sampling_let_run(const struct request *request, int64_t interval);

/* Lets the GPU run for `interval` between the samples, unless a user has it stopped. */
void sampling_take(const struct request *request, uint32_t samples, int64_t interval,
                   bool stacks_only, struct snapshot *snapshot);

/* Of a GPU that is suspended, with no warp moved. */
void sampling_take_one(struct session *session, struct snapshot *snapshot);
