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

bool ranking_read(char *const *environment, uint32_t *rank, uint32_t *world_size)
{
    /* The innermost launcher first: torchrun runs under srun or mpirun, and mpirun under Slurm. */
    static const char *const launchers[][2] = {
        {"RANK", "WORLD_SIZE"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_NTASKS"},
    };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (read_count(environment, launchers[i][0], rank)) {
            read_count(environment, launchers[i][1], world_size);
            return true;
        }
    }
    return false;
}
