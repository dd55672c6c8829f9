#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/scope.h"

enum {
    ROWS = 3
};

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

uint32_t spelling_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, SPELLING_LIMIT);
    size_t b_length = strnlen(b, SPELLING_LIMIT);
    uint32_t rows[ROWS][SPELLING_LIMIT + 1] = {0};
    for (uint32_t i = 0; i <= a_length; i++) {
        uint32_t *row = rows[i % ROWS];
        const uint32_t *above = rows[(i + 2) % ROWS];
        const uint32_t *two_above = rows[(i + 1) % ROWS];
        for (uint32_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MINIMUM(above[j], row[j - 1]) + 1;
            row[j] = MINIMUM(row[j], above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = MINIMUM(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % ROWS][b_length];
}
