#include "base/utf8.h"

enum {
    CONTINUATION_TAG = 0x80,
    CONTINUATION_BITS = 6,
    FIRST_SURROGATE = 0xd800,
    LAST_SURROGATE = 0xdfff,
    LAST_CODE = 0x10ffff,
};

size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    /* The lead byte starts with as many one bits as the character has bytes. */
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length == 0) {
        *code = bytes[0];
        return 1;
    }
    if (length == 1 || length > 4)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!utf8_is_continuation(text[i]))
            return 0;
        value = value << CONTINUATION_BITS | (uint32_t)(bytes[i] - CONTINUATION_TAG);
    }
    bool surrogate = value >= FIRST_SURROGATE && value <= LAST_SURROGATE;
    if (value < smallest_of_length[length] || value > LAST_CODE || surrogate)
        return 0;
    *code = value;
    return length;
}
