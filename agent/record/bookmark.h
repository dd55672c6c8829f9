/* Where a thread's native stack stood when it entered a call that can block. The kernel does not
 * say where a thread is that spins, as in a CUDA synchronization. Its own thread writes a bookmark,
 * and any reads it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct stack_bookmark {
    _Atomic uint64_t stack_pointer; /* 0 while there is none */
    _Atomic uint64_t frame_pointer;
    _Atomic uint64_t return_address;
};

/* Marks the place from which the function that this is inlined into was called. That same function
 * must clear it: once it has returned, its caller may give up its frame for a last call. */
__attribute__((always_inline)) static inline void stack_bookmark_set(struct stack_bookmark *mark)
{
    atomic_store_explicit(&mark->frame_pointer, *(const uint64_t *)__builtin_frame_address(0),
                          memory_order_release);
    atomic_store_explicit(&mark->return_address, (uint64_t)__builtin_return_address(0),
                          memory_order_release);
    atomic_store_explicit(&mark->stack_pointer, (uint64_t)__builtin_dwarf_cfa(),
                          memory_order_release);
}

static inline void stack_bookmark_clear(struct stack_bookmark *mark)
{
    atomic_store_explicit(&mark->stack_pointer, 0, memory_order_release);
}
