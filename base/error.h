/* The one error convention. A function that can fail returns false (or NULL) and describes the
 * failure in the caller's `struct error`, its last parameter, which may be NULL. Other outputs are
 * written only on success. Any thread. */
#pragma once

#include <stdbool.h>

/* The values are part of the protocol: append, never renumber. */
enum error_code {
    ERROR_NONE = 0,
    ERROR_FAILED = 1,      /* nothing more specific applies */
    ERROR_USAGE = 2,       /* a malformed argument */
    ERROR_NO_AGENT = 3,    /* nobody to talk to */
    ERROR_TIMEOUT = 4,     /* a deadline passed */
    ERROR_DENIED = 5,      /* forbidden by WARPSPY_ALLOW or by ownership */
    ERROR_STATE = 6,       /* not possible now, such as stepping a running GPU */
    ERROR_NOT_FOUND = 7,   /* no such warp, breakpoint, symbol or file */
    ERROR_UNAVAILABLE = 8, /* the debugger API or a library cannot be used */
    ERROR_CORRUPT = 9,     /* damaged input */
    ERROR_LIMIT = 10,      /* out of memory, or over a stated limit */
    ERROR_DRIVER = 11,     /* the driver refused a call */
    ERROR_UNSAFE = 12,     /* an attach could deadlock the job, and was not forced */
};

enum {
    ERROR_MESSAGE_SIZE = 512
};

struct error {
    enum error_code code;
    char message[ERROR_MESSAGE_SIZE];
};

void error_set(struct error *error, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Like error_set, followed by ": " and the text for the current errno. */
void error_set_errno(struct error *error, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before the message and keeps the code. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For `return fail(error, ERROR_USAGE, "...")`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_prefix(...) (error_prefix(__VA_ARGS__), false)
#define fail_memory(error) fail((error), ERROR_LIMIT, "out of memory")
