/* Text for a terminal. Names and paths come from the target, so everything is printed through
 * here: control characters other than newline and tab, bidirectional overrides and bytes that are
 * not UTF-8 come out as \x1b or \u202e. The main thread only. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/json.h"

/* Appends `text` in that form; for `json`, every escape is a \u. Any thread. */
void text_escape(const char *text, bool json, struct buffer *out);

/* To standard output. */
void text_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A paragraph of any length after `label`, on one line or wrapped to fit a terminal. */
void text_paragraph(const char *label, const char *text);

/* Lines of text, each after `indent` spaces; at most `limit` of them, and a count of the rest. */
void text_lines(int indent, const char *text, size_t limit);

/* To standard error, on one line, as "warpspy: ...\n". */
void text_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* To standard output, on one line or indented; `value` is borrowed. */
void text_print_json(json_object *value, bool indented);

/* How many characters `size` bytes of UTF-8 hold. */
size_t text_width(const char *text, size_t size);

/* Short forms, returned by value so that they can be used in place: text_duration(t).text. */
struct phrase {
    char text[256];
};

/* Cut short when it does not fit. */
struct phrase text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "train.py" for "/usr/bin/python3 -u jobs/train.py --epochs 3" */
struct phrase text_command(const char *command_line);
/* "250 ms", "42 s", "3 min 5 s" */
struct phrase text_duration(int64_t nanoseconds);
/* Local "14:03:59.120" */
struct phrase text_clock(int64_t wall_time);
/* "2000-01-01 14:03:59 UTC" */
struct phrase text_date(int64_t wall_time);
/* "3.2 MiB" */
struct phrase text_size(uint64_t bytes);
/* "1 warp", "3 warps" */
struct phrase text_count(uint64_t count, const char *noun);
/* "(3,1,0)" */
struct phrase text_index(struct dim3 index);
/* "<<<1000,(32,32)>>>" */
struct phrase text_launch(struct dim3 grid, struct dim3 block);
/* "0-7,9" for a mask of lanes */
struct phrase text_lanes(uint32_t lanes);
/* `text` on one line, with its middle cut out beyond `width` characters. NULL gives "?". */
struct phrase text_fit(const char *text, size_t width);
/* A function's name, mangled or not, without return type and parameters; its template arguments
 * become <...> when they are long. NULL gives "?". */
struct phrase text_function(const char *name);
/* "sync.cuh:18" from an object's `file` and `line`, else "+0x1a0" from its `offset`, else its `pc`
 * or `address`. */
struct phrase text_source(json_object *place);

/* Columns that are as wide as their cells. A zeroed table is empty. */
struct table {
    struct buffer cells;
};

/* Cells are separated by '\t'. Pass the target's text through text_fit() or text_function(), which
 * remove tabs and newlines. */
void table_row(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the rows after `indent` spaces and empties the table. `alignment` has an 'l' or an 'r'
 * for each column; those beyond it are 'l'. An 'n' is an 'r' with one space after it, for a count
 * before its noun. */
void table_print(struct table *table, int indent, const char *alignment);
