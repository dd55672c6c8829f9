/* Adds members to the JSON of reports and findings. Results are borrowed, and NULL is accepted as
 * in base/json.h. Any thread. */
#pragma once

#include "base/json.h"

json_object *add_list(json_object *object, const char *key);
json_object *add_item(json_object *list);
void set_demangled(json_object *object, const char *key, const char *symbol);

/* Appends a finding with no summary, details or notes yet. */
json_object *add_finding(json_object *list, const char *kind, const char *role);

/* These take a format, and append to `notes` and to `details`. The second gives the row. */
#define add_note(object, ...) json_push(json_get(object, "notes"), new_sentence(__VA_ARGS__))
#define add_row(finding, ...) add_row_of(finding, new_sentence(__VA_ARGS__))
json_object *new_sentence(const char *format, ...) __attribute__((format(printf, 1, 2)));
json_object *add_row_of(json_object *finding, json_object *text);

/* A summary follows "Cause: ", so it has no capital or full stop. Advice is a sentence. */
#define summarize(finding, ...) json_set_format(finding, "summary", __VA_ARGS__)
#define advise(finding, ...) json_set_format(finding, "advice", __VA_ARGS__)
