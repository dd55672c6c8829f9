#include <inttypes.h>

#include "ctl/cli/command.h"
#include "ctl/cli/outputs.h"
#include "ctl/render/output.h"
#include "ctl/render/profile/profile.h"
#include "ctl/render/text.h"

#define DEFAULT_INTERVAL (50 * MILLISECOND)
#define INTERVAL_LIMIT (10 * SECOND)

enum {
    DEFAULT_SAMPLES = 16,
    SAMPLE_LIMIT = 100000,
    SAMPLES_IN_A_DUMP = 8, /* the protocol's most; each dump sends the kernels' images again */
    LAUNCH_LIMIT = 4096,
};

struct sampling {
    struct invocation *invocation;
    struct client *client;
    uint64_t wanted;
    int64_t interval;
    int64_t taken;
    int64_t paused;
    json_object *stacks;
};

/* --timeout bounds each request, not the whole profile. */
static int64_t next_deadline(const struct sampling *sampling, int64_t extra)
{
    int64_t timeout = sampling->invocation->timeout;
    return timeout == NEVER ? NEVER : clock_now() + timeout + extra;
}

/* Owned by the connection, so that an interrupted profile leaves nothing attached. */
static bool call_unleased(const struct sampling *sampling, const char *method, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_boolean(params, "lease", false);
    SCOPED_JSON json_object *result =
        client_call(sampling->client, method, params, next_deadline(sampling, 0), error);
    return result != NULL;
}

static bool take_samples(struct sampling *sampling, int64_t count, struct error *error)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!client_warps(sampling->client, count, sampling->interval,
                      next_deadline(sampling, count * sampling->interval), &snapshot, error))
        return false;
    sampling->taken += (int64_t)snapshot.samples.count;
    sampling->paused += snapshot.paused;
    return profile_fold(&snapshot, sampling->stacks, error) &&
           (!snapshot.unavailable ||
            fail(error, ERROR_UNAVAILABLE, "cannot read the GPU: %s", snapshot.unavailable));
}

static bool sample(struct sampling *sampling, struct error *error)
{
    /* Where attaching is not allowed, each dump attaches for itself. */
    bool attached = call_unleased(sampling, "attach", error);
    if (!attached && error->code != ERROR_DENIED)
        return false;
    bool going = true;
    for (uint64_t asked = 0; going && asked < sampling->wanted; asked += SAMPLES_IN_A_DUMP) {
        if (asked)
            clock_sleep(sampling->interval);
        going = take_samples(sampling,
                             (int64_t)MINIMUM(sampling->wanted - asked, SAMPLES_IN_A_DUMP), error);
    }
    if (attached)
        call_unleased(sampling, "detach", NULL);
    if (!going && sampling->taken)
        text_warn("sampling ended early: %s", error->message);
    return going || sampling->taken;
}

static bool write_trace(const struct sampling *sampling, const char *path, json_object *result,
                        struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_integer(params, "limit", LAUNCH_LIMIT);
    SCOPED_JSON json_object *status = invocation_call(sampling->invocation, "status", NULL, error);
    SCOPED_JSON json_object *history =
        status ? invocation_call(sampling->invocation, "launches", params, error) : NULL;
    if (!history)
        return false;
    SCOPED_JSON json_object *trace = profile_trace(status, history);
    SCOPED(buffer_deinit) struct buffer text = {0};
    json_write(trace, &text);
    buffer_printf(&text, "\n");
    if (text.failed)
        return fail_memory(error);
    if (output_write(path, text.data, text.size, error))
        json_set_integer(result, "launches", (int64_t)json_length(json_get(history, "launches")));
    else
        outputs_failed(sampling->invocation, error);
    return true;
}

/* Stacks that cannot be saved are printed. */
static bool write_folded(struct invocation *invocation, json_object *rows, const char *path,
                         struct error *error)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    json_each (row, rows) {
        buffer_printf(&text, "%s %" PRId64 "\n", json_text(row, "stack", ""),
                      json_integer(row, "warps", 0));
    }
    if (text.failed)
        return fail_memory(error);
    if (output_is_standard(path)) {
        text_print("%s", buffer_text(&text));
    } else if (!output_write(path, buffer_text(&text), text.size, error)) {
        outputs_failed(invocation, error);
        if (outputs_take_standard(invocation))
            json_each (row, rows)
                text_warn("%s %" PRId64, json_text(row, "stack", ""),
                          json_integer(row, "warps", 0));
        else if (!invocation->json)
            text_print("%s", buffer_text(&text));
    }
    return true;
}

/* On standard error, so that the stacks can be piped. */
static void print_summary(json_object *result)
{
    uint64_t samples = (uint64_t)json_integer(result, "samples", 0);
    text_warn("%s in %s; the GPU was paused for %s in all", text_count(samples, "sample").text,
              text_duration(json_seconds(result, "elapsed")).text,
              text_duration(json_seconds(result, "paused")).text);
    if (samples && json_length(json_get(result, "stacks")) == 0)
        text_warn("no kernel was running at any of them");
    if (json_get(result, "launches"))
        text_warn("launches in the trace: %" PRId64, json_integer(result, "launches", 0));
}

static bool read_options(struct sampling *sampling, const char *folded, const char *trace,
                         struct error *error)
{
    const struct invocation *invocation = sampling->invocation;
    if (!invocation_unsigned(invocation, "samples", trace ? 0 : 1, SAMPLE_LIMIT, &sampling->wanted,
                             error) ||
        !invocation_duration(invocation, "interval", &sampling->interval, error))
        return false;
    if (sampling->interval > INTERVAL_LIMIT)
        return fail(error, ERROR_USAGE, "--interval is at most 10 s");
    if (sampling->wanted && output_is_standard(folded) && output_is_standard(trace))
        return fail(error, ERROR_USAGE,
                    "only one of the stacks and the trace can go to the output");
    return outputs_check(invocation, INPUT_OTHER, NULL, error);
}

static bool run_profile(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *stacks = json_object_new_object();
    SCOPED_JSON json_object *result = json_object_new_object();
    if (!stacks || !result)
        return fail_memory(error);
    struct sampling sampling = {.invocation = invocation,
                                .wanted = DEFAULT_SAMPLES,
                                .interval = DEFAULT_INTERVAL,
                                .stacks = stacks};
    const char *trace = invocation_text(invocation, "trace");
    const char *folded = invocation_text(invocation, "output");
    if (!folded && !invocation->json)
        folded = "-";
    if (!read_options(&sampling, folded, trace, error))
        return false;
    sampling.client = invocation_client(invocation, error);
    /* The trace comes first, while the history shows the job at its own pace. */
    if (!sampling.client || (trace && !write_trace(&sampling, trace, result, error)))
        return false;

    int64_t start = clock_now();
    /* Asked here, so that the trace is written once. */
    while (sampling.wanted && !sample(&sampling, error)) {
        if (!invocation_offer_force(invocation, error))
            return false;
        start = clock_now();
    }
    json_set_integer(result, "samples", sampling.taken);
    json_set_seconds(result, "elapsed", clock_now() - start);
    json_set_seconds(result, "paused", sampling.paused);
    json_object *rows = json_set(result, "stacks", profile_rank(stacks));
    if (folded && sampling.wanted && !write_folded(invocation, rows, folded, error))
        return false;
    invocation_print(invocation, result, print_summary);
    return true;
}

const struct command command_profile = {
    .name = "profile",
    .summary = "Sample running kernels' stacks for a flame graph, or export the launches",
    .details =
        "Prints folded stacks, each with the number of warps seen there. Every sample stops\n"
        "the GPU, and launches are slower while it runs; it says how long the stops took.",
    .options =
        (const struct command_option[]){
            {"samples", 'n', "COUNT", "how many (default 16; with --trace, 0 for that alone)"},
            {"interval", 0, "DURATION", "how long the GPU runs between them (default 50ms)"},
            {"output", 'o', "FILE", "write the stacks there"},
            {"trace", 0, "FILE", "write the recent launches there as a Chrome trace"},
            COMMAND_FORCE_OPTION,
            {0},
        },
    .run = run_profile,
};
