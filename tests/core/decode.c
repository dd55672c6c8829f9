#include <criterion/criterion.h>
#include <elf.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"
#include "ctl/sources/core/core.h"
#include "tests/core/writer.h"

enum {
    CODE = 0x7000,
    BANK_SIZE = 0x220,
    ARGUMENTS = 0x210,
};

static struct snapshot original;
static struct snapshot decoded;
static struct buffer file;
static struct error error;

static void add_warp(struct snapshot_warp warp)
{
    warp.lane_pcs = SNAPSHOT_NONE;
    warp.active_lanes = warp.valid_lanes;
    vector_append(&original.samples.items->warps, warp);
}

/* Two kernels whose blocks interleave on one SM, a partial warp and a divergent one. */
static void set_up(void)
{
    original.time = 1700000000 * SECOND;
    vector_append(&original.devices, (struct snapshot_device){.name = strdup("Test GPU"),
                                                              .architecture = 90,
                                                              .sm_count = 3,
                                                              .warps_per_sm = 64});
    for (uint32_t i = 0; i < 2; i++) {
        struct snapshot_kernel kernel = {.grid_id = 7 + i,
                                         .entry = CODE,
                                         .grid = {4, 3, 2},
                                         .block = {8, 5, 1},
                                         .shared_bytes = 64 * i,
                                         .constants = {malloc(BANK_SIZE), BANK_SIZE}};
        memset(kernel.constants.data, (int)('a' + i), BANK_SIZE);
        vector_append(&original.kernels, kernel);
    }
    struct snapshot_sample *sample = vector_push(&original.samples);
    add_warp(
        (struct snapshot_warp){.pc = CODE, .slot = 1, .valid_lanes = 0xff, .first_thread = 32});
    add_warp((struct snapshot_warp){.pc = CODE + 16, .slot = 2, .kernel = 1, .valid_lanes = ~0U});
    add_warp((struct snapshot_warp){.pc = CODE + 32, .slot = 63, .valid_lanes = ~1U});
    add_warp((struct snapshot_warp){.pc = CODE, .sm = 2, .block = {3, 2, 1}, .valid_lanes = 6});
    sample->warps.items[3].lane_pcs = 0;
    sample->warps.items[3].active_lanes = 4;
    uint64_t *pcs = vector_extend(&sample->lane_pcs, WARP_LANES);
    pcs[1] = CODE + 48;
    pcs[2] = CODE;
}

static void tear_down(void)
{
    snapshot_deinit(&original);
    snapshot_deinit(&decoded);
    buffer_deinit(&file);
}

TestSuite(decode, .init = set_up, .fini = tear_down);

/* From a copy of the exact size, so that a sanitizer sees any read beyond it. */
static bool decode(size_t size)
{
    SCOPED_FREE void *copy = malloc(MAXIMUM(size, 1));
    memcpy(copy, file.data, size);
    snapshot_deinit(&decoded);
    return core_decode(copy, size, &decoded, &error);
}

static void round_trip(struct core_style style)
{
    buffer_deinit(&file);
    write_core(&original, style, &file);
    cr_assert(core_recognize(file.data, file.size));
    cr_assert(decode(file.size), "%s", error.message);
}

static bool noted(const char *text)
{
    vector_each (note, &decoded.notes) {
        if (strstr(*note, text))
            return true;
    }
    return false;
}

static void assert_same_warps(void)
{
    const struct snapshot_sample *wanted = original.samples.items;
    const struct snapshot_sample *got = decoded.samples.items;
    cr_assert_eq(got->warps.count, wanted->warps.count);
    for (size_t i = 0; i < got->warps.count; i++) {
        const struct snapshot_warp *a = &wanted->warps.items[i];
        const struct snapshot_warp *b = &got->warps.items[i];
        cr_assert(a->sm == b->sm && a->slot == b->slot && a->pc == b->pc);
        cr_assert(a->kernel == b->kernel && dim3_equal(a->block, b->block));
        cr_assert(a->valid_lanes == b->valid_lanes && a->active_lanes == b->active_lanes);
        cr_assert_eq(a->first_thread, b->first_thread);
        for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
            if (a->valid_lanes >> lane & 1)
                cr_assert_eq(snapshot_lane_pc(wanted, a, lane), snapshot_lane_pc(got, b, lane));
        }
    }
}

Test(decode, every_driver_s_layout_gives_the_same_state)
{
    for (enum driver_age age = DRIVER_CURRENT; age <= DRIVER_FUTURE; age++) {
        round_trip((struct core_style){.age = age, .counts_in_section_0 = age == DRIVER_FUTURE});
        assert_same_warps();
        cr_assert_str_eq(decoded.trigger, "core");
        cr_assert_eq(decoded.time, age == DRIVER_OLDEST ? 0 : original.time);
        cr_assert_str_eq(decoded.devices.items[0].name, "Test GPU");
        cr_assert_eq(decoded.devices.items[0].architecture, 90);
        const struct snapshot_kernel *kernel = &decoded.kernels.items[1];
        cr_assert(kernel->grid_id == 8 && kernel->shared_bytes == 64);
        cr_assert_eq(dim3_volume(kernel->cluster), 0);
        cr_assert_eq(kernel->constants.size, BANK_SIZE);
        cr_assert_arr_eq(kernel->constants.data, original.kernels.items[1].constants.data,
                         BANK_SIZE);
        cr_assert(!noted("no global") && !noted("no shared"));
    }
}

Test(decode, skipped_memory_is_named_and_the_arguments_survive)
{
    for (enum driver_age age = DRIVER_CURRENT; age <= DRIVER_OLDEST; age++) {
        round_trip((struct core_style){.age = age, .skipped = SKIP_GLOBAL | SKIP_SHARED});
        cr_assert(noted("no global memory") && noted("no shared memory"));
        const struct snapshot_kernel *kernel = &decoded.kernels.items[1];
        const uint32_t dimensions[] = {8, 5, 1, 4, 3, 2};
        cr_assert_arr_eq(kernel->constants.data, dimensions, sizeof dimensions);
        cr_assert_eq(kernel->constants.data[ARGUMENTS], 'b');
    }
}

Test(decode, faults_come_from_lanes_and_from_sms_whose_warps_have_exited)
{
    vector_append(&original.faults,
                  (struct snapshot_fault){.code = 6, .pc = CODE + 16, .warp = 2, .lane = 5});
    vector_append(&original.faults,
                  (struct snapshot_fault){.code = 14, .sm = 1, .pc = CODE, .warp = SNAPSHOT_NONE});
    round_trip((struct core_style){0});
    const struct snapshot_fault *faults = decoded.faults.items;
    cr_assert_eq(decoded.faults.count, 2);
    cr_assert_str_eq(faults[0].name, "misaligned address");
    cr_assert(faults[0].warp == 2 && faults[0].lane == 5 && faults[0].pc == CODE + 16);
    cr_assert_str_eq(faults[1].name, "illegal address");
    cr_assert(faults[1].sm == 1 && faults[1].warp == SNAPSHOT_NONE && faults[1].pc == CODE);
}

Test(decode, callers_are_those_of_the_right_lane)
{
    struct snapshot_probe *probe = vector_push(&original.samples.items->probes);
    *probe = (struct snapshot_probe){.warp = 2, .lane = 1};
    vector_append(&probe->callers, CODE + 0x100);
    vector_append(&probe->callers, CODE + 0x200);
    round_trip((struct core_style){0});
    size_t with_callers = 0;
    vector_each (found, &decoded.samples.items->probes) {
        if (found->callers.count == 0)
            continue;
        with_callers++;
        cr_assert(found->warp == 2 && found->callers.count == 2);
        cr_assert_arr_eq(found->callers.items, probe->callers.items, 2 * sizeof(uint64_t));
    }
    cr_assert_eq(with_callers, 1);
}

Test(decode, a_file_cut_anywhere_is_said_to_be_cut_short)
{
    round_trip((struct core_style){.counts_in_section_0 = true});
    for (size_t size = 0; size < file.size; size++) {
        cr_assert_not(decode(size));
        cr_assert(error.code == ERROR_CORRUPT && strstr(error.message, "cut short"));
        cr_assert_eq(decoded.samples.count, 0);
    }
}

Test(decode, a_process_s_core_file_is_told_apart)
{
    round_trip((struct core_style){0});
    file.data[offsetof(Elf64_Ehdr, e_machine)] = EM_X86_64;
    cr_assert(core_recognize(file.data, file.size));
    cr_assert_not(decode(file.size));
    cr_assert(strstr(error.message, "use gdb"));
}

Test(decode, damage_gives_an_error_or_a_snapshot_whose_indices_are_in_range)
{
    round_trip((struct core_style){0});
    unsigned seed = 1;
    size_t refused = 0;
    for (size_t at = 0; at < file.size; at++) {
        char before = file.data[at];
        file.data[at] = (char)rand_r(&seed);
        if (decode(file.size)) {
            vector_each (warp, &decoded.samples.items->warps) {
                const struct snapshot_device *device = decoded.devices.items;
                cr_assert(warp->kernel < decoded.kernels.count && warp->sm < device->sm_count &&
                          warp->slot < device->warps_per_sm);
            }
        } else {
            cr_assert_eq(error.code, ERROR_CORRUPT);
            refused++;
        }
        file.data[at] = before;
    }
    cr_assert_gt(refused, 0);
}
