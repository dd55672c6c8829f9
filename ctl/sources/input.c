#include "ctl/sources/input.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/prefix.h"
#include "base/scope.h"
#include "ctl/sources/core/core.h"
#include "ctl/sources/records.h"
#include "ctl/sources/stacks/resolve.h"
#include "snapshot/file.h"
#include "snapshot/record_file.h"

enum {
    OPENING_SIZE = 4096
};

#define PACKED ".@(gz|xz|zst|bz2)"

static bool matches(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

enum input_kind input_kind_of_name(const char *path, bool *compressed)
{
    *compressed = matches("*" PACKED, path);
    if (matches("*.warpspy?(" PACKED ")", path))
        return INPUT_SNAPSHOT;
    if (matches("*warpspy-*@(" RECORD_SUFFIX "|" STALL_SUFFIX ")?(" PACKED ")", path))
        return INPUT_RECORD;
    return matches("*.@(core|nvcudmp)?(" PACKED ")", path) ? INPUT_CORE : INPUT_OTHER;
}

enum input_kind input_kind_of_file(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return INPUT_OTHER;
    char opening[OPENING_SIZE] = "";
    SCOPED_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = descriptor < 0 ? -1 : read(descriptor, opening, sizeof opening);
    if (starts_with(opening, SNAPSHOT_MAGIC))
        return matches("*" STALL_SUFFIX, path) ? INPUT_RECORD : INPUT_SNAPSHOT;
    if (record_file_recognize(opening, sizeof opening))
        return INPUT_RECORD;
    bool compressed;
    return size > 0 && core_recognize(opening, (size_t)size)
               ? INPUT_CORE
               : input_kind_of_name(path, &compressed);
}

static bool decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error)
{
    if (size && core_recognize(bytes, size))
        return core_decode(bytes, size, snapshot, error);
    if (record_file_recognize(bytes, size))
        return records_decode(bytes, size, snapshot, error);
    if (!snapshot_decode(bytes, size, snapshot, error))
        return false;
    stacks_resolve(snapshot, 0);
    return true;
}

/* Reads on from a stream's opening. A snapshot is read no further than it takes to see that it
 * does not end where it says, which decoding then reports. */
static bool read_rest(int descriptor, struct buffer *bytes, struct error *error)
{
    if (core_recognize(bytes->data, bytes->size))
        return file_read_descriptor(descriptor, SNAPSHOT_SIZE_LIMIT, bytes, error);
    if (record_file_recognize(bytes->data, bytes->size))
        return file_read_descriptor(descriptor, RECORD_LIMIT, bytes, error);
    size_t total;
    struct error problem;
    if (!snapshot_measure(bytes->data, bytes->size, &total, error))
        return false;
    return file_read_descriptor(descriptor, total + SNAPSHOT_PADDING_LIMIT, bytes, &problem) ||
           problem.code == ERROR_LIMIT || fail(error, problem.code, "%s", problem.message);
}

/* Judges the opening first, so that an endless stream of something else fails at once. */
static bool load_stream(int descriptor, struct snapshot *snapshot, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    struct error problem = {0};
    if (isatty(descriptor))
        return fail(error, ERROR_USAGE, "a terminal is not a snapshot");
    if (!file_read_descriptor(descriptor, OPENING_SIZE, &bytes, &problem)) {
        if (problem.code != ERROR_LIMIT)
            return fail(error, problem.code, "%s", problem.message);
        if (!read_rest(descriptor, &bytes, error))
            return false;
    }
    return decode(bytes.data, bytes.size, snapshot, error);
}

static bool load_descriptor(int descriptor, struct snapshot *snapshot, struct error *error)
{
    struct stat about = {0};
    void *bytes = MAP_FAILED;
    if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode))
        bytes = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return load_stream(descriptor, snapshot, error);
    bool decoded = decode(bytes, (size_t)about.st_size, snapshot, error);
    munmap(bytes, (size_t)about.st_size);
    return decoded;
}

bool input_load(const char *path, struct snapshot *snapshot, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return load_descriptor(STDIN_FILENO, snapshot, error) ||
               fail_prefix(error, "standard input");
    if (!matches("*" PACKED, path) && input_kind_of_file(path) == INPUT_RECORD)
        return records_load(path, NULL, snapshot, error);
    SCOPED_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot open %s",
                          path);
    return load_descriptor(descriptor, snapshot, error) || fail_prefix(error, "%s", path);
}
