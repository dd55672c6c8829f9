#include "snapshot/file.h"

#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/prefix.h"
#include "snapshot/schema.h"

enum {
    HEADER_LIMIT = 96,
    DEPTH_LIMIT = 16,
    JSON_MEMORY_LIMIT = 512 << 20,
};

struct header {
    size_t size;
    uint64_t json_size;
    uint64_t blobs_size;
    uint64_t checksum;
};

bool snapshot_encode(const struct snapshot *snapshot, struct buffer *out, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer blobs = {0};
    SCOPED(buffer_deinit) struct buffer text = {0};
    SCOPED_JSON json_object *object = schema_encode(&snapshot_schema, snapshot, &blobs);
    json_write(object, &text);
    buffer_append(&text, "\n", 1);
    if (blobs.failed || text.failed)
        return fail_memory(error);
    if (text.size + blobs.size > SNAPSHOT_SIZE_LIMIT - HEADER_LIMIT)
        return fail(error, ERROR_LIMIT, "the snapshot is larger than the limit of %zu GiB",
                    SNAPSHOT_SIZE_LIMIT >> 30);

    uint32_t checksum = checksum_extend(0, text.data, text.size);
    checksum = checksum_extend(checksum, blobs.data, blobs.size);
    buffer_printf(out, SNAPSHOT_MAGIC "%d %zu %zu %08" PRIx32 "\n", SNAPSHOT_FORMAT, text.size,
                  blobs.size, checksum);
    buffer_append(out, text.data, text.size);
    buffer_append(out, blobs.data, blobs.size);
    return !out->failed || fail_memory(error);
}

/* Names the likely mistake, for files that people really pass. */
static bool reject_foreign(const char *line, size_t size, struct error *error)
{
    const char *why = "it does not start with \"warpspy-snapshot\"";
    if (strlen(line) == size && strncmp(line, SNAPSHOT_MAGIC, size) == 0)
        why = "it is cut short in its first line";
    else if (line[0] == '{')
        why = "it is JSON, and snapshots are saved with 'dump -o FILE'";
    else if (strncmp(line, "\x1f\x8b", 2) == 0)
        why = "it is compressed, so unpack it with gunzip first";
    else if (strstr(line, SNAPSHOT_MAGIC) || strncmp(line, "\xff\xfe", 2) == 0 ||
             strncmp(line, "\xfe\xff", 2) == 0)
        why = "it was changed as text, and must be copied as a binary file";
    return fail(error, ERROR_CORRUPT, "not a snapshot: %s", why);
}

static const char *next_word(char **rest)
{
    const char *word = strsep(rest, " ");
    return word ? word : "";
}

static bool read_header(const void *bytes, size_t size, struct header *header, struct error *error)
{
    char line[HEADER_LIMIT + 1] = "";
    if (size == 0)
        return fail(error, ERROR_CORRUPT, "not a snapshot: the file is empty");
    memcpy(line, bytes, MINIMUM(size, HEADER_LIMIT));
    if (!starts_with(line, SNAPSHOT_MAGIC))
        return reject_foreign(line, size, error);
    char *end = strchr(line, '\n');
    if (!end)
        return fail(error, ERROR_CORRUPT, "the snapshot's first line is truncated or damaged");
    if (end[-1] == '\r')
        return fail(error, ERROR_CORRUPT,
                    "the snapshot's line endings were converted: copy it as a binary file, and "
                    "not through a terminal (ssh -t, kubectl exec -t)");
    *end = '\0';
    header->size = (size_t)(end + 1 - line);

    char *rest = line + strlen(SNAPSHOT_MAGIC);
    uint64_t format = 0;
    if (parse_unsigned(next_word(&rest), UINT32_MAX, &format, NULL) && format > SNAPSHOT_FORMAT)
        return fail(error, ERROR_UNAVAILABLE,
                    "the snapshot has format %" PRIu64 " and this warpspy reads format %d: use a "
                    "newer release",
                    format, SNAPSHOT_FORMAT);
    if (format != SNAPSHOT_FORMAT ||
        !parse_unsigned(next_word(&rest), UINT64_MAX, &header->json_size, NULL) ||
        !parse_unsigned(next_word(&rest), UINT64_MAX, &header->blobs_size, NULL) ||
        !parse_address(next_word(&rest), &header->checksum, NULL))
        return fail(error, ERROR_CORRUPT, "the snapshot's first line is damaged");
    size_t room = SNAPSHOT_SIZE_LIMIT - header->size;
    if (header->json_size > room || header->blobs_size > room - header->json_size)
        return fail(error, ERROR_LIMIT, "the snapshot declares a size past the limit of %zu GiB",
                    SNAPSHOT_SIZE_LIMIT >> 30);
    return true;
}

static size_t total_size(const struct header *header)
{
    return header->size + header->json_size + header->blobs_size;
}

bool snapshot_measure(const void *bytes, size_t size, size_t *total, struct error *error)
{
    struct header header = {0};
    if (!read_header(bytes, size, &header, error))
        return false;
    *total = total_size(&header);
    return true;
}

static bool is_optional_index(uint32_t index, size_t count)
{
    return index == SNAPSHOT_NONE || index < count;
}

/* What in the sample refers to something that is not there, or NULL. */
static const char *dangling_in_sample(const struct snapshot_sample *sample, size_t kernels)
{
    vector_each (warp, &sample->warps) {
        if (warp->kernel >= kernels ||
            (warp->lane_pcs != SNAPSHOT_NONE &&
             (size_t)warp->lane_pcs + WARP_LANES > sample->lane_pcs.count))
            return "a warp";
    }
    vector_each (probe, &sample->probes) {
        if (probe->warp >= sample->warps.count || probe->lane >= WARP_LANES)
            return "a probe";
    }
    vector_each (memory, &sample->memory) {
        if (!is_optional_index(memory->warp, sample->warps.count) ||
            (memory->warp != SNAPSHOT_NONE && memory->lane >= WARP_LANES))
            return "a memory range";
    }
    return NULL;
}

static const char *dangling(const struct snapshot *snapshot)
{
    vector_each (kernel, &snapshot->kernels) {
        if (!is_optional_index(kernel->image, snapshot->images.count))
            return "a kernel";
    }
    vector_each (sample, &snapshot->samples) {
        const char *found = dangling_in_sample(sample, snapshot->kernels.count);
        if (found)
            return found;
    }
    size_t warps = snapshot->samples.count ? snapshot->samples.items[0].warps.count : 0;
    vector_each (fault, &snapshot->faults) {
        if (!is_optional_index(fault->warp, warps) ||
            (fault->warp != SNAPSHOT_NONE && fault->lane >= WARP_LANES))
            return "a fault";
    }
    return NULL;
}

static bool decode_body(const char *body, const struct header *header, struct snapshot *snapshot,
                        struct error *error)
{
    SCOPED_JSON json_object *object =
        json_parse(body, header->json_size, DEPTH_LIMIT, JSON_MEMORY_LIMIT, error);
    if (!object || !schema_decode(&snapshot_schema, object, body + header->json_size,
                                  header->blobs_size, snapshot, error))
        return false;
    const char *found = dangling(snapshot);
    return !found || fail(error, ERROR_CORRUPT, "%s refers to something that is not there", found);
}

bool snapshot_decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error)
{
    struct header header = {0};
    if (!read_header(bytes, size, &header, error))
        return false;
    size_t total = total_size(&header);
    if (size < total)
        return fail(error, ERROR_CORRUPT, "the snapshot is truncated: it has %zu of %zu bytes",
                    size, total);
    const char *body = (const char *)bytes + header.size;
    if (checksum_extend(0, body, total - header.size) != header.checksum)
        return fail(error, ERROR_CORRUPT, "the snapshot is corrupt: its checksum does not match");
    if (size - total > SNAPSHOT_PADDING_LIMIT)
        return fail(error, ERROR_CORRUPT, "the snapshot is followed by over %zu MiB of other data",
                    SNAPSHOT_PADDING_LIMIT >> 20);
    for (size_t i = total; i < size; i++) {
        if (!strchr(" \t\r\n", ((const char *)bytes)[i]))
            return fail(error, ERROR_CORRUPT, "the snapshot is followed by %zu bytes of other data",
                        size - total);
    }
    struct error problem;
    if (decode_body(body, &header, snapshot, &problem)) {
        snapshot_correct_grids(snapshot);
        return true;
    }
    snapshot_deinit(snapshot);
    if (problem.code == ERROR_LIMIT)
        return fail(error, ERROR_LIMIT, "the snapshot is too large: %s", problem.message);
    return fail(error, ERROR_CORRUPT, "the snapshot is corrupt: %s", problem.message);
}

bool snapshot_save(const struct snapshot *snapshot, const char *path, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    return snapshot_encode(snapshot, &bytes, error) &&
           file_save(path, bytes.data, bytes.size, error);
}

bool snapshot_load(const char *path, struct snapshot *snapshot, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (!file_read(path, SNAPSHOT_SIZE_LIMIT, &bytes, error))
        return false;
    return snapshot_decode(bytes.data, bytes.size, snapshot, error) ||
           fail_prefix(error, "%s", path);
}
