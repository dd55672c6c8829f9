/* Stack copies with any contents, unwound through this program's real files, and the opening of an
 * ELF object. The input's words are mostly made addresses in the code or on the stack. */
#include "agent/stacks/stacks.h"
#include "base/cursor.h"
#include "ctl/sources/stacks/resolve.h"
#include "snapshot/file.h"
#include "snapshot/identity.h"
#include "tests/fuzz/fuzz.h"

static struct stack_bookmark bookmark;

static const struct stack_bookmark *find_bookmark(uint32_t thread)
{
    return thread == (uint32_t)getpid() ? &bookmark : NULL;
}

/* Only the libraries: this program's own debug information takes too long to load each time. */
__attribute__((noinline)) static void look(struct buffer *file)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {.pid = (uint32_t)getpid()};
    stack_bookmark_set(&bookmark);
    stacks_describe(&snapshot, find_bookmark);
    REQUIRE(snapshot.stack_copies.count > 0 && snapshot.objects.count > 1);
    snapshot.objects.items->identity[0] ^= 1;
    REQUIRE(snapshot_encode(&snapshot, file, NULL));
}

static uint64_t next_word(struct cursor *input, const struct snapshot *snapshot)
{
    uint8_t kind = cursor_u8(input);
    uint32_t number = cursor_u32(input);
    const struct snapshot_object *object = &snapshot->objects.items[kind % snapshot->objects.count];
    if (kind < 128)
        return object->start + number % (object->end - object->start);
    return kind < 192 ? snapshot->stack_copies.items->stack_pointer + (uint8_t)number : number;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_opening opening = {0};
    memcpy(&opening, data, MINIMUM(size, sizeof opening));
    free(elf_opening_identity(&opening));

    static struct buffer file;
    if (!file.size)
        look(&file);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    REQUIRE(snapshot_decode(file.data, file.size, &snapshot, NULL));
    struct snapshot_stack_copy *copy = snapshot.stack_copies.items;
    struct cursor input = cursor_over(data, size);
    copy->pc = next_word(&input, &snapshot);
    copy->frame_pointer = size % 2 ? next_word(&input, &snapshot) : 0;
    size_t count = 0;
    for (; input.left && count < copy->bytes.size / sizeof(uint64_t); count++)
        ((uint64_t *)copy->bytes.data)[count] = next_word(&input, &snapshot);
    copy->bytes.size = count * sizeof(uint64_t);
    stacks_resolve(&snapshot, 0);
    vector_each (frame, &snapshot.threads.items->frames)
        REQUIRE(frame->object && snapshot.threads.items->unwinding != SNAPSHOT_UNWINDING_NONE);
    return 0;
}
