#include "agent/gpu/api_table.h"

#include "agent/gpu/inventory.h"
#include "base/clock.h"

CUDBGAPI driver_api;
uint64_t api_spent_batches;

bool api_succeeded(CUDBGResult result, const char *name, struct error *error)
{
    return result == CUDBG_SUCCESS ||
           fail(error, ERROR_DRIVER, "%s failed with %s", name, cudbgGetErrorString(result));
}

int64_t api_take_turn(uint32_t device, bool has_context)
{
    uint32_t bus = 0;
    uint32_t slot = 0;
    if (has_context && driver_api->getDevicePCIBusInfo(device, &bus, &slot) == CUDBG_SUCCESS) {
        const struct snapshot_device *known = inventory_find(device, bus, slot);
        turn_await(known ? known->pci_domain : 0, bus, slot);
    }
    return clock_now();
}
