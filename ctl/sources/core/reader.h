/* The state of one core_decode(), shared by its parts. One thread at a time. */
#pragma once

#include <cudacoredump.h>

#include "base/scope.h"
#include "ctl/sources/core/sections.h"
#include "snapshot/snapshot.h"

/* Far above any real GPU's; they bound the work that a damaged file can cause. */
enum {
    CORE_DEVICE_LIMIT = 64,
    CORE_SM_LIMIT = 1024,
    CORE_SLOT_LIMIT = 128,
    CORE_GRID_LIMIT = 4096,
};

struct core_device {
    uint32_t index; /* in the snapshot and in the device table */
    struct section contexts;
    struct section grids;
};

struct core_kernel {
    CudbgContextTableEntry context;
    struct section banks;
};

struct core_warp {
    struct section shared;
    uint32_t table; /* the section, and the entry in it, that describe the warp */
    uint32_t entry;
};

struct core_reader {
    struct sections sections;
    struct snapshot *snapshot;
    struct snapshot_sample *sample;
    VECTOR(struct section) global_memory;
    VECTOR(struct core_kernel) kernels; /* parallel to the snapshot's */
    VECTOR(uint32_t) image_sections;    /* parallel to its images */
    VECTOR(struct cubin *) cubins;      /* likewise; an entry may be NULL */
    VECTOR(struct core_warp) warps;     /* parallel to the sample's */
};

#define fail_damaged(error, what) fail((error), ERROR_CORRUPT, "the core file is damaged: " what)

/* The index of a grid's kernel, which is added with its image on first use. */
bool core_kernel(struct core_reader *reader, const struct core_device *device, uint64_t grid_id,
                 uint32_t *kernel, struct error *error);

/* Adds the images of code that warps run outside their kernel's module, such as assert's. */
bool core_add_other_images(struct core_reader *reader, const struct core_device *device,
                           struct error *error);

/* Adds the device's warps and faults. */
bool core_read_warps(struct core_reader *reader, const struct core_device *device,
                     struct section sms, struct error *error);

/* One of a kernel's constant banks, at address 0; absent when the file lacks its memory. */
struct section core_bank(const struct core_reader *reader, const struct core_kernel *kernel,
                         uint32_t bank);

/* Adds the probes and memory that diagnosis wants. */
void core_gather_evidence(struct core_reader *reader);
