/* Source files, which may lie elsewhere than where they were compiled. One thread at a time for
 * each map. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "base/json.h"
#include "base/vector.h"

enum {
    SOURCE_SIZE_LIMIT = 64 << 20
};

enum source_side {
    SOURCE_COMPILED, /* as the cubin names it */
    SOURCE_LOCAL,    /* as the user's machine does */
    SOURCE_SIDES,
};

struct source_rule {
    char *folders[SOURCE_SIDES];
};

/* A zeroed map changes nothing. */
typedef VECTOR(struct source_rule) source_map;

bool source_map_add(source_map *map, const char *compiled, const char *local, struct error *error);
void source_map_deinit(source_map *map);

/* Writes the `given` path as `side` names it, by the rule with the longest folder that holds it.
 * Returns whether there was one; otherwise it only loses its "." and "..". */
bool source_map_apply(const source_map *map, enum source_side side, const char *given,
                      char out[PATH_MAX]);

/* Appends a regular file's text. The path comes from the target, so it may name anything. */
bool source_read(const char *path, struct buffer *text, struct error *error);

/* Up to `count` lines from the one numbered `first`, each with `line` and `text`. The caller owns
 * the array. */
json_object *source_lines(const char *path, int64_t first, int64_t count, struct error *error);
