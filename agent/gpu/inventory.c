#include "agent/gpu/inventory.h"

#include <string.h>

#include "agent/runtime/driver.h"

enum {
    INVENTORY_LIMIT = 64,
    NAME_SIZE = 256,
};

static struct snapshot_device devices[INVENTORY_LIMIT];
static size_t device_count;
static _Atomic uint64_t used;

static uint32_t attribute(int which, int device)
{
    int value = 0;
    driver.device_attribute(&value, which, device);
    return (uint32_t)value;
}

bool inventory_take(void)
{
    int count = 0;
    bool shared = false;
    driver.device_count(&count);
    for (int i = 0; i < count && i < INVENTORY_LIMIT; i++) {
        char name[NAME_SIZE] = "";
        driver.device_name(name, sizeof name - 1, i);
        devices[device_count++] = (struct snapshot_device){
            .index = (uint32_t)i,
            .name = strdup(name),
            .architecture =
                10 * attribute(DRIVER_DEVICE_MAJOR, i) + attribute(DRIVER_DEVICE_MINOR, i),
            .sm_count = attribute(DRIVER_DEVICE_SM_COUNT, i),
            .warps_per_sm = attribute(DRIVER_DEVICE_THREADS_PER_SM, i) / WARP_LANES,
            .pci_domain = attribute(DRIVER_DEVICE_PCI_DOMAIN, i),
            .pci_bus = attribute(DRIVER_DEVICE_PCI_BUS, i),
            .pci_device = attribute(DRIVER_DEVICE_PCI_DEVICE, i),
            .registers_per_sm = attribute(DRIVER_DEVICE_REGISTERS_PER_SM, i),
            .shared_bytes_per_sm = attribute(DRIVER_DEVICE_SHARED_PER_SM, i),
            .blocks_per_sm = attribute(DRIVER_DEVICE_BLOCKS_PER_SM, i),
        };
        shared |= attribute(DRIVER_DEVICE_MPS_ENABLED, i) != 0;
    }
    return shared;
}

const struct snapshot_device *inventory_at(uint32_t ordinal)
{
    return ordinal < device_count ? &devices[ordinal] : NULL;
}

const struct snapshot_device *inventory_find(uint32_t index, uint32_t bus, uint32_t slot)
{
    const struct snapshot_device *found = NULL;
    size_t matches = 0;
    for (const struct snapshot_device *known = devices; known < devices + device_count; known++) {
        if (known->pci_bus != bus || known->pci_device != slot)
            continue;
        if (known->index == index)
            return known;
        found = known;
        matches++;
    }
    return matches == 1 ? found : NULL;
}

void inventory_note_use(uint32_t ordinal)
{
    if (ordinal < INVENTORY_LIMIT)
        used |= UINT64_C(1) << ordinal;
}

uint64_t inventory_used(void)
{
    return used;
}
