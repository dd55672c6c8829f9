#include "ctl/sources/stacks/objects.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "snapshot/identity.h"

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

Dwfl *objects_begin(void)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    return dwfl_begin(&callbacks);
}

/* A snapshot can name anything, and to open a device or a pipe has effects. */
static int open_if_same(const char *path, const char *identity)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || !about.st_size)
        return -1;
    SCOPED_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct elf_opening opening = {0};
    SCOPED_FREE char *found =
        pread(file, &opening, sizeof opening, 0) > 0 ? elf_opening_identity(&opening) : NULL;
    return found && strcmp(found, identity) == 0 ? scope_take_descriptor(&file) : -1;
}

Dwfl_Module *objects_report(Dwfl *session, const struct snapshot_object *object, uint32_t pid)
{
    if (!session || !object->path || !object->identity)
        return NULL;
    SCOPED(buffer_deinit) struct buffer theirs = {0};
    buffer_printf(&theirs, "/proc/%u/root%s", pid, object->path);
    SCOPED_CLOSE int file = pid ? open_if_same(buffer_text(&theirs), object->identity) : -1;
    if (file < 0)
        file = open_if_same(object->path, object->identity);
    Dwfl_Module *module =
        file < 0 ? NULL
                 : dwfl_report_elf(session, object->path, object->path, file, object->start, false);
    if (module)
        scope_take_descriptor(&file);
    return module;
}

const struct snapshot_object *objects_find(const struct snapshot *snapshot, uint32_t process,
                                           uint64_t address)
{
    vector_each (object, &snapshot->objects) {
        if (object->process == process && object->path && address >= object->start &&
            address < object->end)
            return object;
    }
    return NULL;
}
