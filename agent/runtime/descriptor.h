/* The descriptor table is the program's. It may close any number, and open something of its own
 * under it, and it expects to find 0 to 2 as it left them. Any thread; safe in a signal handler and
 * in a forked child; errno is kept. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/scope.h"

/* A number and what was open under it. Zeroed is none. An eventfd, epoll or timerfd cannot be
 * recognized, since they all have one inode. */
struct descriptor {
    _Atomic int number;
    _Atomic int flags;
    _Atomic int ignored_flags;
    _Atomic uint64_t device;
    _Atomic uint64_t inode;
};

/* Remembers one that the agent has opened. False for -1. */
bool descriptor_keep(struct descriptor *descriptor, int number);

/* Remembers one of the program's, which must not be closed. */
void descriptor_borrow(struct descriptor *descriptor, int number);

/* Its number, to be used at once; or -1 when something else, or nothing, is open there now. */
int descriptor_number(const struct descriptor *descriptor);

/* Closes it if it is still the agent's, and forgets it. */
void descriptor_close(struct descriptor *descriptor);

/* The kernel hands out the lowest free number. So, to the end of the scope, those of 0 to 2 that
 * are free hold placeholders, on which reads and writes fail as on a closed descriptor. For code
 * that opens files out of our sight, such as opendir or a library. */
#define SPARING_STANDARD_DESCRIPTORS \
    SCOPED(descriptor_unplug) const unsigned plugged_ = descriptor_plug()

/* The same around one call that returns a descriptor: DESCRIPTOR_OPEN(open(path, flags)). */
#define DESCRIPTOR_OPEN(call)         \
    ({                                \
        SPARING_STANDARD_DESCRIPTORS; \
        descriptor_lift(call);        \
    })

/* To the end of the scope, a write to a broken pipe or past `ulimit -f` only fails: its signal is
 * neither delivered nor left pending. */
#define WITHOUT_WRITE_SIGNALS \
    SCOPED(descriptor_unmute) const struct muted_signals muted_ = descriptor_mute()

struct muted_signals {
    sigset_t mask;
    sigset_t pending;
};

/* For the macros above. */
unsigned descriptor_plug(void);
void descriptor_unplug(const unsigned *plugged);
int descriptor_lift(int number);
struct muted_signals descriptor_mute(void);
void descriptor_unmute(const struct muted_signals *before);
