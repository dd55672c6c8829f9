#include "snapshot/snapshot.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_note(const struct snapshot *snapshot, const char *text)
{
    vector_each (note, &snapshot->notes) {
        if (*note && strcmp(*note, text) == 0)
            return true;
    }
    return false;
}

void snapshot_note(struct snapshot *snapshot, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0 && (has_note(snapshot, text) || !vector_append(&snapshot->notes, text)))
        free(text);
}

const struct snapshot_device *snapshot_device(const struct snapshot *snapshot, uint32_t index)
{
    vector_each (device, &snapshot->devices) {
        if (device->index == index)
            return device;
    }
    return NULL;
}

struct snapshot_thread *snapshot_thread(const struct snapshot *snapshot, uint32_t id)
{
    vector_each (thread, &snapshot->threads) {
        if (thread->id == id)
            return thread;
    }
    return NULL;
}

void snapshot_frame_deinit(struct snapshot_frame *frame)
{
    free(frame->function);
    free(frame->file);
    free(frame->object);
    *frame = (struct snapshot_frame){0};
}

static bool is_seen_by(const struct snapshot_sample *sample, const struct snapshot_memory *memory,
                       uint32_t warp, uint32_t lane)
{
    if (memory->space == SNAPSHOT_SPACE_GLOBAL)
        return true;
    if (memory->space == SNAPSHOT_SPACE_LOCAL || memory->space == SNAPSHOT_SPACE_GENERIC)
        return memory->warp == warp && memory->lane == lane;
    if (memory->warp >= sample->warps.count || warp >= sample->warps.count)
        return memory->warp == warp;
    const struct snapshot_warp *reader = &sample->warps.items[memory->warp];
    const struct snapshot_warp *asker = &sample->warps.items[warp];
    return reader->kernel == asker->kernel &&
           (memory->space == SNAPSHOT_SPACE_CONSTANT || dim3_equal(reader->block, asker->block));
}

bool snapshot_read_memory(const struct snapshot_sample *sample, enum snapshot_space space,
                          uint32_t warp, uint32_t lane, uint64_t address, void *out, size_t size)
{
    vector_each (memory, &sample->memory) {
        uint64_t offset = address - memory->address;
        if (memory->space == space && address >= memory->address && offset < memory->bytes.size &&
            size <= memory->bytes.size - offset && is_seen_by(sample, memory, warp, lane)) {
            memcpy(out, memory->bytes.data + offset, size);
            return true;
        }
    }
    return false;
}

void snapshot_correct_grids(struct snapshot *snapshot)
{
    enum {
        BLACKWELL = 100,
        BLACKWELL_OFFSET = 0x360
    };
    vector_each (kernel, &snapshot->kernels) {
        const struct snapshot_device *device = snapshot_device(snapshot, kernel->device);
        size_t offset = device && device->architecture >= BLACKWELL ? BLACKWELL_OFFSET : 0;
        struct dim3 sizes[2];
        if (dim3_volume(kernel->grid) != 1 || kernel->constants.size < offset + sizeof sizes)
            continue;
        memcpy(sizes, kernel->constants.data + offset, sizeof sizes);
        if (dim3_equal(sizes[0], kernel->block) && dim3_volume(sizes[1]) > 0)
            kernel->grid = sizes[1];
    }
}
