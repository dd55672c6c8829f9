#include "agent/runtime/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static const int write_signals[] = {SIGPIPE, SIGXFSZ};

static void restore_errno(const int *saved)
{
    errno = *saved;
}

#define KEEPING_ERRNO SCOPED(restore_errno) const int saved_errno_ = errno

/* The flags tell our file from the program's own opening of it, or of its inode's next owner. */
static bool remember(struct descriptor *descriptor, int number, int ignored_flags)
{
    KEEPING_ERRNO;
    struct stat status;
    descriptor->inode = 0;
    if (fstat(number, &status) != 0)
        return false;
    descriptor->number = number;
    descriptor->flags = fcntl(number, F_GETFL);
    descriptor->ignored_flags = ignored_flags;
    descriptor->device = status.st_dev;
    descriptor->inode = status.st_ino;
    return true;
}

bool descriptor_keep(struct descriptor *descriptor, int number)
{
    return remember(descriptor, number, 0);
}

void descriptor_borrow(struct descriptor *descriptor, int number)
{
    /* Any process that shares it can change the other flags. */
    remember(descriptor, number, ~O_ACCMODE);
}

int descriptor_number(const struct descriptor *descriptor)
{
    KEEPING_ERRNO;
    struct stat status;
    uint64_t inode = descriptor->inode;
    int number = descriptor->number;
    bool same = inode && fstat(number, &status) == 0 && status.st_ino == inode &&
                status.st_dev == descriptor->device &&
                !((fcntl(number, F_GETFL) ^ descriptor->flags) & ~descriptor->ignored_flags);
    return same ? number : -1;
}

void descriptor_close(struct descriptor *descriptor)
{
    KEEPING_ERRNO;
    int number = descriptor_number(descriptor);
    descriptor->inode = 0;
    if (number >= 0)
        close(number);
}

unsigned descriptor_plug(void)
{
    KEEPING_ERRNO;
    unsigned plugged = 0;
    for (int number = 0; number <= STDERR_FILENO; number++) {
        int plug = fcntl(number, F_GETFD) < 0 ? open("/", O_PATH | O_CLOEXEC) : -1;
        if (plug > STDERR_FILENO)
            close(plug);
        else if (plug >= 0)
            plugged |= 1U << plug;
    }
    return plugged;
}

void descriptor_unplug(const unsigned *plugged)
{
    KEEPING_ERRNO;
    for (int number = 0; number <= STDERR_FILENO; number++) {
        /* The program may have put something there with dup2. */
        int flags = *plugged & (1U << number) ? fcntl(number, F_GETFL) : -1;
        if (flags >= 0 && (flags & O_PATH))
            close(number);
    }
}

/* Another thread can free one of 0 to 2 after we have looked. */
int descriptor_lift(int number)
{
    if (number < 0 || number > STDERR_FILENO)
        return number;
    int lifted = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    KEEPING_ERRNO;
    close(number);
    return lifted;
}

struct muted_signals descriptor_mute(void)
{
    struct muted_signals before;
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(write_signals); i++)
        sigaddset(&blocked, write_signals[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before.mask);
    sigpending(&before.pending);
    return before;
}

void descriptor_unmute(const struct muted_signals *before)
{
    KEEPING_ERRNO;
    for (size_t i = 0; i < COUNT_OF(write_signals); i++) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, write_signals[i]);
        /* One that was pending already is the program's. */
        if (!sigismember(&before->pending, write_signals[i]))
            sigtimedwait(&one, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before->mask, NULL);
}
