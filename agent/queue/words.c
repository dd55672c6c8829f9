#include "agent/queue/words.h"

#include <sys/mman.h>

#include "agent/queue/green.h"
#include "base/scope.h"
#include "base/vector.h"

struct page {
    word context; /* 0 while it is free */
    struct progress_word first;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct page) pages;

/* A free one is taken off the list. */
static struct progress_word find(word context)
{
    LOCKED(&lock);
    vector_each (page, &pages) {
        struct page found = *page;
        if (found.context != context)
            continue;
        if (!context)
            vector_remove(&pages, page);
        return found.first;
    }
    return (struct progress_word){0};
}

/* Shared, so that a fork does not part the process from the pages that the GPU writes. */
static struct progress_word open_page(word context)
{
    size_t size = WORD_COUNT * sizeof(uint64_t);
    void *memory = find(0).host;
    if (!memory)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return (struct progress_word){0};
    DRIVER_RELAXED;
    struct progress_word first = {memory, 0};
    bool works = driver.host_register(memory, size, DRIVER_HOST_DEVICE_MAP) == DRIVER_SUCCESS &&
                 driver.host_device_pointer(&first.device, memory, 0) == DRIVER_SUCCESS;
    LOCKED(&lock);
    (void)vector_append(&pages, (struct page){works ? context : 0, first});
    return works ? first : (struct progress_word){0};
}

struct progress_word words_of(word context)
{
    struct progress_word first = find(context);
    return first.host || context != green_parent(driver_context()) ? first : open_page(context);
}

void words_forget(word context)
{
    LOCKED(&lock);
    vector_each (page, &pages) {
        if (page->context == context)
            page->context = 0;
    }
}
