#include "ctl/sources/records.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "ctl/sources/record_merge.h"
#include "ctl/sources/stacks/resolve.h"
#include "ipc/directory.h"
#include "snapshot/file.h"
#include "snapshot/record_file.h"

#define RECENTLY (86400 * SECOND)

/* The lock is asked first, so that a dead process's record is read in its last state. */
static struct record *read_record(const char *path, bool *has_ended, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    SCOPED_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        error_set_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot open %s",
                        path);
        return NULL;
    }
    *has_ended = !record_file_is_locked(file);
    struct record *record = file_read_descriptor(file, RECORD_LIMIT, &bytes, error)
                                ? record_file_decode(bytes.data, bytes.size, error)
                                : NULL;
    if (!record)
        error_prefix(error, "%s", path);
    return record;
}

static bool is_regular(const char *path)
{
    struct stat about;
    return path && stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

static void add_stall(const struct record *record, const char *path, struct snapshot *snapshot)
{
    char beside[PATH_MAX];
    record_file_sibling(path, STALL_SUFFIX, beside);
    const char *found =
        is_regular(beside) ? beside : record_text(record, record->header.stall_path);
    SCOPED(snapshot_deinit) struct snapshot stall = {0};
    struct error problem;
    if (!is_regular(found))
        merge_no_stall(snapshot);
    else if (snapshot_load(found, &stall, &problem))
        merge_stall(snapshot, &stall, record_work(record) == stall.stall_work);
    else
        snapshot_note(snapshot, "There are no stacks: %s.", problem.message);
}

static bool load_record(const char *path, const char *given, struct snapshot *snapshot,
                        struct error *error)
{
    bool has_ended;
    SCOPED_FREE struct record *record = read_record(path, &has_ended, error);
    if (!record)
        return false;
    record_file_describe(record, has_ended, snapshot);
    add_stall(record, given, snapshot);
    if (!has_ended)
        snapshot_note(snapshot, "The process is still alive, and 'warpspy dump' can tell more.");
    return true;
}

static bool load_stall_alone(const char *path, struct snapshot *snapshot, struct error *error)
{
    if (!snapshot_load(path, snapshot, error))
        return false;
    snapshot_note(snapshot, "The process saved this while it stood still. Whether it has ended "
                            "since is not known, because its record is not on this machine.");
    return true;
}

bool records_load(const char *path, const char *report, struct snapshot *snapshot,
                  struct error *error)
{
    char record[PATH_MAX];
    bool loaded;
    if (fnmatch("*" STALL_SUFFIX, path, 0) != 0)
        loaded = load_record(path, path, snapshot, error);
    else if (records_find(path, record))
        loaded = load_record(record, path, snapshot, error);
    else
        loaded = load_stall_alone(path, snapshot, error);
    if (!loaded)
        return false;
    SCOPED(snapshot_deinit) struct snapshot saved = {0};
    struct error problem;
    if (report && snapshot_load(report, &saved, &problem))
        merge_report(snapshot, &saved, report);
    else if (report)
        snapshot_note(snapshot, "A report is left out: %s.", problem.message);
    stacks_resolve(snapshot, 0);
    return true;
}

bool records_decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error)
{
    SCOPED_FREE struct record *record = record_file_decode(bytes, size, error);
    if (!record)
        return false;
    record_file_describe(record, true, snapshot);
    merge_no_stall(snapshot);
    return true;
}

bool records_peek(const char *path, struct snapshot *snapshot, int64_t *started,
                  struct error *error)
{
    bool has_ended;
    SCOPED_FREE struct record *record = read_record(path, &has_ended, error);
    if (!record)
        return false;
    record_file_describe(record, has_ended, snapshot);
    *started = record->header.started;
    return true;
}

struct search {
    char name[PATH_MAX];
    char *found;
};

static bool lacks_record(const char *directory, void *context, struct error *error)
{
    (void)error;
    struct search *search = context;
    return snprintf(search->found, PATH_MAX, "%s/%s", directory, search->name) >= PATH_MAX ||
           !is_regular(search->found);
}

bool records_find(const char *stall, char record[PATH_MAX])
{
    record_file_sibling(stall, RECORD_SUFFIX, record);
    if (is_regular(record))
        return true;
    struct search search = {.found = record};
    record_file_sibling(basename(stall), RECORD_SUFFIX, search.name);
    directory_each(lacks_record, &search, NULL);
    return is_regular(record);
}

static bool add_deaths(const char *directory, void *deaths, struct error *error)
{
    (void)error;
    DIR *folder = opendir(directory);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        SCOPED(buffer_deinit) struct buffer path = {0};
        buffer_printf(&path, "%s/%s", directory, entry->d_name);
        struct death death = {0};
        int64_t started;
        bool counts = fnmatch("*" RECORD_SUFFIX, entry->d_name, 0) == 0 &&
                      realpath(buffer_text(&path), death.path) && is_regular(death.path) &&
                      records_peek(death.path, &death.snapshot, &started, NULL) &&
                      death.snapshot.ended && death.snapshot.last_alive > clock_wall() - RECENTLY;
        if (!counts || !vector_append((death_list *)deaths, death))
            snapshot_deinit(&death.snapshot);
    }
    if (folder)
        closedir(folder);
    return true;
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct death *)right)->snapshot.last_alive,
                   ((const struct death *)left)->snapshot.last_alive);
}

void records_list_deaths(death_list *deaths)
{
    directory_each(add_deaths, deaths, NULL);
    vector_sort(deaths, newest_first);
}

void death_list_deinit(death_list *deaths)
{
    vector_each (death, deaths)
        snapshot_deinit(&death->snapshot);
    vector_deinit(deaths);
}
