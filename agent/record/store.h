/* The memory of this process's record (snapshot/record.h), which is handed out and never taken
 * back. Any thread, after store_open. */
#pragma once

#include "base/error.h"
#include "snapshot/record.h"

extern struct record *store;

bool store_open(struct error *error);

/* Before anything is in the record: makes the file, and keeps the record in it for as long as the
 * disk has room. `path` must last. A forked child gets an empty record in its place. */
bool store_move_to_file(const char *path);

/* Opens and locks the file again if the program has closed it. `touch` renews its time, which
 * stores into a mapping need not do. */
void store_tend_file(bool touch);

/* Zeroed. NULL when the record is full. */
void *store_allocate(size_t size);

static inline record_offset store_offset(const void *place)
{
    return place ? (record_offset)((const char *)place - (const char *)store) : 0;
}

/* Each text is kept once. 0 for NULL, and for new ones once 6 MiB of them are kept. */
record_offset store_text(const char *text);

/* For reading: brings its times in line with the wall clock first. */
const struct record *store_view(void);

/* A store that costs no more than a plain one. */
#define store_note(place, value) atomic_store_explicit((place), (value), memory_order_release)
