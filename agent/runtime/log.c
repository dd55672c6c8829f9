#include "agent/runtime/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/runtime/descriptor.h"
#include "agent/runtime/events.h"
#include "base/parse.h"
#include "base/prefix.h"

enum {
    LINE_LIMIT = 2048, /* within PIPE_BUF: ranks that share a pipe do not tear each other's lines */
    FULL_LOG_WAIT_MILLISECONDS = 50,
    DELETE = 0x7f,
    C1_LEAD = 0xc2, /* with the next two: the UTF-8 form of the 8-bit controls */
    C1_FIRST = 0x80,
    C1_LAST = 0x9f,
};

static struct descriptor standard_error;
static struct descriptor bystander; /* a file that had the number 2 by chance */
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER;
static struct descriptor file;
static struct descriptor shared; /* one of the program's that is the log */
static int shared_at_load = -1;  /* its number, if the variable named it then */
static bool uses_file;
static char *file_path; /* without links, which can come to mean another file; or NULL */

void log_note_standard_error(void)
{
    if (descriptor_number(&bystander) < 0)
        descriptor_borrow(&standard_error, STDERR_FILENO);
}

void log_note_replacement(void)
{
    if (descriptor_number(&standard_error) < 0)
        descriptor_borrow(&bystander, STDERR_FILENO);
}

static bool open_file(const char *path)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    return descriptor_keep(&file, DESCRIPTOR_OPEN(open(path, flags, S_IRUSR | S_IWUSR)));
}

/* After `> FILE` the program writes at an offset of its own, and so over what is appended. */
static void share_offset(void)
{
    struct stat own;
    struct stat other;
    if (fstat(descriptor_number(&file), &own) != 0 || !S_ISREG(own.st_mode))
        return;
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++) {
        if (fstat(number, &other) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino)
            descriptor_borrow(&shared, number);
    }
}

/* -1 for a path that stands for none. */
static int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    uint64_t number;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (starts_with(path, folders[i]) &&
            parse_unsigned(path + strlen(folders[i]), INT_MAX, &number, NULL))
            return (int)number;
    }
    return strcmp(path, "/dev/stdout") == 0 ? STDOUT_FILENO : -1;
}

void log_prepare(const char *path)
{
    shared_at_load = descriptor_named(path);
    /* One that closes on exec was not inherited. */
    if (fcntl(shared_at_load, F_GETFD) == 0)
        descriptor_borrow(&shared, shared_at_load);
}

void log_to_file(const char *path)
{
    int number = path ? descriptor_named(path) : -1;
    if (number != shared_at_load)
        descriptor_borrow(&shared, number);
    if (!path || number >= 0)
        return;
    uses_file = open_file(path);
    if (!uses_file) {
        log_message("cannot open WARPSPY_LOG %s: %m", path);
        return;
    }
    file_path = realpath(path, NULL);
    share_offset();
}

void log_disown(void)
{
    descriptor_close(&file);
}

/* -1 when there is none. */
static int destination(void)
{
    int number = descriptor_number(&shared);
    if (number >= 0 && (fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return number;
    if (!uses_file)
        return descriptor_number(&standard_error);
    number = descriptor_number(&file);
    if (number >= 0 || !file_path)
        return number;
    LOCKED(&file_lock);
    if (descriptor_number(&file) < 0)
        open_file(file_path);
    return descriptor_number(&file);
}

static void replace_controls(char *text)
{
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == C1_LEAD && c[1] >= C1_FIRST && c[1] <= C1_LAST)
            c[0] = c[1] = '?';
        else if (*c < ' ' || *c == DELETE)
            *c = '?';
    }
}

/* Part of a line would fill the file, and the program's next write to it would be its last. */
static bool exceeds_size_limit(int number, size_t size)
{
    struct stat status;
    struct rlimit limit;
    return fstat(number, &status) == 0 && S_ISREG(status.st_mode) &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)status.st_size + size > limit.rlim_cur;
}

static void write_line(const char *line, size_t size)
{
    struct pollfd room = {.fd = destination(), .events = POLLOUT};
    if (room.fd < 0 || exceeds_size_limit(room.fd, size) ||
        poll(&room, 1, FULL_LOG_WAIT_MILLISECONDS) != 1 || room.revents != POLLOUT)
        return;
    WITHOUT_WRITE_SIGNALS;
    (void)!write(destination(), line, size);
}

void log_message(const char *format, ...)
{
    int saved_errno = errno;
    char text[LINE_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    replace_controls(text);

    char line[LINE_LIMIT + sizeof "warpspy[2147483647]: \n"];
    int size = snprintf(line, sizeof line, "warpspy[%d]: %s\n", getpid(), text);
    if (size > 0)
        write_line(line, (size_t)size);

    json_object *event = json_object_new_object();
    json_set_text(event, "message", text);
    events_publish("log", event);
    errno = saved_errno;
}
