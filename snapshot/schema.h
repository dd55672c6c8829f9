/* The snapshot's structures as data, so that one table drives encoding, decoding and freeing.
 * Constant; any thread. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "snapshot/snapshot.h"

enum field_type {
    FIELD_BOOLEAN,
    FIELD_U32,
    FIELD_INDEX, /* uint32_t; left out when SNAPSHOT_NONE */
    FIELD_U64,
    FIELD_I64,
    FIELD_HEX,  /* uint64_t */
    FIELD_TIME, /* int64_t nanoseconds */
    FIELD_DIM3,
    FIELD_CHOICE, /* an enum, written as one of `names` */
    FIELD_TEXT,
    FIELD_TEXTS,   /* VECTOR(char *); left out when empty */
    FIELD_RECORD,  /* a structure that `schema` describes */
    FIELD_RECORDS, /* a vector of them */
    /* These go to the binary part, and are left out when empty. */
    FIELD_BYTES,     /* struct snapshot_bytes */
    FIELD_WORDS,     /* VECTOR(uint32_t) */
    FIELD_ADDRESSES, /* VECTOR(uint64_t) */
    FIELD_WARPS,     /* VECTOR(struct snapshot_warp) */
};

struct schema;

struct field {
    const char *key;
    size_t offset;
    enum field_type type;
    const struct schema *schema;
    const char *const *names; /* ends with NULL */
    size_t needs;             /* not 0: a record is left out when the text at this offset is NULL */
};

struct schema {
    size_t size;
    const struct field *fields; /* ends with {0} */
};

/* RECORD names the structure being described. */
#define FIELD(member, ...)                                                              \
    {                                                                                   \
        .key = #member, .offset = offsetof(RECORD, member), .type = FIELD_##__VA_ARGS__ \
    }
#define SCHEMA(...)                            \
    {                                          \
        sizeof(RECORD), (const struct field[]) \
        {                                      \
            __VA_ARGS__,                       \
            {                                  \
                0                              \
            }                                  \
        }                                      \
    }

/* The layout that every VECTOR shares. */
struct __attribute__((may_alias)) any_vector {
    void *items;
    size_t count;
    size_t capacity;
};

extern const struct schema snapshot_schema;
extern const struct schema frame_schema;
extern const struct schema snapshot_nccl_schema;

/* By their enums, and then NULL. */
extern const char *const snapshot_state_names[];
extern const char *const operation_kind_names[];
extern const char *const operation_element_names[];

static inline void *schema_item(const struct any_vector *vector, size_t item_size, size_t index)
{
    return (char *)vector->items + index * item_size;
}

/* The JSON for a record, or NULL. Binary fields are appended to `blobs`, whose `failed` also
 * reports running out of memory. */
json_object *schema_encode(const struct schema *schema, const void *record, struct buffer *blobs);

/* Fills a zeroed record, which needs schema_free() even after a failure. */
bool schema_decode(const struct schema *schema, json_object *object, const void *blobs,
                   size_t blobs_size, void *record, struct error *error);

void schema_free(const struct schema *schema, void *record);
