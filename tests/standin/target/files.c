/* Commands for what a program does with its descriptors. Each answers with a number. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    DESCRIPTOR_LIMIT = 256
};

static bool opened[DESCRIPTOR_LIMIT];

static int number_at(const struct request *request, size_t position)
{
    return (int)strtol(script_word(request, position), NULL, 0);
}

static int open_file(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
}

static int close_range_of(struct request *request)
{
    int last = request->words[2] ? number_at(request, 2) : DESCRIPTOR_LIMIT - 1;
    for (int number = number_at(request, 1); number <= last; number++)
        close(number);
    return 0;
}

static int note_opened(struct request *request, int number)
{
    if (number < 0 || number >= DESCRIPTOR_LIMIT)
        return EMFILE;
    opened[number] = true;
    request->answer = (uint64_t)number;
    return 0;
}

static int open_one(struct request *request)
{
    return note_opened(request, open_file(script_word(request, 1)));
}

static int open_eventfd(struct request *request)
{
    return note_opened(request, eventfd(0, EFD_NONBLOCK));
}

static int open_sockets(struct request *request)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        return errno;
    return note_opened(request, ends[0]) ?: note_opened(request, ends[1]);
}

/* Fails with the number of one that has been closed or written to. */
static int check_untouched(struct request *request)
{
    (void)request;
    for (int number = 0; number < DESCRIPTOR_LIMIT; number++) {
        eventfd_t value;
        struct stat status;
        if (opened[number] && (fstat(number, &status) != 0 || status.st_size > 0 ||
                               read(number, &value, sizeof value) > 0))
            return number;
    }
    return 0;
}

static int redirect(struct request *request)
{
    const char *path = script_word(request, 1);
    if (script_option(request, "freopen"))
        return freopen(path, "a", stderr) ? 0 : errno;
    SCOPED_CLOSE int saved = script_option(request, "briefly") ? dup(STDERR_FILENO) : -1;
    int file = open_file(path);
    if (dup2(file, STDERR_FILENO) < 0)
        return errno;
    if (file != STDERR_FILENO)
        close(file);
    return saved >= 0 && dup2(saved, STDERR_FILENO) < 0 ? errno : 0;
}

static int change_directory(struct request *request)
{
    return chdir(script_word(request, 1)) == 0 ? 0 : errno;
}

const struct verb file_verbs[] = {
    {"close-descriptors", close_range_of}, {"open", open_one},
    {"open-eventfd", open_eventfd},        {"open-sockets", open_sockets},
    {"untouched", check_untouched},        {"redirect", redirect},
    {"chdir", change_directory},           {0},
};
