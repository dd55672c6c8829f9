/* Snapshot files, through the whole report. */
#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "ipc/snapshot_file.h"
#include "tests/fuzz/fuzz.h"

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    show(data, size);
    SCOPED(buffer_deinit) struct buffer file = {0};
    reseal(data, size, &file);
    show(file.data, file.size);
    return 0;
}
