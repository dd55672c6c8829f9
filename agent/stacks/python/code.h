/* Copies of Python's code objects, which may be freed or be none at all. Any thread. */
#pragma once

#include "agent/stacks/python/runtime.h"
#include "snapshot/snapshot.h"

struct python_code {
    uint64_t address; /* 0 in an empty one */
    char *function;
    char *file;
    enum snapshot_origin origin;
    bool hidden; /* the interpreter's own, which tracebacks leave out */
    uint32_t first_line;
    struct buffer lines;
    uint64_t copies;
};

/* Fills an empty one, which stays empty on failure. Names are cut at 1,024 characters. */
bool python_code_read(const struct python *python, uint64_t address, struct python_code *code);
void python_code_deinit(struct python_code *code);

/* The line that a frame of this code has reached, or 0. */
uint32_t python_code_line(const struct python *python, const struct python_code *code,
                          const struct python_frame *frame);
