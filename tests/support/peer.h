/* For Criterion tests: a raw protocol connection to a job's agent. Parameters are a printf format
 * for JSON text, in which single quotes will do. Every result lasts as long as the test, and
 * anything unexpected fails it. One thread at a time. */
#pragma once

#include "snapshot/snapshot.h"
#include "tests/support/job.h"

struct peer {
    struct job *job;
    int socket;
    int64_t last_id;
    struct buffer unread;
    json_object *backlog; /* messages that arrived before they were asked for */
};

/* Waits for the job's socket to appear. */
struct peer *peer_connect(struct job *job);
void peer_close(struct peer *peer);

/* The result of a request that must succeed. */
json_object *peer_call(struct peer *peer, const char *method, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The `error` of a request that must fail. */
json_object *peer_refusal(struct peer *peer, const char *method, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The two halves of a request. The reply is the whole message. */
int64_t peer_send(struct peer *peer, const char *method, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
json_object *peer_reply(struct peer *peer, int64_t id);

/* The next message on the socket, or NULL once the agent has closed it. */
json_object *peer_receive(struct peer *peer);

/* The parameters of the oldest event of this kind that has not been taken. */
json_object *peer_event(struct peer *peer, const char *kind);

/* Appends what the connection holds after `dump` or `image`. */
void peer_read_held(struct peer *peer, struct buffer *bytes);

/* Calls `dump` and decodes the snapshot. */
const struct snapshot *peer_dump(struct peer *peer, const char *parameters);

/* The member at a path such as "stop.focus.block.0", or NULL. As text, anything but a string is
 * compact JSON and a missing member is "null". */
json_object *member_at(json_object *object, const char *path);
const char *text_at(json_object *object, const char *path);
int64_t number_at(json_object *object, const char *path); /* a hex string is a number too */

#define assert_at(object, path, expected)                                                     \
    do {                                                                                      \
        json_object *whole_ = (object);                                                       \
        cr_assert(strcmp(text_at(whole_, path), expected) == 0, "%s is not %s in %s", (path), \
                  (expected), text_at(whole_, ""));                                           \
    } while (0)

#define assert_contains(text, part)                                          \
    do {                                                                     \
        const char *whole_ = (text);                                         \
        cr_assert(strstr(whole_, part), "no \"%s\" in: %s", (part), whole_); \
    } while (0)

#define peer_status(peer) peer_call(peer, "status", "{}")
#define peer_await(peer, path, expected) \
    job_await((peer)->job, strcmp(text_at(peer_status(peer), path), expected) == 0)
