/* An error that ended a CUDA context, told ahead of where the host has got to since. */
#include "ctl/render/describe.h"
#include "ctl/render/ending.h"
#include "ctl/render/findings/words.h"
#include "ctl/render/host_threads.h"

static struct phrase phrase_suspect(const struct snapshot_launch *launch)
{
    return text_format("%s%s%s", phrase_launched(launch).text,
                       launch->site.function ? ", launched from " : "",
                       launch->site.function ? phrase_frame(&launch->site).text : "");
}

void add_sticky_error(json_object *out, const struct snapshot *snapshot)
{
    SCOPED_JSON json_object *seen = json_object_new_object();
    json_object *suspects = add_list(out, "suspects");
    struct phrase last = {""};
    vector_each (launch, &snapshot->launches) {
        if (!launch->suspect || json_get(seen, phrase_suspect(launch).text))
            continue;
        last = phrase_suspect(launch);
        json_set_boolean(seen, last.text, true);
        json_push(suspects, json_object_new_int64(launch - snapshot->launches.items));
    }
    size_t count = json_length(suspects);
    struct phrase rest = text_format("%s", json_text(out, "summary", ""));
    struct phrase blame = {""};
    if (count)
        blame = count == 1 ? text_format(" after %s", last.text)
                           : text_format(" after one of several launches");
    summarize(out, "a CUDA context failed with %s%s; %s",
              text_fit(snapshot->sticky_error, ENDING_ERROR_WIDTH).text, blame.text, rest.text);
    for (size_t i = 0; count > 1 && i < count; i++) {
        int64_t index = json_object_get_int64(json_at(suspects, i));
        json_object *row =
            add_row(out, "suspect: %s", phrase_suspect(&snapshot->launches.items[index]).text);
        json_set_integer(row, "launch", index);
    }
    if (count > 1)
        advise(out, "To learn which launch, start the job with `warpspy run --locate-faults`.");
}
