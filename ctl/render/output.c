#include "ctl/render/output.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/prefix.h"
#include "base/scope.h"

enum {
    LINK_LIMIT = 40 /* the kernel's */
};

static bool is_descriptor(const char *resolved)
{
    return fnmatch("/proc/+([0-9])?(/task/+([0-9]))/fd/+([0-9])", resolved, FNM_EXTMATCH) == 0;
}

static void join(const char *directory, const char *name, char path[PATH_MAX])
{
    SCOPED(buffer_deinit) struct buffer joined = {0};
    buffer_printf(&joined, "%s/%s", strcmp(directory, "/") == 0 ? "" : directory, name);
    if (!joined.failed && joined.size < PATH_MAX)
        memcpy(path, joined.data, joined.size + 1);
}

void output_resolve(const char *path, char resolved[PATH_MAX])
{
    snprintf(resolved, PATH_MAX, "%s", path);
    for (int links = 0; links < LINK_LIMIT; links++) {
        SCOPED_FREE char *head = strdup(resolved);
        SCOPED_FREE char *tail = strdup(resolved);
        SCOPED_FREE char *directory = head && tail ? realpath(dirname(head), NULL) : NULL;
        char target[PATH_MAX] = "";
        if (!directory)
            return;
        join(directory, basename(tail), resolved);
        if (is_descriptor(resolved) || readlink(resolved, target, sizeof target - 1) < 0)
            return;
        join(target[0] == '/' ? "/" : directory, target + (target[0] == '/'), resolved);
    }
}

int output_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    char resolved[PATH_MAX];
    output_resolve(path, resolved);
    SCOPED_FREE char *self = realpath("/proc/self", NULL);
    if (!self || !is_descriptor(resolved) || !starts_with(resolved, self) ||
        resolved[strlen(self)] != '/')
        return -1;
    unsigned long number = strtoul(strrchr(resolved, '/') + 1, NULL, 10);
    return (int)MINIMUM(number, INT_MAX);
}

bool output_is_standard(const char *path)
{
    return path && output_descriptor(path) == STDOUT_FILENO;
}

bool output_write(const char *path, const void *bytes, size_t size, struct error *error)
{
    int own = output_descriptor(path);
    if (own >= 0) {
        return (fflush(stdout) == 0 && file_write_descriptor(own, bytes, size)) ||
               fail_errno(error, ERROR_FAILED, "cannot write to %s",
                          own == STDOUT_FILENO ? "standard output" : path);
    }
    char resolved[PATH_MAX];
    output_resolve(path, resolved);
    struct stat about;
    bool exists = stat(path, &about) == 0;
    if (exists && (is_descriptor(resolved) || !S_ISREG(about.st_mode))) {
        SCOPED_CLOSE int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
        return (descriptor >= 0 && file_write_descriptor(descriptor, bytes, size)) ||
               fail_errno(error, ERROR_FAILED, "cannot write %s", path);
    }
    /* Only a link that stat() could follow: the kernel refuses those planted in /tmp. */
    bool linked = exists && lstat(path, &about) == 0 && S_ISLNK(about.st_mode);
    return file_save(linked ? resolved : path, bytes, size, error);
}
