#include "agent/stacks/python/traceback.h"

#include <inttypes.h>
#include <string.h>

enum {
    TEXT_LIMIT = 256 << 10
};

void python_traceback_append(struct buffer *text, uint64_t handle,
                             const struct snapshot_frame *frames, size_t count)
{
    buffer_printf(text, "%sThread 0x%016" PRIx64 " (most recent call first):\n",
                  text->size ? "\n" : "", handle);
    for (const struct snapshot_frame *frame = frames; frame < frames + count; frame++) {
        buffer_printf(text, "%s  File \"%s\", line ", frame->skipped ? "  ...\n" : "", frame->file);
        if (frame->line)
            buffer_printf(text, "%u in %s\n", frame->line, frame->function);
        else
            buffer_printf(text, "??? in %s\n", frame->function);
    }
}

char *python_traceback_finish(const struct buffer *text)
{
    if (!text->size || text->failed)
        return NULL;
    if (text->size <= TEXT_LIMIT)
        return strdup(text->data);
    const char *tail = text->data + text->size - TEXT_LIMIT;
    const char *thread = strstr(tail, "\n\nThread ");
    struct buffer kept = {0};
    buffer_printf(&kept, "[cut short at %d KiB]%s", TEXT_LIMIT >> 10,
                  thread ? thread : strchrnul(tail, '\n'));
    return kept.data;
}
