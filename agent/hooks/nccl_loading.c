/* Giving the agent that name as its SONAME would hide the job's own plugin, and have ldconfig offer
 * the agent to every job of the machine. */
#include "agent/hooks/nccl_loading.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "agent/hooks/agent.h"
#include "agent/hooks/nccl_plugin.h"
#include "agent/runtime/loader.h"
#include "base/prefix.h"
#include "base/scope.h"

#define PLUGIN_FILE "libnccl-profiler.so"
#define PLUGIN_SYMBOL "ncclProfiler_v"

enum {
    NEWEST_VERSION = 16 /* that is looked for in other libraries */
};

static void *_Atomic own_handle;

UNINSTRUMENTED static dlopen_function *real_dlopen(void)
{
    static dlopen_function *cached;
    dlopen_function *real = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    if (!real) {
        real = (dlopen_function *)loader_find(RTLD_NEXT, "dlopen");
        __atomic_store_n(&cached, real, __ATOMIC_RELAXED);
    }
    return real;
}

/* The caller's RUNPATH counts only in its own call. */
static bool is_on_path_of(void *caller)
{
    Dl_info place;
    struct link_map *object = NULL;
    Dl_serinfo size;
    if (!dladdr1(caller, &place, (void **)&object, RTLD_DL_LINKMAP) ||
        dlinfo(object, RTLD_DI_SERINFOSIZE, &size) != 0)
        return false;
    SCOPED_FREE Dl_serinfo *paths = malloc(MAXIMUM(size.dls_size, sizeof size));
    if (!paths)
        return true;
    memcpy(paths, &size, sizeof size);
    if (dlinfo(object, RTLD_DI_SERINFO, paths) != 0)
        return true;
    const Dl_serpath *folders = paths->dls_serpath;
    for (unsigned i = 0; i < paths->dls_cnt; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/" PLUGIN_FILE, folders[i].dls_name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static int note_network_plugin(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    const char *chosen = getenv("NCCL_NET_PLUGIN");
    if (!strstr(basename(object->dlpi_name), "libnccl-net") &&
        !(chosen && *chosen && strcmp(basename(object->dlpi_name), basename(chosen)) == 0))
        return 0;
    return snprintf(path, PATH_MAX, "%s", object->dlpi_name);
}

/* With no file of that name, NCCL looks for a profiler in the network's plugin. */
static bool network_plugin_profiles(void)
{
    char path[PATH_MAX];
    void *library = dl_iterate_phdr(note_network_plugin, path)
                        ? real_dlopen()(path, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    bool found = false;
    for (int version = 1; library && version <= NEWEST_VERSION; version++) {
        snprintf(path, sizeof path, PLUGIN_SYMBOL "%d", version);
        found |= loader_find(library, path) != NULL;
    }
    if (library)
        dlclose(library);
    return found;
}

static void *open_plugin(const char *name, int flags)
{
    Dl_info agent;
    void *theirs = real_dlopen()(name, flags);
    if (theirs || !dladdr((void *)open_plugin, &agent))
        return theirs;
    void *ours = real_dlopen()(agent.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    own_handle = ours;
    return ours;
}

__attribute__((noinline)) static bool may_stand_in(void *caller)
{
    return agent_is_active() && !is_on_path_of(caller) && !network_plugin_profiles();
}

__attribute__((used)) UNINSTRUMENTED dlopen_function *nccl_route_dlopen(const char *name, int flags,
                                                                        void *caller)
{
    /* A sanitizer's runtime opens libraries before its strcmp works. */
    size_t same = 0;
    while (name && same < sizeof PLUGIN_FILE && name[same] == PLUGIN_FILE[same])
        same++;
    return same == sizeof PLUGIN_FILE && !(flags & RTLD_NOLOAD) && may_stand_in(caller)
               ? open_plugin
               : real_dlopen();
}

UNINSTRUMENTED bool nccl_asks_for_plugin(void *handle, const char *name)
{
    return handle && handle == own_handle && name && starts_with(name, PLUGIN_SYMBOL);
}

void *nccl_find_plugin(void *handle, const char *name)
{
    void *plugin = nccl_plugin_named(name);
    return plugin ? plugin : loader_find(handle, name);
}
