/* Commands that call a profiler plugin as NCCL does. Events are laid out here word by word, apart
 * from the agent's declarations. */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    COMMUNICATOR_LIMIT = 8,
    EVENT_WORDS = 20,
    WORD_LIMIT = 34,
    NEWEST_VERSION = 6,
    GROUP = 1 << 0,
    COLLECTIVE = 1 << 1,
    TRANSFER = 1 << 2,
    GROUP_CALL = 1 << 8,
    COLLECTIVE_CALL = 1 << 9,
    TRANSFER_CALL = 1 << 10,
};

static const struct {
    const char *name;
    int (*open)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                uintptr_t);
    int (*start)(void *context, void **handle, const uintptr_t *event);
    int (*stop)(void *handle);
    int (*change)(void *handle, int state, void *arguments);
    int (*close)(void *context);
} * plugin;

static uint64_t version;
static int mask;
static struct communicator {
    void *context;
    uintptr_t id;
    uintptr_t rank;
} communicators[COMMUNICATOR_LIMIT];

static void load(uint64_t newest)
{
    void *library = dlopen(getenv("NCCL_PROFILER_PLUGIN") ?: "libnccl-profiler.so", RTLD_NOW);
    for (version = newest; library && version; version--) {
        char symbol[sizeof "ncclProfiler_v00"];
        snprintf(symbol, sizeof symbol, "ncclProfiler_v%u", (unsigned)version % 10);
        if ((plugin = dlsym(library, symbol)))
            return;
    }
}

static struct communicator *communicator_of(const struct request *request)
{
    return &communicators[script_number(request, "id", 1) % COMMUNICATOR_LIMIT];
}

/* Answers 0 with no plugin, 1 with the agent's, and 2 with another. */
static int open_communicator(struct request *request)
{
    struct communicator *own = communicator_of(request);
    uintptr_t size = script_number(request, "size", 1);
    *own = (struct communicator){NULL, script_number(request, "id", 1),
                                 script_number(request, "rank", 0)};
    if (!plugin)
        load(script_number(request, "version", NEWEST_VERSION));
    if (!plugin)
        return 0;
    request->answer = strcmp(plugin->name, "warpspy") == 0 ? 1 : 2;
    uintptr_t context = WORD(&own->context);
    if (version >= 5)
        return plugin->open(context, own->id, WORD(&mask), 0, 1, size, own->rank, 0);
    return plugin->open(context, WORD(&mask), 0, own->id, 1, size, own->rank, 0);
}

static int close_communicator(struct request *request)
{
    void *context = communicator_of(request)->context;
    return plugin && context ? plugin->close(context) : 0;
}

static void *tell(const struct communicator *own, uintptr_t type, void *parent,
                  const uintptr_t *body, size_t words)
{
    uintptr_t event[EVENT_WORDS] = {type, WORD(parent), own->rank, 0, own->id};
    void *handle = NULL;
    if (words)
        memcpy(event + (version < 4 ? 5 : 3), body, words * sizeof *body);
    if (plugin && ((uintptr_t)mask & type || (type == GROUP && mask)))
        plugin->start(own->context, &handle, event);
    return handle;
}

static void end(void *handle)
{
    if (handle)
        plugin->stop(handle);
}

#define TELL(own, type, parent, ...)                          \
    tell(own, type, parent, (const uintptr_t[]){__VA_ARGS__}, \
         COUNT_OF(((const uintptr_t[]){__VA_ARGS__})))

static uintptr_t literal(const char *text)
{
    static const char *const known[] = {"AllReduce", "AllGather",   "Broadcast", "Send",
                                        "Recv",      "ncclFloat32", "ncclInt64"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(text, known[i]) == 0)
            return WORD(known[i]);
    errx(EXIT_FAILURE, "NCCL has no %s", text);
}

/* With the request's own options. */
static int run_instead(const struct request *request, char *verb, char *argument)
{
    char *words[WORD_LIMIT] = {verb, argument};
    for (size_t i = 2; i + 1 < WORD_LIMIT && request->words[i]; i++)
        words[i] = request->words[i];
    return script_run(&(struct request){.words = words});
}

static int operate(struct request *request)
{
    const struct communicator *own = communicator_of(request);
    uintptr_t function = literal(script_word(request, 1));
    uintptr_t type = literal(script_option(request, "type") ?: "ncclFloat32");
    uintptr_t count = script_number(request, "count", 1);
    uintptr_t peer = script_number(request, "peer", 0);
    uintptr_t stream = script_stream(request);
    uintptr_t captured = script_option(request, "captured") != NULL;
    bool is_transfer = function == literal("Send") || function == literal("Recv");
    bool has_no_kernel = script_option(request, "copy-engine");
    void *group = NULL;
    void *call = NULL;
    /* NCCL 2.28 tells nothing of copy engines. */
    if (version >= 5 && !script_option(request, "untold")) {
        group = tell(own, GROUP_CALL, NULL, NULL, 0);
        call =
            is_transfer
                ? TELL(own, TRANSFER_CALL, group, function, count, type, stream, captured)
                : TELL(own, COLLECTIVE_CALL, group, function, count, type, peer, stream, captured);
        end(call);
    }
    if (script_option(request, "connecting"))
        return 0;
    int status = has_no_kernel
                     ? run_instead(request, "wait-value", "batch")
                     : run_instead(request, "launch", "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    if (!has_no_kernel && (version >= 5 || !captured)) {
        void *plan = tell(own, GROUP, NULL, NULL, 0);
        void *parent = version >= 5 ? call : plan;
        if (plan || version >= 5)
            end(is_transfer ? TELL(own, TRANSFER, parent, function, 0, type, count, peer)
                            : TELL(own, COLLECTIVE, parent, 0, function, 0, 0, count, peer, type));
        end(plan);
    }
    end(group);
    return status;
}

const struct verb nccl_verbs[] = {
    {"nccl-open", open_communicator},
    {"nccl-close", close_communicator},
    {"nccl", operate},
    {0},
};
