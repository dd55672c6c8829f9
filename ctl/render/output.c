#include "ctl/render/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"

bool output_write(const char *path, const void *bytes, size_t size, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        return (fflush(stdout) == 0 && file_write_descriptor(STDOUT_FILENO, bytes, size)) ||
               fail_errno(error, ERROR_FAILED, "cannot write to standard output");
    }
    struct stat about;
    bool exists = stat(path, &about) == 0;
    if (exists && !S_ISREG(about.st_mode)) {
        SCOPED_CLOSE int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return (descriptor >= 0 && file_write_descriptor(descriptor, bytes, size)) ||
               fail_errno(error, ERROR_FAILED, "cannot write %s", path);
    }
    SCOPED_FREE char *target = exists ? realpath(path, NULL) : NULL;
    return file_save(target ? target : path, bytes, size, error);
}
