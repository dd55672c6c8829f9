#include "agent/runtime/log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/runtime/events.h"

enum {
    LINE_LIMIT = 2048, /* within PIPE_BUF: ranks that share a pipe do not tear each other's lines */
    FULL_LOG_WAIT_MILLISECONDS = 50,
    DELETE = 0x7f,
    C1_LEAD = 0xc2, /* with the next two: the UTF-8 form of the 8-bit controls */
    C1_FIRST = 0x80,
    C1_LAST = 0x9f,
};

static int destination = STDERR_FILENO;

void log_to_file(const char *path)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);
    if (file < 0)
        log_message("cannot open WARPSPY_LOG %s: %m", path);
    else
        destination = file;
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

/* The job's own threads log too, and a reader that has gone must not raise SIGPIPE in them. */
static void write_line(const char *line, size_t size)
{
    struct pollfd room = {.fd = destination, .events = POLLOUT};
    if (poll(&room, 1, FULL_LOG_WAIT_MILLISECONDS) != 1 || room.revents != POLLOUT)
        return;
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (write(destination, line, size) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void log_message(const char *format, ...)
{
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
}
