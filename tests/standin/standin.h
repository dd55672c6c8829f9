/* What the stand-in driver exports beyond the real one's symbols: the levers that tests pull.
 * Any thread. README.md beside this file describes the model. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STANDIN_EXPORT __attribute__((visibility("default")))

enum standin_fault {
    STANDIN_FAULT_NONE,
    STANDIN_FAULT_LOAD,
    STANDIN_FAULT_STORE, /* the kernel's last act: a debugger gets no event for it */
    STANDIN_FAULT_MISALIGNED,
    STANDIN_FAULT_ASSERT,
    STANDIN_FAULT_TRAP,
    STANDIN_FAULT_STACK,
};

/* How a launch behaves. Zeroed, it runs from its entry to its end at once. */
struct standin_behavior {
    const uint32_t *gate; /* it spins until this word is not zero */
    int64_t duration;     /* it spins for this many nanoseconds */
    uint32_t offset;      /* where in the kernel it spins, and then faults */
    bool last_warp_only;  /* of each block spins; the others go on */
    enum standin_fault fault;
    const void *recording; /* a struct snapshot that outlives it; its warps stand in for ours */
    uint32_t recorded_kernel;
};

enum standin_space {
    STANDIN_REGISTER, /* address: 4 times its number; likewise the next three */
    STANDIN_UNIFORM_REGISTER,
    STANDIN_PREDICATE,
    STANDIN_UNIFORM_PREDICATE,
    STANDIN_LOCAL,
    STANDIN_SHARED,
    STANDIN_PARAMETER,
};

/* Applies to the calling thread's next launch. */
STANDIN_EXPORT void standin_behave(const struct standin_behavior *behavior);

/* Gives every thread of later launches these bytes. */
STANDIN_EXPORT void standin_preset(enum standin_space space, uint64_t address, const void *bytes,
                                   size_t size);

/* cuCtxSetCurrent, where no hook can see it. */
STANDIN_EXPORT int standin_switch(void *context);

/* These replace the lists that STANDIN_FAIL and STANDIN_STALL gave. A stalled call goes on once it
 * is off the list. */
STANDIN_EXPORT void standin_fail(const char *calls);
STANDIN_EXPORT void standin_stall(const char *calls);

/* Sends an attached debugger an event of this CUDBGEventKind. */
STANDIN_EXPORT void standin_send_event(uint32_t kind);

/* How often the call `name` was made, or one of the gauges that README.md lists. */
STANDIN_EXPORT uint64_t standin_count(const char *name);

/* What cuGetExportTable gives the stand-in's CUPTI. */
struct standin_export_table {
    bool (*start_profiling)(void); /* false once a debugger has attached */
};
