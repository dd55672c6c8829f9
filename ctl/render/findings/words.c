#include "ctl/render/findings/words.h"

#include "ctl/render/report/frames.h"
#include "cubin/cubin.h"

enum {
    LARGEST_DECIMAL_WORD = 99999
};

struct phrase phrase_index(struct dim3 index, struct dim3 size)
{
    return size.y <= 1 && size.z <= 1 ? text_format("%u", index.x) : text_index(index);
}

struct phrase phrase_block(const struct finding *finding, const struct snapshot_warp *warp)
{
    return phrase_index(warp->block, finding->kernel->grid);
}

struct phrase phrase_word(uint64_t value)
{
    return value <= LARGEST_DECIMAL_WORD ? text_format("%" PRIu64, value)
                                         : text_format("0x%" PRIx64, value);
}

struct phrase phrase_holds(struct sass_value value)
{
    return value.known ? text_format(", which holds %s", phrase_word(value.bits).text)
                       : (struct phrase){""};
}

static struct phrase phrase_offset(struct phrase base, uint64_t offset)
{
    return text_format(" (%s%s%s)", base.text, offset ? " + " : "",
                       offset ? text_count(offset, "byte").text : "");
}

static struct phrase phrase_origin(struct address_origin origin, uint64_t address)
{
    if (origin.variable)
        return phrase_offset(text_function(origin.variable->name),
                             address - origin.variable->address);
    if (origin.in_argument)
        return phrase_offset(text_format("argument %u", origin.argument), origin.argument_offset);
    if (origin.allocation)
        return phrase_offset(text_format("a %" PRIu64 "-byte allocation", origin.allocation->size),
                             address - origin.allocation->address);
    return (struct phrase){""};
}

struct phrase phrase_polled(const struct finding *finding, const struct thread *thread)
{
    const struct sass_poll *poll = thread_poll(thread);
    bool mbarrier = thread->state == STATE_MBARRIER;
    bool shared = polls_shared_memory(thread);
    uint64_t address = poll->address.bits;
    if (!poll->address.known)
        return text_format("%s whose address was not captured",
                           mbarrier ? "an mbarrier" : "a word");
    struct address_origin origin =
        address_find_origin(finding->gpu->symbolizer, thread->warp->kernel, address);
    return text_format("%s%s0x%" PRIx64 "%s%s", mbarrier ? "the mbarrier at " : "",
                       shared ? "shared " : "", address,
                       shared ? "" : phrase_origin(origin, address).text,
                       mbarrier ? "" : phrase_holds(poll->value).text);
}

static struct phrase phrase_barrier(struct barrier_stop barrier)
{
    struct phrase name = barrier.id == SNAPSHOT_NONE
                             ? text_format("a barrier whose id was not captured")
                             : text_format("barrier %u", barrier.id);
    return barrier.count ? text_format("%s, which counts %u threads", name.text, barrier.count)
                         : name;
}

struct phrase phrase_state(const struct finding *finding, const struct warp_view *view,
                           size_t count)
{
    static const char *const words[][2] = {
        [STATE_UNSEEN] = {"run", "code that was not examined"},
        [STATE_WARP_WAIT] = {"wait", "for other lanes of the same warp"},
        [STATE_WORKING] = {"keep", "computing"},
        [STATE_TIMED] = {"wait", "for the clock"},
        [STATE_ENDLESS] = {"run", "a loop that does not end"},
        [STATE_REGISTERS] = {"wait", "for more registers"},
        [STATE_GRID_WAIT] = {"wait", "for the kernel before this one"},
        [STATE_BARRIER] = {"wait", "at "},
        [STATE_CLUSTER] = {"wait", "at the cluster barrier"},
        [STATE_FOLLOWING] = {"loop", "until other threads say stop"},
        [STATE_POLLING] = {"poll", ""},
        [STATE_MBARRIER] = {"wait", "at "},
    };
    struct phrase object = {""};
    if (state_polls(view->state))
        object = phrase_polled(finding, view->thread);
    else if (view->state == STATE_BARRIER)
        object = phrase_barrier(view->barrier);
    return text_format("%s%s %s%s", words[view->state][0], verb_ending(count),
                       words[view->state][1], object.text);
}

struct phrase phrase_warps(const struct finding *finding)
{
    const struct snapshot_warp *warp = finding->example->warp;
    struct phrase blocks = finding->blocks == 1
                               ? text_format("block %s", phrase_block(finding, warp).text)
                               : text_count(finding->blocks, "block");
    if (finding->warps > 1)
        return text_format("%zu warps in %s", finding->warps, blocks.text);
    return text_format("warp %u of %s", warp->first_thread / WARP_LANES, blocks.text);
}

struct phrase phrase_lanes(uint32_t lanes)
{
    return text_format("lane%s %s", lanes & (lanes - 1) ? "s" : "", text_lanes(lanes).text);
}

void set_example(json_object *out, const struct finding *finding, uint32_t lanes)
{
    const struct snapshot_warp *warp = finding->example->warp;
    json_set_integer(out, "blocks", (int64_t)finding->blocks);
    json_set_dim3(out, "block", warp->block);
    json_set_integer(out, "warp", warp->first_thread / WARP_LANES);
    json_set_hex(out, "lanes", lanes);
}

void set_bit_numbers(json_object *out, const char *key, uint64_t bits)
{
    for (json_object *numbers = add_list(out, key); bits; bits &= bits - 1)
        json_push(numbers, json_object_new_int(__builtin_ctzll(bits)));
}

void place_row(json_object *row, const struct finding *finding, struct tally warps, uint64_t pc)
{
    const struct thread *thread = warps.warps ? warps.example->thread : NULL;
    uint32_t kernel = warps.example->warp->kernel;
    if (warps.warps)
        json_set_integer(row, "warps", (int64_t)warps.warps);
    json_set_integer(row, "kernel_index", kernel);
    json_set_hex(row, "pc", pc);
    json_object *callers = thread ? add_list(row, "callers") : NULL;
    for (size_t i = 0; thread && i < thread->probe->callers.count; i++)
        json_push(callers, json_new_hex(thread->probe->callers.items[i]));
    frames_append_stack(finding->gpu->symbolizer, kernel, pc, thread ? thread->probe : NULL,
                        add_list(row, "frames"));
}

void add_warps_row(json_object *out, const struct finding *finding, struct tally warps)
{
    json_object *row = add_row(out, "%s", phrase_state(finding, warps.example, warps.warps).text);
    place_row(row, finding, warps, warp_waiting_pc(warps.example));
}

void add_tally_rows(json_object *out, const struct finding *finding, size_t limit)
{
    for (size_t i = 0; i < MINIMUM(finding->tally_count, limit); i++)
        add_warps_row(out, finding, finding->tallies[i]);
}

void add_exited_warps(json_object *out, const struct finding *finding)
{
    uint32_t exited = block_exited_warps(finding->block, finding->kernel);
    bool one = __builtin_popcount(exited) == 1;
    set_bit_numbers(out, "exited_warps", exited);
    if (exited)
        add_row(out, "%s %s of block %s %s exited", one ? "warp" : "warps", text_lanes(exited).text,
                phrase_block(finding, finding->block.warps->warp).text, one ? "has" : "have");
}

void set_origin(json_object *out, const struct finding *finding, uint32_t kernel, uint64_t address)
{
    struct address_origin origin = address_find_origin(finding->gpu->symbolizer, kernel, address);
    if (origin.in_argument) {
        json_set_integer(out, "argument", origin.argument);
        json_set_integer(out, "argument_offset", (int64_t)origin.argument_offset);
    }
    set_demangled(out, "variable", origin.variable ? origin.variable->name : NULL);
    if (origin.allocation) {
        json_object *allocation = json_set(out, "allocation", json_object_new_object());
        json_set_hex(allocation, "address", origin.allocation->address);
        json_set_integer(allocation, "size", (int64_t)origin.allocation->size);
        json_set_integer(allocation, "offset", (int64_t)(address - origin.allocation->address));
        json_set_text(allocation, "call", origin.allocation->call);
    }
}
