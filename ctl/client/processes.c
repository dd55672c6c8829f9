#include "ctl/client/processes.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/scope.h"

enum {
    PROC_FILE_LIMIT = 64 << 20
};

/* Leaves `text` empty for a file that is gone or private. */
static void read_proc(uint32_t pid, const char *name, struct buffer *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    buffer_consume(text, text->size);
    file_read(path, PROC_FILE_LIMIT, text, NULL);
}

bool process_read(uint32_t pid, struct process *process)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    read_proc(pid, "stat", &text);
    const char *after_name = strrchr(buffer_text(&text), ')');
    if (!after_name || strncmp(after_name, ") Z", strlen(") Z")) == 0)
        return false;
    *process = (struct process){.pid = pid};

    read_proc(pid, "cmdline", &text);
    for (size_t i = 0; i + 1 < MINIMUM(text.size, sizeof process->command); i++)
        process->command[i] = (char)(text.data[i] ? text.data[i] : ' ');

    read_proc(pid, "maps", &text);
    process->has_driver = strstr(buffer_text(&text), "/libcuda.so");
    process->has_agent = strstr(buffer_text(&text), "/libwarpspy.so");
    return true;
}

void processes_with_driver(process_list *processes, int64_t deadline)
{
    DIR *stream = opendir("/proc");
    if (!stream)
        return;
    for (struct dirent *entry; (entry = readdir(stream)) && clock_now() < deadline;) {
        uint64_t pid;
        struct process process;
        if (parse_unsigned(entry->d_name, INT32_MAX, &pid, NULL) &&
            process_read((uint32_t)pid, &process) && process.has_driver)
            vector_append(processes, process);
    }
    closedir(stream);
}

const char *process_absence(const struct process *process)
{
    if (!process->has_agent)
        return "it was not started with 'warpspy run' or LD_PRELOAD";
    if (!process->has_driver)
        return "it has not used CUDA yet";
    return "it has not called cuInit yet, is disabled, or uses another WARPSPY_DIR";
}
