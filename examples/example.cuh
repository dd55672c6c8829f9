// What the examples share: options, allocation, and a way out of every hang.
//
// An example prints "name: value" for each fact that a diagnosis should find, then "ready". A line
// of input, the end of a piped input, or the time limit releases a kernel that waits for the host,
// and otherwise ends the process. Call everything here from the main thread.
#pragma once

#include <cuda_runtime.h>

#define CHECK(call) example::check((call), #call)

namespace example
{

// Reads the options (see --help), creates the context and starts the time limit.
void start(int argc, char **argv);

// Ends the process with status 1 unless `status` is zero. Takes runtime and driver results.
void check(int status, const char *call);

// The stream for the example's work. What --behind asks for queues on it.
cudaStream_t stream();

// Zeroed memory that lives until the process ends. The GPU can reach both kinds.
void *device_bytes(size_t size);
void *pinned_bytes(size_t size);

template <typename T> T *device(size_t count = 1)
{
    return static_cast<T *>(device_bytes(count * sizeof(T)));
}

template <typename T> T *pinned(size_t count = 1)
{
    return static_cast<T *>(pinned_bytes(count * sizeof(T)));
}

// Copies one word to or from device memory, without waiting for stream().
void store(unsigned *word, unsigned value);
unsigned load(const unsigned *word);

// How many blocks of `kernel` the whole GPU holds at once.
int resident_blocks(const void *kernel, int threads, size_t shared_bytes = 0);

void expect(const char *name, const void *address);
void expect(const char *name, long value);

// Prints `prompt` and waits for a line of input, the end of a piped input, or the time limit.
void pause(const char *prompt);

// Waits for work that nothing can release, and ends the process with status 0.
[[noreturn]] void hang();

// Waits for work that storing `value` in `word` releases, and returns once it has finished. The
// word must be pinned: after a debugger's attach, the driver holds copies back until running
// kernels end.
void hang_until_stored(unsigned *word, unsigned value);

// Waits for the GPU and prints "result: " and the name of the outcome. Returns the exit status.
int finish();

} // namespace example
