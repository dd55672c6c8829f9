/* What the fuzz targets share. Each is one file that defines LLVMFuzzerTestOneInput. */
#pragma once

#include <stdio.h>

#include "ipc/message.h"
#include "snapshot/snapshot.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* A promise of the code under test; libFuzzer saves the input that breaks it. */
#define REQUIRE(condition)                                                            \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                  \
        }                                                                             \
    } while (0)

/* A refusal must say why. */
#define REQUIRE_REASON(error) REQUIRE((error).code != ERROR_NONE && (error).message[0] != '\0')

/* Takes a snapshot through everything that `show` does with one. */
void fuzz_show(const struct snapshot *snapshot);

typedef enum message_status fuzz_take(struct buffer *input, json_object **message,
                                      struct error *error);

/* Feeds a stream to `take` whole, then in pieces, and requires the same messages of both. */
void fuzz_stream(const uint8_t *data, size_t size, fuzz_take *take);
