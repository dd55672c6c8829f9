#include "agent/dump/record_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "agent/dump/folder.h"
#include "agent/record/store.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/file.h"
#include "ipc/directory.h"
#include "snapshot/file.h"
#include "snapshot/record_file.h"

#define SAVE_PATIENCE (250 * MILLISECOND) /* of an exit */

enum {
    NAME_ATTEMPTS = 16
};

/* Empty for a file that there is not. */
static char record_path[PATH_MAX];
static char link_path[PATH_MAX]; /* in the socket's directory, to a record that is elsewhere */
static char stall_path[PATH_MAX];
static char draft_path[PATH_MAX];

static _Atomic pid_t owner;
static atomic_bool is_saving;
static atomic_bool has_stall;

/* Elsewhere a page fault can wait for a server, or need a new block though the file has one. */
static bool is_safe_to_map(const char *directory)
{
    struct statfs system;
    return directory[0] && statfs(directory, &system) == 0 &&
           (system.f_type == TMPFS_MAGIC || system.f_type == EXT4_SUPER_MAGIC ||
            system.f_type == XFS_SUPER_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC);
}

static void name_file(const char *directory, int64_t time, const char *suffix, char path[PATH_MAX])
{
    SCOPED(buffer_deinit) struct buffer stem = {0};
    folder_name_file(directory, time, &stem);
    if (!directory[0] || stem.failed ||
        snprintf(path, PATH_MAX, "%s%s", stem.data, suffix) >= PATH_MAX)
        path[0] = '\0';
}

/* Containers can share a host name, a pid and a directory, so `time` may have to move on. */
static bool create_record(const char *directory, int64_t *time)
{
    for (int i = 0; i < NAME_ATTEMPTS && is_safe_to_map(directory); i++, *time += SECOND) {
        name_file(directory, *time, RECORD_SUFFIX, record_path);
        if (store_move_to_file(record_path))
            return true;
        if (access(record_path, F_OK) != 0)
            break;
    }
    record_path[0] = '\0';
    return false;
}

static void write_header(void)
{
    struct record_header *header = &store->header;
    header->pid = process.pid;
    header->ranked = process.ranked;
    header->rank = process.ranking.rank;
    header->world_size = process.ranking.world_size;
    header->local_size = process.ranking.local_size;
    header->host = store_text(process.host);
    header->command = store_text(process.command);
    header->stall_path = store_text(stall_path);
    header->started = process.started;
    header->alive = header->moved = clock_now();
    store_view();
    record_file_stamp(header);
}

void record_files_create(void)
{
    /* The thread that calls cuInit may have a small stack. */
    static char reports[PATH_MAX];
    static char sockets[PATH_MAX];
    if (!directory_make(settings.socket_directory, sockets, NULL))
        sockets[0] = '\0';
    if (!folder_find(reports, NULL))
        memcpy(reports, sockets, sizeof reports);
    bool is_apart = strcmp(reports, sockets) != 0;
    if (is_apart && is_safe_to_map(reports))
        folder_remove_oldest(reports, NULL);
    folder_remove_oldest(sockets, NULL);

    int64_t time = process.started;
    if (is_apart && create_record(reports, &time)) {
        name_file(sockets, time, RECORD_SUFFIX, link_path);
        if (symlink(record_path, link_path) != 0)
            link_path[0] = '\0';
    } else {
        create_record(sockets, &time);
    }
    name_file(reports, time, STALL_SUFFIX, stall_path);
    name_file(reports, time, STALL_SUFFIX DRAFT_SUFFIX, draft_path);
    write_header();
    owner = getpid();
}

/* Thousands of ranks may share the directory, and one listing of it is enough. */
void record_files_remove_old(void)
{
    char reports[PATH_MAX];
    if (settings.report_directory && process.ranking.rank == 0 && folder_find(reports, NULL) &&
        !is_safe_to_map(reports))
        folder_remove_oldest(reports, NULL);
}

/* Not file_save(): a sync each time would burden a shared file system, and an exit could not find
 * the draft to remove it. */
static bool replace_stall(const struct buffer *bytes)
{
    WITHOUT_WRITE_SIGNALS;
    char directory[PATH_MAX];
    folder_find(directory, NULL);
    int draft = DESCRIPTOR_OPEN(
        open(draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (draft < 0)
        return false;
    bool written = file_write_descriptor(draft, bytes->data, bytes->size);
    if (close(draft) == 0 && written && rename(draft_path, stall_path) == 0)
        return true;
    unlink(draft_path);
    return false;
}

void record_files_save_stall(const struct snapshot *snapshot)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!snapshot_encode(snapshot, &bytes, NULL))
        return;
    is_saving = true;
    has_stall |= owner && replace_stall(&bytes);
    is_saving = false;
}

void record_files_remove_stall(void)
{
    if (has_stall)
        unlink(stall_path);
    has_stall = false;
}

bool record_files_are_ours(void)
{
    return owner && owner == getpid();
}

static void remove_all(void)
{
    owner = 0;
    for (int64_t deadline = clock_now() + SAVE_PATIENCE; is_saving && clock_now() < deadline;)
        clock_sleep(MILLISECOND);
    if (is_saving) {
        unlink(draft_path);
        has_stall = true;
    }
    record_files_remove_stall();
    unlink(link_path);
    unlink(record_path);
}

void record_files_note_end(enum snapshot_end end, int status)
{
    if (!record_files_are_ours())
        return;
    int saved_errno = errno;
    store->header.alive = clock_now();
    store->header.exit_status = (uint8_t)status;
    store->header.ended = end;
    if (end == SNAPSHOT_END_EXIT && (uint8_t)status == 0)
        remove_all();
    errno = saved_errno;
}
