#include "agent/record/store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/runtime/descriptor.h"
#include "base/clock.h"
#include "base/scope.h"
#include "base/table.h"
#include "snapshot/record_file.h"

enum {
    PIECE = 64 << 10,     /* a whole number of pages of any size */
    TEXT_LIMIT = 6 << 20, /* a job that compiles kernels for ever gets no more names */
    ALIGNMENT = 64,       /* threads do not share cache lines */
};

struct record *store;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table texts;
static size_t text_bytes;

static const char *file_path;
static bool can_grow;
static struct descriptor file;
static struct stat file_identity;

static void *map_anonymous(void *place, size_t size)
{
    return mmap(place, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0), -1, 0);
}

bool store_open(struct error *error)
{
    void *memory = map_anonymous(NULL, RECORD_LIMIT);
    if (memory == MAP_FAILED)
        return fail_errno(error, ERROR_LIMIT, "no memory for the record of launches");
    store = memory;
    store->size = sizeof *store;
    return true;
}

/* The program may have closed it. On an overlay, the mapping alone does not keep the lock. */
static int file_number(void)
{
    int number = descriptor_number(&file);
    if (number >= 0 || !file_path)
        return number;
    struct stat found;
    SCOPED_CLOSE int again = DESCRIPTOR_OPEN(open(file_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW));
    bool is_same = again >= 0 && fstat(again, &found) == 0 &&
                   found.st_dev == file_identity.st_dev && found.st_ino == file_identity.st_ino;
    return is_same && record_file_lock(again) && descriptor_keep(&file, again)
               ? scope_take_descriptor(&again)
               : -1;
}

/* A store into a page that has no block behind it would raise SIGBUS on a full disk. */
static bool map_piece(int number, size_t start, size_t end)
{
    WITHOUT_WRITE_SIGNALS;
    if (TEMP_FAILURE_RETRY(fallocate(number, 0, (off_t)start, (off_t)(end - start))) != 0)
        return false;
    char *place = (char *)store + start;
    if (mmap(place, end - start, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, number,
             (off_t)start) == MAP_FAILED) {
        map_anonymous(place, end - start);
        return false;
    }
    store->header.stored = (uint32_t)end;
    return true;
}

/* After one failure the rest is anonymous for good, since it is in use from then on. */
RARE static void grow_file(size_t size)
{
    int saved_errno = errno;
    if (!map_piece(file_number(), store->header.stored, (size + PIECE - 1) / PIECE * PIECE)) {
        store->header.stored_threads = store->threads;
        store->header.stored_streams = store->streams;
        can_grow = false;
    }
    errno = saved_errno;
}

static void forget_parent(void)
{
    map_anonymous(store, RECORD_LIMIT);
    descriptor_close(&file);
}

/* There a store needs new room after each writeback, whatever was allocated. An overlay hides the
 * type of btrfs, but not that it takes this flag on an empty file. */
static bool is_copied_on_write(int number)
{
    int flags = 0;
    if (ioctl(number, FS_IOC_GETFLAGS, &flags) != 0)
        return false;
    flags |= FS_NOCOW_FL;
    return ioctl(number, FS_IOC_SETFLAGS, &flags) == 0 &&
           ioctl(number, FS_IOC_GETFLAGS, &flags) == 0 && flags & FS_NOCOW_FL;
}

bool store_move_to_file(const char *path)
{
    LOCKED(&lock);
    if (store->size != sizeof *store)
        return false;
    SCOPED_CLOSE int number =
        DESCRIPTOR_OPEN(open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (number < 0)
        return false;
    can_grow = record_file_lock(number) && !is_copied_on_write(number) &&
               fstat(number, &file_identity) == 0 &&
               pthread_atfork(NULL, NULL, forget_parent) == 0 && map_piece(number, 0, PIECE);
    store->size = sizeof *store;
    if (!can_grow) {
        unlink(path);
        return false;
    }
    file_path = path;
    descriptor_keep(&file, scope_take_descriptor(&number));
    return true;
}

void store_tend_file(bool touch)
{
    pthread_mutex_lock(&lock);
    int number = file_number();
    pthread_mutex_unlock(&lock);
    if (touch && number >= 0)
        futimens(number, NULL);
}

static void *allocate(size_t size, size_t alignment)
{
    size_t start = (store->size + alignment - 1) / alignment * alignment;
    if (size > RECORD_LIMIT - start)
        return NULL;
    if (can_grow && start + size > store->header.stored)
        grow_file(start + size);
    store->size = (uint32_t)(start + size);
    return (char *)store + start;
}

void *store_allocate(size_t size)
{
    LOCKED(&lock);
    return allocate(size, ALIGNMENT);
}

record_offset store_text(const char *text)
{
    if (!text)
        return 0;
    size_t size = strlen(text) + 1;
    uint64_t key = hash_bytes(text, size);
    LOCKED(&lock);
    char *kept = table_get(&texts, key);
    if (kept && strcmp(kept, text) == 0)
        return store_offset(kept);
    kept = text_bytes + size <= TEXT_LIMIT ? allocate(size, sizeof(uint64_t)) : NULL;
    if (!kept)
        return 0;
    text_bytes += size + sizeof(uint64_t);
    (void)table_set(&texts, key, memcpy(kept, text, size));
    return store_offset(kept);
}

const struct record *store_view(void)
{
    store->wall_offset = clock_to_wall(0);
    return store;
}
