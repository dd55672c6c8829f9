#include "agent/stacks/native.h"

#include <string.h>

#include "agent/stacks/procfs.h"
#include "base/scope.h"
#include "snapshot/identity.h"

#ifdef __aarch64__
#define ADDRESS_BITS (UINT64_MAX >> 16) /* a return address may be signed in the others */
#else
#define ADDRESS_BITS UINT64_MAX
#endif

enum {
    COPY_LIMIT = 128 << 10,
    TOTAL_LIMIT = 4 << 20,
};

static struct snapshot_stack_copy locate(uint32_t thread, const struct task *task,
                                         const struct stack_bookmark *bookmark)
{
    struct snapshot_stack_copy copy = {.thread = thread};
    if (bookmark && (copy.stack_pointer = bookmark->stack_pointer)) {
        copy.frame_pointer = bookmark->frame_pointer;
        copy.pc = bookmark->return_address - 1;
    } else if (task->state == TASK_IN_CALL) {
        copy.stack_pointer = task->stack_pointer;
        copy.pc = task->pc - (task->call != PROCFS_PAGE_FAULT);
    }
    return copy;
}

static size_t size_to_copy(const struct native_copier *copier, uint64_t stack_pointer)
{
    const struct range *stack = maps_writable_at(copier->maps, stack_pointer);
    if (!stack)
        return 0;
    bool is_main = copier->stack_start > stack_pointer && copier->stack_start < stack->end;
    size_t size = MINIMUM((is_main ? copier->stack_start : stack->end) - stack_pointer, COPY_LIMIT);
    return size - size % sizeof(uint64_t);
}

static bool has_room(struct snapshot *snapshot, size_t size)
{
    vector_each (copy, &snapshot->stack_copies)
        size += copy->bytes.size;
    if (size > TOTAL_LIMIT)
        snapshot_note(snapshot, "Some threads have no native stack: the limit is %d MiB for all.",
                      TOTAL_LIMIT >> 20);
    return size <= TOTAL_LIMIT;
}

static bool want_object_at(const struct maps *maps, uint64_t address)
{
    struct loaded_object *object = maps_code_at(maps, address);
    if (object)
        object->wanted = true;
    return object;
}

/* Unwinding needs only addresses in code and on this stack. Any other word could be a secret. */
static void keep_addresses(const struct maps *maps, uint64_t start, uint64_t *words, size_t size)
{
    for (size_t i = 0; i < size / sizeof *words; i++) {
        uint64_t address = words[i] & ADDRESS_BITS;
        words[i] =
            address && (address - start <= size || want_object_at(maps, address)) ? address : 0;
    }
}

void native_copy(const struct native_copier *copier, uint32_t thread, const struct task *task,
                 const struct stack_bookmark *bookmark)
{
    struct snapshot_stack_copy copy = locate(thread, task, bookmark);
    size_t size = size_to_copy(copier, copy.stack_pointer);
    SCOPED_FREE uint64_t *words = size && has_room(copier->snapshot, size) ? malloc(size) : NULL;
    if (!words || !memory_read(copier->memory, copy.stack_pointer, words, size))
        return;
    struct task later = procfs_task(copier->pid, thread);
    struct snapshot_stack_copy again = locate(thread, &later, bookmark);
    copy.bytes = (struct snapshot_bytes){(uint8_t *)words, size};
    if (again.stack_pointer != copy.stack_pointer || again.pc != copy.pc ||
        !vector_append(&copier->snapshot->stack_copies, copy))
        return;
    want_object_at(copier->maps, copy.pc);
    keep_addresses(copier->maps, copy.stack_pointer, words, size);
    words = NULL;
}

void native_describe_objects(const struct native_copier *copier,
                             const struct loaded_object *interpreter)
{
    vector_each (loaded, &copier->maps->objects) {
        struct elf_opening opening;
        if (!loaded->wanted ||
            !memory_read(copier->memory, loaded->range.start, &opening, sizeof opening))
            continue;
        struct snapshot_object *object = vector_push(&copier->snapshot->objects);
        if (object)
            *object = (struct snapshot_object){.process = copier->pid,
                                               .path = strdup(loaded->path),
                                               .identity = elf_opening_identity(&opening),
                                               .start = loaded->range.start,
                                               .end = loaded->range.end,
                                               .interpreter = loaded == interpreter};
    }
}
