/* tests/python/layout.c checks each table against that version's headers. */
#include "agent/stacks/python/layout.h"

#include "base/scope.h"

#define DEBUG_COOKIE "xdebugpy"

enum {
    RELEASE_CANDIDATE = 0xc, /* layouts are fixed from then on */
    DEBUG_WORDS = 81,
    DEBUG_FREE_THREADED = 2,
    DEBUG_GIL_IN_13 = 15, /* the holder's and the flag's offsets count from the interpreter */
    DEBUG_GIL_IN_14 = 16,
    FIRST_LINE_TO_SERIAL = 24,
    ASCII_TO_WIDE = 16,
};

// clang-format off
#define COMMON_TO_12 \
    .gil_holder = 8, .gil_locked = 16, .thread_next = 8, .thread_interpreter = 16, \
    .object_type = 8, .bytes_size = 16, .bytes_data = 32, .string_length = 16, .string_state = 32
#define COMMON_TO_10 COMMON_TO_12, \
    .runtime_interpreters = 32, .runtime_gil = 352, .interpreter_threads = 8, \
    .thread_frame = 24, .thread_handle = 176, .frame_caller = 24, .frame_code = 32, \
    .code_file = 104, .code_name = 112, .code_first_line = 40, .code_lines = 120, \
    .string_ascii_data = 48, .string_wide_data = 72

static const struct python_offsets tables[] = {
    [9 - PYTHON_OLDEST] = {COMMON_TO_10,
        .frame_instruction = 104, .frame_state = 116, .frame_locals = 360},
    [10 - PYTHON_OLDEST] = {COMMON_TO_10,
        .frame_instruction = 96, .frame_state = 108, .frame_locals = 352},
    [11 - PYTHON_OLDEST] = {COMMON_TO_12,
        .runtime_interpreters = 40, .runtime_gil = 360, .interpreter_threads = 16,
        .thread_frame = 56, .thread_handle = 152, .cframe_frame = 8,
        .frame_caller = 48, .frame_code = 32, .frame_instruction = 56, .frame_state = 69,
        .frame_entry = 68, .frame_locals = 72,
        .code_file = 112, .code_name = 120, .code_first_line = 72, .code_lines = 136,
        .code_bytecode = 184, .string_ascii_data = 48, .string_wide_data = 72},
    [12 - PYTHON_OLDEST] = {COMMON_TO_12,
        .runtime_interpreters = 40, .interpreter_threads = 72, .interpreter_gil = 384,
        .thread_frame = 56, .thread_handle = 136, .thread_id = 144,
        .frame_caller = 8, .frame_instruction = 56, .frame_state = 70, .frame_locals = 72,
        .code_file = 112, .code_name = 120, .code_first_line = 68, .code_lines = 136,
        .code_bytecode = 192, .code_serial = 92, .string_ascii_data = 40, .string_wide_data = 56},

    /* From here on the runtime begins with its own offsets, and these say which word has each. */
    [13 - PYTHON_OLDEST] = {
        .runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
        .interpreter_gil = 14, .gil_locked = 17, .gil_holder = 18,
        .thread_next = 21, .thread_interpreter = 22, .thread_frame = 23, .thread_handle = 24,
        .thread_id = 25,
        .frame_caller = 29, .frame_code = 30, .frame_instruction = 31, .frame_locals = 32,
        .frame_state = 33,
        .code_file = 35, .code_name = 36, .code_lines = 38, .code_first_line = 39,
        .code_bytecode = 43, .object_type = 45, .bytes_size = 65, .bytes_data = 66,
        .string_state = 68, .string_length = 69, .string_ascii_data = 70},
    [14 - PYTHON_OLDEST] = {
        .runtime_interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,
        .interpreter_gil = 15, .gil_locked = 18, .gil_holder = 19,
        .thread_next = 24, .thread_interpreter = 25, .thread_frame = 26, .thread_handle = 27,
        .thread_id = 28,
        .frame_caller = 32, .frame_code = 33, .frame_instruction = 34, .frame_locals = 35,
        .frame_state = 36, .frame_copy = 38,
        .code_file = 40, .code_name = 41, .code_lines = 43, .code_first_line = 44,
        .code_bytecode = 48, .code_copies = 49, .object_type = 51, .bytes_size = 75,
        .bytes_data = 76, .string_state = 78, .string_length = 79, .string_ascii_data = 80},
};
// clang-format on

/* Readers copy a block, and take members from it unchecked. */
static bool fits_blocks(const struct python_offsets *at)
{
    for (size_t i = offsetof(struct python_offsets, gil_holder); i < sizeof *at;
         i += sizeof(uint32_t)) {
        if (PYTHON_MEMBER(uint32_t, at, i) > PYTHON_BLOCK_SIZE - sizeof(uint64_t))
            return false;
    }
    return true;
}

static bool look_up_debug_offsets(struct python_layout *layout, const struct memory *memory,
                                  uint64_t runtime)
{
    struct python_offsets *at = &layout->at;
    uint64_t words[DEBUG_WORDS];
    if (!memory_read(memory, runtime, words, sizeof words) ||
        memcmp(words, DEBUG_COOKIE, strlen(DEBUG_COOKIE)) != 0)
        return false;
    uint32_t members[sizeof *at / sizeof(uint32_t)];
    memcpy(members, at, sizeof members);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        members[i] = members[i] ? (uint32_t)words[members[i]] : 0;
    memcpy(at, members, sizeof members);

    uint32_t gil = (uint32_t)words[layout->minor == 13 ? DEBUG_GIL_IN_13 : DEBUG_GIL_IN_14];
    at->gil_holder -= gil;
    at->gil_locked -= gil;
    at->code_serial = at->code_first_line + FIRST_LINE_TO_SERIAL;
    at->string_wide_data = at->string_ascii_data + ASCII_TO_WIDE;
    if (layout->minor >= 14 && words[DEBUG_FREE_THREADED])
        layout->string_kind_shift = 8;
    return fits_blocks(at);
}

bool python_layout_read(struct python_layout *layout, uint32_t version, const struct memory *memory,
                        uint64_t runtime)
{
    uint32_t minor = version >> 16 & 0xff;
    if (version >> 24 != 3 || minor < PYTHON_OLDEST || minor > PYTHON_NEWEST ||
        (version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return false;
    *layout = (struct python_layout){
        .minor = minor, .string_kind_shift = 2, .at = tables[minor - PYTHON_OLDEST]};
    return minor < 13 || look_up_debug_offsets(layout, memory, runtime);
}
