#include "agent/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/scope.h"

enum {
    TEXT_LIMIT = 4096
};

struct process process;

char *process_read_text(const char *path)
{
    SCOPED_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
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

static bool read_count(const char *variable, uint32_t *count)
{
    const char *text = getenv(variable);
    uint64_t value = 0;
    if (!text || !parse_unsigned(text, INT32_MAX, &value, NULL))
        return false;
    *count = (uint32_t)value;
    return true;
}

/* The innermost launcher first: torchrun runs under srun or mpirun, and mpirun under Slurm. */
static void read_rank(void)
{
    static const char *const launchers[][2] = {
        {"RANK", "WORLD_SIZE"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_NTASKS"},
    };
    for (size_t i = 0; i < COUNT_OF(launchers) && !process.ranked; i++) {
        process.ranked = read_count(launchers[i][0], &process.rank);
        if (process.ranked)
            read_count(launchers[i][1], &process.world_size);
    }
}

void process_identify(void)
{
    static struct utsname system;
    uname(&system);
    const char *command = process_read_text("/proc/self/cmdline");
    process.pid = (uint32_t)getpid();
    process.host = system.nodename;
    process.command = command ? command : "";
    process.started = clock_wall();
    read_rank();
}

void process_describe(struct snapshot *snapshot)
{
    snapshot->pid = process.pid;
    snapshot->host = strdup(process.host);
    snapshot->command = strdup(process.command);
    snapshot->ranked = process.ranked;
    snapshot->rank = process.rank;
    snapshot->world_size = process.world_size;
    snapshot->agent_version = strdup(WARPSPY_VERSION);
}
