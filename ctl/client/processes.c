#include "ctl/client/processes.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/command_line.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/prefix.h"
#include "base/scope.h"
#include "ipc/variables.h"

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

/* Whether it was started with `run --keep-arguments`. */
static bool keeps_arguments(uint32_t pid)
{
    const char *name = variable_table[VARIABLE_KEEP_ARGUMENTS].name;
    size_t length = strlen(name);
    SCOPED(buffer_deinit) struct buffer text = {0};
    read_proc(pid, "environ", &text);
    bool keeps = false;
    for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1) {
        if (strncmp(text.data + at, name, length) == 0 && text.data[at + length] == '=')
            return parse_switch(text.data + at + length + 1, &keeps, NULL) && keeps;
    }
    return false;
}

bool process_read(uint32_t pid, struct process *process)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    read_proc(pid, "stat", &text);
    const char *after_name = strrchr(buffer_text(&text), ')');
    /* The agent runs a report's commands through a process that shares the job's memory. */
    if (!after_name || starts_with(after_name, ") Z") || strstr(text.data, " (warpspy-report) ") ||
        strstr(text.data, " (warpspy-watch) "))
        return false;
    *process = (struct process){.pid = pid};

    SCOPED(buffer_deinit) struct buffer command = {0};
    read_proc(pid, "cmdline", &text);
    command_line_describe(&text, keeps_arguments(pid), &command);
    snprintf(process->command, sizeof process->command, "%s", buffer_text(&command));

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
