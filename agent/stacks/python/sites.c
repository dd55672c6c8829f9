/* A code object can be freed and another take its address, so no address alone is a key here. From
 * 3.12 each has a serial number. Before that, the key is a hash of what the answer depends on. */
#include "agent/stacks/python/sites.h"

#include <errno.h>
#include <stdatomic.h>

#include "agent/stacks/python/code.h"
#include "base/prefix.h"
#include "base/scope.h"

enum {
    DEPTH_LIMIT = 256,
    HASHED_LIMIT = 1024, /* bytes of one name or line table */
    CACHE_ROWS = 2 * SITE_LIMIT / 4,
    CACHE_WAYS = 8,
    VALUE_BITS = 16,
    VALUE_MASK = (1 << VALUE_BITS) - 1,
    NOT_CACHED = -1,
    HIDDEN = SNAPSHOT_ORIGIN_USER + 1, /* in place of an origin */
};

/* A word holds a key's upper bits and its value, so one load or store keeps the two together. */
struct cache {
    _Alignas(CACHE_WAYS * sizeof(uint64_t)) _Atomic uint64_t words[CACHE_ROWS][CACHE_WAYS];
};

static struct {
    const void *(*this_state)(void); /* NULL without a known Python */
    int (*is_finalizing)(void);
    site_store *store;
    struct python python;
} host;

static struct cache recent; /* code to origin, and instruction to site */
static struct cache known;  /* function, file and line to site */
static atomic_uint last_site;

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    unsigned __int128 product =
        (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xbf58476d1ce4e5b9));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    enum {
        STEP = 2 * sizeof(uint64_t)
    };
    uint64_t hash = mix(size, 0);
    size = MINIMUM(size, HASHED_LIMIT);
    const uint8_t *b = bytes;
    if (size < sizeof(uint32_t))
        return size ? mix(hash, (uint32_t)(b[0] | b[size / 2] << 8 | b[size - 1] << 16)) : hash;
    if (size < sizeof(uint64_t))
        return hash +
               mix(PYTHON_MEMBER(uint32_t, bytes, 0), PYTHON_MEMBER(uint32_t, bytes, size - 4));
    if (size < STEP)
        return hash +
               mix(PYTHON_MEMBER(uint64_t, bytes, 0), PYTHON_MEMBER(uint64_t, bytes, size - 8));
    /* No product waits for the one before. The last step overlaps its neighbour. */
    for (size_t i = 0; i < size; i += STEP) {
        size_t at = MINIMUM(i, size - STEP);
        hash = (hash << 5 | hash >> 59) + mix(PYTHON_MEMBER(uint64_t, bytes, at),
                                              PYTHON_MEMBER(uint64_t, bytes, at + STEP / 2));
    }
    return hash;
}

static inline int cache_get(struct cache *cache, uint64_t key, memory_order order)
{
    for (size_t way = 0; way < CACHE_WAYS; way++) {
        uint64_t word = atomic_load_explicit(&cache->words[key % CACHE_ROWS][way], order);
        if (!SELDOM((word ^ key) >> VALUE_BITS))
            return (int)(word & VALUE_MASK);
    }
    return NOT_CACHED;
}

static int cache_put(struct cache *cache, uint64_t key, int value)
{
    static atomic_uint turn;
    _Atomic uint64_t *row = cache->words[key % CACHE_ROWS];
    size_t way = 0;
    while (way < CACHE_WAYS && row[way])
        way++;
    row[way < CACHE_WAYS ? way : turn++ % CACHE_WAYS] =
        (key & ~(uint64_t)VALUE_MASK) | (uint64_t)value;
    return value;
}

static inline uint64_t hash_string(const uint8_t *object)
{
    struct python_string string = python_string_decode(&host.python.layout, object);
    return hash_bytes(string.indirect ? PYTHON_MEMBER(const void *, object, string.offset)
                                      : object + string.offset,
                      string.length * string.width);
}

/* This one is for each frame, so it reads a long path's ends alone. To get another's origin, a path
 * would need the same address, length, beginning and file name. */
static inline uint64_t path_key(const uint8_t *object)
{
    const struct python_layout *layout = &host.python.layout;
    struct python_string path = python_string_decode(layout, object);
    if (SELDOM(path.offset != layout->at.string_ascii_data || path.length < 2 * sizeof(uint64_t)))
        return hash_string(object);
    const uint8_t *start = object + path.offset;
    const uint8_t *end = start + path.length - 2 * sizeof(uint64_t);
    return mix(PYTHON_MEMBER(uint64_t, start, 0) + (uint64_t)object,
               PYTHON_MEMBER(uint64_t, start, 8)) +
           mix(PYTHON_MEMBER(uint64_t, end, 0), PYTHON_MEMBER(uint64_t, end, 8) + path.length);
}

/* 0 before 3.12, and once Python has run out of them. */
static inline uint32_t serial_of(uint64_t code)
{
    uint32_t offset = host.python.layout.at.code_serial;
    return offset ? PYTHON_MEMBER(uint32_t, code, offset) : 0;
}

static inline uint64_t site_key(const struct python_frame *frame, uint64_t key)
{
    const struct python_offsets *at = &host.python.layout.at;
    if (!serial_of(frame->code)) {
        const uint8_t *lines = PYTHON_MEMBER(const uint8_t *, frame->code, at->code_lines);
        key = mix(hash_string(PYTHON_MEMBER(const uint8_t *, frame->code, at->code_file)),
                  hash_string(PYTHON_MEMBER(const uint8_t *, frame->code, at->code_name)));
        key = mix(key,
                  hash_bytes(lines + at->bytes_data, PYTHON_MEMBER(size_t, lines, at->bytes_size)));
        key += mix(frame->code, PYTHON_MEMBER(uint32_t, frame->code, at->code_first_line));
    }
    return mix(key, frame->instruction);
}

static void restore_errno(const int *saved)
{
    errno = *saved;
}

RARE static int learn_origin(uint64_t address, uint64_t key)
{
    SCOPED(restore_errno) int saved = errno;
    SCOPED(python_code_deinit) struct python_code code = {0};
    if (!python_code_read(&host.python, address, &code))
        return HIDDEN;
    return cache_put(&recent, key, code.hidden ? HIDDEN : (int)code.origin);
}

static int number_site(const struct snapshot_frame *frame)
{
    uint64_t key = mix(hash_bytes(frame->file, strlen(frame->file)) + frame->line,
                       hash_bytes(frame->function, strlen(frame->function)));
    int site = cache_get(&known, key, memory_order_acquire);
    if (site != NOT_CACHED)
        return site;
    if (last_site >= SITE_LIMIT || (site = (int)++last_site) >= SITE_LIMIT)
        return SITE_NONE;
    host.store((uint16_t)site, frame);
    return cache_put(&known, key, site);
}

RARE static int learn_site(struct python_frame frame, uint64_t key)
{
    SCOPED(restore_errno) int saved = errno;
    SCOPED(python_code_deinit) struct python_code code = {0};
    if (!python_code_read(&host.python, frame.code, &code))
        return SITE_NONE;
    struct snapshot_frame named = {.python = true,
                                   .origin = code.origin,
                                   .function = code.function,
                                   .file = code.file,
                                   .line = python_code_line(&host.python, &code, &frame)};
    return cache_put(&recent, key, number_site(&named));
}

/* At its end Python frees the states of daemon threads, but not their frames. So what was loaded
 * from a state is good if the end had not begun by then. */
static inline uint64_t innermost_frame(void)
{
    const struct python_layout *layout = &host.python.layout;
    const void *state = host.this_state();
    if (!state || host.is_finalizing())
        return 0;
    uint64_t frame = PYTHON_MEMBER(uint64_t, state, layout->at.thread_frame);
    if (layout->minor == 11 || layout->minor == 12) {
        if (host.is_finalizing())
            return 0;
        frame = PYTHON_MEMBER(uint64_t, frame, layout->at.cframe_frame);
    }
    return host.is_finalizing() ? 0 : frame;
}

/* The frame that the site is taken from, or NULL. */
static inline const void *choose_frame(const uint8_t *frame, uint64_t *chosen_key)
{
    const struct python_offsets *at = &host.python.layout.at;
    const void *chosen = NULL;
    int best = -1;
    uint64_t last_file = 0; /* frames further out in the same file are no better */
    for (size_t left = DEPTH_LIMIT; frame && left;
         left--, frame = PYTHON_MEMBER(const uint8_t *, frame, at->frame_caller)) {
        uint64_t code = python_frame_code(&host.python.layout, frame);
        if (!code ||
            SELDOM(PYTHON_MEMBER(uint64_t, code, at->object_type) != host.python.code_type))
            continue;
        uint64_t file = PYTHON_MEMBER(uint64_t, code, at->code_file);
        if (file == last_file)
            continue;
        last_file = file;
        uint32_t serial = serial_of(code);
        uint64_t key = serial ? mix(code, serial) : path_key((const uint8_t *)file);
        int origin = cache_get(&recent, key, memory_order_relaxed);
        if (SELDOM(origin == NOT_CACHED))
            origin = learn_origin(code, key);
        if (origin <= best || origin == HIDDEN)
            continue;
        chosen = frame;
        *chosen_key = key;
        best = origin;
        if (origin == SNAPSHOT_ORIGIN_USER)
            break;
    }
    return chosen;
}

uint16_t site_current(void)
{
    uint64_t key = 0;
    const void *chosen =
        host.this_state ? choose_frame((const uint8_t *)innermost_frame(), &key) : NULL;
    struct python_frame frame =
        chosen ? python_frame_decode(&host.python.layout, chosen) : (struct python_frame){0};
    if (!frame.code)
        return SITE_NONE;
    key = site_key(&frame, key);
    int site = cache_get(&recent, key, memory_order_acquire);
    return (uint16_t)(SELDOM(site == NOT_CACHED) ? learn_site(frame, key) : site);
}

/* A program that embeds Python can lend a thread's state to another thread, whose frames would then
 * change under these plain loads. */
static bool is_the_interpreter_itself(void)
{
    SCOPED_FREE char *program = realpath("/proc/self/exe", NULL);
    const char *name = program ? basename(program) : "";
    return starts_with(name, "python") || starts_with(name, "platform-python");
}

void sites_prepare(site_store *store)
{
    SCOPED(restore_errno) int saved = errno;
    SCOPED(memory_close) struct memory memory = {0};
    SCOPED(maps_deinit) struct maps maps = {0};
    struct python python;
    uint32_t pid = (uint32_t)getpid();
    if (!is_the_interpreter_itself() || !memory_open(&memory, pid) || !maps_read(&maps, pid) ||
        python_find(&python, &memory, &maps) != PYTHON_FOUND)
        return;
    uint64_t this_state = exports_find(&python.exports, "PyGILState_GetThisThreadState");
    uint64_t is_finalizing = exports_find(
        &python.exports, python.layout.minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
    if (!is_finalizing)
        return;
    host.python = (struct python){
        .memory = &memory_trusted, .layout = python.layout, .code_type = python.code_type};
    host.store = store;
    host.is_finalizing = (int (*)(void))is_finalizing;
    host.this_state = (const void *(*)(void))this_state;
}
