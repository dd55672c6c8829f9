#include "ctl/sources/launch_stacks.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"

/* A framework's libraries have huge symbol tables, and the verdict should not wait for them. */
#define TIME_BUDGET (300 * MILLISECOND)

enum {
    MAPS_LIMIT = 64 << 20
};

struct object {
    char *name; /* as a frame has it */
    Dwfl *session;
    Dwfl_Module *module; /* NULL when it cannot be read */
};

struct resolver {
    uint32_t pid;
    struct buffer maps;
    VECTOR(struct object) objects;
    json_object *known; /* launches share their frames */
};

/* libdw's own search may ask a debuginfod server. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

/* The process's map has the absolute path, and marks a replaced file with a suffix. */
static void open_object(const struct resolver *resolver, struct object *object)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    const char *maps = buffer_text(&resolver->maps);
    char ending[NAME_MAX + sizeof "/\n"];
    snprintf(ending, sizeof ending, "/%s\n", basename(object->name));
    const char *match = strstr(maps, ending);
    if (!match)
        return;
    const char *line = memrchr(maps, '\n', (size_t)(match - maps));
    const char *start = strchr(line ? line : maps, '/');
    SCOPED(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "/proc/%u/root%.*s", resolver->pid, (int)strcspn(start, "\n"), start);
    object->session = dwfl_begin(&callbacks);
    if (!object->session)
        return;
    object->module =
        dwfl_report_elf(object->session, object->name, buffer_text(&path), -1, 0, false);
    dwfl_report_end(object->session, NULL, NULL);
}

static Dwfl_Module *find_module(struct resolver *resolver, const char *name, size_t length)
{
    vector_each (object, &resolver->objects) {
        if (strlen(object->name) == length && memcmp(object->name, name, length) == 0)
            return object->module;
    }
    struct object object = {.name = strndup(name, length)};
    if (!object.name || !vector_append(&resolver->objects, object)) {
        free(object.name);
        return NULL;
    }
    struct object *added = &resolver->objects.items[resolver->objects.count - 1];
    open_object(resolver, added);
    return added->module;
}

/* Appends nothing when there is nothing to add to the frame. */
static void rewrite(struct resolver *resolver, const char *frame, struct buffer *out)
{
    const char *place = strrchr(frame, '(');
    const char *plus = place ? strrchr(place, '+') : NULL;
    Dwfl_Module *module =
        plus ? find_module(resolver, place + 1, (size_t)(plus - place - 1)) : NULL;
    if (!module)
        return;
    Dwarf_Addr start = 0;
    dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    Dwarf_Addr call = start + strtoull(plus + 1, NULL, 16) - 1; /* before the return address */
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = NULL;
    if (place == frame)
        name = dwfl_module_addrinfo(module, call, &offset, &symbol, NULL, NULL, NULL);
    if (name && offset < symbol.st_size)
        buffer_printf(out, "%s+0x%" PRIx64 " ", name, offset + 1);
    buffer_printf(out, "%s", frame);
    int line = 0;
    const char *file =
        dwfl_lineinfo(dwfl_module_getsrc(module, call), NULL, &line, NULL, NULL, NULL);
    if (file)
        buffer_printf(out, " at %s:%d", basename(file), line);
}

static void resolve_frame(struct resolver *resolver, char **frame, int64_t deadline)
{
    if (!json_get(resolver->known, *frame) && clock_now() < deadline) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        rewrite(resolver, *frame, &text);
        json_set_text(resolver->known, *frame, text.size ? text.data : *frame);
    }
    char *resolved = strdup(json_text(resolver->known, *frame, *frame));
    if (resolved) {
        free(*frame);
        *frame = resolved;
    }
}

void launch_stacks_resolve(struct snapshot *snapshot, uint32_t pid)
{
    SCOPED_JSON json_object *known = json_object_new_object();
    struct resolver resolver = {.pid = pid, .known = known};
    int64_t deadline = clock_now() + TIME_BUDGET;
    char maps[PATH_MAX];
    snprintf(maps, sizeof maps, "/proc/%u/maps", pid);
    vector_each (launch, &snapshot->launches) {
        if (launch->finished || launch->stack.count == 0)
            continue;
        if (!resolver.maps.size && !file_read(maps, MAPS_LIMIT, &resolver.maps, NULL))
            break;
        vector_each (frame, &launch->stack)
            resolve_frame(&resolver, frame, deadline);
    }
    vector_each (object, &resolver.objects) {
        dwfl_end(object->session);
        free(object->name);
    }
    vector_deinit(&resolver.objects);
    buffer_deinit(&resolver.maps);
}
