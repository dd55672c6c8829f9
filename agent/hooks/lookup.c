#include "agent/hooks/lookup.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/hooks/hook.h"
#include "agent/record/threads.h"

enum {
    RESOLVE_LEGACY_STREAM = 1,
    RESOLVE_PER_THREAD_STREAM = 2,
};

typedef void *dlsym_function(void *handle, const char *name);
dlsym_function *lookup_route(void *handle, const char *name);

/* dlsym finds its caller's scope from the return address, so it has to be reached by a jump. C
 * cannot promise one. */
#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#define DLSYM_BODY             \
    "endbr64\n"                \
    "sub $24, %rsp\n"          \
    ".cfi_def_cfa_offset 32\n" \
    "mov %rdi, (%rsp)\n"       \
    "mov %rsi, 8(%rsp)\n"      \
    "call lookup_route\n"      \
    "mov (%rsp), %rdi\n"       \
    "mov 8(%rsp), %rsi\n"      \
    "add $24, %rsp\n"          \
    ".cfi_def_cfa_offset 8\n"  \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define OLDEST_GLIBC "GLIBC_2.17"
#define DLSYM_BODY               \
    "hint 34\n" /* bti c */      \
    "stp x29, x30, [sp, -32]!\n" \
    ".cfi_def_cfa_offset 32\n"   \
    ".cfi_offset 30, -24\n"      \
    "stp x0, x1, [sp, 16]\n"     \
    "bl lookup_route\n"          \
    "mov x16, x0\n"              \
    "ldp x0, x1, [sp, 16]\n"     \
    "ldp x29, x30, [sp], 32\n"   \
    ".cfi_def_cfa_offset 0\n"    \
    ".cfi_restore 30\n"          \
    "br x16\n"
#else
#error "warpspy supports x86-64 and AArch64"
#endif

__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".p2align 4\n"
        "dlsym:\n"
        ".cfi_startproc\n" DLSYM_BODY ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");

UNINSTRUMENTED static dlsym_function *real_dlsym(void)
{
    static dlsym_function *cached;
    dlsym_function *real = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    if (!real) {
        real = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
        __atomic_store_n(&cached, real, __ATOMIC_RELAXED);
    }
    return real;
}

void *lookup_real(void *handle, const char *name)
{
    void *symbol = real_dlsym()(handle, name);
    /* Keeps the call from becoming a jump, after which RTLD_NEXT would be our caller's. */
    __asm__ volatile("" ::: "memory");
    return symbol;
}

static const struct hook *hook_exported_as(const char *symbol)
{
    for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++) {
        if (strcmp(hook->symbol, symbol) == 0)
            return hook;
    }
    return NULL;
}

static bool is_in_driver(void *address)
{
    Dl_info place;
    return dladdr(address, &place) && place.dli_fname && strstr(place.dli_fname, "libcuda.so");
}

static void *find_hooked(void *handle, const char *name)
{
    const struct hook *hook = hook_exported_as(name);
    /* Being preloaded must not make a function appear that the program could not have found. */
    bool exists = hook_next(hook) != NULL;
    void *found = lookup_real(handle, name);
    if (found == hook->entries[ROUTE_LINKED])
        return exists ? found : lookup_real(RTLD_NEXT, name);
    return found && is_in_driver(found) ? hook_wrap(hook, ROUTE_DLSYM, found) : found;
}

/* The function that dlsym jumps to. */
__attribute__((used)) UNINSTRUMENTED dlsym_function *lookup_route(void *handle, const char *name)
{
    bool is_driver_name =
        name && name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
    if (is_driver_name && handle != RTLD_NEXT && !thread_is_inside_agent() &&
        hook_exported_as(name))
        return find_hooked;
    return real_dlsym();
}

/* What the resolver that the program called gives for exactly this form. */
static void *resolve_form(const struct call *call, const struct hook *form)
{
    void *function = NULL;
    int status = 0;
    word arguments[] = {(word)form->name, (word)&function, (word)form->version,
                        form->per_thread ? RESOLVE_PER_THREAD_STREAM : RESOLVE_LEGACY_STREAM,
                        (word)&status};
    struct call question = {.hook = call->hook, .arguments = arguments, .real = call->real};
    return call_forward(&question) == DRIVER_SUCCESS ? function : NULL;
}

/* A name has several ABIs, and a newer driver may have one that the table lacks. Comparing pointers
 * wraps only the forms that are known. */
int handle_resolve(struct call *call)
{
    int result = call_forward(call);
    const char *name = call_pointer(call, 0);
    void **function = call_pointer(call, 1);
    if (result != DRIVER_SUCCESS || !name || !function || !*function)
        return result;
    for (const struct hook *form = hooks; form < hooks + HOOK_COUNT; form++) {
        if (strcmp(form->name, name) == 0 && resolve_form(call, form) == *function) {
            *function = hook_wrap(form, ROUTE_RESOLVER, *function);
            break;
        }
    }
    return result;
}
