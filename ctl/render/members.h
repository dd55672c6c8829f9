/* Adds members to the JSON of reports and findings. Results are borrowed, and NULL is accepted as
 * in base/json.h. Any thread. */
#pragma once

#include "base/json.h"

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

json_object *add_list(json_object *object, const char *key);
json_object *add_item(json_object *list);
void set_demangled(json_object *object, const char *key, const char *symbol);

/* Appends a finding with no summary, details or notes yet. */
json_object *add_finding(json_object *list, const char *kind, const char *role);

/* These append to `notes` and to `details`. */
void add_note(json_object *object, const char *format, ...) PRINTF_LIKE(2);
json_object *add_row(json_object *finding, const char *format, ...) PRINTF_LIKE(2);

/* A summary follows "Cause: ", so it has no capital or full stop. Advice is a sentence. */
#define summarize(finding, ...) json_set_format(finding, "summary", __VA_ARGS__)
#define advise(finding, ...) json_set_format(finding, "advice", __VA_ARGS__)
