#include "agent/runtime/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>

#include "agent/runtime/descriptor.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/command_line.h"
#include "base/file.h"
#include "base/scope.h"

enum {
    TEXT_LIMIT = 4096,
    COMMAND_READ_LIMIT = 1 << 20,
};

struct process process;

char *process_read_text(const char *path)
{
    SCOPED_CLOSE int file = DESCRIPTOR_OPEN(open(path, O_RDONLY | O_CLOEXEC));
    char text[TEXT_LIMIT];
    ssize_t size = file < 0 ? -1 : read(file, text, sizeof text);
    if (size < 0)
        return NULL;
    while (size > 0 && (text[size - 1] == '\n' || text[size - 1] == '\0'))
        size--;
    for (ssize_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            text[i] = ' ';
    }
    return strndup(text, (size_t)size);
}

void process_identify(void)
{
    static struct utsname system;
    uname(&system);
    static struct buffer command;
    SCOPED(buffer_deinit) struct buffer words = {0};
    file_read("/proc/self/cmdline", COMMAND_READ_LIMIT, &words, NULL);
    command_line_describe(&words, settings.keep_arguments, &command);
    process.pid = (uint32_t)getpid();
    process.host = system.nodename;
    process.command = buffer_text(&command);
    process.started = clock_wall();
    process.ranked = ranking_read(environ, &process.ranking);
}

void process_describe(struct snapshot *snapshot)
{
    snapshot->pid = process.pid;
    snapshot->host = strdup(process.host);
    snapshot->command = strdup(process.command);
    snapshot->ranked = process.ranked;
    snapshot->rank = process.ranking.rank;
    snapshot->world_size = process.ranking.world_size;
    snapshot->started = process.started;
    snapshot->local_size = process.ranking.local_size;
    snapshot->agent_version = strdup(WARPSPY_VERSION);
}

bool process_read_memory(uint64_t address, void *bytes, size_t size)
{
    SCOPED_CLOSE int file = DESCRIPTOR_OPEN(open("/proc/self/mem", O_RDONLY | O_CLOEXEC));
    return pread(file, bytes, size, (off_t)address) == (ssize_t)size;
}
