/* A test's job, and the report on it. */
#pragma once

#include <string.h>

#include "ctl/render/job/job.h"
#include "ctl/render/text.h"

extern struct job job;
extern json_object *report;

void judging_reset(void);

/* By way of the form in which a node sends it. */
void add_snapshot(const struct snapshot *snapshot);

/* Sets `report`, and gives its text. */
const char *compare(void);

/* A field of the first finding. */
json_object *first(const char *key);
bool first_is(const char *key, const char *value);

size_t count_causes(void);
void assert_says(const char *text, const char *part);
