#include "snapshot/packing.h"

enum {
    NUMBER_BITS = 7, /* in each byte of a number */
    NUMBER_MORE = 0x80,
    NUMBER_LONGEST = 10,
};

/* Those that change most often come first, so that the mask of changes usually takes one byte. */
enum warp_column {
    COLUMN_SLOT,
    COLUMN_FIRST_THREAD,
    COLUMN_PC,
    COLUMN_BLOCK_X,
    COLUMN_LANE_PCS,
    COLUMN_ACTIVE_LANES,
    COLUMN_SM,
    COLUMN_BLOCK_Y,
    COLUMN_BLOCK_Z,
    COLUMN_VALID_LANES,
    COLUMN_KERNEL,
    COLUMN_AT_BREAKPOINT,
    COLUMN_COUNT,
};

static void put_number(uint64_t number, struct buffer *out)
{
    uint8_t bytes[NUMBER_LONGEST];
    size_t size = 0;
    for (; number >= NUMBER_MORE; number >>= NUMBER_BITS)
        bytes[size++] = (uint8_t)(number | NUMBER_MORE);
    bytes[size++] = (uint8_t)number;
    buffer_append(out, bytes, size);
}

static inline uint64_t take_number(struct cursor *cursor)
{
    if (cursor->left && *cursor->next < NUMBER_MORE)
        return cursor_u8(cursor);
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += NUMBER_BITS) {
        uint8_t byte = cursor_u8(cursor);
        number |= (uint64_t)(byte % NUMBER_MORE) << shift;
        if (byte < NUMBER_MORE)
            return number;
    }
    cursor->failed = true;
    return 0;
}

/* The sign goes in the lowest bit, so that small steps either way are small numbers. */
static void put_difference(uint64_t difference, struct buffer *out)
{
    put_number(difference << 1 ^ -(difference >> 63), out);
}

static uint64_t take_difference(struct cursor *cursor)
{
    uint64_t number = take_number(cursor);
    return number >> 1 ^ -(number & 1);
}

void pack_addresses(const uint64_t *addresses, size_t count, struct buffer *out)
{
    for (size_t i = 0; i < count; i++)
        put_difference(addresses[i] - (i ? addresses[i - 1] : 0), out);
}

void unpack_address(struct cursor *cursor, uint64_t *address)
{
    *address += take_difference(cursor);
}

static void to_columns(const struct snapshot_warp *warp, uint64_t columns[COLUMN_COUNT])
{
    columns[COLUMN_SLOT] = warp->slot;
    columns[COLUMN_FIRST_THREAD] = warp->first_thread;
    columns[COLUMN_PC] = warp->pc;
    columns[COLUMN_BLOCK_X] = warp->block.x;
    columns[COLUMN_LANE_PCS] = warp->lane_pcs;
    columns[COLUMN_ACTIVE_LANES] = warp->active_lanes;
    columns[COLUMN_SM] = warp->sm;
    columns[COLUMN_BLOCK_Y] = warp->block.y;
    columns[COLUMN_BLOCK_Z] = warp->block.z;
    columns[COLUMN_VALID_LANES] = warp->valid_lanes;
    columns[COLUMN_KERNEL] = warp->kernel;
    columns[COLUMN_AT_BREAKPOINT] = warp->at_breakpoint;
}

static struct snapshot_warp from_columns(const uint64_t columns[COLUMN_COUNT])
{
    return (struct snapshot_warp){
        .slot = (uint8_t)columns[COLUMN_SLOT],
        .first_thread = (uint32_t)columns[COLUMN_FIRST_THREAD],
        .pc = columns[COLUMN_PC],
        .block = {(uint32_t)columns[COLUMN_BLOCK_X], (uint32_t)columns[COLUMN_BLOCK_Y],
                  (uint32_t)columns[COLUMN_BLOCK_Z]},
        .lane_pcs = (uint32_t)columns[COLUMN_LANE_PCS],
        .active_lanes = (uint32_t)columns[COLUMN_ACTIVE_LANES],
        .sm = (uint16_t)columns[COLUMN_SM],
        .valid_lanes = (uint32_t)columns[COLUMN_VALID_LANES],
        .kernel = (uint32_t)columns[COLUMN_KERNEL],
        .at_breakpoint = columns[COLUMN_AT_BREAKPOINT] != 0,
    };
}

void pack_warps(const struct snapshot_warp *warps, size_t count, struct buffer *out)
{
    uint64_t previous[COLUMN_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t columns[COLUMN_COUNT];
        to_columns(&warps[i], columns);
        uint64_t changed = 0;
        for (int column = 0; column < COLUMN_COUNT; column++)
            changed |= (uint64_t)(columns[column] != previous[column]) << column;
        put_number(changed, out);
        for (; changed; changed &= changed - 1) {
            int column = __builtin_ctzll(changed);
            put_difference(columns[column] - previous[column], out);
            previous[column] = columns[column];
        }
    }
}

void unpack_warp(struct cursor *cursor, struct snapshot_warp *warp)
{
    uint64_t columns[COLUMN_COUNT];
    to_columns(warp, columns);
    for (uint64_t changed = take_number(cursor); changed; changed &= changed - 1) {
        int column = __builtin_ctzll(changed);
        uint64_t difference = take_difference(cursor);
        /* Later columns are a newer release's. */
        if (column < COLUMN_COUNT)
            columns[column] += difference;
    }
    *warp = from_columns(columns);
}
