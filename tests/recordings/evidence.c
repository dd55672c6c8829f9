/* The verdict must not depend on where the GPU happened to stop. A recorded block is moved through
 * its loop, and its evidence gathered again from what was recorded. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/render/report/report.h"
#include "cubin/cubin.h"
#include "cubin/sass/loops.h"
#include "snapshot/evidence/collect.h"
#include "snapshot/file.h"
#include "tests/support/peer.h"

#define LINKS RECORDINGS "/endless_triton.warpspy"

static bool read_registers(void *context, const struct snapshot_warp *warp,
                           struct snapshot_probe *probe)
{
    const struct snapshot_sample *recorded = context;
    vector_each (known, &recorded->probes) {
        if (recorded->warps.items[known->warp].first_thread != warp->first_thread ||
            known->lane != probe->lane)
            continue;
        vector_each (word, &known->registers)
            cr_assert(vector_append(&probe->registers, *word));
        vector_each (word, &known->uniform_registers)
            cr_assert(vector_append(&probe->uniform_registers, *word));
        probe->predicates = known->predicates;
        probe->uniform_predicates = known->uniform_predicates;
    }
    return probe->registers.count > 0;
}

/* Halfway through a reduction, its shared memory holds the maximum of a warp that is done. */
static bool read_memory(void *context, const struct snapshot_warp *warp, uint32_t lane,
                        enum snapshot_space space, uint64_t address, void *out, uint32_t size)
{
    (void)warp;
    memset(out, 0, size);
    return space == SNAPSHOT_SPACE_SHARED ||
           snapshot_read_memory(context, space, SNAPSHOT_NONE, lane, address, out, size);
}

static void assert_links_are_found(struct snapshot_sample *recorded, struct cubin *cubin,
                                   uint64_t pc)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    SCOPED(snapshot_deinit) struct snapshot replaced = {0};
    cr_assert(snapshot_load(LINKS, &snapshot, NULL));
    struct snapshot_sample *last = &snapshot.samples.items[1];
    cr_assert(vector_append(&replaced.samples, *last));
    *last = (struct snapshot_sample){.time = recorded->time, .ran = recorded->ran};
    vector_each (warp, &recorded->warps) {
        warp->pc = pc;
        cr_assert(vector_append(&last->warps, *warp));
    }
    evidence_gather(&(struct evidence_job){
        .snapshot = &snapshot,
        .cubins = &cubin,
        .source = {recorded, .read_registers = read_registers, .read_memory = read_memory},
        .patience = NEVER,
    });
    SCOPED_JSON json_object *report = report_build(&snapshot, REPORT_STANDARD, NULL);
    assert_at(report, "findings.0.kind", "endless-loop");
    assert_at(report, "findings.0.values.0", "0x28");
    assert_at(report, "findings.0.values.1", "0x50");
}

Test(evidence, holds_the_links_wherever_in_its_reduction_a_block_is_found)
{
    SCOPED(snapshot_deinit) struct snapshot original = {0};
    cr_assert(snapshot_load(LINKS, &original, NULL));
    struct snapshot_sample *recorded = &original.samples.items[1];
    const struct snapshot_bytes *elf = &original.images.items[0].elf;
    struct cubin *cubin = cubin_create(elf->data, elf->size, NULL);
    uint64_t pc = recorded->warps.items[0].pc;
    struct sass_function *function = sass_function_create(
        (struct sass_code){.cubin = cubin, .architecture = cubin_architecture(cubin)}, pc);
    struct sass_nest nest;
    cr_assert(sass_find_nest(function, pc, &nest) && nest.depth == 1);

    /* The recorded registers hold from the first barrier on, by when the load has been made. */
    size_t tried = 0;
    bool reduces = false;
    for (uint32_t node = nest.loops[0]->first; node <= nest.loops[0]->last; node++) {
        const struct sass_instruction *instruction = &function->nodes[node].instruction;
        if (reduces)
            assert_links_are_found(recorded, cubin, instruction->pc);
        tried += reduces;
        reduces |= instruction->operation == SASS_BARRIER;
    }
    cr_assert_gt(tried, 10);
    sass_function_destroy(function);
    cubin_destroy(cubin);
}
