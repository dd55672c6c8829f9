/* Names the files, pipes and sockets that a thread waits on, without touching a file system, which
 * may be what hangs. Each adds to the thread's `files`, up to 8. Any thread. */
#pragma once

#include "agent/stacks/memory.h"
#include "snapshot/snapshot.h"

/* Addresses are in the thread's process, and are its system call's arguments. */
void files_add(struct snapshot_thread *thread, uint64_t descriptor);
void files_add_polled(struct snapshot_thread *thread, const struct memory *memory, uint64_t array,
                      uint64_t count);
void files_add_selected(struct snapshot_thread *thread, const struct memory *memory, uint64_t set,
                        uint64_t count);
void files_add_epolled(struct snapshot_thread *thread, uint64_t descriptor);
void files_add_connecting(struct snapshot_thread *thread, const struct memory *memory,
                          uint64_t descriptor, uint64_t address, uint64_t size);
void files_add_opening(struct snapshot_thread *thread, const struct memory *memory, uint64_t path);
