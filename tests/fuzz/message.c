/* The socket's framing, and the readers that requests' parameters go through. */
#include "tests/fuzz/fuzz.h"

enum {
    LINE_LIMIT = 1024 /* low, so that inputs reach it */
};

static void read_every_way(json_object *params, const char *key)
{
    const char *text;
    bool flag;
    uint32_t small = 0;
    uint64_t large;
    int64_t duration;
    struct dim3 index;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    json_read_text(params, key, &text, NULL);
    json_read_boolean(params, key, &flag, NULL);
    json_read_u32(params, key, WARP_LANES, &small, NULL);
    REQUIRE(small <= WARP_LANES);
    json_read_u64(params, key, &large, NULL);
    json_read_seconds(params, key, &duration, NULL);
    json_read_dim3(params, key, &index, NULL);
    json_read_bytes(params, key, &bytes, NULL);
}

static enum message_status take(struct buffer *input, json_object **message, struct error *error)
{
    enum message_status status = message_take(input, LINE_LIMIT, message, error);
    json_object *params = status == MESSAGE_READY ? json_get(*message, "params") : NULL;
    if (json_object_is_type(params, json_type_object)) {
        json_object_object_foreach (params, key, value) {
            if (value)
                read_every_way(params, key);
        }
    }
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_stream(data, size, take);
    return 0;
}
