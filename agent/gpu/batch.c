#include "agent/gpu/batch.h"

#include <limits.h>

#include "base/cursor.h"

enum {
    DEVICE_ACTIVE_SMS = 1,
    WARP_HAS_LANE_ATTRIBUTES = 1,
    WARP_EXCEPTION = 2,
    SLOTS = 64,
    NO_ATTRIBUTE = -1,
};

struct reader {
    const struct batch_layout *layout;
    struct cursor input;
};

/* Steps over a record's attributes and gives a cursor over the wanted one; empty when absent. */
static struct cursor read_attributes(struct reader *reader, const struct batch_level *level,
                                     uint32_t flags, int wanted)
{
    struct cursor found = {0};
    for (; flags; flags &= flags - 1) {
        int attribute = __builtin_ctz(flags);
        struct cursor value = cursor_split(&reader->input, level->attribute_sizes[attribute]);
        if (attribute == wanted)
            found = value;
    }
    return found;
}

static void read_lanes(struct reader *reader, bool have_attributes, struct gpu_warp *warp)
{
    for (uint32_t lanes = warp->valid_lanes; lanes; lanes &= lanes - 1) {
        struct cursor record = cursor_split(&reader->input, reader->layout->lane.size);
        warp->pcs[__builtin_ctz(lanes)] = cursor_u64(&record);
        if (have_attributes)
            read_attributes(reader, &reader->layout->lane, cursor_u32(&reader->input),
                            NO_ATTRIBUTE);
    }
}

static void read_warp(struct reader *reader, struct gpu_warp *warp)
{
    struct cursor record = cursor_split(&reader->input, reader->layout->warp.size);
    warp->grid_id = cursor_u64(&record);
    cursor_read(&record, &warp->block, sizeof warp->block);
    cursor_read(&record, &warp->first_thread, sizeof warp->first_thread);
    warp->valid_lanes = cursor_u32(&record);
    warp->active_lanes = cursor_u32(&record);
    uint32_t flags = cursor_u32(&record);
    reader->input.failed |= record.failed;

    struct cursor exception = read_attributes(reader, &reader->layout->warp, flags, WARP_EXCEPTION);
    warp->faulted = cursor_u32(&exception) != 0;
    warp->place.lane = gpu_leading_lane(warp);
    read_lanes(reader, flags >> WARP_HAS_LANE_ATTRIBUTES & 1, warp);
}

static bool read_sm(struct reader *reader, uint32_t device, uint32_t sm, gpu_warps *warps)
{
    struct cursor record = cursor_split(&reader->input, reader->layout->sm.size);
    uint64_t valid = cursor_u64(&record);
    uint64_t broken = cursor_u64(&record);
    read_attributes(reader, &reader->layout->sm, cursor_u32(&record), NO_ATTRIBUTE);
    for (uint32_t slot = 0; slot < SLOTS && !reader->input.failed; slot++) {
        if (!(valid >> slot & 1))
            continue;
        struct gpu_warp warp = {.place = {device, sm, slot, 0},
                                .at_breakpoint = broken >> slot & 1};
        read_warp(reader, &warp);
        if (warp.valid_lanes && !vector_append(warps, warp))
            return false;
    }
    return true;
}

bool batch_parse(const struct batch_layout *layout, const void *bytes, size_t size, uint32_t device,
                 gpu_warps *warps, struct error *error)
{
    struct reader reader = {layout, cursor_over(bytes, size)};
    struct cursor header = cursor_split(&reader.input, layout->device.size);
    cursor_u32(&header);
    struct cursor active =
        read_attributes(&reader, &layout->device, cursor_u32(&header), DEVICE_ACTIVE_SMS);
    for (uint32_t first = 0; active.left; first += CHAR_BIT) {
        for (unsigned sms = cursor_u8(&active); sms; sms &= sms - 1) {
            if (!read_sm(&reader, device, first + (uint32_t)__builtin_ctz(sms), warps))
                return fail_memory(error);
        }
    }
    return !reader.input.failed ||
           fail(error, ERROR_DRIVER, "the driver's list of warps is shorter than it says");
}
