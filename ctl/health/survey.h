/* What NVML and the kernel log say about every GPU of this host. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

enum {
    HEALTH_GPU_LIMIT = 64,
    HEALTH_XID_LIMIT = 16, /* distinct ones, for each GPU */
    HEALTH_UUID_SIZE = 96,
};

struct health_gpu {
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    struct snapshot_health health; /* but for its xids and uuid, so that a survey owns no memory */
    uint32_t xids[HEALTH_XID_LIMIT];
    size_t xid_count;
    char uuid[HEALTH_UUID_SIZE]; /* empty when unknown */
};

struct health_survey {
    struct health_gpu gpus[HEALTH_GPU_LIMIT];
    size_t count;
    bool some_lost; /* a lost GPU no longer tells its address */
    bool log_read;
};

/* Fills a zeroed survey, which stays empty without NVML. May never return. */
void health_survey_nvml(const char *library, struct health_survey *survey);

/* Adds the Xids that the kernel logged since `since`, by clock_now(), if the log is readable. Of
 * those that applications cause, it takes only the ones that name `pid`. */
void health_survey_log(const char *path, int64_t since, uint32_t pid, struct health_survey *survey);
