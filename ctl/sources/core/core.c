#include "ctl/sources/core/core.h"

#include <elf.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/sources/core/reader.h"
#include "cubin/cubin.h"

/* Bits of the metadata's flags. */
enum {
    SKIPPED_GLOBAL = 1 << 1,
    SKIPPED_SHARED = 1 << 2,
    SKIPPED_LOCAL = 1 << 3,
    SKIPPED_CONSTANT = 1 << 5,
};

static const struct {
    uint32_t flag;
    const char *note;
} omissions[] = {
    {SKIPPED_GLOBAL, "The core file has no global memory: what a polled flag, counter or lock "
                     "holds cannot be told."},
    {SKIPPED_SHARED, "The core file has no shared memory: an mbarrier's phase and counts, and "
                     "flags within a block, cannot be told."},
    {SKIPPED_LOCAL, "The core file has no local memory: an address or a bound that was spilled to "
                    "the stack cannot be told."},
    {SKIPPED_CONSTANT, "The core file has no constant memory: __constant__ values and the "
                       "addresses of __device__ variables cannot be told."},
};

bool core_recognize(const void *bytes, size_t size)
{
    uint16_t type;
    if (size < EI_NIDENT + sizeof type || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&type, (const uint8_t *)bytes + EI_NIDENT, sizeof type);
    return type == ET_CORE;
}

static void reader_deinit(struct core_reader *reader)
{
    sections_deinit(&reader->sections);
    vector_each (cubin, &reader->cubins)
        cubin_destroy(*cubin);
    vector_deinit(&reader->cubins);
    vector_deinit(&reader->global_memory);
    vector_deinit(&reader->kernels);
    vector_deinit(&reader->image_sections);
    vector_deinit(&reader->warps);
}

/* Older drivers do not record what they skipped, so `absent` gets what the file shows. */
static bool find_memory(struct core_reader *reader, uint32_t *absent)
{
    *absent = SKIPPED_GLOBAL | SKIPPED_SHARED | SKIPPED_LOCAL;
    for (uint32_t index = 1; index < reader->sections.count; index++) {
        struct section section = sections_at(&reader->sections, index);
        if (section.type == CUDBG_SHT_SHARED_MEM)
            *absent &= ~(uint32_t)SKIPPED_SHARED;
        if (section.type == CUDBG_SHT_LOCAL_MEM)
            *absent &= ~(uint32_t)SKIPPED_LOCAL;
        if (section.type != CUDBG_SHT_GLOBAL_MEM && section.type != CUDBG_SHT_MANAGED_MEM)
            continue;
        *absent &= ~(uint32_t)SKIPPED_GLOBAL;
        if (!vector_append(&reader->global_memory, section))
            return false;
    }
    return true;
}

static void read_metadata(struct core_reader *reader, uint32_t absent)
{
    struct section section = sections_child(&reader->sections, 0, 0, CUDBG_SHT_META_DATA);
    CudbgMetaDataEntry metadata;
    section_entry(section, 0, &metadata, sizeof metadata);
    reader->snapshot->time = metadata.timestamp * SECOND;
    reader->sample->time = reader->snapshot->time;
    uint32_t skipped = section.size ? metadata.flags : absent;
    for (size_t i = 0; i < COUNT_OF(omissions); i++) {
        if (skipped & omissions[i].flag)
            snapshot_note(reader->snapshot, "%s", omissions[i].note);
    }
    snapshot_note(reader->snapshot, "A core file shows the GPU at one instant: not whether it was "
                                    "moving, nor the host's launches, calls and streams.");
}

static bool read_device(struct core_reader *reader, struct section devices, uint32_t index,
                        struct error *error)
{
    const struct sections *sections = &reader->sections;
    CudbgDeviceTableEntry entry;
    section_entry(devices, index, &entry, sizeof entry);
    const struct core_device device = {
        .index = index,
        .contexts = sections_child(sections, devices.index, index, CUDBG_SHT_CTX_TABLE),
        .grids = sections_child(sections, devices.index, index, CUDBG_SHT_GRID_TABLE),
    };
    if (entry.numSMs > CORE_SM_LIMIT || entry.numWarpsPerSM > CORE_SLOT_LIMIT ||
        section_count(device.grids) > CORE_GRID_LIMIT)
        return fail_damaged(error, "a device has too many SMs, warps or grids");
    struct snapshot_device *described = vector_push(&reader->snapshot->devices);
    if (!described)
        return fail_memory(error);
    const char *name = sections_string(sections, entry.devName);
    *described = (struct snapshot_device){
        .index = index,
        .name = name ? strdup(name) : NULL,
        .architecture = entry.smMajor * 10 + entry.smMinor,
        .pci_domain = SNAPSHOT_NONE,
        .pci_bus = entry.pciBusId,
        .pci_device = entry.pciDevId,
        .sm_count = entry.numSMs,
        .warps_per_sm = entry.numWarpsPerSM,
    };
    struct section sms = sections_child(sections, devices.index, index, CUDBG_SHT_SM_TABLE);
    if (!sms.size && device.grids.size)
        return fail_damaged(error, "a device has grids but no SMs");
    return core_read_warps(reader, &device, sms, error) &&
           core_add_other_images(reader, &device, error);
}

static bool read_core(const void *bytes, size_t size, struct snapshot *snapshot,
                      struct error *error)
{
    SCOPED(reader_deinit) struct core_reader reader = {.snapshot = snapshot};
    if (!sections_init(&reader.sections, bytes, size, error))
        return false;
    struct section devices = sections_child(&reader.sections, 0, 0, CUDBG_SHT_DEV_TABLE);
    if (section_count(devices) == 0 || section_count(devices) > CORE_DEVICE_LIMIT)
        return fail_damaged(error, "it has no table of devices, or too long a one");
    uint32_t absent;
    reader.sample = vector_push(&snapshot->samples);
    snapshot->trigger = strdup("core");
    if (!reader.sample || !snapshot->trigger || !find_memory(&reader, &absent))
        return fail_memory(error);
    read_metadata(&reader, absent);
    for (uint32_t index = 0; index < section_count(devices); index++) {
        if (!read_device(&reader, devices, index, error))
            return false;
    }
    core_gather_evidence(&reader);
    return true;
}

bool core_decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error)
{
    if (read_core(bytes, size, snapshot, error))
        return true;
    snapshot_deinit(snapshot);
    return false;
}
