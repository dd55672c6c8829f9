#include "agent/dump/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "agent/runtime/descriptor.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/prefix.h"
#include "ipc/directory.h"
#include "snapshot/record_file.h"

/* Nobody has asked for records, and on a tmpfs they take memory. */
enum {
    RECORDS_LIMIT = 128 << 20,
    RECORDS_SHARE = 8, /* at most one part in so many of the file system */
};

/* A report; a dead process's record with its stall snapshot; or such a snapshot alone. */
struct old_file {
    char name[NAME_MAX + 1];
    bool is_record;
    bool is_report;
    int64_t time;
    uint64_t size;
};

typedef VECTOR(struct old_file) old_files;

static bool make_directory(char *path, struct error *error)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
    }
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return fail_errno(error, ERROR_FAILED, "cannot create %s", path);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a directory", path);
    return access(path, W_OK | X_OK) == 0 ||
           fail_errno(error, ERROR_FAILED, "cannot write in %s", path);
}

bool folder_find(char directory[PATH_MAX], struct error *error)
{
    if (!settings.report_directory)
        return directory_make(settings.socket_directory, directory, error);
    if (snprintf(directory, PATH_MAX, "%s", settings.report_directory) >= PATH_MAX)
        return fail(error, ERROR_LIMIT, "the path is longer than %d bytes", PATH_MAX - 1);
    for (size_t length = strlen(directory); length > 1 && directory[length - 1] == '/';)
        directory[--length] = '\0';
    return make_directory(directory, error);
}

void folder_name_file(const char *directory, int64_t time, struct buffer *path)
{
    buffer_printf(path, "%s/warpspy-", directory);
    for (const char *c = process.host; *c; c++)
        buffer_append(path, isalnum((unsigned char)*c) || strchr(".-", *c) ? c : "_", 1);
    buffer_printf(path, "-%u", process.pid);
    if (process.ranked)
        buffer_printf(path, "-rank%u", process.ranking.rank);
    struct clock_date date = clock_date(time);
    buffer_printf(path, "-%04u%02u%02uT%02u%02u%02uZ", date.year, date.month, date.day, date.hour,
                  date.minute, date.second);
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct old_file *)right)->time, ((const struct old_file *)left)->time);
}

static bool is_live(int folder, const char *name)
{
    SCOPED_CLOSE int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return file >= 0 && record_file_is_locked(file);
}

/* What follows the time in a name from folder_name_file, or "". fnmatch would take 20 KiB of the
 * stack of a thread in cuInit. */
static const char *ending_of(const char *name)
{
    static const char form[] = "-00000000T000000Z";
    const char *time_end = strrchr(name, 'Z');
    if (!time_end || !starts_with(name, "warpspy-") || (size_t)(time_end - name) < strlen(form))
        return "";
    const char *time = time_end + 1 - strlen(form);
    for (size_t i = 0; form[i]; i++) {
        if (form[i] != (isdigit((unsigned char)time[i]) ? '0' : time[i]))
            return "";
    }
    return time_end + 1;
}

static bool ends_report(const char *ending)
{
    size_t digits = ending[0] == '-' ? strspn(ending + 1, "0123456789") : 0;
    return digits && (strcmp(ending + 1 + digits, ".warpspy") == 0 ||
                      strcmp(ending + 1 + digits, ".warpspy" DRAFT_SUFFIX) == 0);
}

static bool examine(int folder, const char *name, struct old_file *file)
{
    const char *ending = ending_of(name);
    bool is_stall =
        strcmp(ending, STALL_SUFFIX) == 0 || strcmp(ending, STALL_SUFFIX DRAFT_SUFFIX) == 0;
    file->is_record = strcmp(ending, RECORD_SUFFIX) == 0;
    file->is_report = ends_report(ending);
    struct stat status;
    if (!(is_stall || file->is_record || file->is_report) ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid != geteuid())
        return false;
    if (file->is_record && S_ISLNK(status.st_mode) && faccessat(folder, name, F_OK, 0) != 0 &&
        errno == ENOENT)
        unlinkat(folder, name, 0);
    if (!S_ISREG(status.st_mode) || (file->is_record && is_live(folder, name)))
        return false;
    memcpy(file->name, name, strlen(name) + 1);
    file->time = clock_nanoseconds(status.st_mtim);
    file->size = (uint64_t)status.st_size;

    char other[PATH_MAX];
    record_file_sibling(name, is_stall ? RECORD_SUFFIX : STALL_SUFFIX, other);
    bool has_other = (is_stall || file->is_record) && fstatat(folder, other, &status, 0) == 0;
    file->size += has_other ? (uint64_t)status.st_size : 0;
    return !(is_stall && has_other);
}

static uint64_t room_for_records(int folder)
{
    struct statvfs system;
    bool has_size = fstatvfs(folder, &system) == 0 && system.f_blocks;
    return has_size ? MINIMUM(system.f_blocks * system.f_frsize / RECORDS_SHARE, RECORDS_LIMIT)
                    : RECORDS_LIMIT;
}

static void remove_file(int folder, const struct old_file *file)
{
    char stall[PATH_MAX];
    record_file_sibling(file->name, STALL_SUFFIX, stall);
    if (file->is_record)
        unlinkat(folder, stall, 0);
    unlinkat(folder, file->name, 0);
}

void folder_remove_oldest(const char *directory, const char *new_report)
{
    SPARING_STANDARD_DESCRIPTORS;
    DIR *folder = opendir(directory);
    if (!folder)
        return;
    old_files files = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct old_file file;
        if (examine(dirfd(folder), entry->d_name, &file))
            (void)vector_append(&files, file);
    }
    vector_sort(&files, newest_first);
    uint64_t room = room_for_records(dirfd(folder));
    uint64_t total = 0;
    uint64_t records = 0;
    vector_each (file, &files) {
        records += file->is_record ? file->size : 0;
        bool lacks_room = file->is_record && records > room;
        total += lacks_room ? 0 : file->size;
        bool stays = file->is_report && (!new_report || strcmp(file->name, new_report) == 0);
        if (!stays && (lacks_room || total > settings.report_limit))
            remove_file(dirfd(folder), file);
    }
    vector_deinit(&files);
    closedir(folder);
}
