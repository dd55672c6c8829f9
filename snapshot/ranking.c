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

bool ranking_read(char *const *environment, struct ranking *ranking)
{
    /* The innermost launcher first: torchrun runs under srun or mpirun, and mpirun under Slurm.
     * Slurm's count is a plain number only in a step of one node. */
    static const char *const launchers[][3] = {
        {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
        {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_TASKS_PER_NODE"},
    };
    *ranking = (struct ranking){0};
    uint32_t local = 0;
    uint32_t node = 0;
    uint32_t per_node = 0;
    /* Lightning starts a node's other ranks itself, and they inherit the variables of one task. */
    if (!read_count(environment, "RANK", &ranking->rank) &&
        read_count(environment, "LOCAL_RANK", &local) &&
        read_count(environment, "NODE_RANK", &node)) {
        bool is_known = read_count(environment, "LOCAL_WORLD_SIZE", &per_node) || node == 0;
        uint64_t number = (uint64_t)node * per_node + local;
        if (!is_known || number > INT32_MAX)
            return false;
        *ranking = (struct ranking){.rank = (uint32_t)number, .local_size = per_node};
        read_count(environment, "WORLD_SIZE", &ranking->world_size);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (read_count(environment, launchers[i][0], &ranking->rank)) {
            read_count(environment, launchers[i][1], &ranking->world_size);
            read_count(environment, launchers[i][2], &ranking->local_size);
            return true;
        }
    }
    return false;
}
