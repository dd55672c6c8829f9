#include "ctl/render/report/frames.h"

#include <fnmatch.h>

enum {
    CHAIN_LINKS = 3
};

static bool is_toolkit_header(const char *file)
{
    static const char *const patterns[] = {
        "*/targets/*/include/*",
        "*/cuda*/include/*",
        "*/include/cuda/*",
        "*/include/crt/*",
        "*/include/cooperative_groups*",
        "*/include/sm_*",
        "*/include/device_*",
        "*/triton/language/*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], file, 0) == 0)
            return true;
    }
    return false;
}

size_t frames_first_own(json_object *frames)
{
    size_t first = 0;
    while (first + 1 < json_length(frames) &&
           is_toolkit_header(json_text(json_at(frames, first), "file", "")))
        first++;
    return first;
}

struct phrase frames_function(json_object *frames)
{
    return text_function(json_text(json_at(frames, frames_first_own(frames)), "function", NULL));
}

static struct phrase caller(json_object *frame)
{
    const char *function = json_text(frame, "function", NULL);
    bool needs_name = function && !json_get(frame, "file");
    return text_format("%s%s", needs_name ? text_function(function).text : "",
                       text_source(frame).text);
}

struct phrase frames_chain(json_object *frames)
{
    size_t first = frames_first_own(frames);
    size_t count = json_length(frames);
    struct phrase chain = text_source(json_at(frames, first));
    for (size_t i = first + 1; i < count; i++) {
        if (i - first < CHAIN_LINKS - 1 || i + 1 == count)
            chain = text_format("%s ← %s", chain.text, caller(json_at(frames, i)).text);
        else if (i + 2 == count)
            chain = text_format("%s ← ...", chain.text);
    }
    return chain;
}
