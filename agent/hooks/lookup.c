/* Hands out hooks to programs that look the driver's functions up through dlsym. */
#include <dlfcn.h>
#include <string.h>

#include "agent/gpu/readiness.h"
#include "agent/hooks/entry.h"
#include "agent/hooks/nccl_loading.h"
#include "agent/runtime/loader.h"
#include "agent/runtime/worker.h"

dlsym_function *lookup_route(void *handle, const char *name, void *caller);

/* dlsym and dlopen find their caller's scope from the return address, so they have to be reached
 * by a jump. C cannot promise one. */
#if defined(__x86_64__)
#define ROUTED(route)          \
    "endbr64\n"                \
    "sub $24, %rsp\n"          \
    ".cfi_def_cfa_offset 32\n" \
    "mov %rdi, (%rsp)\n"       \
    "mov %rsi, 8(%rsp)\n"      \
    "mov 24(%rsp), %rdx\n"     \
    "call " route "\n"         \
    "mov (%rsp), %rdi\n"       \
    "mov 8(%rsp), %rsi\n"      \
    "add $24, %rsp\n"          \
    ".cfi_def_cfa_offset 8\n"  \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define ROUTED(route)            \
    "hint 34\n" /* bti c */      \
    "stp x29, x30, [sp, -32]!\n" \
    ".cfi_def_cfa_offset 32\n"   \
    ".cfi_offset 30, -24\n"      \
    "stp x0, x1, [sp, 16]\n"     \
    "mov x2, x30\n"              \
    "bl " route "\n"             \
    "mov x16, x0\n"              \
    "ldp x0, x1, [sp, 16]\n"     \
    "ldp x29, x30, [sp], 32\n"   \
    ".cfi_def_cfa_offset 0\n"    \
    ".cfi_restore 30\n"          \
    "br x16\n"
#else
#error "warpspy supports x86-64 and AArch64"
#endif

#define DEFINE_ROUTED(name, route)                                                              \
    __asm__(".pushsection .text\n.globl " name "\n.type " name ", %function\n.p2align 4\n" name \
            ":\n.cfi_startproc\n" ROUTED(route) ".cfi_endproc\n"                                \
                                                ".size " name ", . - " name "\n.popsection\n")

DEFINE_ROUTED("dlsym", "lookup_route");
DEFINE_ROUTED("dlopen", "nccl_route_dlopen");

static const struct hook *hook_exported_as(const char *symbol)
{
    for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++) {
        if (strcmp(hook->symbol, symbol) == 0)
            return hook;
    }
    return NULL;
}

static bool is_in_library(void *address, const char *name)
{
    Dl_info place;
    return dladdr(address, &place) && place.dli_fname && strstr(basename(place.dli_fname), name);
}

static void *find_hooked(void *handle, const char *name)
{
    const struct hook *hook = hook_exported_as(name);
    /* Being preloaded must not make a function appear that the program could not have found. */
    bool exists = hook_next(hook) != NULL;
    void *found = loader_find(handle, name);
    if (found == hook->entries[ROUTE_LINKED])
        return exists ? found : loader_find(RTLD_NEXT, name);
    return found && is_in_library(found, "libcuda.so") ? hook_wrap(hook, ROUTE_DLSYM, found)
                                                       : found;
}

/* The function that dlsym jumps to. */
__attribute__((used)) UNINSTRUMENTED dlsym_function *lookup_route(void *handle, const char *name,
                                                                  void *caller)
{
    bool is_driver_name =
        name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
    /* CUPTI asks for this when it first starts, and not when it is merely loaded. */
    if (is_driver_name && strcmp(name, "cuGetExportTable") == 0 &&
        is_in_library(caller, "libcupti"))
        readiness_note_profiler();
    if (is_driver_name && handle != RTLD_NEXT && !inside_agent && hook_exported_as(name))
        return find_hooked;
    return nccl_asks_for_plugin(handle, name) ? nccl_find_plugin : loader_dlsym();
}
