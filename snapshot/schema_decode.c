#include <string.h>

#include "snapshot/packing.h"
#include "snapshot/schema.h"

enum {
    /* In all samples together: 8 samples of 64 full GPUs need under half of it. A warp can take one
     * byte in the file and 48 in memory. */
    WARP_LIMIT = 10 << 20
};

struct decoder {
    const uint8_t *blobs;
    size_t size;
    size_t unclaimed; /* ranges may not add up to more, or a small file could fill memory */
    size_t warps;
    struct error *error;
};

static bool decode_record(struct decoder *decoder, const struct schema *schema, json_object *object,
                          void *record);

static bool malformed(struct decoder *decoder, const char *key)
{
    return fail(decoder->error, ERROR_CORRUPT, "'%s' is malformed", key);
}

static void *grow(struct any_vector *vector, size_t extra, size_t item_size)
{
    return vector_grow(&vector->items, &vector->count, &vector->capacity, extra, item_size);
}

static bool decode_text(struct decoder *decoder, const char *key, json_object *value, char **text)
{
    if (!json_object_is_type(value, json_type_string))
        return malformed(decoder, key);
    *text = strdup(json_object_get_string(value));
    return *text || fail_memory(decoder->error);
}

static bool decode_list(struct decoder *decoder, const struct field *field, json_object *array,
                        struct any_vector *vector)
{
    if (!json_object_is_type(array, json_type_array))
        return malformed(decoder, field->key);
    const struct schema *schema = field->schema;
    json_each (item, array) {
        void *slot = grow(vector, 1, schema ? schema->size : sizeof(char *));
        if (!slot)
            return fail_memory(decoder->error);
        if (!(schema ? decode_record(decoder, schema, item, slot)
                     : decode_text(decoder, "text", item, slot)))
            return fail_prefix(decoder->error, "%s[%zu]", field->key, vector->count - 1);
    }
    return true;
}

static bool decode_choice(struct decoder *decoder, const struct field *field, json_object *value,
                          unsigned *choice)
{
    for (unsigned i = 0; field->names[i]; i++) {
        if (strcmp(field->names[i], json_object_get_string(value)) == 0) {
            *choice = i;
            return true;
        }
    }
    return malformed(decoder, field->key);
}

static bool claim_range(struct decoder *decoder, json_object *range, struct cursor *cursor)
{
    if (!json_object_is_type(json_at(range, 0), json_type_int) ||
        !json_object_is_type(json_at(range, 1), json_type_int))
        return false;
    uint64_t offset = (uint64_t)json_object_get_int64(json_at(range, 0));
    uint64_t size = (uint64_t)json_object_get_int64(json_at(range, 1));
    if (offset > decoder->size || size > decoder->size - offset || size > decoder->unclaimed)
        return false;
    decoder->unclaimed -= size;
    *cursor = cursor_over(decoder->blobs + offset, size);
    return true;
}

static bool decode_bytes(struct decoder *decoder, struct cursor *cursor,
                         struct snapshot_bytes *bytes)
{
    bytes->data = malloc(cursor->left);
    if (!bytes->data)
        return fail_memory(decoder->error);
    bytes->size = cursor->left;
    cursor_read(cursor, bytes->data, bytes->size);
    return true;
}

static bool decode_items(struct decoder *decoder, enum field_type type, struct cursor *cursor,
                         struct any_vector *vector)
{
    union {
        uint32_t word;
        uint64_t address;
        struct snapshot_warp warp;
    } item;
    memset(&item, 0, sizeof item);
    while (cursor->left && !cursor->failed) {
        size_t size;
        if (type == FIELD_WORDS) {
            item.word = cursor_u32(cursor);
            size = sizeof item.word;
        } else if (type == FIELD_ADDRESSES) {
            unpack_address(cursor, &item.address);
            size = sizeof item.address;
        } else if (++decoder->warps <= WARP_LIMIT) {
            unpack_warp(cursor, &item.warp);
            size = sizeof item.warp;
        } else {
            return fail(decoder->error, ERROR_LIMIT, "more than %d warps", WARP_LIMIT);
        }
        void *slot = vector->count < vector->capacity ? schema_item(vector, size, vector->count++)
                                                      : grow(vector, 1, size);
        if (!slot)
            return fail_memory(decoder->error);
        memcpy(slot, &item, size);
    }
    return true;
}

static bool decode_blob(struct decoder *decoder, const struct field *field, json_object *range,
                        void *member)
{
    struct cursor cursor;
    if (!claim_range(decoder, range, &cursor))
        return fail(decoder->error, ERROR_CORRUPT, "'%s' lies outside the binary part", field->key);
    if (cursor.left == 0)
        return true;
    if (field->type == FIELD_BYTES)
        return decode_bytes(decoder, &cursor, member);
    return decode_items(decoder, field->type, &cursor, member) &&
           (!cursor.failed || malformed(decoder, field->key));
}

static bool decode_field(struct decoder *decoder, const struct field *field, json_object *object,
                         void *member)
{
    const char *key = field->key;
    json_object *value = json_get(object, key);
    if (!value) {
        if (field->type == FIELD_INDEX)
            *(uint32_t *)member = SNAPSHOT_NONE;
        return true;
    }
    switch (field->type) {
    case FIELD_BOOLEAN:
        return json_read_boolean(object, key, member, decoder->error);
    case FIELD_U32:
    case FIELD_INDEX:
        return json_read_u32(object, key, UINT32_MAX, member, decoder->error);
    case FIELD_U64:
    case FIELD_HEX:
        return json_read_u64(object, key, member, decoder->error);
    case FIELD_I64:
        *(int64_t *)member = json_integer(object, key, 0);
        return json_object_is_type(value, json_type_int) || malformed(decoder, key);
    case FIELD_TIME:
        return json_read_seconds(object, key, member, decoder->error);
    case FIELD_DIM3:
        return json_read_dim3(object, key, member, decoder->error);
    case FIELD_CHOICE:
        return decode_choice(decoder, field, value, member);
    case FIELD_TEXT:
        return decode_text(decoder, key, value, member);
    case FIELD_RECORD:
        return decode_record(decoder, field->schema, value, member);
    case FIELD_TEXTS:
    case FIELD_RECORDS:
        return decode_list(decoder, field, value, member);
    default:
        return decode_blob(decoder, field, value, member);
    }
}

static bool decode_record(struct decoder *decoder, const struct schema *schema, json_object *object,
                          void *record)
{
    if (!json_object_is_type(object, json_type_object))
        return fail(decoder->error, ERROR_CORRUPT, "not an object");
    for (const struct field *field = schema->fields; field->key; field++) {
        if (!decode_field(decoder, field, object, (char *)record + field->offset))
            return false;
    }
    return true;
}

bool schema_decode(const struct schema *schema, json_object *object, const void *blobs,
                   size_t blobs_size, void *record, struct error *error)
{
    struct decoder decoder = {
        .blobs = blobs, .size = blobs_size, .unclaimed = blobs_size, .error = error};
    return decode_record(&decoder, schema, object, record);
}
