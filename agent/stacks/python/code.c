#include "agent/stacks/python/code.h"

#include "agent/stacks/python/lines.h"
#include "base/scope.h"
#include "snapshot/origin.h"

enum {
    NAME_LIMIT = 1024,
    LINES_LIMIT = 1 << 20, /* instructions beyond that much of the table have no line */
    LONGEST_CHARACTER = 4,
    ESCAPED_BYTES = 0xdc00, /* how Python holds the bytes of a path that are not UTF-8 */
};

static size_t encode_utf8(uint32_t character, char *out)
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff) {
        *out = (char)(character - ESCAPED_BYTES);
        return 1;
    }
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(leads[size] | character);
    return size;
}

static char *read_string(const struct python *python, uint64_t address)
{
    uint8_t header[PYTHON_BLOCK_SIZE] = {0};
    if (!memory_read(python->memory, address, header, python->layout.at.string_ascii_data))
        return NULL;
    struct python_string string = python_string_decode(&python->layout, header);
    size_t length = MINIMUM(string.length, NAME_LIMIT);
    uint64_t data = address + string.offset;
    uint8_t characters[NAME_LIMIT * LONGEST_CHARACTER];
    if ((string.width != 1 && string.width != 2 && string.width != 4) ||
        !memory_read(python->memory, string.indirect ? memory_u64(python->memory, data) : data,
                     characters, length * string.width))
        return NULL;
    char text[NAME_LIMIT * LONGEST_CHARACTER + 1];
    size_t size = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, characters + i * string.width, string.width);
        size += encode_utf8(character, text + size);
    }
    text[size] = '\0';
    return strdup(text);
}

static bool read_lines(const struct python *python, uint64_t address, struct buffer *lines)
{
    uint64_t size = memory_u64(python->memory, address + python->layout.at.bytes_size);
    size = MINIMUM(size, LINES_LIMIT);
    void *bytes = buffer_extend(lines, size);
    return !size || (bytes && memory_read(python->memory, address + python->layout.at.bytes_data,
                                          bytes, size));
}

bool python_code_read(const struct python *python, uint64_t address, struct python_code *code)
{
    const struct python_offsets *at = &python->layout.at;
    uint8_t block[PYTHON_BLOCK_SIZE] = {0};
    size_t size = MAXIMUM(at->code_lines, at->code_copies) + sizeof(uint64_t);
    if (!memory_read(python->memory, address, block, size) ||
        PYTHON_MEMBER(uint64_t, block, at->object_type) != python->code_type)
        return false;
    uint64_t name = PYTHON_MEMBER(uint64_t, block, at->code_name);
    uint64_t file = PYTHON_MEMBER(uint64_t, block, at->code_file);
    code->address = address;
    code->function = read_string(python, name);
    code->file = read_string(python, file);
    code->origin = origin_of(code->file);
    code->first_line = PYTHON_MEMBER(uint32_t, block, at->code_first_line);
    code->copies = at->code_copies ? PYTHON_MEMBER(uint64_t, block, at->code_copies) : 0;
    /* From 3.13, such a frame lies under an __init__ to check its result. */
    code->hidden = name == file && code->first_line == 0;
    if (code->function && code->file &&
        read_lines(python, PYTHON_MEMBER(uint64_t, block, at->code_lines), &code->lines))
        return true;
    python_code_deinit(code);
    return false;
}

void python_code_deinit(struct python_code *code)
{
    free(code->function);
    free(code->file);
    buffer_deinit(&code->lines);
    *code = (struct python_code){0};
}

static int64_t bytecode_offset(const struct python *python, const struct python_code *code,
                               const struct python_frame *frame)
{
    if (python->layout.minor < 11) /* 3.10 counts instructions */
        return (int64_t)(int32_t)frame->instruction * (python->layout.minor == 10 ? 2 : 1);
    uint64_t start = code->address + python->layout.at.code_bytecode;
    if (frame->copy && code->copies) /* a count, then the pointers */
        start =
            memory_u64(python->memory, code->copies + (1 + (uint64_t)frame->copy) * sizeof start);
    return (int64_t)(frame->instruction - start);
}

uint32_t python_code_line(const struct python *python, const struct python_code *code,
                          const struct python_frame *frame)
{
    return python_line(python->layout.minor, cursor_over(code->lines.data, code->lines.size),
                       code->first_line, bytecode_offset(python, code, frame));
}
