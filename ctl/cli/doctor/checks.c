#include "ctl/cli/doctor/checks.h"

#include "base/buffer.h"

#include <string.h>

static const char *const status_names[] = {
    [CHECK_OK] = "ok",
    [CHECK_SKIPPED] = "skipped",
    [CHECK_WARNING] = "warning",
    [CHECK_FAILED] = "failed",
};

void check_add(json_object *checks, const char *name, enum check_status status, const char *fix,
               const char *format, ...)
{
    SCOPED_FREE char *detail = FORMATTED(format);
    json_object *check = json_push(checks, json_object_new_object());
    json_set_text(check, "check", name);
    json_set_text(check, "status", status_names[status]);
    json_set_text(check, "detail", detail);
    json_set_text(check, "fix", fix);
}

size_t checks_count(json_object *checks, enum check_status status)
{
    size_t count = 0;
    json_each (check, checks)
        count += strcmp(json_text(check, "status", ""), status_names[status]) == 0;
    return count;
}
