/* Builds findings and their sentences. Private to diagnosis. */
#pragma once

#include "base/buffer.h"
#include "ctl/analysis/process/gpu_state.h"
#include "ctl/render/text.h"

/* The order of findings: earlier ones come first, and equals stay in the order of their making. */
enum priority {
    PRIORITY_FAULT,
    PRIORITY_BREAKPOINT,
    PRIORITY_BYTE_COUNT, /* an mbarrier that has all its arrivals */
    PRIORITY_DEADLOCK,   /* block barriers that no warp can complete */
    PRIORITY_NOT_RESIDENT,
    PRIORITY_CLUSTER,
    PRIORITY_FEEDING_SPIN, /* a spin in a block whose other warps wait at an mbarrier */
    PRIORITY_MBARRIER,
    PRIORITY_SPIN,
    PRIORITY_LOCK, /* its holder may be in another finding */
    PRIORITY_SHARED_SPIN,
    PRIORITY_STALLED,
    PRIORITY_STREAM,
    PRIORITY_PROGRESS,
    PRIORITY_UNKNOWN,
    PRIORITY_VICTIM,
};

struct listed_finding {
    enum priority priority;
    json_object *object;
};

/* Zeroed is empty. */
struct findings {
    VECTOR(struct listed_finding) list;
    bool failed; /* out of memory */
};

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* "3", or "(3,1,0)" where `size` has more than one dimension. */
struct phrase phrase_index(struct dim3 index, struct dim3 size);

/* Small numbers in decimal, others in hexadecimal. */
struct phrase phrase_word(uint64_t value);

/* The ending of a verb whose subject is `count` things. */
static inline const char *verb_ending(uint64_t count)
{
    return count == 1 ? "s" : "";
}

/* Adds a finding, whose role follows from its priority. The result is borrowed; out of memory it is
 * NULL, which every function here and in base/json.h accepts. */
json_object *finding_add(struct findings *findings, const char *kind, enum priority priority);

void finding_summarize(json_object *finding, const char *format, ...) PRINTF_LIKE(2);
void finding_note(json_object *finding, const char *format, ...) PRINTF_LIKE(2);

/* Either may give NULL. The symbol is mangled. */
struct cubin *kernel_cubin(const struct gpu_state *gpu, const struct snapshot_kernel *kernel);
const char *kernel_symbol(const struct gpu_state *gpu, const struct snapshot_kernel *kernel);

/* Names the kernel, and says how many of its warps the finding is about. */
void finding_set_kernel(json_object *finding, const struct gpu_state *gpu, uint32_t kernel,
                        size_t warps);

/* An array of the positions of the set bits. */
json_object *new_bit_numbers(uint64_t bits);

/* Sets `exited_warps` for one block, and adds a row if there are any. */
void finding_set_exited(json_object *finding, const struct gpu_state *gpu, struct warp_range block);

/* These add a detail row and return it. A row of warps shows the place of `example`. */
json_object *finding_row(json_object *finding, const char *text);
json_object *finding_warps_row(json_object *finding, const struct warp_view *example, size_t warps,
                               const char *text);

/* Appends what a warp is doing, with the verb for `count` of them: "wait at barrier 1". */
void describe_state(struct buffer *text, const struct gpu_state *gpu, const struct warp_view *view,
                    size_t count);

/* Adds a row for each thing that the range's warps with one of `states` are doing, commonest
 * first and at most `limit`. */
void finding_warps_rows(json_object *finding, const struct gpu_state *gpu, struct warp_range range,
                        unsigned states, size_t limit);

/* Never negative, and safe for any times that a file may hold. */
static inline int64_t elapsed(int64_t from, int64_t to)
{
    int64_t span;
    return __builtin_sub_overflow(to, from, &span) || span < 0 ? 0 : span;
}
