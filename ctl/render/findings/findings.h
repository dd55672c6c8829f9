/* A process's findings, in words and as the JSON of docs/hangs.md. Text from the target is in it
 * unescaped. Any thread. */
#pragma once

#include "base/json.h"
#include "ctl/analysis/process/diagnosis.h"

/* By enum finding_kind, and then NULL. */
extern const char *const finding_kind_names[];

/* The caller owns the array, which is NULL when out of memory. */
json_object *findings_json(const struct diagnosis *diagnosis);
