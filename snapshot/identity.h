/* Tells whether a file is still the ELF object that a process had loaded. Any thread. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An object's first bytes, which are the same in the file and in memory. */
struct elf_opening {
    uint8_t bytes[4096];
};

/* False past the last program header, and for anything but 64-bit ELF. */
bool elf_opening_segment(const struct elf_opening *opening, size_t index, Elf64_Phdr *segment);

/* The build id in hexadecimal. Many of conda's objects have none, and get "crc32:" and the
 * opening's checksum. From malloc, or NULL. */
char *elf_opening_identity(const struct elf_opening *opening);
