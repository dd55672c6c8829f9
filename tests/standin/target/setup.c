/* Commands for the driver, contexts, modules and recordings. */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"
#include "snapshot/file.h"
#include "tests/standin/target/script.h"

enum {
    RECORDING_LIMIT = 8,
    ARGUMENT_LIMIT = 32768,
    PERCENT = 100,
};

/* One instruction of 16 bytes for each statement. */
static const char usual_module[] =
    ".entry quick(.param .u64 data) { nop; nop; nop; ret; }\n"
    ".entry spin(.param .u64 data) { nop; nop; nop; nop; nop; nop; nop; ret; }\n"
    ".func _Z6helperv() { nop; nop; nop; ret; }\n"
    ".entry caller(.param .u64 data) { nop; nop; call _Z6helperv; nop; nop; ret; }\n"
    ".entry meet(.param .u64 data) { nop; nop; bar.sync 0; nop; nop; ret; }\n"
    ".entry doomed(.param .u64 data) { nop; nop; nop; trap; ret; }\n"
    ".entry guarded(.param .u64 data) { nop; @never trap; nop; ret; }\n"
    ".entry large(.param .b8 data[4000]) { nop; ret; }\n"
    ".entry huge(.param .b8 data[32000]) { nop; ret; }\n"
    ".entry _Z5scaleIfEvPT_(.param .u64 data) { nop; nop; ret; }\n"
    ".entry _Z5scaleIiEvPT_(.param .u64 data) { nop; nop; ret; }\n"
    ".entry ncclDevKernel_AllReduce_Sum_f32_RING_LL(.param .u64 data) { nop; nop; ret; }\n";

struct scene scene;

static int choose_route(struct request *request)
{
    driver_choose(script_choice(script_word(request, 1), "resolver|first-resolver|dlsym"),
                  script_option(request, "per-thread"));
    return 0;
}

static int initialize(struct request *request)
{
    (void)request;
    return CU(cuInit, 0);
}

static int open_context(struct request *request)
{
    scene = (struct scene){.device = (unsigned)script_number(request, "device", 0),
                           .data = scene.data,
                           .gates = scene.gates};
    int status = script_option(request, "plain")
                     ? CU(cuCtxCreate, WORD(&scene.context), 0, 0, scene.device)
                     : CU(cuDevicePrimaryCtxRetain, WORD(&scene.context), scene.device);
    status = status ?: CU(cuCtxSetCurrent, WORD(scene.context));
    request->answer = WORD(scene.context);
    if (status || scene.data)
        return status;
    return CU(cuMemAlloc, WORD(&scene.data), DATA_SIZE)
               ?: CU(cuMemHostAlloc, WORD(&scene.gates), DATA_SIZE);
}

static int create_spare_context(struct request *request)
{
    return CU(cuCtxCreate, WORD(&request->answer), 0, 0, script_number(request, "device", 0));
}

static int switch_context(struct request *request)
{
    uintptr_t context = script_number(request, "to", WORD(scene.context));
    if (script_option(request, "unseen"))
        return LEVER(standin_switch)((void *)context); // NOLINT(performance-no-int-to-ptr)
    return CU(cuCtxSetCurrent, context);
}

static int close_context(struct request *request)
{
    switch (script_choice(script_word(request, 1), "reset|release|destroy")) {
    case 0:
        return CU(cuDevicePrimaryCtxReset, scene.device);
    case 1:
        return CU(cuDevicePrimaryCtxRelease, scene.device);
    default:
        return CU(cuCtxDestroy, WORD(scene.context));
    }
}

static int load(struct request *request)
{
    const char *path = script_option(request, "file");
    uintptr_t handle = WORD(&scene.module);
    scene.is_library = script_option(request, "library");
    int status;
    if (scene.is_library)
        status = path ? CU(cuLibraryLoadFromFile, handle, WORD(path))
                      : CU(cuLibraryLoadData, handle, WORD(usual_module));
    else
        status = path ? CU(cuModuleLoad, handle, WORD(path))
                      : CU(cuModuleLoadData, handle, WORD(usual_module));
    request->answer = WORD(scene.module);
    return status;
}

static int unload(struct request *request)
{
    void *spare;
    if (script_option(request, "spare"))
        return CU(cuModuleLoadData, WORD(&spare), WORD(usual_module))
                   ?: CU(cuModuleUnload, WORD(spare));
    return scene.is_library ? CU(cuLibraryUnload, WORD(scene.module))
                            : CU(cuModuleUnload, WORD(scene.module));
}

static int start(struct request *request)
{
    return initialize(request) ?: open_context(request) ?: load(request);
}

static int replay_kernel(const struct snapshot *recording, uint32_t index)
{
    static uint8_t zeros[ARGUMENT_LIMIT];
    const struct snapshot_kernel *kernel = &recording->kernels.items[index];
    if (kernel->image == SNAPSHOT_NONE || !kernel->name)
        errx(EXIT_FAILURE, "a recorded kernel has no image or no name");
    void *module;
    void *function;
    void *arguments[] = {zeros};
    int status =
        CU(cuModuleLoadData, WORD(&module), WORD(recording->images.items[kernel->image].elf.data))
            ?: CU(cuModuleGetFunction, WORD(&function), WORD(module), WORD(kernel->name));
    uintptr_t stream = scene_stream(index + 1);
    LEVER(standin_behave)
    (&(struct standin_behavior){
        .gate = scene_gate(), .recording = recording, .recorded_kernel = index});
    return status
               ?: CU(cuLaunchKernel, WORD(function), kernel->grid.x, kernel->grid.y, kernel->grid.z,
                     kernel->block.x, kernel->block.y, kernel->block.z, 0, stream, WORD(arguments));
}

static int replay(struct request *request)
{
    static struct snapshot recordings[RECORDING_LIMIT];
    static size_t count;
    struct error error = {.message = "too many recordings"};
    if (count == RECORDING_LIMIT ||
        !snapshot_load(script_word(request, 1), &recordings[count], &error))
        errx(EXIT_FAILURE, "%s", error.message);
    const struct snapshot *recording = &recordings[count++];
    int status = 0;
    for (uint32_t index = 0; !status && index < recording->kernels.count; index++)
        status = replay_kernel(recording, index);
    return status;
}

static int preset(struct request *request)
{
    uint8_t bytes[ARGUMENT_LIMIT];
    enum standin_space space = script_choice(
        script_word(request, 1),
        "register|uniform-register|predicate|uniform-predicate|local|shared|parameter");
    uint64_t address = strtoull(script_word(request, 2), NULL, 0);
    size_t size = script_hex(script_word(request, 3), bytes, sizeof bytes);
    LEVER(standin_preset)
    (space, space < STANDIN_LOCAL ? address * sizeof(uint32_t) : address, bytes, size);
    return 0;
}

static int profile(struct request *request)
{
    void *library = dlopen("libcupti.so.13", RTLD_NOW);
    int (*subscribe)(void) = library ? dlsym(library, "cuptiSubscribe") : NULL;
    if (!subscribe)
        errx(EXIT_FAILURE, "%s", dlerror());
    request->answer = (uint64_t)subscribe();
    return 0;
}

static int set_coredump_attribute(const struct request *request, int attribute, const void *value,
                                  size_t size)
{
    return driver_call(
        script_option(request, "global") ? "cuCoredumpSetAttributeGlobal"
                                         : "cuCoredumpSetAttribute",
        (const uintptr_t[CALL_ARGUMENT_LIMIT]){(uintptr_t)attribute, WORD(value), WORD(&size)});
}

static int enable_coredumps(struct request *request)
{
    bool on = !script_option(request, "off");
    const char *path = script_option(request, "file");
    int status = path ? set_coredump_attribute(request, COREDUMP_FILE, path, strlen(path) + 1) : 0;
    return status ?: set_coredump_attribute(request, COREDUMP_ON_EXCEPTION, &on, sizeof on);
}

static int read_scale(struct request *request)
{
    const char *text = getenv("CUDA_SCALE_LAUNCH_QUEUES");
    if (!text)
        return STATUS_NOT_FOUND;
    request->answer = (uint64_t)(strtod(text, NULL) * PERCENT);
    return 0;
}

static int make_fail(struct request *request)
{
    LEVER(standin_fail)(request->words[1]);
    return 0;
}

static int make_stall(struct request *request)
{
    LEVER(standin_stall)(request->words[1]);
    return 0;
}

static int send_event(struct request *request)
{
    LEVER(standin_send_event)((uint32_t)strtoul(script_word(request, 1), NULL, 0));
    return 0;
}

static int count(struct request *request)
{
    request->answer = LEVER(standin_count)(script_word(request, 1));
    return 0;
}

static int await_count(struct request *request)
{
    while (!LEVER(standin_count)(script_word(request, 1)))
        clock_sleep(MILLISECOND);
    return 0;
}

const struct verb setup_verbs[] = {
    {"route", choose_route},
    {"init", initialize},
    {"context", open_context},
    {"switch", switch_context},
    {"close", close_context},
    {"create", create_spare_context},
    {"load", load},
    {"unload", unload},
    {"start", start},
    {"replay", replay},
    {"preset", preset},
    {"profile", profile},
    {"coredumps", enable_coredumps},
    {"scale", read_scale},
    {"fail", make_fail},
    {"stall", make_stall},
    {"await", await_count},
    {"send-event", send_event},
    {"count", count},
    {0},
};
