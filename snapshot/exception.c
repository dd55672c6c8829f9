#include "snapshot/exception.h"

#include "base/scope.h"

/* By number, because the enumerators are renamed and added to from one release to the next. */
static const char *const names[] = {
    [1] = "illegal address",
    [2] = "stack overflow",
    [3] = "hardware stack overflow",
    [4] = "illegal instruction",
    [5] = "out-of-range shared or local address",
    [6] = "misaligned address",
    [7] = "invalid address space",
    [8] = "invalid program counter",
    [9] = "hardware stack overflow",
    [10] = "illegal address",
    [11] = "misaligned address",
    [12] = "assert",
    [13] = "system call error",
    [14] = "illegal address",
    [15] = "system-wide atomic on memory that cannot migrate",
    [16] = "invalid system-wide atomic",
    [17] = "out-of-range cluster address",
    [18] = "access to a cluster's block that is not present",
    [19] = "stack corruption",
    [20] = "illegal tensor memory access",
    [21] = "tensor memory leak",
    [22] = "call that needs a newer driver",
    [23] = "misaligned program counter",
    [24] = "program counter overflow",
    [25] = "misaligned register",
    [26] = "illegal instruction",
    [27] = "illegal instruction parameter",
    [28] = "out-of-range register",
    [29] = "invalid constant address",
    [30] = "illegal address",
    [31] = "invalid barrier arrival",
    [32] = "poisoned cluster data",
    [33] = "call stack error",
    [34] = "access to a block that is not present",
    [35] = "stack overflow",
};

const char *exception_name(uint32_t code)
{
    return code < COUNT_OF(names) && names[code] ? names[code] : "unknown exception";
}
