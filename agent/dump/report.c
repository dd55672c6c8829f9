#include "agent/dump/report.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/dump/announce.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "ipc/directory.h"
#include "snapshot/file.h"
#include <stdio.h>

#define REPORT_PATTERN "warpspy-*Z-*.warpspy"

struct old_report {
    char name[NAME_MAX + 1];
    int64_t time;
    uint64_t size;
};

typedef VECTOR(struct old_report) old_reports;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned attempts;
static unsigned saved;
static char *last_path;

static void name_report(const char *directory, struct buffer *path)
{
    buffer_printf(path, "%s/warpspy-", directory);
    for (const char *c = process.host; *c; c++)
        buffer_append(path, isalnum((unsigned char)*c) || strchr(".-", *c) ? c : "_", 1);
    buffer_printf(path, "-%u", process.pid);
    if (process.ranked)
        buffer_printf(path, "-rank%u", process.rank);
    char stamp[sizeof "20260101T000000Z"] = "";
    struct tm parts;
    time_t now = clock_wall() / SECOND;
    if (gmtime_r(&now, &parts))
        (void)strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
    LOCKED(&lock);
    buffer_printf(path, "-%s-%u.warpspy", stamp, ++attempts);
}

static int newest_first(const void *left, const void *right)
{
    return COMPARE(((const struct old_report *)right)->time,
                   ((const struct old_report *)left)->time);
}

static void list_reports(DIR *folder, old_reports *reports)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (fnmatch(REPORT_PATTERN, entry->d_name, 0) != 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) || status.st_uid != geteuid())
            continue;
        struct old_report *report = vector_push(reports);
        if (!report)
            break;
        memcpy(report->name, entry->d_name, strlen(entry->d_name) + 1);
        report->time = clock_nanoseconds(status.st_mtim);
        report->size = (uint64_t)status.st_size;
    }
    if (reports->count)
        qsort(reports->items, reports->count, sizeof *reports->items, newest_first);
}

/* After the new one is safe, which stays whatever its size. */
static void remove_oldest(const char *directory, const char *newest)
{
    DIR *folder = opendir(directory);
    if (!folder)
        return;
    old_reports reports = {0};
    list_reports(folder, &reports);
    uint64_t total = 0;
    vector_each (report, &reports) {
        total += report->size;
        if (total > settings.report_limit && strcmp(report->name, newest) != 0)
            unlinkat(dirfd(folder), report->name, 0);
    }
    vector_deinit(&reports);
    closedir(folder);
}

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

/* Each time, since it may have been removed. */
static bool find_directory(char directory[PATH_MAX], struct error *error)
{
    if (!settings.report_directory)
        return directory_make(settings.socket_directory, directory, error);
    if (snprintf(directory, PATH_MAX, "%s", settings.report_directory) >= PATH_MAX)
        return fail(error, ERROR_LIMIT, "the path is longer than %d bytes", PATH_MAX - 1);
    for (size_t length = strlen(directory); length > 1 && directory[length - 1] == '/';)
        directory[--length] = '\0';
    return make_directory(directory, error);
}

void report_prepare(void)
{
    struct error error;
    char directory[PATH_MAX];
    if (settings.report_directory && !find_directory(directory, &error))
        log_message("reports cannot be saved in WARPSPY_REPORT_DIR: %s", error.message);
    announce_prepare();
}

static bool save(const struct snapshot *snapshot, struct buffer *path, struct error *error)
{
    SPARING_STANDARD_DESCRIPTORS;
    WITHOUT_WRITE_SIGNALS;
    char directory[PATH_MAX];
    if (!find_directory(directory, error))
        return false;
    name_report(directory, path);
    if (path->failed)
        return fail_memory(error);
    if (!snapshot_save(snapshot, path->data, error))
        return false;
    remove_oldest(directory, strrchr(path->data, '/') + 1);
    return true;
}

static void remember(const char *path)
{
    LOCKED(&lock);
    saved++;
    free(last_path);
    last_path = strdup(path);
}

char *report_save(const struct snapshot *snapshot)
{
    struct error error;
    SCOPED(buffer_deinit) struct buffer path = {0};
    bool asks_why =
        strcmp(snapshot->trigger, "watchdog") == 0 || strcmp(snapshot->trigger, "signal") == 0;
    announce_kernels(snapshot);
    if (!save(snapshot, &path, &error)) {
        log_message("%s: cannot save a snapshot: %s", snapshot->trigger, error.message);
        if (asks_why)
            announce_unsaved(snapshot);
        return NULL;
    }
    log_message("%s: saved %s", snapshot->trigger, path.data);
    remember(path.data);
    json_object *event = json_object_new_object();
    json_set_text(event, "trigger", snapshot->trigger);
    json_set_text(event, "path", path.data);
    events_publish("report", event);
    announce_report(path.data, asks_why);
    return strdup(path.data);
}

void report_describe(json_object *object)
{
    LOCKED(&lock);
    json_set_integer(object, "reports", saved);
    json_set_text(object, "last_report", last_path);
}
