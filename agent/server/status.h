/* The answers that need only the agent's own records. The caller owns each. Any thread. */
#pragma once

#include "base/json.h"

json_object *status_json(void);
json_object *status_launches_json(size_t limit);
