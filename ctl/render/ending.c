#include "ctl/render/ending.h"

#include <inttypes.h>
#include <string.h>

struct phrase ending_manner(json_object *ended)
{
    const char *how = json_text(ended, "how", "");
    const char *sticky = json_text(ended, "sticky_error", NULL);
    struct phrase manner =
        strcmp(how, "exit") == 0
            ? text_format("exit status %" PRId64, json_integer(ended, "exit_status", 0))
            : text_format("%s", strcmp(how, "abort") == 0 ? "aborted" : "killed or crashed");
    return sticky
               ? text_format("%s after %s", manner.text, text_fit(sticky, ENDING_ERROR_WIDTH).text)
               : manner;
}

struct phrase ending_state(json_object *ended)
{
    return text_format("ended (%s), last alive at %s", ending_manner(ended).text,
                       text_date(json_seconds(ended, "last_alive")).text);
}
