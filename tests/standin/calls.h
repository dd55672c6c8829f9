/* The driver API as a table, for the stand-in and its target. Each row is
 *
 *     CALL(name, suffix of the symbol, CUDA version that introduced it, twin, handler, stream)
 *
 * `twin` is the suffix of the form for per-thread default streams, or NONE. `stream` is the
 * position of the stream among the arguments, counting from 1, for handlers that many rows share.
 */
#pragma once

#include <stdint.h>

/* Every call takes integers and pointers only, so one prototype can carry any of them. */
enum {
    CALL_ARGUMENT_LIMIT = 12
};

enum {
    EVENT_NO_TIMING = 2
};

#define CALL_PARAMETERS                                                                        \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
        uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l
#define CALL_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

typedef int call_function(CALL_PARAMETERS);
typedef void any_function(void);

static inline int call_with(any_function *function, const uintptr_t word[CALL_ARGUMENT_LIMIT])
{
    return ((call_function *)function)(word[0], word[1], word[2], word[3], word[4], word[5],
                                       word[6], word[7], word[8], word[9], word[10], word[11]);
}

/* Expands to TWIN(symbol and twin, symbol) for a row that has a twin. */
#define IF_TWIN_NONE(TWIN, symbol)
#define IF_TWIN_PTSZ(TWIN, symbol) TWIN(symbol##_ptsz, symbol)
#define IF_TWIN_PTDS(TWIN, symbol) TWIN(symbol##_ptds, symbol)

#define DRIVER_CALLS(CALL)                                                           \
    CALL(cuInit, , 2000, NONE, driver_initialize, 0)                                 \
    CALL(cuDriverGetVersion, , 2020, NONE, driver_version, 0)                        \
    CALL(cuGetProcAddress, , 11030, NONE, driver_resolve_first, 0)                   \
    CALL(cuGetProcAddress, _v2, 12000, NONE, driver_resolve, 0)                      \
    CALL(cuGetErrorName, , 6000, NONE, driver_error_name, 0)                         \
    CALL(cuGetErrorString, , 6000, NONE, driver_error_name, 0)                       \
    CALL(cuGetExportTable, , 3000, NONE, profiler_export_table, 0)                   \
    CALL(cuCoredumpSetAttribute, , 12010, NONE, coredump_set, 0)                     \
    CALL(cuCoredumpSetAttributeGlobal, , 12010, NONE, coredump_set_global, 0)        \
    CALL(cuDeviceGet, , 2000, NONE, device_get, 0)                                   \
    CALL(cuDeviceGetCount, , 2000, NONE, device_count, 0)                            \
    CALL(cuDeviceGetName, , 2000, NONE, device_name, 0)                              \
    CALL(cuDeviceGetAttribute, , 2000, NONE, device_attribute, 0)                    \
    CALL(cuDevicePrimaryCtxRetain, , 7000, NONE, primary_retain, 0)                  \
    CALL(cuDevicePrimaryCtxRelease, , 7000, NONE, primary_release, 0)                \
    CALL(cuDevicePrimaryCtxRelease, _v2, 11000, NONE, primary_release, 0)            \
    CALL(cuDevicePrimaryCtxReset, , 7000, NONE, primary_reset, 0)                    \
    CALL(cuDevicePrimaryCtxReset, _v2, 11000, NONE, primary_reset, 0)                \
    CALL(cuDevicePrimaryCtxGetState, , 7000, NONE, primary_state, 0)                 \
    CALL(cuCtxCreate, _v2, 3020, NONE, context_create_v2, 0)                         \
    CALL(cuCtxCreate, _v3, 11040, NONE, context_create_v3, 0)                        \
    CALL(cuCtxCreate, _v4, 12050, NONE, context_create_v4, 0)                        \
    CALL(cuCtxDestroy, _v2, 4000, NONE, context_destroy, 0)                          \
    CALL(cuCtxGetCurrent, , 4000, NONE, context_get_current, 0)                      \
    CALL(cuCtxSetCurrent, , 4000, NONE, context_set_current, 0)                      \
    CALL(cuCtxPushCurrent, _v2, 4000, NONE, context_push, 0)                         \
    CALL(cuCtxPopCurrent, _v2, 4000, NONE, context_pop, 0)                           \
    CALL(cuCtxGetDevice, , 2000, NONE, context_device, 0)                            \
    CALL(cuCtxGetId, , 12000, NONE, context_id, 0)                                   \
    CALL(cuCtxSynchronize, , 2000, NONE, context_synchronize_current, 0)             \
    CALL(cuCtxSynchronize, _v2, 13000, NONE, context_synchronize, 0)                 \
    CALL(cuCtxRecordEvent, , 12050, NONE, context_record_event, 0)                   \
    CALL(cuCtxWaitEvent, , 12050, NONE, context_wait_event, 0)                       \
    CALL(cuCtxFromGreenCtx, , 12040, NONE, green_context, 0)                         \
    CALL(cuGreenCtxCreate, , 12040, NONE, green_create, 0)                           \
    CALL(cuGreenCtxDestroy, , 12040, NONE, green_destroy, 0)                         \
    CALL(cuGreenCtxStreamCreate, , 12050, NONE, green_stream_create, 0)              \
    CALL(cuGreenCtxRecordEvent, , 12040, NONE, green_record_event, 0)                \
    CALL(cuGreenCtxWaitEvent, , 12040, NONE, green_wait_event, 0)                    \
    CALL(cuModuleLoad, , 2000, NONE, module_load_file, 0)                            \
    CALL(cuModuleLoadData, , 2000, NONE, module_load, 0)                             \
    CALL(cuModuleLoadDataEx, , 2010, NONE, module_load, 0)                           \
    CALL(cuModuleLoadFatBinary, , 2000, NONE, module_load, 0)                        \
    CALL(cuModuleUnload, , 2000, NONE, module_unload, 0)                             \
    CALL(cuModuleGetFunction, , 2000, NONE, module_function, 0)                      \
    CALL(cuLibraryLoadData, , 12000, NONE, module_load, 0)                           \
    CALL(cuLibraryLoadFromFile, , 12000, NONE, module_load_file, 0)                  \
    CALL(cuLibraryUnload, , 12000, NONE, module_unload, 0)                           \
    CALL(cuLibraryGetKernel, , 12000, NONE, library_kernel, 0)                       \
    CALL(cuKernelGetFunction, , 12000, NONE, kernel_function, 0)                     \
    CALL(cuKernelGetName, , 12030, NONE, kernel_name, 0)                             \
    CALL(cuKernelGetParamInfo, , 12040, NONE, kernel_parameter, 0)                   \
    CALL(cuFuncGetName, , 12030, NONE, function_name, 0)                             \
    CALL(cuFuncGetParamInfo, , 12040, NONE, function_parameter, 0)                   \
    CALL(cuMemAlloc, _v2, 3020, NONE, memory_allocate, 0)                            \
    CALL(cuMemAllocManaged, , 6000, NONE, memory_allocate, 0)                        \
    CALL(cuMemAllocHost, _v2, 3020, NONE, memory_allocate_pinned, 0)                 \
    CALL(cuMemHostAlloc, , 2020, NONE, memory_allocate_pinned, 0)                    \
    CALL(cuMemAllocAsync, , 11020, PTSZ, memory_allocate, 0)                         \
    CALL(cuMemFree, _v2, 3020, NONE, memory_free, 0)                                 \
    CALL(cuMemFreeHost, , 2000, NONE, memory_free, 0)                                \
    CALL(cuMemFreeAsync, , 11020, PTSZ, work_without_entry, 2)                       \
    CALL(cuMemHostRegister, _v2, 6050, NONE, memory_register, 0)                     \
    CALL(cuMemHostUnregister, , 4000, NONE, memory_unregister, 0)                    \
    CALL(cuMemHostGetDevicePointer, _v2, 3020, NONE, memory_device_pointer, 0)       \
    CALL(cuMemGetAddressRange, _v2, 3020, NONE, memory_range, 0)                     \
    CALL(cuPointerGetAttributes, , 7000, NONE, memory_attributes, 0)                 \
    CALL(cuStreamCreate, , 2000, NONE, stream_create, 0)                             \
    CALL(cuStreamCreateWithPriority, , 5050, NONE, stream_create, 0)                 \
    CALL(cuStreamDestroy, _v2, 4000, NONE, stream_destroy, 0)                        \
    CALL(cuStreamQuery, , 2000, PTSZ, stream_query, 0)                               \
    CALL(cuStreamSynchronize, , 2000, PTSZ, stream_synchronize, 0)                   \
    CALL(cuStreamGetCtx, , 9020, PTSZ, stream_context, 0)                            \
    CALL(cuStreamGetFlags, , 5050, PTSZ, stream_flags, 0)                            \
    CALL(cuStreamWaitEvent, , 3020, PTSZ, event_wait, 0)                             \
    CALL(cuEventCreate, , 2000, NONE, event_create, 0)                               \
    CALL(cuEventDestroy, _v2, 4000, NONE, event_destroy, 0)                          \
    CALL(cuEventRecord, , 2000, PTSZ, event_record, 0)                               \
    CALL(cuEventRecordWithFlags, , 11010, PTSZ, event_record, 0)                     \
    CALL(cuEventQuery, , 2000, NONE, event_query, 0)                                 \
    CALL(cuEventSynchronize, , 2000, NONE, event_synchronize, 0)                     \
    CALL(cuStreamBeginCapture, _v2, 10010, PTSZ, capture_begin, 0)                   \
    CALL(cuStreamEndCapture, , 10000, PTSZ, capture_end, 0)                          \
    CALL(cuStreamBeginCaptureToCig, , 13020, PTSZ, capture_begin_cig, 0)             \
    CALL(cuStreamEndCaptureToCig, , 13020, PTSZ, capture_end_cig, 0)                 \
    CALL(cuStreamIsCapturing, , 10000, PTSZ, capture_status, 0)                      \
    CALL(cuStreamGetCaptureInfo, _v2, 11030, PTSZ, capture_describe, 0)              \
    CALL(cuThreadExchangeStreamCaptureMode, , 10010, NONE, capture_exchange_mode, 0) \
    CALL(cuGraphInstantiateWithFlags, , 11040, NONE, graph_instantiate, 0)           \
    CALL(cuGraphGetNodes, , 10000, NONE, graph_nodes, 0)                             \
    CALL(cuGraphNodeGetType, , 10000, NONE, graph_node_type, 0)                      \
    CALL(cuGraphKernelNodeGetParams, _v2, 12000, NONE, graph_kernel_node, 0)         \
    CALL(cuGraphDestroy, , 10000, NONE, graph_destroy, 0)                            \
    CALL(cuGraphExecDestroy, , 10000, NONE, graph_destroy, 0)                        \
    CALL(cuGraphLaunch, , 10000, PTSZ, graph_launch, 0)                              \
    CALL(cuGraphUpload, , 11010, PTSZ, work_enqueue, 2)                              \
    CALL(cuLaunchKernel, , 4000, PTSZ, launch_kernel, 0)                             \
    CALL(cuLaunchKernelEx, , 11060, PTSZ, launch_extended, 0)                        \
    CALL(cuLaunchCooperativeKernel, , 9000, PTSZ, launch_kernel, 0)                  \
    CALL(cuLaunchHostFunc, , 10000, PTSZ, work_host_function, 0)                     \
    CALL(cuLaunchHostFunc, _v2, 13020, PTSZ, work_host_function_v2, 0)               \
    CALL(cuStreamAddCallback, , 5000, PTSZ, work_callback, 0)                        \
    CALL(cuStreamWaitValue32, _v2, 11070, PTSZ, work_wait_32, 0)                     \
    CALL(cuStreamWaitValue64, _v2, 11070, PTSZ, work_wait_64, 0)                     \
    CALL(cuStreamWriteValue32, _v2, 11070, PTSZ, work_write_32, 0)                   \
    CALL(cuStreamWriteValue64, _v2, 11070, PTSZ, work_write_64, 0)                   \
    CALL(cuStreamBatchMemOp, _v2, 11070, PTSZ, work_batch, 0)                        \
    CALL(cuMemcpy, , 4000, PTDS, memory_copy, 0)                                     \
    CALL(cuMemcpyHtoD, _v2, 3020, PTDS, memory_copy, 0)                              \
    CALL(cuMemcpyDtoH, _v2, 3020, PTDS, memory_copy, 0)                              \
    CALL(cuMemcpyDtoD, _v2, 3020, PTDS, work_enqueue, 0)                             \
    CALL(cuMemcpyAsync, , 4000, PTSZ, work_copy, 0)                                  \
    CALL(cuMemcpyHtoDAsync, _v2, 3020, PTSZ, work_copy, 0)                           \
    CALL(cuMemcpyDtoHAsync, _v2, 3020, PTSZ, work_copy, 0)                           \
    CALL(cuMemcpyDtoDAsync, _v2, 3020, PTSZ, work_copy, 0)                           \
    CALL(cuMemcpy2DAsync, _v2, 3020, PTSZ, work_enqueue, 2)                          \
    CALL(cuMemcpy3DAsync, _v2, 3020, PTSZ, work_enqueue, 2)                          \
    CALL(cuMemcpyPeerAsync, , 4000, PTSZ, work_enqueue, 6)                           \
    CALL(cuMemcpyWithAttributesAsync, , 13020, PTSZ, work_enqueue, 5)                \
    CALL(cuMemcpy3DWithAttributesAsync, , 13020, PTSZ, work_enqueue, 3)              \
    CALL(cuGraphicsMapResources, , 3000, PTSZ, work_enqueue, 3)                      \
    CALL(cuMemsetD8, _v2, 3020, PTDS, work_set, 0)                                   \
    CALL(cuMemsetD32, _v2, 3020, PTDS, work_set, 0)                                  \
    CALL(cuMemsetD8Async, , 3020, PTSZ, work_set, 4)                                 \
    CALL(cuMemsetD16Async, , 3020, PTSZ, work_set, 4)                                \
    CALL(cuMemsetD32Async, , 3020, PTSZ, work_set, 4)                                \
    CALL(cuMemsetD2D8Async, , 3020, PTSZ, work_set_2d, 6)                            \
    CALL(cuMemsetD2D32Async, , 3020, PTSZ, work_set_2d, 6)                           \
    CALL(cuMemPrefetchAsync, , 8000, PTSZ, work_enqueue, 4)                          \
    CALL(cuMemPrefetchAsync, _v2, 12020, PTSZ, work_enqueue, 5)
