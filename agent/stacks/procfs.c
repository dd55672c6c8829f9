#include "agent/stacks/procfs.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "agent/runtime/descriptor.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "base/command_line.h"
#include "base/file.h"
#include "base/prefix.h"
#include "base/scope.h"

enum {
    STATE_FIELD = 3, /* of `stat`, as proc(5) numbers them */
    STACK_START_FIELD = 28,
    COMMAND_LIMIT = 64 << 10,
};

struct procfs_path procfs_path(uint32_t pid, const char *format, ...)
{
    struct procfs_path path;
    /* Once the main thread has ended, /proc/self has no memory and no files. */
    const char *own = starts_with(format, "task") ? "self" : "thread-self";
    int length = pid == (uint32_t)getpid() ? sprintf(path.text, "/proc/%s/", own)
                                           : sprintf(path.text, "/proc/%u/", pid);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + length, sizeof path.text - (size_t)length, format, arguments);
    va_end(arguments);
    return path;
}

char *procfs_command(uint32_t pid)
{
    SPARING_STANDARD_DESCRIPTORS;
    SCOPED(buffer_deinit) struct buffer words = {0};
    struct buffer command = {0};
    file_read(procfs_path(pid, "cmdline").text, COMMAND_LIMIT, &words, NULL);
    command_line_describe(&words, settings.keep_arguments, &command);
    return command.data;
}

void procfs_hide_arguments(uint32_t pid, char *name)
{
    char *space = name && !settings.keep_arguments ? strchr(name, ' ') : NULL;
    SCOPED_FREE char *title = space ? process_read_text(procfs_path(pid, "cmdline").text) : NULL;
    if (title && starts_with(title, name))
        *space = '\0';
}

static void append_ids(const char *text, task_ids *ids)
{
    char *rest = NULL;
    for (uint32_t id; (id = (uint32_t)strtoul(text, &rest, 10)); text = rest)
        (void)vector_append(ids, id);
}

void procfs_threads(uint32_t pid, task_ids *ids)
{
    SPARING_STANDARD_DESCRIPTORS;
    DIR *folder = opendir(procfs_path(pid, "task").text);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        append_ids(entry->d_name, ids);
    closedir(folder);
}

bool procfs_children(uint32_t pid, uint32_t thread, task_ids *ids)
{
    SCOPED_FREE char *text = process_read_text(procfs_path(pid, "task/%u/children", thread).text);
    if (text)
        append_ids(text, ids);
    return text;
}

bool procfs_status(uint32_t pid, uint32_t thread, struct procfs_status *status)
{
    SCOPED_FREE char *text = process_read_text(procfs_path(pid, "task/%u/stat", thread).text);
    const char *name = text ? strchr(text, '(') : NULL;
    const char *field = name ? strrchr(name, ')') : NULL;
    if (!field || field[1] != ' ')
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(field - name - 1), name + 1);
    procfs_hide_arguments(pid, status->name);
    status->state = field[2];
    for (int i = STATE_FIELD; field && i <= STACK_START_FIELD; i++)
        field = strchr(field + 1, ' ');
    status->stack_start = field ? strtoull(field, NULL, 10) : 0;
    return true;
}

struct task procfs_task(uint32_t pid, uint32_t thread)
{
    SCOPED_FREE char *text = process_read_text(procfs_path(pid, "task/%u/syscall", thread).text);
    if (!text)
        return (struct task){.state = TASK_UNKNOWN};
    char *rest = NULL;
    struct task task = {.state = TASK_IN_CALL, .call = strtol(text, &rest, 10)};
    if (rest == text)
        return (struct task){.state = TASK_RUNNING};
    for (size_t i = 0; task.call >= 0 && i < TASK_ARGUMENTS; i++)
        task.arguments[i] = strtoull(rest, &rest, 16);
    task.stack_pointer = strtoull(rest, &rest, 16);
    task.pc = strtoull(rest, &rest, 16);
    return task;
}

struct procfs_sleeps procfs_sleeps(uint32_t pid, uint32_t thread)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    SCOPED_FREE char *text = process_read_text(procfs_path(pid, "task/%u/status", thread).text);
    const char *line = text ? strstr(text, key) : NULL;
    if (!line)
        return (struct procfs_sleeps){0};
    return (struct procfs_sleeps){strtoull(line + strlen(key), NULL, 10),
                                  strstr(text, "\nState:\tS")};
}
