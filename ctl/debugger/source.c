#include "ctl/debugger/source.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

static bool is_separator(char character)
{
    return character == '/' || character == '\\';
}

static char *copy_folder(const char *folder)
{
    size_t length = strlen(folder);
    while (length > 0 && is_separator(folder[length - 1]))
        length--;
    return strndup(folder, length);
}

bool source_map_add(source_map *map, const char *compiled, const char *local, struct error *error)
{
    SCOPED_FREE char *from = copy_folder(compiled);
    SCOPED_FREE char *to = copy_folder(local);
    struct source_rule *rule = from && to ? vector_push(map) : NULL;
    if (!rule)
        return fail_memory(error);
    rule->folders[SOURCE_COMPILED] = TAKE(from);
    rule->folders[SOURCE_LOCAL] = TAKE(to);
    return true;
}

void source_map_deinit(source_map *map)
{
    vector_each (rule, map) {
        free(rule->folders[SOURCE_COMPILED]);
        free(rule->folders[SOURCE_LOCAL]);
    }
    vector_deinit(map);
}

/* An editor on Windows spells paths with backslashes and a drive letter in either case. */
static bool holds(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    bool has_drive = length >= 2 && folder[1] == ':';
    return (has_drive ? strncasecmp : strncmp)(folder, path, length) == 0 &&
           (is_separator(path[length]) || path[length] == '\0');
}

/* nvcc records /build/out/../a.cu for `nvcc ../a.cu`, which an editor takes for another file. */
static void remove_dots(char *path)
{
    for (char *dot; (dot = strstr(path, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    for (char *dots; path[0] == '/' && (dots = strstr(path, "/../"));) {
        char *parent = memrchr(path, '/', (size_t)(dots - path));
        memmove(parent ? parent : dots, dots + 3, strlen(dots + 3) + 1);
    }
}

bool source_map_apply(const source_map *map, enum source_side side, const char *given,
                      char out[PATH_MAX])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", given);
    remove_dots(path);
    enum source_side other = side == SOURCE_LOCAL ? SOURCE_COMPILED : SOURCE_LOCAL;
    const struct source_rule *best = NULL;
    vector_each (rule, map) {
        if (holds(rule->folders[other], path) &&
            (!best || strlen(rule->folders[other]) > strlen(best->folders[other])))
            best = rule;
    }
    snprintf(out, PATH_MAX, "%s%s", best ? best->folders[side] : "",
             path + (best ? strlen(best->folders[other]) : 0));
    if (best && side == SOURCE_COMPILED) {
        for (char *slash = strchr(out, '\\'); slash; slash = strchr(slash, '\\'))
            *slash = '/';
    }
    return best != NULL;
}

bool source_read(const char *path, struct buffer *text, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, ERROR_NOT_FOUND, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, ERROR_NOT_FOUND, "%s is not a regular file", path);
    return file_read(path, SOURCE_SIZE_LIMIT, text, error);
}

json_object *source_lines(const char *path, int64_t first, int64_t count, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!source_read(path, &text, error))
        return NULL;
    json_object *lines = json_object_new_array();
    char *rest = text.data;
    for (int64_t number = 1; rest && *rest && number < first + count; number++) {
        char *line = strsep(&rest, "\n");
        if (number < first)
            continue;
        line[strcspn(line, "\r")] = '\0';
        json_object *entry = json_push(lines, json_object_new_object());
        json_set_integer(entry, "line", number);
        json_set_text(entry, "text", line);
    }
    return lines;
}
