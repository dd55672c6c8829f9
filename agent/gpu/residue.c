#include "agent/gpu/residue.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int drop_if_named(struct dl_phdr_info *object, size_t size, void *library)
{
    (void)size;
    if (strcmp(basename(object->dlpi_name), library) != 0)
        return 0;
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = (object->dlpi_addr + segment->p_vaddr + page - 1) / page * page;
        uintptr_t end = (object->dlpi_addr + segment->p_vaddr + segment->p_filesz) / page * page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
            madvise((void *)start, end - start, MADV_DONTNEED); // NOLINT(performance-no-int-to-ptr)
    }
    return 1;
}

void residue_drop(const char *library)
{
    dl_iterate_phdr(drop_if_named, (void *)library);
}
