#include "tests/standin/inject.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "tests/standin/debugger/session.h"
#include "tests/standin/driver/channels.h"
#include "tests/standin/driver/tools.h"

enum {
    NAME_SIZE = 64
};

/* NAME[@SKIP][*TIMES][=CODE]: applies to TIMES calls, once SKIP have passed. */
struct rule {
    char name[NAME_SIZE];
    unsigned long skip;
    unsigned long times;
    int code;
};

typedef VECTOR(struct rule) rules;

struct tally {
    const char *name;
    uint64_t calls;
};

static rules failures;
static rules stalls;
static VECTOR(struct tally) tallies;
static uint64_t stalled_threads;
static bool tracing;

static void parse_rules(rules *list, const char *text)
{
    list->count = 0;
    while (text && *text) {
        struct rule *rule = must(vector_push(list));
        size_t length = strcspn(text, "@*=,");
        snprintf(rule->name, sizeof rule->name, "%.*s", (int)length, text);
        char *end = (char *)text + length;
        if (*end == '@')
            rule->skip = strtoul(end + 1, &end, 0);
        rule->times = *end == '*' ? strtoul(end + 1, &end, 0) : ULONG_MAX;
        if (*end == '=')
            rule->code = (int)strtol(end + 1, &end, 0);
        text = end + (*end != '\0');
    }
}

__attribute__((constructor)) static void read_environment(void)
{
    parse_rules(&failures, getenv("STANDIN_FAIL"));
    parse_rules(&stalls, getenv("STANDIN_STALL"));
    tracing = getenv("STANDIN_TRACE") != NULL;
}

static struct rule *find_rule(rules *list, const char *name)
{
    vector_each (rule, list)
        if (strcmp(rule->name, name) == 0)
            return rule;
    return NULL;
}

static const struct rule *trigger(rules *list, const char *name)
{
    struct rule *rule = find_rule(list, name);
    if (!rule || rule->times == 0)
        return NULL;
    if (rule->skip > 0) {
        rule->skip--;
        return NULL;
    }
    rule->times--;
    return rule;
}

static struct tally *tally_of(const char *name)
{
    vector_each (tally, &tallies)
        if (tally->name == name)
            return tally;
    must(vector_append(&tallies, (struct tally){name, 0}));
    return &tallies.items[tallies.count - 1];
}

int inject(const char *name, int usual)
{
    tally_of(name)->calls++;
    if (tracing)
        fprintf(stderr, "standin-trace %u %s\n", model_thread(), name);
    if (trigger(&stalls, name)) {
        stalled_threads++;
        while (find_rule(&stalls, name))
            model_wait();
        stalled_threads--;
    }
    const struct rule *rule = trigger(&failures, name);
    if (!rule)
        return 0;
    return rule->code ? rule->code : usual;
}

void standin_fail(const char *calls)
{
    LOCKED(&model.lock);
    parse_rules(&failures, calls);
}

void standin_stall(const char *calls)
{
    LOCKED(&model.lock);
    parse_rules(&stalls, calls);
    model_changed();
}

uint64_t standin_count(const char *name)
{
    LOCKED(&model.lock);
    uint64_t suspended = 0;
    uint64_t breakpoints = 0;
    for (uint32_t index = 0; index < model.device_count; index++) {
        suspended += model.devices[index].suspended;
        breakpoints += model.devices[index].breakpoints.count;
    }
    const struct tally gauges[] = {
        {"attached", session_attached()},
        {"attaches", model.attaches},
        {"suspended", suspended},
        {"breakpoints", breakpoints},
        {"blocked", model.blocked_threads},
        {"waiting", model.waiting_threads},
        {"stalled", stalled_threads},
        {"queued", channels_entries()},
        {"capacity", channels_capacity()},
        {"kernels", model.finished_kernels},
        {"separated", model.separated_launches},
        {"coredumps", coredump_enabled()},
    };
    for (size_t index = 0; index < COUNT_OF(gauges); index++)
        if (strcmp(gauges[index].name, name) == 0)
            return gauges[index].calls;
    uint64_t calls = 0;
    vector_each (tally, &tallies)
        if (strcmp(tally->name, name) == 0)
            calls += tally->calls;
    return calls;
}
