#include "agent/record/tick.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/scope.h"

enum {
    PIECE_SIZE = 4096, /* what any pipe takes at once */
    TRIES = 4,         /* a tick may come between the reading and the copy */
};

struct mapping {
    const char *start;
    const char *end;
};

static struct mapping find_kernel_pages(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return (struct mapping){0};
    SCOPED_FREE char *line = NULL;
    size_t size = 0;
    struct mapping found = {0};
    while (!found.end && getline(&line, &size, maps) > 0) {
        /* A file can have any name, but its path has a slash. */
        if (strstr(line, " [vvar]\n") && !strchr(line, '/') &&
            sscanf(line, "%p-%p", (void **)&found.start, (void **)&found.end) != 2)
            found = (struct mapping){0};
    }
    (void)fclose(maps);
    return found;
}

/* Some of the pages have nothing behind them. Those fail a write, where a load would be fatal. */
static bool copy_piece(const char *piece, char copy[PIECE_SIZE])
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    SCOPED_CLOSE int reader = ends[0];
    SCOPED_CLOSE int writer = ends[1];
    return write(writer, piece, PIECE_SIZE) == PIECE_SIZE &&
           read(reader, copy, PIECE_SIZE) == PIECE_SIZE;
}

static const struct timespec *search_piece(const char *piece)
{
    struct timespec now;
    char copy[PIECE_SIZE];
    if (clock_gettime(TICK_CLOCK, &now) != 0 || !copy_piece(piece, copy))
        return NULL;
    for (size_t offset = 0; offset + sizeof now <= PIECE_SIZE; offset += sizeof(uint64_t)) {
        if (memcmp(copy + offset, &now, sizeof now) == 0)
            return (const void *)(piece + offset);
    }
    return NULL;
}

const volatile struct timespec *tick_find(void)
{
    struct mapping pages = find_kernel_pages();
    for (int i = 0; i < TRIES; i++) {
        for (const char *piece = pages.start; piece != pages.end; piece += PIECE_SIZE) {
            const struct timespec *tick = search_piece(piece);
            if (tick)
                return tick;
        }
    }
    return NULL;
}
