#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/scope.h"

enum {
    READ_CHUNK = 64 << 10
};

bool file_read_descriptor(int descriptor, size_t limit, struct buffer *out, struct error *error)
{
    struct stat about;
    size_t expected = fstat(descriptor, &about) == 0 ? (size_t)about.st_size : 0;
    size_t total = 0;
    while (total <= limit && expected <= limit) {
        size_t room = READ_CHUNK + (total ? 0 : expected);
        char *space = buffer_extend(out, room);
        if (!space)
            return fail_memory(error);
        ssize_t count = read(descriptor, space, room);
        size_t received = count > 0 ? (size_t)count : 0;
        out->size -= room - received;
        out->data[out->size] = '\0';
        total += received;
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return fail_errno(error, ERROR_FAILED, "cannot read");
    }
    return fail(error, ERROR_LIMIT, "larger than the limit of %zu bytes", limit);
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    SCOPED_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot open %s",
                          path);
    return file_read_descriptor(descriptor, limit, out, error) || fail_prefix(error, "%s", path);
}

bool file_write_descriptor(int descriptor, const void *bytes, size_t size)
{
    const char *next = bytes;
    while (size) {
        ssize_t count = write(descriptor, next, size);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return false;
        next += count;
        size -= (size_t)count;
    }
    return true;
}

static bool check_destination(const char *path, size_t size, struct error *error)
{
    struct stat about;
    if (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return fail(error, ERROR_FAILED, "cannot write %s: it is not a regular file", path);
    /* Writing past this limit would raise SIGXFSZ, which ends the process. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return fail(error, ERROR_LIMIT, "cannot write %s: %zu bytes exceed ulimit -f", path, size);
    return true;
}

static bool finish_draft(int descriptor, const char *draft, const char *path, const void *bytes,
                         size_t size, struct error *error)
{
    if (descriptor < 0)
        return fail_errno(error, ERROR_FAILED, "cannot write %s", path);
    /* Synced, because a stuck node is often reset next, and NFS reports a full disk only then. */
    if (file_write_descriptor(descriptor, bytes, size) &&
        (fdatasync(descriptor) == 0 || errno == EINVAL) && rename(draft, path) == 0)
        return true;
    error_set_errno(error, ERROR_FAILED, "cannot write %s", path);
    unlink(draft);
    return false;
}

bool file_save(const char *path, const void *bytes, size_t size, struct error *error)
{
    if (!check_destination(path, size, error))
        return false;
    const char *slash = strrchr(path, '/');
    int directory_length = slash ? (int)(slash + 1 - path) : 0;
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%.*s.warpspy-XXXXXX", directory_length, path) >= PATH_MAX)
        return fail(error, ERROR_LIMIT, "cannot write %.200s...: the path is too long", path);

    SCOPED_CLOSE int descriptor = mkostemp(draft, O_CLOEXEC);
    return finish_draft(descriptor, draft, path, bytes, size, error);
}

bool file_save_new(const char *path, const void *bytes, size_t size, struct error *error)
{
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s" DRAFT_SUFFIX, path) >= PATH_MAX)
        return fail(error, ERROR_LIMIT, "cannot write %.200s...: the path is too long", path);
    if (!check_destination(path, size, error))
        return false;
    /* The draft is the lock on the name, since some file systems have no link(). */
    SCOPED_CLOSE int descriptor =
        open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0 ? errno != EEXIST : access(path, F_OK) != 0)
        return finish_draft(descriptor, draft, path, bytes, size, error);
    if (descriptor >= 0)
        unlink(draft);
    return fail(error, ERROR_STATE, "cannot write %s: the name is taken", path);
}
