#include "agent/stacks/maps.h"

#include <limits.h>
#include <string.h>

#include "agent/runtime/descriptor.h"
#include "agent/stacks/procfs.h"
#include "base/file.h"
#include "base/scope.h"

enum {
    TEXT_LIMIT = 64 << 20
};

/* "START-END rwxp OFFSET DEVICE INODE PATH". An object's first mapping has offset 0, and a later
 * one has its code; `latest` carries the first to the later. */
static void add_line(struct maps *maps, char *line, struct loaded_object *latest)
{
    struct range range = {.start = strtoull(line, &line, 16)};
    if (*line != '-')
        return;
    range.end = strtoull(line + 1, &line, 16);
    if (strnlen(line, sizeof " rwxp") < sizeof " rwxp")
        return;
    const char *mode = line + 1;
    uint64_t offset = strtoull(line + strlen(" rwxp"), &line, 16);
    const char *path = strchr(line, '/');
    if (mode[1] == 'w')
        (void)vector_append(&maps->writable, range);
    if (path && offset == 0)
        *latest = (struct loaded_object){.range = range, .path = path};
    if (!path || mode[2] != 'x' || !latest->path || strcmp(path, latest->path) != 0)
        return;
    if (!latest->code_start) {
        latest->code_start = range.start;
        if (!vector_append(&maps->objects, *latest))
            return;
    }
    if (maps->objects.count)
        maps->objects.items[maps->objects.count - 1].range.end = range.end;
}

bool maps_read(struct maps *maps, uint32_t pid)
{
    SPARING_STANDARD_DESCRIPTORS;
    if (!file_read(procfs_path(pid, "maps").text, TEXT_LIMIT, &maps->text, NULL))
        return false;
    struct loaded_object latest = {0};
    for (char *rest = maps->text.data; rest;)
        add_line(maps, strsep(&rest, "\n"), &latest);
    char program[PATH_MAX] = "";
    if (readlink(procfs_path(pid, "exe").text, program, sizeof program - 1) < 0)
        return true;
    vector_each (object, &maps->objects) {
        if (!maps->program && strcmp(object->path, program) == 0)
            maps->program = object;
    }
    return true;
}

void maps_deinit(struct maps *maps)
{
    buffer_deinit(&maps->text);
    vector_deinit(&maps->writable);
    vector_deinit(&maps->objects);
}

static int compare(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

const struct range *maps_writable_at(const struct maps *maps, uint64_t address)
{
    if (!maps->writable.count)
        return NULL;
    return bsearch(&address, maps->writable.items, maps->writable.count, sizeof(struct range),
                   compare);
}

struct loaded_object *maps_code_at(const struct maps *maps, uint64_t address)
{
    if (!maps->objects.count || address < maps->objects.items[0].code_start)
        return NULL;
    struct loaded_object *object =
        bsearch(&address, maps->objects.items, maps->objects.count, sizeof *object, compare);
    return object && address >= object->code_start ? object : NULL;
}
