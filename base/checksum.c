#include "base/checksum.h"

#include <pthread.h>
#include <string.h>

#define REVERSED_POLYNOMIAL UINT32_C(0xedb88320)

enum {
    STRIDE = 16
};

/* tables[n][b]: what byte b contributes when n more bytes follow it. With them the bytes of a
 * stride are looked up independently, which matters for images of many megabytes. */
static uint32_t tables[STRIDE][256];

static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int following = 0; following < STRIDE; following++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? REVERSED_POLYNOMIAL : 0);
            tables[following][byte] = remainder;
        }
    }
}

uint32_t checksum_extend(uint32_t checksum, const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);

    const uint8_t *next = bytes;
    uint32_t remainder = ~checksum;
    for (; size >= STRIDE; size -= STRIDE, next += STRIDE) {
        uint32_t head;
        memcpy(&head, next, sizeof head);
        head ^= remainder;
        remainder = 0;
#pragma GCC unroll 16
        for (int i = STRIDE - 1; i >= 0; i--)
            remainder ^= tables[STRIDE - 1 - i][i < 4 ? (uint8_t)(head >> 8 * i) : next[i]];
    }
    for (; size; size--, next++)
        remainder = remainder >> 8 ^ tables[0][(uint8_t)(remainder ^ *next)];
    return ~remainder;
}
