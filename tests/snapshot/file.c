#include "snapshot/file.h"
#include "base/checksum.h"
#include "snapshot/schema.h"
#include "tests/support/chance.h"
#include "tests/support/sandbox.h"

#define SCOPED_SNAPSHOT SCOPED(snapshot_deinit)
#define SCOPED_BUFFER SCOPED(buffer_deinit)

static uint64_t seed = 6;
static struct error problem;

static uint32_t any_word(void)
{
    return (uint32_t)chance_any_size(&seed);
}

static struct snapshot_bytes any_bytes(void)
{
    struct snapshot_bytes bytes = {.size = 1 + chance_below(&seed, 40)};
    bytes.data = malloc(bytes.size);
    chance_fill(&seed, bytes.data, bytes.size);
    return bytes;
}

static struct snapshot_warp any_warp(void)
{
    return (struct snapshot_warp){
        .pc = chance_any_size(&seed),
        .kernel = chance_below(&seed, 2),
        .block = {any_word(), any_word(), any_word()},
        .first_thread = any_word(),
        .valid_lanes = any_word(),
        .active_lanes = any_word(),
        .lane_pcs = chance_below(&seed, 2) ? SNAPSHOT_NONE : 0,
        .sm = (uint16_t)any_word(),
        .slot = (uint8_t)any_word(),
        .at_breakpoint = chance_below(&seed, 2),
    };
}

static void invent(struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){
        .pid = 4711, .host = strdup("nöde"), .time = INT64_C(1790000000123456789)};
    snapshot_note(snapshot, "a \"note\"\n");
    struct snapshot_device *device = vector_push(&snapshot->devices);
    device->health.corrected_errors = -1;
    vector_append(&device->health.xids, 79);
    vector_append(&snapshot->images, (struct snapshot_image){0, any_bytes()});
    vector_append(&snapshot->kernels,
                  (struct snapshot_kernel){.grid_id = UINT64_MAX, .image = SNAPSHOT_NONE});
    vector_append(&snapshot->kernels, (struct snapshot_kernel){.constants = any_bytes()});
    struct snapshot_launch *launch = vector_push(&snapshot->launches);
    vector_append(&launch->stack, strdup("main+0x1c"));
    vector_push(&snapshot->waits)->kind = SNAPSHOT_WAIT_CALLBACK;

    struct snapshot_sample *sample = vector_push(&snapshot->samples);
    for (int i = 0; i < WARP_LANES; i++) {
        vector_append(&sample->warps, any_warp());
        vector_append(&sample->lane_pcs, chance_any_size(&seed));
    }
    struct snapshot_probe *probe = vector_push(&sample->probes);
    vector_append(&probe->callers, chance_any_size(&seed));
    vector_append(&probe->registers, any_word());
    vector_append(&sample->memory,
                  (struct snapshot_memory){SNAPSHOT_SPACE_SHARED, 1, 2, 0x400, any_bytes()});
}

static void assert_same_warp(const struct snapshot_warp *a, const struct snapshot_warp *b)
{
    cr_assert(a->pc == b->pc && a->kernel == b->kernel && dim3_equal(a->block, b->block) &&
              a->first_thread == b->first_thread && a->valid_lanes == b->valid_lanes &&
              a->active_lanes == b->active_lanes && a->lane_pcs == b->lane_pcs && a->sm == b->sm &&
              a->slot == b->slot && a->at_breakpoint == b->at_breakpoint);
}

Test(snapshot, survives_its_file_form)
{
    for (int round = 0; round < 50; round++) {
        SCOPED_SNAPSHOT struct snapshot original;
        SCOPED_SNAPSHOT struct snapshot copy = {0};
        SCOPED_BUFFER struct buffer first = {0};
        SCOPED_BUFFER struct buffer second = {0};
        invent(&original);
        cr_assert(snapshot_encode(&original, &first, NULL));
        cr_assert(snapshot_decode(first.data, first.size, &copy, &problem), "%s", problem.message);
        cr_assert(snapshot_encode(&copy, &second, NULL));
        cr_assert(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);

        const struct snapshot_sample *a = original.samples.items;
        const struct snapshot_sample *b = copy.samples.items;
        for (int i = 0; i < WARP_LANES; i++) {
            assert_same_warp(&a->warps.items[i], &b->warps.items[i]);
            cr_assert_eq(a->lane_pcs.items[i], b->lane_pcs.items[i]);
        }
        cr_assert_eq(a->probes.items->registers.items[0], b->probes.items->registers.items[0]);
        cr_assert(copy.time == original.time && copy.kernels.items[0].grid_id == UINT64_MAX);
        cr_assert(copy.kernels.items[0].image == SNAPSHOT_NONE && copy.kernels.items[1].image == 0);
        cr_assert(copy.command == NULL && copy.waits.items->kind == SNAPSHOT_WAIT_CALLBACK);
        cr_assert_str_eq(copy.launches.items->stack.items[0], "main+0x1c");
    }
}

static size_t field_size(const struct field *field)
{
    switch (field->type) {
    case FIELD_BOOLEAN:
        return sizeof(bool);
    case FIELD_U32:
    case FIELD_INDEX:
    case FIELD_CHOICE:
        return sizeof(uint32_t);
    case FIELD_U64:
    case FIELD_I64:
    case FIELD_HEX:
    case FIELD_TIME:
    case FIELD_TEXT:
        return sizeof(uint64_t);
    case FIELD_DIM3:
        return sizeof(struct dim3);
    case FIELD_BYTES:
        return sizeof(struct snapshot_bytes);
    case FIELD_RECORD:
        return field->schema->size;
    default:
        return sizeof(struct any_vector);
    }
}

static void assert_covers(const struct schema *schema)
{
    size_t end = 0;
    for (const struct field *field = schema->fields; field->key; field++) {
        size_t size = field_size(field);
        size_t alignment = MINIMUM(size & -size, sizeof(void *));
        cr_assert(field->offset >= end && field->offset - end < alignment, "before %s", field->key);
        end = field->offset + size;
        if (field->schema)
            assert_covers(field->schema);
    }
    cr_assert_lt(schema->size - end, sizeof(void *), "after the list with %s", schema->fields->key);
}

Test(snapshot, the_schema_leaves_no_gap_for_a_forgotten_member)
{
    assert_covers(&snapshot_schema);
}

Test(snapshot, a_full_gpu_takes_a_few_bytes_a_warp)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = {0};
    SCOPED_BUFFER struct buffer bytes = {0};
    struct snapshot_sample *sample = vector_push(&snapshot.samples);
    for (uint32_t i = 0; i < 8448; i++) {
        vector_append(&sample->warps, (struct snapshot_warp){.pc = 0x7f0000000100,
                                                             .block = {.x = i / 32},
                                                             .first_thread = i % 32 * 32,
                                                             .lane_pcs = SNAPSHOT_NONE,
                                                             .sm = (uint16_t)(i / 64),
                                                             .slot = (uint8_t)(i % 64)});
    }
    cr_assert(snapshot_encode(&snapshot, &bytes, NULL));
    cr_assert_lt(bytes.size, 8448 * 4);
}

static bool decodes(const void *bytes, size_t size)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = {0};
    return snapshot_decode(bytes, size, &snapshot, &problem);
}

Test(snapshot, every_truncation_and_every_changed_byte_is_noticed)
{
    SCOPED_SNAPSHOT struct snapshot snapshot;
    SCOPED_BUFFER struct buffer bytes = {0};
    invent(&snapshot);
    cr_assert(snapshot_encode(&snapshot, &bytes, NULL));
    for (size_t i = 0; i < bytes.size; i++) {
        cr_assert(!decodes(bytes.data, i) && problem.code == ERROR_CORRUPT);
        cr_assert(i < 64 || strstr(problem.message, "truncated"), "%s", problem.message);
        bytes.data[i] ^= 1;
        cr_assert_not(decodes(bytes.data, bytes.size), "byte %zu", i);
        bytes.data[i] ^= 1;
    }
    buffer_printf(&bytes, "\r\n");
    cr_assert(decodes(bytes.data, bytes.size));
    buffer_printf(&bytes, "warpspy-snapshot");
    cr_assert_not(decodes(bytes.data, bytes.size));
}

Test(snapshot, other_files_are_named_for_what_they_are)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"{\"format\": 1}", "dump -o"},
        {"\x1f\x8b\x08", "gunzip"},
        {"warpspy-snapshot 2 new fields\n", "newer release"},
        {"warpspy-snapshot 1 3 0 0\r\n", "line endings"},
        {"\xef\xbb\xbfwarpspy-snapshot 1 3 0 0\n", "binary file"},
        {"warpspy-snapshot 1 5000000000 0 0\n", "past the limit of 4 GiB"},
        {"warpspy-snapshot 1 3000000000 3000000000 0\n", "past the limit"},
        {"warpspy-snapshot 1 9 18446744073709551615 0\n", "past the limit"},
        {"warpspy-snapshot 1 3x 0 0\n", "damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(decodes(cases[i][0], strlen(cases[i][0])));
        assert_contains(problem.message, cases[i][1]);
    }
}

/* With a right checksum, as a newer release or a buggy writer would make it. */
static bool decodes_parts(const char *json, const char *blobs)
{
    SCOPED_BUFFER struct buffer file = {0};
    const char *text = text_at(job_keep(json_tokener_parse(json)), "");
    uint32_t checksum =
        checksum_extend(checksum_extend(0, text, strlen(text)), blobs, strlen(blobs));
    buffer_printf(&file, "warpspy-snapshot 1 %zu %zu %x later\n%s%s", strlen(text), strlen(blobs),
                  checksum, text, blobs);
    return decodes(file.data, file.size);
}

Test(snapshot, what_a_later_release_adds_is_ignored)
{
    cr_assert(decodes_parts("{'future': [1], 'devices': [{'colour': 'green'}]}", ""));
    /* One warp, with lane_pcs -1 and a fourteenth column. */
    cr_assert(
        decodes_parts("{'kernels': [{}], 'samples': [{'warps': [0, 4]}]}", "\x90\x40\x01\x07"));
}

Test(snapshot, wrong_contents_are_refused_with_their_place)
{
    static const char *const cases[][3] = {
        {"[]", "", "not an object"},
        {"{'kernels': [{}, {'grid': 3}]}", "", "kernels[1]: 'grid'"},
        {"{'kernels': [{'image': 0}]}", "", "a kernel"},
        {"{'notes': [null]}", "", "notes[0]"},
        {"{'waits': [{'kind': 7}]}", "", "'kind'"},
        {"{'faults': [{'warp': 0}]}", "", "a fault"},
        {"{'samples': [{'probes': [{}]}]}", "", "a probe"},
        {"{'samples': [{'memory': [{'warp': 0}]}]}", "", "a memory range"},
        {"{'samples': [{'warps': [0, 2]}]}", "\x10\x01", "a warp"},
        {"{'kernels': [{}], 'samples': [{'warps': [0, 2]}]}", "\x10\x02", "a warp"},
        {"{'samples': [{'warps': [0, 1]}]}", "\x10", "'warps'"},
        {"{'images': [{'elf': [2, 3]}]}", "abcd", "outside"},
        {"{'images': [{'elf': [-1, 2]}]}", "abcd", "outside"},
        {"{'images': [{'elf': [0, 4]}, {'elf': [0, 4]}]}", "abcd", "images[1]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(!decodes_parts(cases[i][0], cases[i][1]) && problem.code == ERROR_CORRUPT, "%s",
                  cases[i][0]);
        assert_contains(problem.message, cases[i][2]);
    }
}

Test(snapshot, shared_memory_is_seen_within_its_block_only)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = {0};
    struct snapshot_sample *sample = vector_push(&snapshot.samples);
    vector_extend(&sample->warps, 3)[2].block.x = 1;
    struct snapshot_bytes bytes = {(uint8_t *)strdup("abcd"), 4};
    vector_append(&sample->memory,
                  (struct snapshot_memory){SNAPSHOT_SPACE_SHARED, 0, 0, 0x400, bytes});
    char out[3] = "";
    cr_assert(snapshot_read_memory(sample, SNAPSHOT_SPACE_SHARED, 1, 5, 0x402, out, 2));
    cr_assert_str_eq(out, "cd");
    cr_assert_not(snapshot_read_memory(sample, SNAPSHOT_SPACE_SHARED, 2, 0, 0x402, out, 2));
    cr_assert_not(snapshot_read_memory(sample, SNAPSHOT_SPACE_SHARED, 0, 0, 0x403, out, 2));
    cr_assert_not(snapshot_read_memory(sample, SNAPSHOT_SPACE_GLOBAL, 0, 0, 0x400, out, 2));
}

Test(snapshot, a_note_is_kept_once)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = {0};
    for (int i = 0; i < 4; i++)
        snapshot_note(&snapshot, "note %d", i / 2);
    cr_assert_eq(snapshot.notes.count, 2);
}
