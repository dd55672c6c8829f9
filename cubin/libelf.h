/* libelf, loaded on first use so that the agent needs libc alone. Private to cubin/. Any thread. */
#pragma once

#include <gelf.h>

#include "base/error.h"

#define LIBELF_FUNCTIONS(X) \
    X(elf_version)          \
    X(elf_memory)           \
    X(elf_end)              \
    X(elf_getshdrnum)       \
    X(elf_getshdrstrndx)    \
    X(elf_getscn)           \
    X(elf_getdata)          \
    X(gelf_getehdr)         \
    X(gelf_getshdr)         \
    X(gelf_getsymshndx)     \
    X(gelf_getrel)          \
    X(gelf_getrela)

struct libelf {
#define LIBELF_MEMBER(name) __typeof__(name) *(name);
    LIBELF_FUNCTIONS(LIBELF_MEMBER)
#undef LIBELF_MEMBER
};

/* Fails with ERROR_UNAVAILABLE. */
const struct libelf *libelf_load(struct error *error);
