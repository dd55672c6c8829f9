/* Source positions from an image's .debug_line, which -lineinfo, -G and Triton write. Strings last
 * as long as the cubin. One thread at a time for each cubin. */
#pragma once

#include "cubin/cubin.h"

enum {
    CUBIN_FRAME_LIMIT = 64 /* a longer inline chain keeps its innermost frames and the last */
};

struct cubin_frame {
    const char *function; /* mangled; "??" for an inlined one whose name is lost */
    const char *file;     /* with its folder; NULL when unknown */
    uint32_t line;        /* 0 when unknown */
    bool inlined;         /* into the next frame */
};

/* What stepping by line compares. */
struct cubin_line {
    const char *file;
    uint32_t line;
    uint32_t depth; /* how many inlined calls deep: 0 in the function's own code */
    bool is_statement;
    uint64_t start; /* the run of instructions around the address with the same frames */
    uint64_t end;
};

/* Writes the frames at `address`, innermost first, and gives their number: 0 outside every loaded
 * function, and 1, with no file, without line information. The last is the real function. For a
 * return address, pass that of the call: one instruction before. */
size_t cubin_frames_at(struct cubin *cubin, uint64_t address, struct cubin_frame *frames,
                       size_t capacity);

/* False when no line covers `address`. */
bool cubin_line_at(struct cubin *cubin, uint64_t address, struct cubin_line *line);
