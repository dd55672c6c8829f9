/* The CRC-32 of gzip and PNG. It is here because the agent may need libc alone. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Continues `checksum`, which starts at 0, over more bytes. */
uint32_t checksum_extend(uint32_t checksum, const void *bytes, size_t size);
