#include "agent/stacks/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/scope.h"

enum {
    SMALLEST_PAGE = 4096
};

static size_t within_page(uint64_t address, size_t size)
{
    return MINIMUM(size, SMALLEST_PAGE - address % SMALLEST_PAGE);
}

static bool read_file(const struct memory *memory, uint64_t address, void *bytes, size_t size)
{
    return pread(memory->source.number, bytes, size, (off_t)address) == (ssize_t)size;
}

/* A write from a bad address fails with EFAULT. Not write(), whose source a sanitizer checks. */
static bool read_through_pipe(const struct memory *memory, uint64_t address, void *bytes,
                              size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t piece = within_page(address + done, size - done);
        if (syscall(SYS_write, descriptor_number(&memory->sink), address + done, piece) <= 0 ||
            read(descriptor_number(&memory->source), (char *)bytes + done, piece) != (ssize_t)piece)
            return false;
        done += piece;
    }
    return true;
}

static bool read_directly(const struct memory *memory, uint64_t address, void *bytes, size_t size)
{
    (void)memory;
    memcpy(bytes, (const void *)address, size);
    return true;
}

const struct memory memory_trusted = {.read = read_directly};

bool memory_open(struct memory *memory, uint32_t pid)
{
    char path[sizeof "/proc/thread-self/mem"] = "/proc/thread-self/mem";
    bool own = pid == (uint32_t)getpid();
    if (!own)
        snprintf(path, sizeof path, "/proc/%u/mem", pid);
    SPARING_STANDARD_DESCRIPTORS;
    *memory = (struct memory){0};
    int ends[2];
    if (descriptor_keep(&memory->source, open(path, O_RDONLY | O_CLOEXEC))) {
        memory->read = read_file;
    } else if (own && pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
        /* A process that is not dumpable cannot open even its own. */
        descriptor_keep(&memory->source, ends[0]);
        descriptor_keep(&memory->sink, ends[1]);
        memory->read = read_through_pipe;
    }
    return memory->read;
}

void memory_close(struct memory *memory)
{
    descriptor_close(&memory->source);
    descriptor_close(&memory->sink);
    memory->read = NULL;
}

bool memory_read_text(const struct memory *memory, uint64_t address, char *text, size_t size)
{
    text[size - 1] = '\0';
    for (size_t done = 0; done < size - 1;) {
        size_t piece = within_page(address + done, size - 1 - done);
        if (!memory_read(memory, address + done, text + done, piece))
            return false;
        if (memchr(text + done, '\0', piece))
            break;
        done += piece;
    }
    return true;
}
