/* Finds the CPython in a process. Any thread. */
#pragma once

#include "agent/stacks/exports.h"
#include "agent/stacks/maps.h"
#include "agent/stacks/python/layout.h"

struct python {
    const struct memory *memory;
    struct python_layout layout;
    uint64_t runtime;                   /* &_PyRuntime */
    uint64_t code_type;                 /* &PyCode_Type */
    uint32_t version;                   /* as PY_VERSION_HEX; 0 before 3.9 */
    const struct loaded_object *object; /* the program, or libpython */
    struct exports exports;             /* that object's */
};

enum python_search {
    PYTHON_ABSENT,
    PYTHON_UNKNOWN, /* `version` and `object` are set, and its stacks cannot be read */
    PYTHON_FOUND,
};

/* The result points into both `memory` and `maps`. */
enum python_search python_find(struct python *python, const struct memory *memory,
                               const struct maps *maps);
