/* Where CPython 3.9 to 3.14 keep what a stack is made of. Any thread. */
#pragma once

#include <string.h>

#include "agent/stacks/memory.h"

enum {
    PYTHON_OLDEST = 9,
    PYTHON_NEWEST = 14,
    PYTHON_BLOCK_SIZE = 384, /* holds a thread's, frame's or object's part that the offsets name */
};

/* Members are named structure_member. 0 is "none" where a comment gives versions. */
struct python_offsets {
    uint32_t runtime_interpreters;
    uint32_t runtime_gil; /* to 3.11 */
    uint32_t interpreter_next;
    uint32_t interpreter_threads;
    uint32_t interpreter_gil; /* a pointer; from 3.12 */
    uint32_t gil_holder;
    uint32_t gil_locked;
    uint32_t thread_next;
    uint32_t thread_interpreter;
    uint32_t thread_frame; /* in 3.11 and 3.12, a pointer to a cframe */
    uint32_t thread_handle;
    uint32_t thread_id; /* from 3.12; 3.11.0 leaves the parent's there after a fork */
    uint32_t cframe_frame;
    uint32_t frame_caller;
    uint32_t frame_code;
    uint32_t frame_instruction; /* a pointer from 3.11, an int before */
    uint32_t frame_state;       /* the owner from 3.11; before, whether it executes */
    uint32_t frame_entry;       /* 3.11 */
    uint32_t frame_copy;        /* which copy of the bytecode it runs; free-threaded 3.14 */
    uint32_t frame_locals;
    uint32_t object_type;
    uint32_t code_file;
    uint32_t code_name;
    uint32_t code_first_line;
    uint32_t code_lines;
    uint32_t code_bytecode; /* from 3.11 */
    uint32_t code_copies;   /* free-threaded 3.14 */
    uint32_t code_serial;   /* no two code objects have the same; from 3.12 */
    uint32_t bytes_size;
    uint32_t bytes_data;
    uint32_t string_length;
    uint32_t string_state;
    uint32_t string_ascii_data;
    uint32_t string_wide_data;
};

struct python_layout {
    uint32_t minor;
    uint32_t string_kind_shift;
    struct python_offsets at;
};

/* `version` is as PY_VERSION_HEX, and `runtime` the address of _PyRuntime. False for a version
 * that is not known, and for debug offsets that make no sense. */
bool python_layout_read(struct python_layout *layout, uint32_t version, const struct memory *memory,
                        uint64_t runtime);

/* A member of a structure, or of a copy of it. */
#define PYTHON_MEMBER(type, structure, offset)                                     \
    ({                                                                             \
        type member_;                                                              \
        memcpy(&member_, (const uint8_t *)(structure) + (offset), sizeof member_); \
        member_;                                                                   \
    })

/* From 3.14, a frame's references have tags in their low bits. */
static inline uint64_t python_untag(uint64_t reference)
{
    return reference & ~UINT64_C(7);
}

struct python_frame {
    uint64_t code;        /* 0 in the frame that marks a call from native code, from 3.12 */
    uint64_t instruction; /* as the frame has it */
    uint32_t copy;
};

static inline uint64_t python_frame_code(const struct python_layout *layout, const void *bytes)
{
    enum {
        FIRST_NATIVE_OWNER = 3
    };
    if (PYTHON_MEMBER(uint8_t, bytes, layout->at.frame_state) >= FIRST_NATIVE_OWNER &&
        layout->minor >= 12)
        return 0;
    return python_untag(PYTHON_MEMBER(uint64_t, bytes, layout->at.frame_code));
}

static inline struct python_frame python_frame_decode(const struct python_layout *layout,
                                                      const void *bytes)
{
    const struct python_offsets *at = &layout->at;
    return (struct python_frame){
        .code = python_frame_code(layout, bytes),
        .instruction = layout->minor >= 11 ? PYTHON_MEMBER(uint64_t, bytes, at->frame_instruction)
                                           : PYTHON_MEMBER(uint32_t, bytes, at->frame_instruction),
        .copy = at->frame_copy ? PYTHON_MEMBER(uint32_t, bytes, at->frame_copy) : 0,
    };
}

struct python_string {
    uint64_t length;
    uint32_t width;  /* of a character: 1, 2 or 4 in a real string */
    uint32_t offset; /* of the characters */
    bool indirect;   /* a pointer to them is there instead, as in a subclass of str */
};

static inline struct python_string python_string_decode(const struct python_layout *layout,
                                                        const void *bytes)
{
    enum {
        KIND = 7,
        COMPACT = 8,
        ASCII = 16
    };
    const struct python_offsets *at = &layout->at;
    uint32_t state = PYTHON_MEMBER(uint32_t, bytes, at->string_state) >> layout->string_kind_shift;
    return (struct python_string){
        .length = PYTHON_MEMBER(uint64_t, bytes, at->string_length),
        .width = state & KIND,
        .offset = state & COMPACT && state & ASCII ? at->string_ascii_data : at->string_wide_data,
        .indirect = !(state & COMPACT),
    };
}
