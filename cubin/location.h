/* Where a breakpoint goes: text parsed once, then matched against each image.
 *
 *     scale   ns::scale   scale<float>   scale(float*, int)   _Z5scalePfi   gemm_*   a function
 *     scale+0x40                                                         bytes from its entry
 *     reduce.cu:41   kernels/add.py:17                      a line; the path's end must match
 *     0x7f806be00040   *0x7f806be00040                                              an address
 *     *                                                                  every kernel's entry
 *
 * A function matches in every template instance and wherever it was inlined; a pattern matches
 * real functions only. In -G code a function's site is past the code of its heading. One thread at
 * a time. */
#pragma once

#include "base/vector.h"
#include "cubin/cubin.h"
#include "cubin/function_name.h"

enum {
    LOCATION_TEXT_LIMIT = 16384,
    LOCATION_SUGGESTION_LIMIT = 5,
};

enum location_kind {
    LOCATION_FUNCTION,
    LOCATION_OFFSET,
    LOCATION_LINE,
    LOCATION_ADDRESS,
    LOCATION_ANY_KERNEL,
};

/* Its members are private to cubin/. */
struct location {
    enum location_kind kind;
    char *text;
    struct function_name function;
    char *file;
    uint32_t line;
    uint64_t number; /* the address, or the offset */
};

/* Its pointers last as long as the cubin. */
struct location_site {
    uint64_t address;                      /* 0 while the function is not loaded */
    const struct cubin_function *function; /* the real function that holds it */
    uint64_t offset;                       /* from that function's entry */
    const char *name; /* mangled: the function meant, which may be inlined in `function` */
    const char *file; /* NULL when unknown */
    uint32_t line;    /* can be past the one asked for, when that has no code */
};

/* Zeroed is empty. */
struct location_sites {
    VECTOR(struct location_site) loaded;
    VECTOR(struct location_site) unloaded; /* match again once their functions are loaded */
};

/* Zeroed is empty. Nearest first. */
struct location_suggestions {
    size_t count;
    struct {
        char *text; /* a location that can be typed */
        uint32_t distance;
    } items[LOCATION_SUGGESTION_LIMIT];
};

/* Fails with ERROR_USAGE, and says what is wrong with the text. */
struct location *location_create(const char *text, struct error *error);
void location_destroy(struct location *location); /* accepts NULL */

#define SCOPED_LOCATION __attribute__((cleanup(location_release)))
static inline void location_release(struct location **location)
{
    location_destroy(*location);
}

enum location_kind location_kind(const struct location *location);

/* As typed, less the surrounding spaces. */
const char *location_text(const struct location *location);

/* False when location_match cannot find a site, however much of the image gets loaded. Searches
 * the string tables only. An address must be in loaded code. */
bool location_may_match(const struct location *location, const struct cubin *cubin);

/* Whether a function location, with or without an offset, or `*` names this mangled kernel. Needs
 * no image. */
bool location_names_kernel(const struct location *location, const char *name);

/* Appends the image's sites, each address once. Finding none is no failure. */
bool location_match(const struct location *location, struct cubin *cubin,
                    struct location_sites *sites, struct error *error);
void location_sites_deinit(struct location_sites *sites);

/* Merges the image's near function or file names into `suggestions`. */
void location_suggest(const struct location *location, struct cubin *cubin,
                      struct location_suggestions *suggestions);

/* The same for one mangled name. */
void location_suggest_name(const struct location *location, const char *name,
                           struct location_suggestions *suggestions);
void location_suggestions_deinit(struct location_suggestions *suggestions);
