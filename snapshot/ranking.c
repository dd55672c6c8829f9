#include "snapshot/ranking.h"

#include <string.h>

#include "base/parse.h"
#include "base/scope.h"

static bool read_count(char *const *environment, const char *name, uint32_t *count)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++) {
        uint64_t value;
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=' &&
            parse_unsigned(*environment + length + 1, INT32_MAX, &value, NULL)) {
            *count = (uint32_t)value;
            return true;
        }
    }
    return false;
}

static bool read_launcher(char *const *environment, struct ranking *ranking)
{
    /* The innermost launcher first: torchrun runs under srun or mpirun, and mpirun under Slurm.
     * Slurm's count is a plain number only in a step of one node. */
    static const char *const launchers[][3] = {
        {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
        {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_TASKS_PER_NODE"},
    };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (read_count(environment, launchers[i][0], &ranking->rank)) {
            read_count(environment, launchers[i][1], &ranking->world_size);
            read_count(environment, launchers[i][2], &ranking->local_size);
            return true;
        }
    }
    return false;
}

bool ranking_read(char *const *environment, struct ranking *ranking)
{
    *ranking = (struct ranking){0};
    bool is_launched = read_launcher(environment, ranking);
    uint32_t local = 0;
    uint32_t node = 0;
    if (read_count(environment, "RANK", &ranking->rank) ||
        !read_count(environment, "LOCAL_RANK", &local) ||
        !read_count(environment, "NODE_RANK", &node))
        return is_launched;

    /* Lightning starts a node's other ranks itself, and they inherit the variables of one task.
     * With a task for each rank, the launcher's numbers agree with the job's own. */
    struct ranking own = {0};
    bool is_known = read_count(environment, "LOCAL_WORLD_SIZE", &own.local_size) || node == 0;
    uint64_t number = (uint64_t)node * own.local_size + local;
    bool agrees = read_count(environment, "WORLD_SIZE", &own.world_size)
                      ? own.world_size == ranking->world_size
                      : !is_known || number == ranking->rank;
    if (agrees && ranking->world_size > 1)
        return true;
    is_known &= number <= INT32_MAX;
    own.rank = (uint32_t)number;
    *ranking = is_known ? own : (struct ranking){0};
    return is_known;
}
