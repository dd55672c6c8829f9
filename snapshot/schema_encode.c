#include <string.h>

#include "snapshot/json.h"
#include "snapshot/packing.h"
#include "snapshot/schema.h"

static json_object *encode_list(const struct field *field, const struct any_vector *vector,
                                struct buffer *blobs)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < vector->count; i++) {
        const struct schema *schema = field->schema;
        const char *text = schema ? NULL : ((char **)vector->items)[i];
        json_object *item = schema
                                ? schema_encode(schema, schema_item(vector, schema->size, i), blobs)
                                : json_new_text(text ? text : "");
        blobs->failed |= !json_push(array, item);
    }
    return array;
}

/* Appends the member's bytes and gives [offset, size]. */
static json_object *encode_blob(enum field_type type, const void *member, struct buffer *blobs)
{
    const struct any_vector *vector = member;
    const struct snapshot_bytes *bytes = member;
    size_t offset = blobs->size;
    if (type == FIELD_BYTES)
        buffer_append(blobs, bytes->data, bytes->size);
    else if (type == FIELD_WORDS)
        buffer_append(blobs, vector->items, vector->count * sizeof(uint32_t));
    else if (type == FIELD_ADDRESSES)
        pack_addresses(vector->items, vector->count, blobs);
    else
        pack_warps(vector->items, vector->count, blobs);
    json_object *range = json_object_new_array_ext(2);
    blobs->failed |= !json_push(range, json_object_new_uint64(offset));
    blobs->failed |= !json_push(range, json_object_new_uint64(blobs->size - offset));
    return range;
}

static bool is_left_out(const struct field *field, const void *member)
{
    switch (field->type) {
    case FIELD_INDEX:
        return *(const uint32_t *)member == SNAPSHOT_NONE;
    case FIELD_TEXT:
        return *(char *const *)member == NULL;
    case FIELD_BYTES:
        return ((const struct snapshot_bytes *)member)->size == 0;
    case FIELD_TEXTS:
    case FIELD_WORDS:
    case FIELD_ADDRESSES:
    case FIELD_WARPS:
        return ((const struct any_vector *)member)->count == 0;
    case FIELD_RECORD:
        return field->needs && !*(char *const *)((const char *)member + field->needs);
    default:
        return false;
    }
}

static void encode_field(const struct field *field, const void *member, json_object *object,
                         struct buffer *blobs)
{
    const char *key = field->key;
    switch (field->type) {
    case FIELD_BOOLEAN:
        json_set_boolean(object, key, *(const bool *)member);
        break;
    case FIELD_U32:
    case FIELD_INDEX:
        json_set_integer(object, key, *(const uint32_t *)member);
        break;
    case FIELD_U64:
        json_set(object, key, json_object_new_uint64(*(const uint64_t *)member));
        break;
    case FIELD_I64:
        json_set_integer(object, key, *(const int64_t *)member);
        break;
    case FIELD_HEX:
        json_set_hex(object, key, *(const uint64_t *)member);
        break;
    case FIELD_TIME:
        json_set_seconds(object, key, MAXIMUM(*(const int64_t *)member, 0));
        break;
    case FIELD_DIM3:
        json_set_dim3(object, key, *(const struct dim3 *)member);
        break;
    case FIELD_CHOICE:
        json_set_text(object, key, field->names[*(const unsigned *)member]);
        break;
    case FIELD_TEXT:
        json_set_text(object, key, *(char *const *)member);
        break;
    case FIELD_RECORD:
        json_set(object, key, schema_encode(field->schema, member, blobs));
        break;
    case FIELD_TEXTS:
    case FIELD_RECORDS:
        json_set(object, key, encode_list(field, member, blobs));
        break;
    case FIELD_BYTES:
    case FIELD_WORDS:
    case FIELD_ADDRESSES:
    case FIELD_WARPS:
        json_set(object, key, encode_blob(field->type, member, blobs));
        break;
    }
}

json_object *schema_encode(const struct schema *schema, const void *record, struct buffer *blobs)
{
    json_object *object = json_object_new_object();
    int members = 0;
    for (const struct field *field = schema->fields; field->key; field++) {
        const void *member = (const char *)record + field->offset;
        if (!is_left_out(field, member)) {
            encode_field(field, member, object, blobs);
            members++;
        }
    }
    /* The builders drop what they cannot allocate, and a snapshot must not lose a field quietly. */
    blobs->failed |= !object || json_object_object_length(object) != members;
    return object;
}

json_object *snapshot_part_json(const struct snapshot *snapshot, const char *key)
{
    for (const struct field *field = snapshot_schema.fields; field->key; field++) {
        if (strcmp(field->key, key) != 0)
            continue;
        SCOPED(buffer_deinit) struct buffer blobs = {0};
        const void *member = (const char *)snapshot + field->offset;
        SCOPED_JSON json_object *array = encode_list(field, member, &blobs);
        return blobs.failed ? NULL : TAKE(array);
    }
    return NULL;
}

json_object *snapshot_frame_json(const struct snapshot_frame *frame)
{
    SCOPED(buffer_deinit) struct buffer blobs = {0};
    return schema_encode(&frame_schema, frame, &blobs);
}

json_object *snapshot_launches_json(const struct snapshot *snapshot)
{
    return snapshot_part_json(snapshot, "launches");
}

json_object *snapshot_calls_json(const struct snapshot *snapshot)
{
    return snapshot_part_json(snapshot, "calls");
}

json_object *snapshot_streams_json(const struct snapshot *snapshot)
{
    return snapshot_part_json(snapshot, "streams");
}

json_object *snapshot_waits_json(const struct snapshot *snapshot)
{
    return snapshot_part_json(snapshot, "waits");
}

json_object *snapshot_end_json(const struct snapshot *snapshot)
{
    if (!snapshot->ended)
        return NULL;
    json_object *ended = json_object_new_object();
    json_set_text(ended, "how", snapshot_end_names[snapshot->ended]);
    json_set_seconds(ended, "last_alive", snapshot->last_alive);
    if (snapshot->ended == SNAPSHOT_END_EXIT)
        json_set_integer(ended, "exit_status", snapshot->exit_status);
    json_set_text(ended, "sticky_error", snapshot->sticky_error);
    return ended;
}
