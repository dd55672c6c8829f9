/* The ranks' operations, matched up: an exchange is one collective of a communicator, or a send
 * with its receive. It borrows from the job. One thread at a time. */
#pragma once

#include "ctl/analysis/job/rank.h"

/* One rank's part in an exchange. */
struct part {
    struct rank *rank;
    const struct snapshot_operation *operation;
    uint32_t team;
    uint32_t from; /* for a transfer, within the communicator; otherwise SNAPSHOT_NONE */
    uint32_t to;
    uint32_t exchange;
    uint32_t batch; /* for outlook.c */
};

struct member {
    struct rank *rank;
    const struct snapshot_communicator *communicator;
};

/* A communicator, with those of its members that were seen, by their rank in it. */
struct team {
    const struct member *members;
    size_t count;
    uint32_t size;
    bool may_be_larger; /* NCCL has not told its size, and some process is not in it */
    const struct exchange *first_mismatch; /* among its collectives */
};

struct exchange {
    struct team *team;
    struct part *parts; /* in rank order */
    size_t count;
    bool is_transfer;
    bool is_vague; /* it is not known whom its ranks wait for, beyond the communicator */
    bool mismatched;
};

/* Zeroed is empty. */
struct exchanges {
    VECTOR(struct member) members;
    VECTOR(struct team) teams;
    VECTOR(struct part) parts;
    VECTOR(struct exchange) all;
};

/* A transfer that was launched with no peer told, or to the rank itself, waits for nobody. */
bool operation_has_part(const struct rank *rank, const struct snapshot_operation *operation);

/* False when out of memory. */
bool exchanges_init(struct exchanges *exchanges, struct rank *ranks, size_t count);
void exchanges_deinit(struct exchanges *exchanges);

/* Appends every rank's communicators, sorted by id and then by rank in it. */
bool exchanges_list_members(struct exchanges *exchanges, struct rank *ranks, size_t count);

/* NULL when it was not seen. */
const struct member *team_member(const struct team *team, uint32_t rank);
const struct team *exchanges_team(const struct exchanges *exchanges, uint64_t id);

/* NULL when the rank has not called it, or did so too long ago. */
const struct part *exchange_part(const struct exchange *exchange, const struct rank *rank);

/* Likewise, for one member of a process that may hold several. */
const struct part *exchange_member_part(const struct exchange *exchange,
                                        const struct member *member);

/* Whether the member has called it, however long ago. */
bool exchange_was_called(const struct exchange *exchange, const struct member *member);

/* Those that it needs and that were seen, one at a time from 0; NULL after the last. */
const struct member *exchange_member(const struct exchange *exchange, size_t index);
bool exchange_has_unseen(const struct exchange *exchange);

enum difference {
    DIFFERENCE_NONE,
    DIFFERENCE_OPERATION,
    DIFFERENCE_ROOT,
    DIFFERENCE_TYPE,
    DIFFERENCE_COUNT,
};

/* What keeps two parts of an exchange from fitting. */
enum difference operations_differ(const struct snapshot_operation *a,
                                  const struct snapshot_operation *b);
