/* The pieces that pages are made of. Each appends to `page` and borrows the rest. Any thread. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* Appends `template`, which is trusted markup, with each %s replaced by an escaped string (NULL
 * gives nothing) and each %zu by a size_t. It knows no other conversion. */
void markup(struct buffer *page, const char *template, ...) __attribute__((format(printf, 2, 3)));

/* The number in the class of a group's colour. */
size_t markup_colour(size_t group);

/* A list of the sentences in an array. */
void markup_notes(struct buffer *page, json_object *notes);

/* A section for each of a report's findings, then one for its notes. */
void markup_verdict(struct buffer *page, json_object *report);

/* A stack, innermost first, with each source line's text where its file can be read here. */
void markup_frames(struct buffer *page, json_object *frames);

/* The text of that line, where the file is source code that can be read here. */
void markup_source_line(struct buffer *page, const char *path, size_t number);

/* A report's host threads with their stacks. */
void markup_threads(struct buffer *page, json_object *report);

/* The map of SMs beside the groups of warps. */
void markup_warps(struct buffer *page, json_object *report);

/* Kernels, devices, launches and the host side. */
void markup_tables(struct buffer *page, json_object *report);

/* All the sections of one process's report. */
void markup_process(struct buffer *page, json_object *report);

/* A job's waits, and its merged stacks. */
void markup_waits(struct buffer *page, json_object *job);
void markup_stack_tree(struct buffer *page, json_object *stacks);

/* All the sections of a job's report. */
void markup_job(struct buffer *page, json_object *job);
