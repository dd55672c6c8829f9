/* The methods that save the whole GPU: as a snapshot, or as the driver's core file. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/dump/assemble.h"
#include "agent/runtime/descriptor.h"
#include "agent/server/methods.h"
#include "base/clock.h"
#include "base/parse.h"

enum {
    SAMPLE_LIMIT = 8
};

bool method_dump(struct request *request, struct error *error)
{
    struct dump_options options = {.trigger = "request",
                                   .request = request,
                                   .samples = DUMP_DEFAULT_SAMPLES,
                                   .interval = DUMP_DEFAULT_INTERVAL,
                                   .warps = request->forced};
    bool evidence = true;
    if (!json_read_u32(request->params, "samples", SAMPLE_LIMIT, &options.samples, error) ||
        !json_read_seconds(request->params, "interval", &options.interval, error) ||
        !json_read_boolean(request->params, "evidence", &evidence, error) ||
        !json_read_boolean(request->params, "with_peers", &options.with_peers, error) ||
        !json_read_boolean(request->params, "warps", &options.warps, error))
        return false;
    if (options.samples == 0)
        return fail(error, ERROR_USAGE, "\"samples\" must be from 1 to %d", SAMPLE_LIMIT);
    options.stacks_only = !evidence;
    snapshot_assemble(&options, &request->snapshot);
    return true;
}

static bool read_skipped(json_object *list, unsigned *skipped, struct error *error)
{
    static const char *const names[] = {"global", "shared", "local", "constant"};
    static const unsigned flags[] = {API_SKIP_GLOBAL, API_SKIP_SHARED, API_SKIP_LOCAL,
                                     API_SKIP_CONSTANT};
    if (list && !json_object_is_type(list, json_type_array))
        return fail(error, ERROR_USAGE, "\"skip\" must be a list");
    json_each (item, list) {
        const char *name = item ? json_object_get_string(item) : "";
        size_t i = 0;
        while (i < COUNT_OF(names) && !parse_is_word(name, names[i]))
            i++;
        if (i == COUNT_OF(names))
            return fail(error, ERROR_USAGE, "\"%.40s\" is not global, shared, local or constant",
                        name);
        *skipped |= flags[i];
    }
    return true;
}

/* The file is made first, so that it is private and is known not to be a link or another's. It gets
 * its name only once whole. */
static bool write_core(const char *path, const char *partial, unsigned skipped, struct error *error)
{
    SPARING_STANDARD_DESCRIPTORS;
    WITHOUT_WRITE_SIGNALS;
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a regular file", path);
    unlink(partial);
    int file = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return fail_errno(error, ERROR_FAILED, "the job cannot create %s", partial);
    close(file);
    if (api_write_core(partial, skipped, error) &&
        ((chmod(partial, S_IRUSR | S_IWUSR) == 0 && rename(partial, path) == 0) ||
         fail_errno(error, ERROR_FAILED, "the job cannot write %s", path)))
        return true;
    unlink(partial);
    return false;
}

bool method_core(struct request *request, struct error *error)
{
    const char *path = NULL;
    unsigned skipped = 0;
    if (!json_require(request->params, "path", error) ||
        !json_read_text(request->params, "path", &path, error) ||
        !read_skipped(json_get(request->params, "skip"), &skipped, error) ||
        !request_require_attach(request->session, error))
        return false;
    if (path[0] != '/')
        return fail(error, ERROR_USAGE, "\"path\" must be absolute");
    SCOPED(buffer_deinit) struct buffer partial = {0};
    buffer_printf(&partial, "%s.partial", path);
    if (partial.failed)
        return fail_memory(error);
    struct stat status = {0};
    if (!write_core(path, partial.data, skipped, error))
        return false;
    stat(path, &status);
    json_set_text(request->result, "path", path);
    json_set_integer(request->result, "size", status.st_size);
    return true;
}
