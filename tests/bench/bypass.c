/* Takes a preloaded agent out of a running program's calls, and puts it back. Two processes differ
 * by more than the agent costs; one process, timed both ways in turn, does not.
 *
 * CUDA's libraries keep the driver's entry points in variables. This finds those that hold a hook,
 * and stores the driver's own function there. For benchmarks, while no other thread uses CUDA. */
#include "tests/bench/bypass.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    RESOLVE_LEGACY_STREAM = 1,
    RESOLVE_PER_THREAD_STREAM = 2,
    DETOUR_LIMIT = 1024,
    PLACE_LIMIT = 16384,
};

typedef void *lookup_function(void *library, const char *symbol);
typedef int resolve_function(const char *name, void **function, int version, uint64_t flags,
                             int *status);

static const struct form {
    const char *symbol;
    const char *name;
    int version;
    bool per_thread;
} forms[] = {
#define HOOK(symbol, name, version, arity, kind, stream, per_thread) \
    {#symbol, #name, version, per_thread},
#include "agent/hooks/table.h"
};

static struct detour {
    void *hook;
    void *real;
} detours[DETOUR_LIMIT];
static size_t detour_count;

static struct place {
    void **variable;
    const struct detour *detour;
} places[PLACE_LIMIT];
static size_t place_count;

static void add_detour(void *hook, void *real)
{
    if (hook && real && hook != real && detour_count < DETOUR_LIMIT)
        detours[detour_count++] = (struct detour){hook, real};
}

static void *resolve(void *resolver, const struct form *form)
{
    void *function = NULL;
    int status = 0;
    uint64_t flags = form->per_thread ? RESOLVE_PER_THREAD_STREAM : RESOLVE_LEGACY_STREAM;
    ((resolve_function *)resolver)(form->name, &function, form->version, flags, &status);
    return function;
}

/* Asks for every hooked function twice: as the program does, and behind the agent's back. */
static void find_detours(void)
{
    lookup_function *real_dlsym = (lookup_function *)dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.34");
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!real_dlsym || !driver)
        return;
    void *hooked_resolver = dlsym(driver, "cuGetProcAddress_v2");
    void *real_resolver = real_dlsym(driver, "cuGetProcAddress_v2");
    for (const struct form *form = forms; form < forms + sizeof forms / sizeof *forms; form++) {
        add_detour(dlsym(driver, form->symbol), real_dlsym(driver, form->symbol));
        add_detour(resolve(hooked_resolver, form), resolve(real_resolver, form));
    }
}

static int by_hook(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct detour *)left)->hook;
    uintptr_t b = (uintptr_t)((const struct detour *)right)->hook;
    return (a > b) - (a < b);
}

static bool contains(const struct dl_phdr_info *object, const void *address)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if ((uintptr_t)address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    }
    return false;
}

static int find_places(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (contains(object, detours) || contains(object, detours[0].hook))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        uintptr_t start = (object->dlpi_addr + part->p_vaddr) & -sizeof(void *);
        void **words = (void **)start; // NOLINT(performance-no-int-to-ptr)
        for (size_t i = 0; i < part->p_memsz / sizeof *words && place_count < PLACE_LIMIT; i++) {
            const struct detour *detour = bsearch(&(struct detour){.hook = words[i]}, detours,
                                                  detour_count, sizeof *detours, by_hook);
            if (detour)
                places[place_count++] = (struct place){&words[i], detour};
        }
    }
    return 0;
}

void bypass_agent(bool bypass)
{
    static bool searched;
    if (!searched) {
        searched = true;
        find_detours();
        qsort(detours, detour_count, sizeof *detours, by_hook);
        if (detour_count)
            dl_iterate_phdr(find_places, NULL);
    }
    for (const struct place *place = places; place < places + place_count; place++)
        *place->variable = bypass ? place->detour->real : place->detour->hook;
}
