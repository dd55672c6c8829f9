/* Values as people type them: any letter case, surrounding spaces and CRLF are accepted, and the
 * locale plays no part. Failures are ERROR_USAGE and quote the text. Any thread. */
#pragma once

#include <stdint.h>

#include "base/dim3.h"
#include "base/error.h"

/* "90", "90s", "1.5m", "250 ms", "2h", "1m30s"; a bare number is seconds. At most a year. */
bool parse_duration(const char *text, int64_t *nanoseconds, struct error *error);

/* Decimal, or hexadecimal after "0x". */
bool parse_unsigned(const char *text, uint64_t maximum, uint64_t *value, struct error *error);

/* A whole number of MiB, or one with M, G or T after it, which MB or MiB may spell out. */
bool parse_mebibytes(const char *text, uint32_t *mebibytes, struct error *error);

/* Hexadecimal with or without "0x"; underscores are skipped. */
bool parse_address(const char *text, uint64_t *address, struct error *error);

/* "3", "3,1", "(3, 1, 0)", "[3,1,0]"; missing coordinates are 0. */
bool parse_index(const char *text, struct dim3 *index, struct error *error);

/* 1/0, on/off, yes/no, true/false. */
bool parse_switch(const char *text, bool *value, struct error *error);

/* A signal that is safe to take over: "USR2", "SIGQUIT", "RTMIN+3", or the number of one. */
bool parse_signal(const char *text, int *number, struct error *error);

/* Whether `text` is `word`, apart from letter case and surrounding spaces. */
bool parse_is_word(const char *text, const char *word);
