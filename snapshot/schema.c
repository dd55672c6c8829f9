/* A member's name is its key in the file, so renaming one changes the format. */
#include "snapshot/schema.h"

static const char *const spaces[] = {"global", "shared", "local", "constant", "generic", NULL};
static const char *const wait_kinds[] = {"value", "event", "callback", "semaphore", NULL};
const char *const snapshot_look_names[] = {"gpu", "moving", "idle", "refused", "collective", NULL};
const char *const snapshot_state_names[] = {"done", "called", "queued", "running", NULL};
const char *const snapshot_end_names[] = {"no", "killed", "exit", "abort", NULL};
const char *const operation_kind_names[] = {
    "other",      "all-reduce", "all-gather", "reduce-scatter", "broadcast", "reduce",
    "all-to-all", "gather",     "scatter",    "send",           "receive",   NULL};
const char *const operation_element_names[] = {
    "other",  "float32", "bfloat16", "float16", "int8",       "uint8",      "int32",
    "uint32", "int64",   "uint64",   "float64", "float8e4m3", "float8e5m2", NULL};
static const char *const origins[] = {"library", "generated", "user", NULL};
static const char *const file_kinds[] = {"path", "pipe", "socket", "other", NULL};
static const char *const unwindings[] = {"none", "partial", "inferred", "whole", NULL};
static const char *const activities[] = {
    "unknown", "running", "stopped",     "ended", "sleep",      "read",        "write",
    "poll",    "accept",  "connect",     "open",  "file-lock",  "child",       "mutex",
    "join",    "gil",     "python-lock", "futex", "page-fault", "system-call", NULL};

// clang-format off
#define RECORD struct snapshot_health
static const struct schema health_schema = SCHEMA(
    FIELD(available, BOOLEAN),
    FIELD(corrected_errors, I64),
    FIELD(uncorrected_errors, I64),
    FIELD(retirement_pending, BOOLEAN),
    FIELD(remapping_failed, BOOLEAN),
    FIELD(lost, BOOLEAN),
    FIELD(log_read, BOOLEAN),
    FIELD(xids, WORDS),
    FIELD(uuid, TEXT));
#undef RECORD

#define RECORD struct snapshot_device
static const struct schema device_schema = SCHEMA(
    FIELD(index, U32),
    FIELD(name, TEXT),
    FIELD(architecture, U32),
    FIELD(pci_domain, INDEX),
    FIELD(pci_bus, U32),
    FIELD(pci_device, U32),
    FIELD(sm_count, U32),
    FIELD(warps_per_sm, U32),
    FIELD(registers_per_sm, U32),
    FIELD(shared_bytes_per_sm, U32),
    FIELD(blocks_per_sm, U32),
    FIELD(health, RECORD, .schema = &health_schema));
#undef RECORD

#define RECORD struct snapshot_image
static const struct schema image_schema = SCHEMA(
    FIELD(device, U32),
    FIELD(elf, BYTES));
#undef RECORD

#define RECORD struct snapshot_kernel
static const struct schema kernel_schema = SCHEMA(
    FIELD(device, U32),
    FIELD(grid_id, U64),
    FIELD(image, INDEX),
    FIELD(entry, HEX),
    FIELD(name, TEXT),
    FIELD(grid, DIM3),
    FIELD(block, DIM3),
    FIELD(cluster, DIM3),
    FIELD(registers, U32),
    FIELD(shared_bytes, U32),
    FIELD(constants, BYTES));
#undef RECORD

#define RECORD struct snapshot_probe
static const struct schema probe_schema = SCHEMA(
    FIELD(warp, U32),
    FIELD(lane, U32),
    FIELD(pc, HEX),
    FIELD(steps, U32),
    FIELD(callers, ADDRESSES),
    FIELD(registers, WORDS),
    FIELD(uniform_registers, WORDS),
    FIELD(predicates, U32),
    FIELD(uniform_predicates, U32));
#undef RECORD

#define RECORD struct snapshot_memory
static const struct schema memory_schema = SCHEMA(
    FIELD(space, CHOICE, .names = spaces),
    FIELD(warp, INDEX),
    FIELD(lane, U32),
    FIELD(address, HEX),
    FIELD(bytes, BYTES));
#undef RECORD

#define RECORD struct snapshot_sample
static const struct schema sample_schema = SCHEMA(
    FIELD(time, TIME),
    FIELD(ran, I64),
    FIELD(warps, WARPS),
    FIELD(lane_pcs, ADDRESSES),
    FIELD(probes, RECORDS, .schema = &probe_schema),
    FIELD(memory, RECORDS, .schema = &memory_schema));
#undef RECORD

#define RECORD struct snapshot_fault
static const struct schema fault_schema = SCHEMA(
    FIELD(device, U32),
    FIELD(sm, U32),
    FIELD(code, U32),
    FIELD(name, TEXT),
    FIELD(pc, HEX),
    FIELD(warp, INDEX),
    FIELD(lane, U32));
#undef RECORD

#define RECORD struct snapshot_frame
const struct schema frame_schema = SCHEMA(
    FIELD(python, BOOLEAN),
    FIELD(origin, CHOICE, .names = origins),
    FIELD(function, TEXT),
    FIELD(file, TEXT),
    FIELD(line, U32),
    FIELD(object, TEXT),
    FIELD(offset, HEX),
    FIELD(entry, BOOLEAN),
    FIELD(backward, BOOLEAN),
    FIELD(skipped, U32));
#undef RECORD

#define RECORD struct snapshot_launch
static const struct schema launch_schema = SCHEMA(
    FIELD(sequence, U64),
    FIELD(time, TIME),
    FIELD(thread, U32),
    FIELD(call, TEXT),
    FIELD(kernel, TEXT),
    FIELD(handle, HEX),
    FIELD(stream, HEX),
    FIELD(grid, DIM3),
    FIELD(block, DIM3),
    FIELD(shared_bytes, U32),
    FIELD(finished, BOOLEAN),
    FIELD(suspect, BOOLEAN),
    FIELD(conditional, BOOLEAN),
    FIELD(stream_id, U32),
    FIELD(stack, TEXTS),
    FIELD(site, RECORD, .schema = &frame_schema, .needs = offsetof(struct snapshot_frame, function)));
#undef RECORD

#define RECORD struct snapshot_call
static const struct schema call_schema = SCHEMA(
    FIELD(thread, U32),
    FIELD(thread_name, TEXT),
    FIELD(call, TEXT),
    FIELD(since, TIME),
    FIELD(stream, HEX),
    FIELD(event, HEX),
    FIELD(held, BOOLEAN),
    FIELD(stream_id, U32),
    FIELD(waits_for_context, HEX));
#undef RECORD

#define RECORD struct snapshot_stream
static const struct schema stream_schema = SCHEMA(
    FIELD(handle, HEX),
    FIELD(context, HEX),
    FIELD(unfinished, U64),
    FIELD(progress, TIME),
    FIELD(confirmed_busy, BOOLEAN),
    FIELD(moved, BOOLEAN),
    FIELD(only_events, BOOLEAN),
    FIELD(id, U32),
    FIELD(device, U32));
#undef RECORD

#define RECORD struct snapshot_wait
static const struct schema wait_schema = SCHEMA(
    FIELD(kind, CHOICE, .names = wait_kinds),
    FIELD(call, TEXT),
    FIELD(time, TIME),
    FIELD(thread, U32),
    FIELD(stream, HEX),
    FIELD(address, HEX),
    FIELD(width, U32),
    FIELD(flags, U32),
    FIELD(wanted, HEX),
    FIELD(current_known, BOOLEAN),
    FIELD(current, HEX),
    FIELD(source_stream, HEX),
    FIELD(running_thread, U32),
    FIELD(symbol, TEXT),
    FIELD(stream_id, U32),
    FIELD(source_id, U32),
    FIELD(in_graph, BOOLEAN));
#undef RECORD

#define RECORD struct snapshot_allocation
static const struct schema allocation_schema = SCHEMA(
    FIELD(address, HEX),
    FIELD(size, U64),
    FIELD(call, TEXT));
#undef RECORD

#define RECORD struct snapshot_collective
static const struct schema collective_schema = SCHEMA(
    FIELD(kernel, TEXT),
    FIELD(launches, U64));
#undef RECORD

#define RECORD struct snapshot_peer
static const struct schema peer_schema = SCHEMA(
    FIELD(rank, U32),
    FIELD(sends, U64),
    FIELD(receives, U64));
#undef RECORD

#define RECORD struct snapshot_communicator
static const struct schema communicator_schema = SCHEMA(
    FIELD(id, HEX),
    FIELD(name, TEXT),
    FIELD(rank, U32),
    FIELD(size, U32),
    FIELD(collectives, U64),
    FIELD(closed, BOOLEAN),
    FIELD(peers, RECORDS, .schema = &peer_schema));
#undef RECORD

static const char *const precedents[] = {"none", "call", "size", NULL};

#define RECORD struct snapshot_operation
static const struct schema operation_schema = SCHEMA(
    FIELD(communicator, U32),
    FIELD(kind, CHOICE, .names = operation_kind_names),
    FIELD(element, CHOICE, .names = operation_element_names),
    FIELD(state, CHOICE, .names = snapshot_state_names),
    FIELD(precedent, CHOICE, .names = precedents),
    FIELD(sequence, U64),
    FIELD(count, U64),
    FIELD(peer, INDEX),
    FIELD(site, INDEX),
    FIELD(time, TIME),
    FIELD(stream, HEX),
    FIELD(batch, U32),
    FIELD(follows, INDEX),
    FIELD(behind_own_work, BOOLEAN),
    FIELD(replayed, BOOLEAN));
#undef RECORD

#define RECORD struct snapshot_nccl
const struct schema snapshot_nccl_schema = SCHEMA(
    FIELD(counted, BOOLEAN),
    FIELD(communicators, RECORDS, .schema = &communicator_schema),
    FIELD(operations, RECORDS, .schema = &operation_schema),
    FIELD(sites, RECORDS, .schema = &frame_schema));
#undef RECORD

#define RECORD struct snapshot_file
static const struct schema file_schema = SCHEMA(
    FIELD(kind, CHOICE, .names = file_kinds),
    FIELD(descriptor, INDEX),
    FIELD(name, TEXT),
    FIELD(address, TEXT));
#undef RECORD

#define RECORD struct snapshot_thread
static const struct schema thread_schema = SCHEMA(
    FIELD(id, U32),
    FIELD(process, U32),
    FIELD(name, TEXT),
    FIELD(activity, CHOICE, .names = activities),
    FIELD(system_call, TEXT),
    FIELD(timed, BOOLEAN),
    FIELD(uninterruptible, BOOLEAN),
    FIELD(steady, BOOLEAN),
    FIELD(shared, BOOLEAN),
    FIELD(address, HEX),
    FIELD(target, U32),
    FIELD(files, RECORDS, .schema = &file_schema),
    FIELD(holds_gil, BOOLEAN),
    FIELD(moving, BOOLEAN),
    FIELD(unwinding, CHOICE, .names = unwindings),
    FIELD(frames, RECORDS, .schema = &frame_schema));
#undef RECORD

#define RECORD struct snapshot_child
static const struct schema child_schema = SCHEMA(
    FIELD(pid, U32),
    FIELD(parent, U32),
    FIELD(command, TEXT));
#undef RECORD

#define RECORD struct snapshot_stack_copy
static const struct schema stack_copy_schema = SCHEMA(
    FIELD(thread, U32),
    FIELD(pc, HEX),
    FIELD(stack_pointer, HEX),
    FIELD(frame_pointer, HEX),
    FIELD(bytes, BYTES));
#undef RECORD

#define RECORD struct snapshot_object
static const struct schema object_schema = SCHEMA(
    FIELD(process, U32),
    FIELD(path, TEXT),
    FIELD(identity, TEXT),
    FIELD(start, HEX),
    FIELD(end, HEX),
    FIELD(interpreter, BOOLEAN));
#undef RECORD

#define RECORD struct snapshot
const struct schema snapshot_schema = SCHEMA(
    FIELD(pid, U32),
    FIELD(ranked, BOOLEAN),
    FIELD(rank, U32),
    FIELD(world_size, U32),
    FIELD(local_size, U32),
    FIELD(host, TEXT),
    FIELD(command, TEXT),
    FIELD(trigger, TEXT),
    FIELD(gathering, TEXT),
    FIELD(agent_version, TEXT),
    FIELD(api_version, TEXT),
    FIELD(time, TIME),
    FIELD(started, TIME),
    FIELD(paused, TIME),
    FIELD(unavailable, TEXT),
    FIELD(look, CHOICE, .names = snapshot_look_names),
    FIELD(watched, TIME),
    FIELD(releasing_thread, U32),
    FIELD(python_stacks, TEXT),
    FIELD(notes, TEXTS),
    FIELD(ended, CHOICE, .names = snapshot_end_names),
    FIELD(exit_status, U32),
    FIELD(sticky_error, TEXT),
    FIELD(last_alive, TIME),
    FIELD(still_since, TIME),
    FIELD(stacks_time, TIME),
    FIELD(stall_work, U64),
    FIELD(devices, RECORDS, .schema = &device_schema),
    FIELD(images, RECORDS, .schema = &image_schema),
    FIELD(kernels, RECORDS, .schema = &kernel_schema),
    FIELD(samples, RECORDS, .schema = &sample_schema),
    FIELD(faults, RECORDS, .schema = &fault_schema),
    FIELD(launches, RECORDS, .schema = &launch_schema),
    FIELD(calls, RECORDS, .schema = &call_schema),
    FIELD(streams, RECORDS, .schema = &stream_schema),
    FIELD(waits, RECORDS, .schema = &wait_schema),
    FIELD(allocations, RECORDS, .schema = &allocation_schema),
    FIELD(collectives, RECORDS, .schema = &collective_schema),
    FIELD(nccl, RECORD, .schema = &snapshot_nccl_schema),
    FIELD(threads, RECORDS, .schema = &thread_schema),
    FIELD(children, RECORDS, .schema = &child_schema),
    FIELD(stack_copies, RECORDS, .schema = &stack_copy_schema),
    FIELD(objects, RECORDS, .schema = &object_schema));
#undef RECORD
// clang-format on

static void free_field(const struct field *field, void *member)
{
    struct any_vector *vector = member;
    switch (field->type) {
    case FIELD_TEXT:
        free(*(char **)member);
        return;
    case FIELD_BYTES:
        free(((struct snapshot_bytes *)member)->data);
        return;
    case FIELD_RECORD:
        schema_free(field->schema, member);
        return;
    case FIELD_TEXTS:
        for (size_t i = 0; i < vector->count; i++)
            free(((char **)vector->items)[i]);
        break;
    case FIELD_RECORDS:
        for (size_t i = 0; i < vector->count; i++)
            schema_free(field->schema, schema_item(vector, field->schema->size, i));
        break;
    case FIELD_WORDS:
    case FIELD_ADDRESSES:
    case FIELD_WARPS:
        break;
    default:
        return;
    }
    free(vector->items);
}

void schema_free(const struct schema *schema, void *record)
{
    for (const struct field *field = schema->fields; field->key; field++)
        free_field(field, (char *)record + field->offset);
}

void snapshot_deinit(struct snapshot *snapshot)
{
    schema_free(&snapshot_schema, snapshot);
    *snapshot = (struct snapshot){0};
}
