/* The knobs of the mock NVML, set before a survey starts. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct mock_gpu {
    unsigned domain;
    unsigned bus;
    bool lost;
    bool without_ecc;
    bool retires_pages; /* instead of remapping rows */
    unsigned long long errors[2];
    unsigned pending;
    unsigned failed;
    unsigned xid; /* raised once, when somebody watches */
    bool watched;
};

struct mock_nvml {
    struct mock_gpu gpus[4];
    unsigned count;
    atomic_bool hang;
    atomic_int initializations;
    atomic_int open_handles; /* initializations and event sets not yet undone */
};

extern __attribute__((visibility("default"))) struct mock_nvml mock_nvml;
