/* A GPU ELF image: a relocated one from the debugger API or a core dump, or a file from nvcc.
 *
 * Opening reads section headers and addresses. Names, kernel facts and lines are read on first use,
 * and damage found then makes the affected lookups find nothing. Every pointer handed out lasts
 * until cubin_destroy. One thread at a time for each cubin. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct cubin;

struct cubin_section {
    const char *name;
    uint32_t index;
    uint64_t address; /* 0 until it is loaded */
    uint64_t size;
    const uint8_t *bytes; /* NULL when the file holds none, as for shared memory */
};

struct cubin_function {
    const char *symbol;  /* as in the image, perhaps "$kernel$callee" */
    const char *name;    /* mangled; "callee" for such a symbol */
    uint64_t address;    /* 0 until it is loaded */
    uint64_t size;       /* a kernel's includes the functions nested in it */
    const uint8_t *code; /* `size` bytes; NULL when the image holds none */
    uint32_t section;
    uint64_t offset; /* within the section */
    bool is_kernel;
    const struct cubin_function *parent; /* the function that this one is nested in, or NULL */
};

enum cubin_space {
    CUBIN_SPACE_GLOBAL,
    CUBIN_SPACE_SHARED,
    CUBIN_SPACE_CONSTANT,
    CUBIN_SPACE_LOCAL,
};

/* A __device__, __constant__ or __shared__ variable. */
struct cubin_data {
    const char *name; /* mangled */
    enum cubin_space space;
    uint32_t bank;    /* of a constant */
    uint64_t address; /* global, for a constant too; 0 in a file, and for shared and local data */
    uint64_t size;
    uint32_t section;
    uint64_t offset; /* in shared memory or the bank; lost, and 0, once it has an address */
};

/* Borrows `bytes`, which must outlive the cubin, and never writes to them. Fails with
 * ERROR_UNAVAILABLE without libelf, and with ERROR_CORRUPT for anything but a GPU image. */
struct cubin *cubin_create(const void *bytes, size_t size, struct error *error);
void cubin_destroy(struct cubin *cubin); /* accepts NULL */

#define SCOPED_CUBIN __attribute__((cleanup(cubin_release)))
static inline void cubin_release(struct cubin **cubin)
{
    cubin_destroy(*cubin);
}

/* 90 for sm_90. */
uint32_t cubin_architecture(const struct cubin *cubin);

/* Whether -G built it. */
bool cubin_is_debug_build(const struct cubin *cubin);

/* These give NULL when there is none. */
const struct cubin_section *cubin_section_named(const struct cubin *cubin, const char *name);
const struct cubin_section *cubin_section_numbered(const struct cubin *cubin, uint32_t index);

/* Whether loaded code of this image lies at `address`. Reads no names. */
bool cubin_contains(const struct cubin *cubin, uint64_t address);

/* Every function, loaded or not, by section and offset. */
const struct cubin_function *cubin_functions(struct cubin *cubin, size_t *count);

/* The innermost loaded function that holds `address`, or NULL. */
const struct cubin_function *cubin_function_at(struct cubin *cubin, uint64_t address);

/* Whether that function is a kernel. Accepts NULL. */
static inline bool cubin_is_in_kernel(struct cubin *cubin, uint64_t address)
{
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, address) : NULL;
    return function && function->is_kernel;
}

/* The loaded code from `address` to the end of its section, or NULL. */
const uint8_t *cubin_code_at(const struct cubin *cubin, uint64_t address, size_t *size);

const struct cubin_data *cubin_variables(struct cubin *cubin, size_t *count);
const struct cubin_data *cubin_variable_named(struct cubin *cubin, const char *name);

/* The loaded global or constant variable that holds `address`, or NULL. */
const struct cubin_data *cubin_variable_at(struct cubin *cubin, uint64_t address);
