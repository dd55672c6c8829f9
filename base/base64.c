#include "base/base64.h"

#include <stdint.h>
#include <string.h>

static const char alphabet[] = BASE64_DIGITS;

enum {
    DIGIT_BITS = 6,
    DIGIT_MASK = 63,
    NOT_A_DIGIT = 0xff,
};

void base64_encode(const void *bytes, size_t size, struct buffer *out)
{
    const uint8_t *in = bytes;
    char *text = buffer_extend(out, (size + 2) / 3 * 4);
    if (!text)
        return;
    for (size_t i = 0; i < size; i += 3, text += 4) {
        size_t left = size - i;
        uint32_t group = (uint32_t)in[i] << 16 | (left > 1 ? (uint32_t)in[i + 1] << 8 : 0) |
                         (left > 2 ? in[i + 2] : 0U);
        text[0] = alphabet[group >> 3 * DIGIT_BITS];
        text[1] = alphabet[group >> 2 * DIGIT_BITS & DIGIT_MASK];
        text[2] = (char)(left > 1 ? alphabet[group >> DIGIT_BITS & DIGIT_MASK] : '=');
        text[3] = (char)(left > 2 ? alphabet[group & DIGIT_MASK] : '=');
    }
}

bool base64_decode(const char *text, size_t length, struct buffer *out)
{
    uint8_t values[256];
    memset(values, NOT_A_DIGIT, sizeof values);
    for (unsigned value = 0; value <= DIGIT_MASK; value++)
        values[(uint8_t)alphabet[value]] = (uint8_t)value;

    for (int padding = 0; padding < 2 && length && text[length - 1] == '='; padding++)
        length--;
    unsigned seen = 0;
    for (size_t i = 0; i < length; i++)
        seen |= values[(uint8_t)text[i]];
    if (seen > DIGIT_MASK || length % 4 == 1)
        return false;

    uint8_t *bytes = buffer_extend(out, length * DIGIT_BITS / 8);
    if (!bytes)
        return false;
    uint32_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < length; i++) {
        pending = pending << DIGIT_BITS | values[(uint8_t)text[i]];
        bits += DIGIT_BITS;
        if (bits >= 8) {
            bits -= 8;
            *bytes++ = (uint8_t)(pending >> bits);
        }
    }
    return true;
}
