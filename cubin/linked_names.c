/* nvlink joins the .debug_str of its inputs but leaves each line program counting from the start of
 * its own part. The parts are in order and every offset in use begins a string, which nearly always
 * leaves one place for each. Where it leaves several, no name is better than a wrong one. */
#include "base/scope.h"
#include "cubin/source_map.h"

static bool fits_at(const struct cubin_section *names, const struct line_unit *unit, uint64_t base)
{
    if (base && names->bytes[base - 1] != '\0')
        return false;
    vector_each (offset, &unit->name_offsets) {
        uint64_t at = base + *offset;
        if (at >= names->size || (at && names->bytes[at - 1] != '\0'))
            return false;
    }
    return true;
}

static uint32_t last_offset(const struct line_unit *unit)
{
    uint32_t last = 0;
    vector_each (offset, &unit->name_offsets)
        last = MAXIMUM(last, *offset);
    return last;
}

static void place_early(struct debug_index *index)
{
    const struct cubin_section *names = index->names;
    uint64_t base = 0;
    vector_each (unit, &index->units) {
        if (!unit->name_offsets.count)
            continue;
        while (base < names->size && !fits_at(names, unit, base))
            base++;
        unit->names_offset = base;
        base += last_offset(unit) + UINT64_C(1);
    }
}

static void forget_uncertain(struct debug_index *index)
{
    uint64_t end = index->names->size;
    /* The first unit's part can only be at the start. */
    for (size_t i = index->units.count - 1; i > 0; i--) {
        struct line_unit *unit = &index->units.items[i];
        if (!unit->name_offsets.count)
            continue;
        uint64_t base = end > last_offset(unit) ? end - last_offset(unit) - 1 : 0;
        while (base > unit->names_offset && !fits_at(index->names, unit, base))
            base--;
        if (base != unit->names_offset)
            unit->names_offset = index->names->size;
        end = base;
    }
}

void linked_names_place(struct debug_index *index)
{
    bool is_needed = index->units.count > 1 && index->names && index->names->bytes;
    vector_each (unit, &index->units)
        is_needed &= unit->names_offset == 0;
    if (is_needed) {
        place_early(index);
        forget_uncertain(index);
    }
    vector_each (unit, &index->units)
        vector_deinit(&unit->name_offsets);
}
