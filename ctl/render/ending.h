/* How a process ended, from the `ended` of a report (snapshot/json.h). Any thread. */
#pragma once

#include "ctl/render/text.h"

enum {
    ENDING_ERROR_WIDTH = 60 /* of a sticky error's name */
};

/* "killed or crashed", "aborted", "exit status 1 after CUDA_ERROR_ILLEGAL_ADDRESS" */
struct phrase ending_manner(json_object *ended);

/* "ended (aborted), last alive at 2000-01-01 14:03:59 UTC" */
struct phrase ending_state(json_object *ended);
