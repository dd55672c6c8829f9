#include "snapshot/origin.h"

#include <ctype.h>
#include <string.h>

#include "base/prefix.h"

enum {
    INDUCTOR_KEY_LENGTH = 52
};

/* Each list ends with NULL. */
static const char *const typed_in[] = {"<stdin", "<python-input", "<ipython-input", NULL};
static const char *const generated_parts[] = {"/tmp/torchinductor_", "/torch_compile_cache/",
                                              "/.triton/", "/__autograph_generated_", NULL};
static const char *const library_parts[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                            "/lib64/python3",  "/include/c++/",   NULL};
static const char *const system_folders[] = {"/lib/",
                                             "/lib64/",
                                             "/usr/lib/",
                                             "/usr/lib64/",
                                             "/usr/libexec/",
                                             "/usr/bin/",
                                             "/usr/include/",
                                             "/usr/local/cuda",
                                             "/usr/local/nvidia/",
                                             "/opt/nvidia/",
                                             "/opt/hpcx/",
                                             "/opt/amazon/",
                                             NULL};

/* These are also found in conda environments, and beside the user's program. */
static const char *const library_names[] = {
    "ld-linux",    "libc.so",  "libpthread",  "libstdc++",   "libgcc_s",   "libgomp",
    "libiomp",     "libomp.",  "libffi",      "libpython",   "libcuda",    "libcublas",
    "libcudnn",    "libcufft", "libcufile",   "libcupti",    "libcurand",  "libcusolver",
    "libcusparse", "libnccl",  "libnvidia",   "libnvrtc",    "libnvshmem", "libnvJitLink",
    "libtorch",    "libc10",   "libmpi.",     "libopen-pal", "libucp",     "libucs",
    "libuct",      "libmkl",   "libopenblas", "libwarpspy",  NULL};

/* What the linker and nvcc add to the user's objects. */
static const char *const linked_in[] = {"_ZN9__gnu_cxx",
                                        "__cudart",
                                        "libcudart_static_",
                                        "_Z16cudaLaunchKernel",
                                        "_ZL16cudaLaunchKernel",
                                        "__cudaLaunch",
                                        "_ZNSt",
                                        "_ZNKSt",
                                        "_ZSt",
                                        "execute_native_thread_routine",
                                        NULL};

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && !starts_with(text, *starts))
        starts++;
    return *starts;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

/* The cache can be anywhere, but its files are named by a hash in base 32. */
static bool is_inductor_output(const char *name)
{
    return name[0] == 'c' &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == INDUCTOR_KEY_LENGTH &&
           name[INDUCTOR_KEY_LENGTH] == '.';
}

static bool is_interpreter(const char *name)
{
    if (!starts_with(name, "python"))
        return false;
    const char *version = name + strlen("python");
    return version[strspn(version, "0123456789.td")] == '\0';
}

enum snapshot_origin origin_of(const char *path)
{
    if (!path || starts_with(path, "<frozen "))
        return SNAPSHOT_ORIGIN_LIBRARY;
    if (path[0] == '<')
        return starts_with_any(path, typed_in) ? SNAPSHOT_ORIGIN_USER : SNAPSHOT_ORIGIN_GENERATED;
    const char *name = basename(path);
    if (contains_any(path, library_parts) || starts_with_any(path, system_folders) ||
        is_interpreter(name) || (strstr(name, ".so") && starts_with_any(name, library_names)))
        return SNAPSHOT_ORIGIN_LIBRARY;
    if (contains_any(path, generated_parts) || is_inductor_output(name))
        return SNAPSHOT_ORIGIN_GENERATED;
    return SNAPSHOT_ORIGIN_USER;
}

static bool is_runtime_call(const char *function)
{
    return starts_with(function, "cuda") && isupper((unsigned char)function[strlen("cuda")]);
}

enum snapshot_origin origin_of_native(const char *object, const char *function)
{
    bool linked = function && (starts_with_any(function, linked_in) || is_runtime_call(function) ||
                               strstr(function, "__device_stub_") ||
                               strstr(function, "__gthread_") || strcmp(function, "_start") == 0);
    return linked ? SNAPSHOT_ORIGIN_LIBRARY : origin_of(object);
}

bool origin_is_autograd_thread(const char *name)
{
    return starts_with(name, "pt_autograd");
}
