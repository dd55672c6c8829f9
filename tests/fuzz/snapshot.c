/* Snapshot files, through the whole report. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "snapshot/file.h"
#include "tests/fuzz/fuzz.h"

enum {
    PLAIN_MUTATION_ODDS = 8, /* one in so many */
    BLOB_SPAN = 16,
};

static void show(const void *bytes, size_t size)
{
    struct error error = {0};
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (snapshot_decode(bytes, size, &snapshot, &error))
        fuzz_show(&snapshot);
    else
        REQUIRE_REASON(error);
}

static size_t line_size(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\n', size);
    return end ? (size_t)(end + 1 - data) : size;
}

/* The checksum would stop every mutation, so the first line is made anew. */
static void reseal(const uint8_t *data, size_t size, struct buffer *file)
{
    const uint8_t *body = data + line_size(data, size);
    size -= (size_t)(body - data);
    size_t json_size = line_size(body, size);
    buffer_printf(file, SNAPSHOT_MAGIC "%d %zu %zu %08" PRIx32 "\n", SNAPSHOT_FORMAT, json_size,
                  size - json_size, checksum_extend(0, body, size));
    buffer_append(file, body, size);
}

/* Swaps the first number from `start` on for one that sits on an edge. */
static size_t replace_number(uint8_t *data, size_t size, size_t capacity, size_t start,
                             unsigned *seed)
{
    static const uint64_t edges[] = {0,    1,         2,          31,        32,        33,
                                     1024, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    while (start < size && !(isdigit(data[start]) && strchr(":[,x", data[start - 1])))
        start++;
    size_t end = start;
    while (end < size && isxdigit(data[end]))
        end++;
    char text[sizeof "18446744073709551615"];
    size_t length = (size_t)snprintf(text, sizeof text, data[start - 1] == 'x' ? "%jx" : "%ju",
                                     (uintmax_t)edges[(size_t)rand_r(seed) % COUNT_OF(edges)]);
    if (start + length + size - end > capacity)
        return size;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, text, length);
    return start + length + size - end;
}

/* Most of libFuzzer's own mutations break the JSON or move the blobs, and stop at the decoder. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    size_t json = line_size(data, size);
    size_t blobs = json + line_size(data + json, size - json);
    if (blobs == json || rand_r(&seed) % PLAIN_MUTATION_ODDS == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    if (blobs == size || rand_r(&seed) % 2)
        return replace_number(data, size, capacity, json + (size_t)rand_r(&seed) % (blobs - json),
                              &seed);
    size_t start = blobs + (size_t)rand_r(&seed) % (size - blobs);
    size_t span = MINIMUM(size - start, BLOB_SPAN);
    LLVMFuzzerMutate(data + start, span, span);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t total;
    snapshot_measure(data, size, &total, NULL);
    SCOPED(buffer_deinit) struct buffer file = {0};
    reseal(data, size, &file);
    show(file.data, file.size);
    return 0;
}
