#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "ctl/cli/doctor/checks.h"
#include "ctl/render/text.h"
#include "ipc/discovery.h"

enum {
    KERNEL_VERSION_LIMIT = 4096,
    ROOMY_DESCRIPTOR_LIMIT = 1024,
    ROOMY_DIRECTORY_BYTES = 16 << 20,
};

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static void check_socket_directory(json_object *checks)
{
    char directory[PATH_MAX];
    struct error error;
    struct statvfs space;
    if (!discovery_directory(directory, &error)) {
        check_add(checks, "socket-directory", CHECK_FAILED,
                  "Set WARPSPY_DIR, for the job and for warpspy, to a writable directory of mode "
                  "0700 that the job's user owns.",
                  "%s", error.message);
    } else if (statvfs(directory, &space) == 0 && space.f_blocks > 0 &&
               space.f_bavail * space.f_frsize < ROOMY_DIRECTORY_BYTES) {
        check_add(checks, "socket-directory", CHECK_WARNING,
                  "Make room, or set WARPSPY_REPORT_DIR to somewhere that has it.",
                  "%s has %s free, and reports go there", directory,
                  text_size(space.f_bavail * space.f_frsize).text);
    } else {
        check_add(checks, "socket-directory", CHECK_OK, NULL, "%s", directory);
    }
}

static void check_mps(json_object *checks)
{
    const char *directory = getenv("CUDA_MPS_PIPE_DIRECTORY");
    char control[PATH_MAX];
    snprintf(control, sizeof control, "%s/control", directory ? directory : "/tmp/nvidia-mps");
    if (access(control, F_OK) != 0) {
        check_add(checks, "mps", CHECK_OK, NULL, "not in use");
        return;
    }
    check_add(checks, "mps", CHECK_WARNING,
              "Run the job without MPS: stop the daemon, or set CUDA_MPS_PIPE_DIRECTORY to an "
              "empty directory.",
              "%s exists; the agent does not attach under MPS, where a stop would halt other jobs",
              control);
}

static void check_sandbox(json_object *checks)
{
    SCOPED(buffer_deinit) struct buffer file = {0};
    file_read("/proc/version", KERNEL_VERSION_LIMIT, &file, NULL);
    const char *version = buffer_text(&file);
    /* gVisor claims to be a kernel that was built on this day. */
    if (!strstr(version, "#1 SMP Sun Jan 10 15:06:54 PST 2016") && !strcasestr(version, "gvisor")) {
        check_add(checks, "sandbox", CHECK_OK, NULL, "not gVisor");
        return;
    }
    check_add(checks, "sandbox", CHECK_WARNING,
              "If attaching fails, run the job with runc instead of runsc.",
              "gVisor passes on only the driver calls that it knows, which may leave out the "
              "debugger's");
}

static void check_descriptors(json_object *checks)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    bool roomy = limit.rlim_cur >= ROOMY_DESCRIPTOR_LIMIT;
    check_add(checks, "descriptors", roomy ? CHECK_OK : CHECK_WARNING,
              roomy ? NULL : "Raise it before the job starts: ulimit -n 4096.",
              "the limit is %ju%s", (uintmax_t)limit.rlim_cur,
              roomy ? "" : "; the agent does not attach when few are left");
}

static void check_tools(json_object *checks)
{
    static const struct {
        const char *variable;
        const char *tool;
    } signs[] = {
        {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "Nsight Compute"},
        {"NV_SANITIZER_INJECTION_PORT_BASE", "compute-sanitizer"},
        {"NSYS_PROFILING_SESSION_ID", "Nsight Systems"},
        {"CUDA_INJECTION64_PATH", "another tool"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (!is_set(signs[i].variable))
            continue;
        check_add(checks, "other-tools", CHECK_WARNING,
                  "Run the job without that tool, or unset the variable if it is left over.",
                  "%s is set, so %s is in the job, and the agent may have to step aside",
                  signs[i].variable, signs[i].tool);
        return;
    }
    check_add(checks, "other-tools", CHECK_OK, NULL, "none");
}

static void check_core_dumps(json_object *checks)
{
    static const char *const variables[] = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
                                            "CUDA_ENABLE_USER_TRIGGERED_COREDUMP"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (!is_set(variables[i]))
            continue;
        check_add(checks, "core-dumps", CHECK_WARNING,
                  "Keep it if you want those files, which `warpspy show` reads; or unset it and "
                  "use `warpspy core` or `run --catch-faults`.",
                  "%s is set; the driver turns its core dumps off at the first attach",
                  variables[i]);
        return;
    }
    check_add(checks, "core-dumps", CHECK_OK, NULL, "the driver's own are off");
}

void checks_of_surroundings(json_object *checks)
{
    check_socket_directory(checks);
    check_mps(checks);
    check_sandbox(checks);
    check_descriptors(checks);
    check_tools(checks);
    check_core_dumps(checks);
}
