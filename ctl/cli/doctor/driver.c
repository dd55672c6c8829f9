#include <string.h>

#include "base/parse.h"
#include "ctl/cli/doctor/checks.h"

enum {
    CUDA_MAJOR = 1000,
    CUDA_MINOR = 10,
    CUDA_ERROR_STUB_LIBRARY = 34,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803,
};

static const char *init_fix(int64_t result)
{
    switch (result) {
    case CUDA_ERROR_STUB_LIBRARY:
        return "Take the toolkit's stubs folder out of LD_LIBRARY_PATH.";
    case CUDA_ERROR_NO_DEVICE:
        return "Check CUDA_VISIBLE_DEVICES, and that the container was given a GPU.";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "Use the libcuda.so.1 that came with the running kernel module, or reboot after a "
               "driver update.";
    default:
        return "No CUDA program can start here: see what nvidia-smi and dmesg say.";
    }
}

static bool check_driver(json_object *checks, json_object *probe)
{
    const char *path = json_text(probe, "driver", NULL);
    int64_t result = json_integer(probe, "init", 0);
    int version = (int)json_integer(probe, "cuda_version", 0);
    int devices = (int)json_integer(probe, "devices", 0);
    if (json_get(probe, "driver_error")) {
        check_add(checks, "driver", CHECK_FAILED,
                  "Install the NVIDIA driver, or give the container a GPU (docker run --gpus all). "
                  "`warpspy show` needs neither.",
                  "%s", json_text(probe, "driver_error", ""));
    } else if (!json_get(probe, "init")) {
        check_add(checks, "driver", CHECK_FAILED,
                  "See what nvidia-smi and dmesg say; if the driver is only slow, raise --timeout.",
                  "a test program did not get through cuInit: %s", json_text(probe, "problem", ""));
    } else if (result != 0) {
        check_add(checks, "driver", CHECK_FAILED, init_fix(result), "cuInit in %s gives %s (%d)",
                  path, json_text(probe, "init_name", "an error"), (int)result);
    } else {
        check_add(checks, "driver", CHECK_OK, NULL, "CUDA %d.%d, %d GPU%s, %s",
                  version / CUDA_MAJOR, version % CUDA_MAJOR / CUDA_MINOR, devices,
                  devices == 1 ? "" : "s", path);
        return true;
    }
    return false;
}

/* "580.65.06" from ".../libcuda.so.580.65.06"; NULL when the name has only the ABI's number. */
static const char *release_of(const char *path)
{
    const char *suffix = strstr(basename(path), ".so.");
    if (!suffix)
        return NULL;
    suffix += strlen(".so.");
    return strchr(suffix, '.') ? suffix : NULL;
}

static void check_debugger_library(json_object *checks, json_object *probe)
{
    static const char fix[] = "It comes with the driver: update the NVIDIA Container Toolkit, or "
                              "mount the host's libcudadebugger.so.1 beside libcuda.so.1.";
    const char *path = json_text(probe, "debugger_library", NULL);
    if (!path) {
        check_add(checks, "debugger-library", CHECK_FAILED, fix, "%s",
                  json_text(probe, "debugger_library_error", json_text(probe, "problem", "")));
        return;
    }
    const char *ours = release_of(path);
    const char *drivers = release_of(json_text(probe, "driver", ""));
    if (ours && drivers && strcmp(ours, drivers) != 0)
        check_add(checks, "debugger-library", CHECK_FAILED, fix, "%s is not from driver %s", path,
                  drivers);
    else
        check_add(checks, "debugger-library", CHECK_OK, NULL, "%s", path);
}

void checks_of_debugger(json_object *checks, json_object *status)
{
    json_object *debugger = json_get(status, "debugger");
    const char *version = json_text(debugger, "api_version", "not asked for yet");
    if (!json_boolean(debugger, "available"))
        check_add(checks, "debugger-api", CHECK_FAILED,
                  "Remove that cause and restart the job. Until then, dumps show launches and "
                  "blocked calls but no warps.",
                  "%s", json_text(debugger, "reason", "unavailable"));
    else if (json_get(debugger, "warning"))
        check_add(checks, "debugger-api", CHECK_WARNING, "Attach only if that is acceptable.", "%s",
                  json_text(debugger, "warning", ""));
    else
        check_add(checks, "debugger-api", CHECK_OK, NULL, "version %s", version);
}

/* The child's own words say most. */
static const char *explain(json_object *probe)
{
    const char *unanswered = json_text(probe, "agent_error", "");
    return json_text(probe, "said", json_text(probe, "problem", unanswered));
}

static void check_agent(json_object *checks, json_object *probe)
{
    const char *setting = getenv("WARPSPY_DISABLE");
    bool disabled = false;
    json_object *status = json_get(probe, "status");
    if (setting && parse_switch(setting, &disabled, NULL) && disabled) {
        check_add(checks, "agent", CHECK_FAILED, "Unset WARPSPY_DISABLE.",
                  "WARPSPY_DISABLE keeps it inert");
    } else if (!status) {
        check_add(checks, "agent", CHECK_FAILED, "See socket-directory and other-tools.",
                  "it does not answer: %s", explain(probe));
    } else {
        check_add(checks, "agent", CHECK_OK, NULL, "version %s answers",
                  json_text(status, "version", "?"));
        checks_of_debugger(checks, status);
        return;
    }
    check_add(checks, "debugger-api", CHECK_SKIPPED, NULL, "needs the agent");
}

void checks_of_driver(json_object *checks, json_object *probe)
{
    if (!json_boolean(probe, "started")) {
        check_add(checks, "agent", CHECK_FAILED,
                  "Keep bin/warpspy and lib/libwarpspy.so under one prefix, and check the "
                  "WARPSPY_ variables.",
                  "a test program did not start: %s", explain(probe));
        check_add(checks, "driver", CHECK_SKIPPED, NULL, "needs the agent");
    } else if (check_driver(checks, probe)) {
        check_debugger_library(checks, probe);
        check_agent(checks, probe);
        return;
    } else {
        check_add(checks, "agent", CHECK_SKIPPED, NULL, "needs the driver");
    }
    check_add(checks, "debugger-library", CHECK_SKIPPED, NULL, "needs the driver");
    check_add(checks, "debugger-api", CHECK_SKIPPED, NULL, "needs the driver");
}
