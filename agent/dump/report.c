#include "agent/dump/report.h"

#include <string.h>

#include "agent/dump/announce.h"
#include "agent/dump/folder.h"
#include "agent/dump/programs.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "snapshot/file.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned attempts;
static unsigned saved;
static char *last_path;

static void name_report(const char *directory, struct buffer *path)
{
    folder_name_file(directory, clock_wall(), path);
    LOCKED(&lock);
    buffer_printf(path, "-%u.warpspy", ++attempts);
}

void report_prepare(void)
{
    struct error error;
    char directory[PATH_MAX];
    if (settings.report_directory && !folder_find(directory, &error))
        log_message("reports cannot be saved in WARPSPY_REPORT_DIR: %s", error.message);
    programs_prepare();
}

static bool save(const struct snapshot *snapshot, struct buffer *path, struct error *error)
{
    SPARING_STANDARD_DESCRIPTORS;
    WITHOUT_WRITE_SIGNALS;
    char directory[PATH_MAX];
    if (!folder_find(directory, error))
        return false;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!snapshot_encode(snapshot, &bytes, error))
        return false;
    /* Processes in several containers can have one pid and one host name. */
    for (bool is_saved = false; !is_saved;) {
        buffer_consume(path, path->size);
        name_report(directory, path);
        if (path->failed)
            return fail_memory(error);
        is_saved = file_save_new(path->data, bytes.data, bytes.size, error);
        if (!is_saved && error->code != ERROR_STATE)
            return false;
    }
    folder_remove_oldest(directory, strrchr(path->data, '/') + 1);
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
