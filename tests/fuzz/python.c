/* Python's threads, frames, code objects and line tables, in a made-up memory. The input's first
 * byte picks the version, and the rest is both a line table and a list of words to overwrite. Later
 * versions differ from 3.12 in their offsets alone. */
#include "agent/stacks/python/lines.h"
#include "agent/stacks/python/threads.h"
#include "base/scope.h"
#include "tests/fuzz/fuzz.h"

enum {
    WORDS = 2048,
    BASE = 1 << 20,
    POINTER = 0x8000,
    RAW = 0x4000, /* its low byte eight times, for text and flags */
    THREAD = 7,
    CODE_TYPE = 1,
};

static uint64_t words[WORDS];

static bool read_words(const struct memory *memory, uint64_t address, void *bytes, size_t size)
{
    (void)memory;
    struct cursor all = cursor_over(words, sizeof words);
    cursor_take(&all, address - BASE);
    cursor_read(&all, bytes, size);
    return !all.failed;
}

static uint64_t place(size_t index)
{
    return BASE + index % WORDS * sizeof *words;
}

static void set(size_t structure, uint32_t offset, uint64_t value)
{
    memcpy((char *)&words[structure] + offset, &value, sizeof value);
}

/* One thread with one frame, for the input to damage. */
static void build(const struct python_layout *layout)
{
    enum {
        INTERPRETER = 64,
        STATE = 128,
        HANDLE = 192,
        CFRAME = 320,
        FRAME = 384,
        ENTRY = 448,
        CODE = 512,
        NAME = 576,
        LINES = 640
    };
    const struct python_offsets *at = &layout->at;
    set(0, at->runtime_interpreters, place(INTERPRETER));
    set(INTERPRETER, at->interpreter_threads, place(STATE));
    set(STATE, at->thread_id, THREAD);
    set(STATE, at->thread_interpreter, place(INTERPRETER));
    set(STATE, at->thread_handle, place(HANDLE));
    for (size_t i = HANDLE; i < CFRAME; i++)
        words[i] = THREAD;
    set(STATE, at->thread_frame, place(layout->minor >= 11 ? CFRAME : FRAME));
    set(CFRAME, at->cframe_frame, place(FRAME));
    set(FRAME, at->frame_code, place(CODE));
    set(FRAME, at->frame_instruction, layout->minor >= 11 ? place(CODE) + at->code_bytecode : 0);
    set(FRAME, at->frame_caller, layout->minor == 12 ? place(ENTRY) : 0);
    set(ENTRY, at->frame_state, 3);
    if (layout->minor == 9 || layout->minor == 11)
        set(FRAME, layout->minor == 9 ? at->frame_state : at->frame_entry, 1);
    set(CODE, at->object_type, CODE_TYPE);
    set(CODE, at->code_first_line, 1);
    set(CODE, at->code_file, place(NAME));
    set(CODE, at->code_name, place(NAME));
    set(CODE, at->code_lines, place(LINES));
    set(NAME, at->string_length, 8);
    set(NAME, at->string_state, 0x64); /* compact ASCII */
    set(LINES, at->bytes_size, 64);
}

static void damage(struct cursor edits)
{
    while (edits.left >= 2 * sizeof(uint16_t)) {
        size_t index = cursor_u16(&edits) % WORDS;
        uint16_t value = cursor_u16(&edits);
        words[index] = value & POINTER ? place(value)
                       : value & RAW   ? (uint8_t)value * UINT64_C(0x0101010101010101)
                                       : value;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct memory memory = {.read = read_words};
    struct cursor input = cursor_over(data, size);
    uint32_t minor = PYTHON_OLDEST + cursor_u8(&input) % 4U;
    for (int64_t offset = -2; offset < 1024; offset += offset / 2 + 2)
        REQUIRE(python_line(minor, input, 1, offset) <= INT32_MAX);

    struct python python = {.memory = &memory, .runtime = BASE, .code_type = CODE_TYPE};
    REQUIRE(python_layout_read(&python.layout, 0x030000f0 | minor << 16, &memory, BASE));
    memset(words, 0, sizeof words);
    build(&python.layout);
    damage(input);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {.pid = THREAD};
    struct snapshot_thread *thread = vector_push(&snapshot.threads);
    REQUIRE(thread);
    *thread = (struct snapshot_thread){.id = THREAD, .process = THREAD};
    python_threads_describe(&python, THREAD, &snapshot);
    REQUIRE(size > sizeof(uint32_t) || thread->frames.count == 1);
    vector_each (frame, &thread->frames)
        REQUIRE(frame->python && frame->function && frame->file && snapshot.python_stacks);
    return 0;
}
