#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "ctl/sources/input.h"
#include "ctl/sources/ranks/gather.h"

enum {
    THREAD_LIMIT = 8 /* each holds a whole snapshot */
};

struct reading {
    const struct receiver *receiver;
    VECTOR(char *) paths;
    atomic_size_t failures;
    struct error first_failure;
};

static void reading_deinit(struct reading *reading)
{
    vector_each (path, &reading->paths)
        free(*path);
    vector_deinit(&reading->paths);
}

static bool add_path(struct reading *reading, const char *directory, const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s%s%s", directory, *directory ? "/" : "", name);
    if (!path.failed && vector_append(&reading->paths, path.data))
        return true;
    buffer_deinit(&path);
    return false;
}

static bool add_directory(struct reading *reading, const char *path, struct error *error)
{
    DIR *directory = opendir(path);
    if (!directory)
        return fail_errno(error, ERROR_FAILED, "cannot read %s", path);
    size_t before = reading->paths.count;
    bool added = true;
    bool any_compressed = false;
    for (const struct dirent *entry; added && (entry = readdir(directory));) {
        const char *name = entry->d_name;
        struct stat about;
        bool compressed;
        if (name[0] == '.' || input_kind_of_name(name, &compressed) == INPUT_OTHER)
            continue;
        any_compressed |= compressed;
        if (compressed)
            gather_note(reading->receiver, false,
                        "%s/%s is left out: it is compressed, so unpack it first.", path, name);
        else if (fstatat(dirfd(directory), name, &about, 0) == 0 && !S_ISREG(about.st_mode))
            gather_note(reading->receiver, false, "%s/%s is left out: it is not a regular file.",
                        path, name);
        else
            added = add_path(reading, path, name);
    }
    closedir(directory);
    if (!added)
        return fail_memory(error);
    return reading->paths.count > before ||
           fail(error, ERROR_NOT_FOUND, "%s holds no .warpspy, .core or .nvcudmp file%s", path,
                any_compressed ? " but compressed ones: unpack them first" : "");
}

static void read_file(size_t index, void *context)
{
    struct reading *reading = context;
    const char *path = reading->paths.items[index];
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    const struct receiver *receiver = reading->receiver;
    struct error error;
    if (input_load(path, &snapshot, &error) &&
        receiver->snapshot(receiver->context, &snapshot, path, &error))
        return;
    gather_note(receiver, true, "A file is left out: %s.", error.message);
    if (reading->failures++ == 0)
        reading->first_failure = error;
}

static size_t processor_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                               : THREAD_LIMIT;
}

bool gather_files(const struct receiver *receiver, char *const *paths, struct error *error)
{
    SCOPED(reading_deinit) struct reading reading = {.receiver = receiver};
    for (; *paths; paths++) {
        struct stat status;
        if (stat(*paths, &status) == 0 && S_ISDIR(status.st_mode)) {
            if (!add_directory(&reading, *paths, error))
                return false;
        } else if (!add_path(&reading, "", *paths)) {
            return fail_memory(error);
        }
    }
    gather_each(reading.paths.count, MINIMUM(processor_count(), THREAD_LIMIT), read_file, &reading);
    if (reading.failures == reading.paths.count)
        return fail(error, reading.first_failure.code, "%s", reading.first_failure.message);
    return true;
}
