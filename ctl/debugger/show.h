/* Stops and frames as text on standard output. Arguments are borrowed. The main thread only. */
#pragma once

#include "base/json.h"

/* describe_stop(), and then the faulting or the focused source line if its file exists here. */
void show_stop(json_object *stop);

/* A result's `thread`, as a line. */
void show_thread(json_object *result);

/* A line of a backtrace. */
void show_frame(json_object *frame);

/* The line that an object's `file` and `line` name, if the file exists here. */
void show_source_line(json_object *place);

/* The result of `continue`. */
void show_resumed(json_object *result);
