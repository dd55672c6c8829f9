/* A naive debugger falls into each of the stand-in's traps, so passing them means something. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <cudadebugger.h>
#include <signal.h>

#include "base/clock.h"
#include "tests/standin/cuda_types.h"
#include "tests/standin/standin.h"

int cuInit(unsigned flags);
int cuCtxCreate_v2(void **context, unsigned flags, int device);
int cuCtxDestroy_v2(void *context);
int cuCtxSetCurrent(void *context);
int cuCtxSynchronize(void);
int cuModuleLoadData(void **module, const char *text);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamWriteValue64_v2(void *stream, void *address, uint64_t value, unsigned flags);
int cuMemHostRegister_v2(void *address, size_t size, unsigned flags);
int cuCoredumpSetAttribute(int attribute, const void *value, size_t *size);
int cuptiSubscribe(void);
int cuLaunchKernelEx(const struct launch_configuration *configuration, void *function,
                     void **arguments);

static CUDBGAPI api;
static void *context;
static void *function;

static void start(void)
{
    void *module;
    cr_redirect_stderr();
    cr_assert_eq(cuInit(0) || cuCtxCreate_v2(&context, 0, 0) ||
                     cuModuleLoadData(&module, ".entry kernel() { nop; ret; }") ||
                     cuModuleGetFunction(&function, module, "kernel"),
                 0);
}

static void await_event(CUDBGEventKind kind)
{
    CUDBGEvent event = {0};
    while (api->getNextEvent(CUDBG_EVENT_QUEUE_TYPE_SYNC, &event) || event.kind != kind)
        clock_sleep(MILLISECOND);
    api->acknowledgeSyncEvents();
}

static void request_attach(void)
{
    cudbgApiClientPid = (uint32_t)getpid();
    cudbgDebuggerCapabilities = CUDBG_DEBUGGER_CAPABILITY_LAZY_FUNCTION_LOADING;
    cudbgApiAttach();
    cr_assert_eq(cudbgGetAPI(13, 0, 163, &api), CUDBG_SUCCESS);
    cr_assert_eq(api->initialize() || api->initializeAttachStub(), 0);
    api->setKernelLaunchNotificationMode(CUDBG_KNL_LAUNCH_NOTIFY_DEFER);
    cudbgIpcFlag = 1;
}

static void attach(void)
{
    request_attach();
    await_event(CUDBG_EVENT_ATTACH_COMPLETE);
}

static void detach(void)
{
    api->suspendDevice(0);
    cudbgApiDetach();
    api->requestCleanupOnDetach(cudbgResumeForAttachDetach);
    api->resumeDevice(0);
    await_event(CUDBG_EVENT_DETACH_COMPLETE);
    cudbgIpcFlag = 0;
    api->finalize();
}

static void launch_with(struct standin_behavior behavior)
{
    standin_behave(&behavior);
    struct launch_configuration configuration = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
    cr_assert_eq(cuLaunchKernelEx(&configuration, function, NULL), 0);
}

static void launch(enum standin_fault fault)
{
    launch_with((struct standin_behavior){.fault = fault});
}

TestSuite(traps, .init = start);

Test(traps, a_context_destroyed_after_a_detach_crashes_the_next_attach, .signal = SIGABRT)
{
    attach();
    detach();
    cuCtxDestroy_v2(context);
    cuCtxCreate_v2(&context, 0, 0);
    attach();
}

Test(traps, a_context_destroyed_on_a_suspended_gpu_hangs, .signal = SIGABRT)
{
    attach();
    api->suspendDevice(0);
    cuCtxDestroy_v2(context);
}

Test(traps, exiting_while_attached_crashes, .signal = SIGABRT)
{
    attach();
    exit(EXIT_SUCCESS);
}

Test(traps, setting_a_context_during_a_detach_wedges_the_thread, .signal = SIGABRT)
{
    attach();
    api->suspendDevice(0);
    cudbgApiDetach();
    api->requestCleanupOnDetach(cudbgResumeForAttachDetach);
    cuCtxSetCurrent(context);
}

Test(traps, faults_vanish_while_attached)
{
    attach();
    launch(STANDIN_FAULT_LOAD);
    await_event(CUDBG_EVENT_ALL_DEVICES_SUSPENDED);
    api->resumeDevice(0);
    launch(STANDIN_FAULT_STORE);
    detach();
    cr_assert_eq(cuCtxSynchronize(), STATUS_SUCCESS);
    launch(STANDIN_FAULT_LOAD);
    cr_assert_eq(cuCtxSynchronize(), STATUS_ILLEGAL_ADDRESS);
}

Test(traps, work_after_an_attach_waits_for_all_that_was_queued_before)
{
    static uint32_t gates[2];
    static uint64_t word;
    void *stream;
    cr_assert_eq(cuMemHostRegister_v2(&word, sizeof word, 0) ||
                     cuStreamCreate(&stream, STREAM_NON_BLOCKING),
                 0);
    launch_with((struct standin_behavior){.gate = &gates[0]});
    launch_with((struct standin_behavior){.gate = &gates[1]});
    attach();
    detach();
    __atomic_store_n(&gates[0], 1, __ATOMIC_RELEASE);
    while (standin_count("kernels") == 0)
        clock_sleep(MILLISECOND);
    cr_assert_eq(cuStreamWriteValue64_v2(stream, &word, UINT64_MAX, 0), 0);
    cr_assert_eq(word, 0);
    __atomic_store_n(&gates[1], 1, __ATOMIC_RELEASE);
    cr_assert_eq(cuCtxSynchronize(), 0);
    cr_assert_eq(word, UINT64_MAX);
}

Test(traps, a_registration_ends_with_its_context, .signal = SIGABRT)
{
    static uint64_t word;
    cr_assert_eq(cuMemHostRegister_v2(&word, sizeof word, 0), 0);
    cuCtxDestroy_v2(context);
    cuCtxCreate_v2(&context, 0, 0);
    cuStreamWriteValue64_v2(NULL, &word, 1, 0);
}

Test(traps, the_scale_counts_only_during_initialization)
{
    setenv("CUDA_SCALE_LAUNCH_QUEUES", "2x", 1);
    cuInit(0);
    cr_assert_eq(standin_count("capacity"), 1021);
}

Test(traps, cupti_fails_after_an_attach)
{
    attach();
    detach();
    cr_assert_eq(cuptiSubscribe(), 39);
}

Test(traps, an_attach_after_cupti_makes_the_driver_complain)
{
    cr_assert_eq(cuptiSubscribe(), 0);
    request_attach();
    api->finalize();
    fclose(stderr);
    cr_assert_stderr_eq_str("Could not find CUDA Debugger back-end\n");
    cr_assert_eq(standin_count("attached"), 0);
}

Test(traps, an_attach_ends_the_core_dumps_that_a_program_enabled)
{
    cr_assert_eq(cuCoredumpSetAttribute(COREDUMP_ON_EXCEPTION, &(bool){true}, &(size_t){1}), 0);
    cr_assert_eq(standin_count("coredumps"), 1);
    attach();
    detach();
    cr_assert_eq(standin_count("coredumps"), 0);
}

static bool fault_writes_core(void)
{
    char path[] = "/tmp/warpspy-test-core-XXXXXX";
    int file = mkstemp(path);
    setenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1", 1);
    setenv("CUDA_COREDUMP_FILE", path, 1);
    launch(STANDIN_FAULT_LOAD);
    unlink(path);
    return lseek(file, 0, SEEK_END) > 0;
}

Test(traps, the_driver_writes_core_dumps)
{
    cr_assert(fault_writes_core());
}

Test(traps, but_not_once_a_debugger_function_has_been_called)
{
    uint32_t version;
    cudbgGetAPIVersion(&version, &version, &version);
    cr_assert_not(fault_writes_core());
}
