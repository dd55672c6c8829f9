#include "ipc/directory.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/prefix.h"
#include "base/scope.h"

static const char *const default_parents[] = {"/tmp", "/dev/shm"};

/* $WARPSPY_DIR without surrounding spaces, nor the trailing "/" or "/." that would make lstat()
 * follow a link. False when it is unset or blank. */
static bool configured_directory(char path[PATH_MAX])
{
    const char *value = getenv(DIRECTORY_VARIABLE);
    snprintf(path, PATH_MAX, "%s", value ? value + strspn(value, " \t\r\n") : "");
    size_t length = strlen(path);
    while (length > 1 &&
           (strchr(" \t\r\n/", path[length - 1]) || strcmp(path + length - 2, "/.") == 0))
        path[--length] = '\0';
    return length > 0;
}

static bool examine(const char *path, struct stat *about, struct error *error)
{
    if (lstat(path, about) != 0)
        return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_DENIED,
                          "socket directory %s", path);
    if (S_ISLNK(about->st_mode))
        return fail(error, ERROR_DENIED, "socket directory %s is a symbolic link", path);
    if (!S_ISDIR(about->st_mode))
        return fail(error, ERROR_DENIED, "socket directory %s is not a directory", path);
    return true;
}

static bool check_private(const char *path, bool any_owner, struct error *error)
{
    struct stat about;
    if (!examine(path, &about, error))
        return false;
    if (!any_owner && about.st_uid != geteuid())
        return fail(error, ERROR_DENIED, "socket directory %s belongs to uid %u, not to uid %u",
                    path, about.st_uid, geteuid());
    if (about.st_mode & (S_IRWXG | S_IRWXO))
        return fail(error, ERROR_DENIED,
                    "socket directory %s has mode %04o, not 0700: set WARPSPY_DIR to a new "
                    "directory, such as one inside it",
                    path, about.st_mode & ALLPERMS);
    return true;
}

/* Whether, as in /tmp, others can look into `path` but cannot replace a directory made there. */
static bool is_safe_parent(const char *path, bool any_owner)
{
    struct stat about;
    return examine(path, &about, NULL) && (about.st_mode & (S_IRWXG | S_IRWXO)) &&
           (any_owner || about.st_uid == geteuid() || about.st_uid == 0) &&
           (!(about.st_mode & (S_IWGRP | S_IWOTH)) || (about.st_mode & S_ISVTX));
}

static bool own_directory_under(const char *parent, char path[PATH_MAX], struct error *error)
{
    return snprintf(path, PATH_MAX, "%s/warpspy-%u", parent, geteuid()) < PATH_MAX ||
           fail(error, ERROR_LIMIT, "the socket directory's path is too long");
}

static bool make_private(const char *path, char directory[PATH_MAX], struct error *error)
{
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return fail_errno(error, ERROR_FAILED, "cannot create socket directory %s", path);
    if (!check_private(path, false, error))
        return false;
    /* Absolute, since the program may change its working directory. */
    if (access(path, W_OK | X_OK) != 0 || !realpath(path, directory))
        return fail_errno(error, ERROR_FAILED, "cannot use socket directory %s", path);
    return true;
}

static bool make_private_under(const char *parent, char directory[PATH_MAX], struct error *error)
{
    char path[PATH_MAX];
    return own_directory_under(parent, path, error) && make_private(path, directory, error);
}

void directory_read_setting(char setting[PATH_MAX])
{
    char absolute[PATH_MAX];
    if (!configured_directory(setting) || setting[0] == '/')
        return;
    SCOPED_FREE char *current = getcwd(NULL, 0);
    if (current && snprintf(absolute, sizeof absolute, "%s/%s", current, setting) < PATH_MAX)
        memcpy(setting, absolute, sizeof absolute);
}

bool directory_make(const char *setting, char directory[PATH_MAX], struct error *error)
{
    if (setting[0]) {
        if (is_safe_parent(setting, false))
            return make_private_under(setting, directory, error);
        return make_private(setting, directory, error);
    }
    struct error first;
    struct error second;
    if (make_private_under(default_parents[0], directory, &first) ||
        make_private_under(default_parents[1], directory, &second))
        return true;
    return fail(error, second.code, "%s; %s; set WARPSPY_DIR to a writable folder", first.message,
                second.message);
}

static void close_stream(DIR **stream)
{
    if (*stream)
        closedir(*stream);
}

static bool visit_under(const char *parent, directory_visitor *visit, void *context,
                        struct error *error)
{
    bool root = geteuid() == 0;
    char path[PATH_MAX];
    if (!root) {
        return own_directory_under(parent, path, error) &&
               (!check_private(path, false, NULL) || visit(path, context, error));
    }
    SCOPED(close_stream) DIR *stream = opendir(parent);
    for (struct dirent *entry; stream && (entry = readdir(stream));) {
        if (starts_with(entry->d_name, "warpspy-") &&
            snprintf(path, sizeof path, "%s/%s", parent, entry->d_name) < PATH_MAX &&
            check_private(path, true, NULL) && !visit(path, context, error))
            return false;
    }
    return true;
}

bool directory_each(directory_visitor *visit, void *context, struct error *error)
{
    bool root = geteuid() == 0;
    char configured[PATH_MAX];
    if (!configured_directory(configured))
        return visit_under(default_parents[0], visit, context, error) &&
               visit_under(default_parents[1], visit, context, error);
    if (is_safe_parent(configured, root))
        return visit_under(configured, visit, context, error);
    struct error problem;
    if (check_private(configured, root, &problem))
        return visit(configured, context, error);
    return problem.code == ERROR_NOT_FOUND || fail(error, problem.code, "%s", problem.message);
}
