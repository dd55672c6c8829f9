/* Reading the bytes that a method leaves with the connection. */
#include <inttypes.h>

#include "ctl/client/client.h"
#include "ctl/health/health.h"
#include "snapshot/file.h"

/* A capture may use all of its time and still succeed, so each piece gets at least this long. */
#define PIECE_TIMEOUT (5 * SECOND)

static bool fetch_piece(struct client *client, uint64_t offset, int64_t deadline,
                        struct buffer *bytes, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_integer(params, "offset", (int64_t)offset);
    SCOPED_JSON json_object *piece =
        client_call(client, "read", params, MAXIMUM(deadline, clock_now() + PIECE_TIMEOUT), error);
    if (!piece)
        return false;
    size_t before = bytes->size;
    if (!json_read_bytes(piece, "data", bytes, NULL) || bytes->size == before)
        return bytes->failed ? fail_memory(error)
                             : fail(error, ERROR_CORRUPT,
                                    "the agent's data broke off after %" PRIu64 " bytes", offset);
    return true;
}

bool client_fetch(struct client *client, const char *method, json_object *params, int64_t deadline,
                  struct buffer *bytes, struct error *error)
{
    SCOPED_JSON json_object *held = client_call(client, method, params, deadline, error);
    if (!held)
        return false;
    uint64_t size = json_hex(held, "size");
    if (size > SNAPSHOT_SIZE_LIMIT)
        return fail(error, ERROR_LIMIT, "the agent offers more than the limit of %zu GiB",
                    SNAPSHOT_SIZE_LIMIT >> 30);
    for (size_t start = bytes->size; bytes->size - start < size;) {
        if (!fetch_piece(client, bytes->size - start, deadline, bytes, error))
            return false;
    }
    return true;
}

bool client_snapshot(struct client *client, json_object *params, int64_t deadline,
                     struct snapshot *snapshot, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    return client_fetch(client, "dump", params, deadline, &bytes, error) &&
           snapshot_decode(bytes.data, bytes.size, snapshot, error);
}

bool client_require_warps(const struct snapshot *snapshot, struct error *error)
{
    const char *reason = snapshot->unavailable ? snapshot->unavailable : "no reason is given";
    if (snapshot->look == SNAPSHOT_LOOK_REFUSED)
        return fail(error, ERROR_UNSAFE, "did not attach: %s", reason);
    if (snapshot->look == SNAPSHOT_LOOK_MOVING)
        return fail(error, ERROR_UNAVAILABLE,
                    "the job was moving, so the snapshot has no warps: 'dump --warps' reads them");
    if (snapshot->look == SNAPSHOT_LOOK_COLLECTIVE)
        return fail(error, ERROR_UNAVAILABLE,
                    "it was waiting for other ranks, so the snapshot has no warps: 'dump --warps' "
                    "reads them");
    return snapshot->samples.count || !snapshot->unavailable ||
           fail(error, ERROR_UNAVAILABLE, "the GPU could not be read: %s", reason);
}

bool client_warps(struct client *client, int64_t samples, int64_t interval, int64_t deadline,
                  struct snapshot *snapshot, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_integer(params, "samples", samples);
    json_set_seconds(params, "interval", interval);
    json_set_boolean(params, "evidence", false);
    json_set_boolean(params, "warps", true);
    return client_snapshot(client, params, deadline, snapshot, error) &&
           client_require_warps(snapshot, error);
}

bool client_dump_is_quick(json_object *params)
{
    return json_get(params, "evidence") && !json_boolean(params, "evidence");
}

bool client_snapshot_with_health(struct client *client, json_object *params, int64_t deadline,
                                 struct snapshot *snapshot, struct error *error)
{
    if (client_dump_is_quick(params))
        return client_snapshot(client, params, deadline, snapshot, error);
    struct health_query *query = health_begin();
    bool fetched = client_snapshot(client, params, deadline, snapshot, error);
    health_finish(query, snapshot);
    return fetched;
}
