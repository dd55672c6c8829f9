/* Judges a word on a stack by the code before the place that it points to. One thread at a time for
 * each session. */
#pragma once

#include <elfutils/libdwfl.h>

enum caller_fit {
    CALLER_NONE,
    CALLER_POSSIBLE, /* a call through a pointer or a linkage stub */
    CALLER_DIRECT,
};

/* Whether `return_address` follows a call that can have led to the function around `pc`. */
enum caller_fit callers_judge(Dwfl *session, uint64_t return_address, uint64_t pc);
