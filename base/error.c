#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_detail(struct error *error, const char *detail)
{
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, ": %.*s",
             (int)(sizeof error->message - used), detail);
}

void error_set(struct error *error, enum error_code code, const char *format, ...)
{
    if (!error)
        return;
    /* Formatted apart, because an argument may be the old message. */
    struct error fresh = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void error_set_errno(struct error *error, enum error_code code, const char *format, ...)
{
    if (!error)
        return;
    char scratch[128];
    const char *reason = strerror_r(errno, scratch, sizeof scratch);
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_detail(error, reason);
}

void error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return;
    struct error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_detail(error, inner.message);
}
