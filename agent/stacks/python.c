#include "agent/stacks/python.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/stacks/interpreter.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/scope.h"

#define PYTHON_SIGNAL (SIGRTMAX - 2)
#define FILE_LINK "/memfd:warpspy-python (deleted)"
#define TURN_PATIENCE SECOND

enum {
    TEXT_LIMIT = 256 << 10,
    /* A job that registers again, as after a fork, has several; its handler writes to one. */
    FILE_LIMIT = 16,
};

/* Our own duplicates, so that the job may close its descriptors at any time. */
struct files {
    int descriptors[FILE_LIMIT];
    size_t count;
};

/* Record locks do not keep the threads of one process apart. */
static atomic_flag busy = ATOMIC_FLAG_INIT;

static void files_close(struct files *files)
{
    while (files->count)
        close(files->descriptors[--files->count]);
}

static bool is_stack_file(int descriptor)
{
    char path[sizeof "/proc/self/fd/-2147483648"];
    char link[sizeof FILE_LINK];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    ssize_t size = readlink(path, link, sizeof link);
    return size == sizeof link - 1 && memcmp(link, FILE_LINK, sizeof link - 1) == 0;
}

static bool files_hold(const struct files *files, int descriptor)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->descriptors[i] == descriptor)
            return true;
    }
    return false;
}

static void files_find(struct files *files)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    const struct dirent *entry;
    while (files->count < FILE_LIMIT && (entry = readdir(directory))) {
        char *end;
        int descriptor = (int)strtol(entry->d_name, &end, 10);
        if (*end || files_hold(files, descriptor) || !is_stack_file(descriptor))
            continue;
        int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (copy >= 0 && is_stack_file(copy))
            files->descriptors[files->count++] = copy;
        else if (copy >= 0)
            close(copy);
    }
    closedir(directory);
}

static bool wait_a_little(int64_t deadline)
{
    clock_sleep(MILLISECOND);
    return clock_now() < deadline;
}

static bool file_empty(int descriptor)
{
    return ftruncate(descriptor, 0) == 0 && lseek(descriptor, 0, SEEK_SET) == 0;
}

/* Forked processes share the file and its offset, so they take turns. Closing ends the turn. */
static bool file_claim(int descriptor, int64_t deadline)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    while (fcntl(descriptor, F_SETLK, &whole) != 0) {
        if (!wait_a_little(deadline))
            return false;
    }
    return file_empty(descriptor);
}

static void file_drain(int descriptor, struct buffer *text)
{
    off_t written = lseek(descriptor, 0, SEEK_CUR);
    if (written <= 0)
        return;
    size_t size = MINIMUM((size_t)written, TEXT_LIMIT);
    void *bytes = buffer_extend(text, size);
    if (!bytes || pread(descriptor, bytes, size, 0) != (ssize_t)size)
        text->failed = true;
    if (written > TEXT_LIMIT)
        buffer_printf(text, "\n[cut short at %d KiB]\n", TEXT_LIMIT >> 10);
    file_empty(descriptor);
}

static bool signal_is_handled(void)
{
    struct sigaction action;
    return sigaction(PYTHON_SIGNAL, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN;
}

/* The handler runs here, before this returns, so no call of the job's is interrupted. */
static void run_handler(void)
{
    sigset_t only;
    sigset_t before;
    sigemptyset(&only);
    sigaddset(&only, PYTHON_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &only, &before);
    /* Asked at the last moment: without a handler the signal would end the job. */
    if (signal_is_handled())
        raise(PYTHON_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Python lists the helper as a thread without frames. */
static void omit_thread(char *text, pthread_t thread)
{
    char heading[sizeof "Thread 0x0123456789abcdef"];
    snprintf(heading, sizeof heading, "Thread 0x%016lx", (unsigned long)thread);
    char *start = text ? strstr(text, heading) : NULL;
    const char *end = start ? strstr(start, "\n\n") : NULL;
    if (end)
        memmove(start, end + 2, strlen(end + 2) + 1);
}

static void collect(struct buffer *text, int64_t deadline)
{
    SCOPED(files_close) struct files files = {0};
    files_find(&files);
    if (files.count == 0)
        return;
    for (size_t i = 0; i < files.count; i++) {
        if (!file_claim(files.descriptors[i], deadline))
            return;
    }
    pthread_t helper;
    if (interpreter_hold(&helper))
        run_handler();
    interpreter_release();
    for (size_t i = 0; i < files.count; i++)
        file_drain(files.descriptors[i], text);
    omit_thread(text->failed ? NULL : text->data, helper);
}

char *python_stacks(void)
{
    if (!signal_is_handled())
        return NULL;
    int64_t deadline = clock_now() + TURN_PATIENCE;
    while (atomic_flag_test_and_set(&busy)) {
        if (!wait_a_little(deadline))
            return NULL;
    }
    SCOPED(buffer_deinit) struct buffer text = {0};
    collect(&text, deadline);
    atomic_flag_clear(&busy);
    return text.failed ? NULL : TAKE(text.data);
}
