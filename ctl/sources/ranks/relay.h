/* Messages as lines of text that survive a launcher's output: prefixes, noise, CRLF, duplicates,
 * wrapping, and lines that other writers split in two. One thread at a time for each object.
 *
 * A frame is "{", 508 base-64 digits and "}". The digits hold the message's id and size, the
 * frame's index, a piece of the message, and a check. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    RELAY_LINE_SIZE = 512, /* so that whole lines fill a pipe's pages, and reads split none */
    RELAY_MESSAGE_LIMIT = 1 << 30,
};

/* The number of lines that a message takes. */
size_t relay_line_count(size_t size);

/* `id` must differ from that of every other message in the stream. */
void relay_line(uint64_t id, const void *message, size_t size, size_t index,
                char line[RELAY_LINE_SIZE]);

/* Whether a line of the stream seems to be, or to be part of, a frame. */
bool relay_is_framed(const char *line);

struct relay_reader;

/* `deliver` borrows each whole message, once. NULL when out of memory. */
struct relay_reader *
relay_reader_create(void (*deliver)(const struct buffer *message, void *context), void *context);
void relay_reader_destroy(struct relay_reader *reader);

/* Takes the stream in pieces of any size; true when this one added to a message. */
bool relay_reader_feed(struct relay_reader *reader, const char *text, size_t size);

/* The number of messages that still lack lines. */
size_t relay_reader_incomplete(const struct relay_reader *reader);
