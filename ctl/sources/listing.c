#include "ctl/sources/listing.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/scope.h"
#include "ctl/sources/input.h"
#include "ctl/sources/records.h"
#include "snapshot/record_file.h"

#define STAMP_LENGTH (sizeof "20260101T000000Z" - 1)
#define RECORD_SLACK (5 * SECOND)
#define STALL_SLACK (660 * SECOND) /* a stall snapshot is renewed within ten minutes */

/* The agent's files are named PROCESS-TIME and then a suffix. */
struct entry {
    char *path;
    size_t process_length; /* of the path, up to TIME; all of it for other names */
    int64_t named_time;
    bool is_record;
    bool is_live;
    bool is_rank;
    int64_t time;  /* its last sign of life; when live, its start */
    int64_t until; /* a report that is later is another process's */
    int64_t moved; /* a report that is earlier is of a wait that has ended */
};

struct survey {
    VECTOR(struct entry) entries;
    bool any_compressed;
};

static void survey_deinit(struct survey *survey)
{
    vector_each (entry, &survey->entries)
        free(entry->path);
    vector_deinit(&survey->entries);
}

static void read_name(struct entry *entry)
{
    const char *name = basename(entry->path);
    const char *end = strrchr(name, 'Z');
    struct tm parts = {0};
    entry->process_length = strlen(entry->path);
    entry->is_rank = strstr(name, "-rank") != NULL;
    if (end && (size_t)(end - name) >= STAMP_LENGTH &&
        strptime(end + 1 - STAMP_LENGTH, "%Y%m%dT%H%M%SZ", &parts)) {
        entry->process_length = (size_t)(end + 1 - STAMP_LENGTH - entry->path);
        entry->named_time = timegm(&parts);
    }
}

/* False for a stall snapshot that is read through the record beside it. */
static bool read_record(struct entry *entry)
{
    char found[PATH_MAX];
    const char *record = entry->path;
    if (fnmatch("*" STALL_SUFFIX, entry->path, 0) == 0) {
        record_file_sibling(entry->path, RECORD_SUFFIX, found);
        if (access(found, F_OK) == 0)
            return false;
        entry->until = entry->time + STALL_SLACK;
        if (!records_find(entry->path, found))
            return true;
        record = found;
    }
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    int64_t started;
    if (records_peek(record, &snapshot, &started, NULL)) {
        entry->is_live = !snapshot.ended;
        entry->is_rank |= snapshot.nccl.communicators.count != 0;
        entry->moved = snapshot.still_since;
        entry->time = entry->is_live ? started : snapshot.last_alive;
        entry->until = MINIMUM(snapshot.time, NEVER - RECORD_SLACK) + RECORD_SLACK;
    }
    return true;
}

static void leave_out(struct listing *listing, const char *path, const char *why)
{
    struct buffer note = {0};
    buffer_printf(&note, "%s is left out: %s.", path, why);
    if (note.failed || !vector_append(&listing->notes, note.data))
        buffer_deinit(&note);
}

static bool survey_file(struct survey *survey, struct listing *listing, const char *directory,
                        const char *name)
{
    bool compressed;
    enum input_kind kind = input_kind_of_name(name, &compressed);
    if (name[0] == '.' || kind == INPUT_OTHER)
        return true;
    SCOPED(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "%s/%s", directory, name);
    if (path.failed)
        return false;
    struct stat about = {0};
    bool exists = stat(path.data, &about) == 0;
    survey->any_compressed |= compressed;
    if (compressed || (exists && !S_ISREG(about.st_mode))) {
        leave_out(listing, path.data,
                  compressed ? "it is compressed, so unpack it first" : "it is not a regular file");
        return true;
    }
    struct entry entry = {.path = path.data,
                          .is_record = kind == INPUT_RECORD,
                          .time = clock_nanoseconds(about.st_mtim)};
    read_name(&entry);
    if (entry.is_record && (!exists || !read_record(&entry)))
        return true;
    if (!vector_append(&survey->entries, entry))
        return false;
    path = (struct buffer){0};
    return true;
}

static int compare_processes(const struct entry *a, const struct entry *b)
{
    int order = memcmp(a->path, b->path, MINIMUM(a->process_length, b->process_length));
    return order ? order : COMPARE(a->process_length, b->process_length);
}

/* A record comes just before its process's reports. */
static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = compare_processes(a, b);
    order = order ? order : COMPARE(a->named_time, b->named_time);
    order = order ? order : COMPARE(b->is_record, a->is_record);
    return order ? order : strverscmp(a->path, b->path);
}

static bool is_report_of(const struct entry *entry, const struct entry *record)
{
    return record->is_record && !entry->is_record && compare_processes(entry, record) == 0 &&
           entry->named_time <= record->until / SECOND;
}

/* When a rank last left a file. Only its record tells that a worker with no number is one. */
static int64_t find_last_rank_time(const struct survey *survey)
{
    int64_t last = 0;
    const struct entry *record = NULL;
    vector_each (entry, &survey->entries) {
        record = entry->is_record ? entry : record;
        if (!entry->is_live &&
            (entry->is_rank || (record && record->is_rank && is_report_of(entry, record))))
            last = MAXIMUM(last, entry->time);
    }
    return last;
}

/* A live rank's record stands in for a report of the newest moment. `last` is its newest report, or
 * the record itself. */
static bool is_needed(const struct entry *record, const struct entry *last, int64_t last_rank_time)
{
    return record->is_rank && record->time <= last_rank_time &&
           (last == record || last->time < MINIMUM(record->moved, last_rank_time - RECORD_SLACK));
}

static bool take_entries(struct listing *listing, struct survey *survey, size_t *live)
{
    vector_sort(&survey->entries, compare_entries);
    int64_t last_rank_time = find_last_rank_time(survey);
    struct entry *end = survey->entries.items + survey->entries.count;
    for (struct entry *entry = survey->entries.items; entry < end; entry++) {
        struct entry *last = entry;
        while (last + 1 < end && is_report_of(last + 1, entry))
            last++;
        *live += entry->is_live;
        if (entry->is_live && !is_needed(entry, last, last_rank_time))
            continue;
        struct listed_file *file = vector_push(&listing->files);
        if (!file)
            return false;
        file->path = TAKE(entry->path);
        file->report = TAKE(last->path);
        listing->records += entry->is_record;
        entry = last;
    }
    return true;
}

bool listing_add_directory(struct listing *listing, const char *path, struct error *error)
{
    DIR *directory = opendir(path);
    if (!directory)
        return fail_errno(error, ERROR_FAILED, "cannot read %s", path);
    SCOPED(survey_deinit) struct survey survey = {0};
    bool added = true;
    for (const struct dirent *entry; added && (entry = readdir(directory));)
        added = survey_file(&survey, listing, path, entry->d_name);
    closedir(directory);
    size_t before = listing->files.count;
    size_t live = 0;
    if (!added || (survey.entries.count && !take_entries(listing, &survey, &live)))
        return fail_memory(error);
    if (listing->files.count > before)
        return true;
    if (live)
        return fail(error, ERROR_NOT_FOUND,
                    "%s holds only the records of processes that are still alive: use 'warpspy "
                    "dump'",
                    path);
    return fail(error, ERROR_NOT_FOUND, "%s holds no .warpspy, .record, .core or .nvcudmp file%s",
                path, survey.any_compressed ? " but compressed ones: unpack them first" : "");
}

bool listing_add_file(struct listing *listing, const char *path, struct error *error)
{
    struct listed_file file = {.path = strdup(path)};
    if (file.path && vector_append(&listing->files, file))
        return true;
    free(file.path);
    return fail_memory(error);
}

bool listing_load(const struct listed_file *file, struct snapshot *snapshot, struct error *error)
{
    return file->report ? records_load(file->path, file->report, snapshot, error)
                        : input_load(file->path, snapshot, error);
}

void listing_deinit(struct listing *listing)
{
    vector_each (file, &listing->files) {
        free(file->path);
        free(file->report);
    }
    vector_each (note, &listing->notes)
        free(*note);
    vector_deinit(&listing->files);
    vector_deinit(&listing->notes);
}
