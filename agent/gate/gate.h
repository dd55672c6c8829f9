/* Where the program's threads meet the debugger thread. In standby each check costs one load.
 * Every wait is bounded, except while a user has the GPU stopped, which its owner bounds. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum gate_state {
    GATE_STANDBY,
    GATE_ATTACHING,
    GATE_ATTACHED,
    GATE_STOPPED,
    GATE_DETACHING,
};

/* ---- Any thread ---- */

enum gate_state gate_state(void);
const char *gate_state_name(enum gate_state state);
bool gate_is_stopped(void);
bool gate_is_exiting(void);

/* The debugger thread's wakeup. Before any other call. */
void gate_init(int wakeup);

/* How many attaches there have been. */
uint64_t gate_attaches(void);

/* The program is exiting: waits until the debugger thread has detached for good. Does nothing in a
 * child process. */
void gate_close(void);

/* Arranges for that before every exit handler that exists by now. */
void gate_watch_exit(void);

/* ---- The program's threads ---- */

/* Waits while breakpoints still need an attach, or the first kernel is held. Returns whether it had
 * to. */
bool gate_before_launch(void);
void gate_after_launch(void);

/* A fault is hidden from the program while attached. After a call that reported success, this waits
 * until that is checked and any fault is delivered, and says whether one was since `delivered`. */
unsigned gate_faults_delivered(void);
bool gate_fault_was_hidden(unsigned delivered);

/* Gives a delivered fault the code that it would have had without the agent. */
int gate_correct_result(int result);

/* Keep attaches, detaches and suspensions away from a context's birth. */
void gate_begin_creation(void);
void gate_end_creation(bool created);

enum gate_destruction {
    GATE_DESTROY,
    GATE_DESTROY_DETACHED, /* attaching has failed, and after this it would crash the driver */
    GATE_LEAVE_CONTEXT,    /* the program is exiting, or the attach rule says no; it has no end */
};

/* The same for its death, for which the agent is attached if it ever was. */
enum gate_destruction gate_begin_destruction(void);
void gate_end_destruction(void);

/* ---- The debugger thread ---- */

struct gate_demands {
    bool attach;      /* for a destruction */
    bool destruction; /* one is waiting or under way */
    bool launch;      /* a thread waits in gate_before_launch */
    bool exit;
    bool check; /* a thread waits for a look for faults */
};

struct gate_demands gate_demands(void);

/* `touched`: some live context has been seen by an attach. */
void gate_set_state(enum gate_state state, bool touched);
void gate_count_attach(void);
/* For one that the program's threads are waiting for. */
void gate_attach_failed(const struct error *error);
void gate_hold_launches(bool hold);

/* Between these no context is created or destroyed, but for a call that is stuck behind the GPU.
 * Returns whether there is none such. */
bool gate_exclude_contexts(bool patiently);
void gate_admit_contexts(void);

/* Whether a context is being created or destroyed by a call that does not seem stuck. */
bool gate_context_is_changing(void);

/* Around a look for faults, which `check` numbers. `warps_remain` says that one could still come
 * without another launch. */
uint64_t gate_begin_check(void);
void gate_end_check(uint64_t check, bool warps_remain);

void gate_fault_found(void);

/* From now on the errors that delivery causes read `result`; with `enforced`, every result does. */
void gate_set_fault_result(int result, bool enforced);
void gate_fault_delivered(void);
