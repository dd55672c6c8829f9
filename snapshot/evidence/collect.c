#include "snapshot/evidence/collect.h"

#include <string.h>

#include "base/clock.h"
#include "base/scope.h"
#include "cubin/sass/rounds.h"
#include "snapshot/evidence/pc_groups.h"
#include "snapshot/evidence/replay.h"

enum {
    STACK_LIMIT = 512,      /* probes of a sample */
    REGISTER_LIMIT = 128,   /* those of them that have registers */
    READ_LIMIT = 768,       /* memory reads for a sample */
    THREAD_READ_LIMIT = 24, /* and for one thread */
    LINE_SIZE = 128,
    SPREAD = 5,           /* members of a group that are looked at, from first to last */
    FOLLOW_LIMIT = 64,    /* threads of the first sample that later ones look at again */
    STEP_LIMIT = 10,      /* instructions stepped for a sample, at 24 ms each */
    LANE_LIMIT = 256,     /* threads of a block that are all looked at, beyond REGISTER_LIMIT */
    TEAM_CANDIDATES = 8,  /* probes whose loops are searched for one that a block runs together */
    TEAM_STEPS = 1 << 18, /* instructions of that loop that are run in software */
};

struct collector {
    const struct evidence_job *job;
    struct snapshot_sample *sample;
    struct replay replay;
    struct pc_groups groups;
    size_t register_reads;
    size_t reads;
    size_t thread_reads;
    uint32_t steps;
    size_t extra_reads;   /* of registers */
    uint64_t failed_line; /* the latest global one, which a loop would ask for again and again */
    int64_t looked;       /* at the clock */
    int64_t spent;
    int64_t longest_gap;
    bool cut_short;
};

/* A GPU that others use can stall for seconds, which should not cost the verdict its evidence. */
static bool has_time(struct collector *collector)
{
    int64_t gap = clock_now() - collector->looked;
    collector->looked += gap;
    collector->spent += gap;
    collector->longest_gap = MAXIMUM(collector->longest_gap, gap);
    collector->cut_short |= collector->spent - collector->longest_gap >= collector->job->patience;
    return !collector->cut_short;
}

static bool capture_range(struct collector *collector, const struct snapshot_probe *probe,
                          enum snapshot_space space, uint64_t address, size_t size)
{
    const struct evidence_source *source = &collector->job->source;
    SCOPED_FREE uint8_t *bytes = malloc(size);
    if (!bytes ||
        !source->read_memory(source->context, &collector->sample->warps.items[probe->warp],
                             probe->lane, space, address, bytes, (uint32_t)size))
        return false;
    struct snapshot_memory *memory = vector_push(&collector->sample->memory);
    if (!memory)
        return false;
    *memory = (struct snapshot_memory){
        .space = space,
        .warp = space == SNAPSHOT_SPACE_GLOBAL ? SNAPSHOT_NONE : probe->warp,
        .lane = space == SNAPSHOT_SPACE_GLOBAL ? 0 : probe->lane,
        .address = address,
        .bytes = {TAKE(bytes), size},
    };
    return true;
}

/* Takes the whole line where it can: neighbours such as a barrier's counter come at no cost. */
static void capture(void *context, const struct snapshot_probe *probe, enum snapshot_space space,
                    uint64_t address, size_t size)
{
    struct collector *collector = context;
    uint64_t line = address - address % LINE_SIZE;
    bool global = space == SNAPSHOT_SPACE_GLOBAL;
    if ((global && line == collector->failed_line) || collector->reads == READ_LIMIT ||
        collector->thread_reads == THREAD_READ_LIMIT || !has_time(collector))
        return;
    collector->reads++;
    collector->thread_reads++;
    if (address - line + size <= LINE_SIZE &&
        capture_range(collector, probe, space, line, LINE_SIZE))
        return;
    if (!capture_range(collector, probe, space, address, size) && global)
        collector->failed_line = line;
}

/* The thread's probe, made if need be; NULL beyond the limits. It lasts until the next call. */
static struct snapshot_probe *probe_thread(struct collector *collector, uint32_t warp,
                                           uint32_t lane)
{
    struct snapshot_sample *sample = collector->sample;
    vector_each (probe, &sample->probes)
        if (probe->warp == warp && probe->lane == lane)
            return probe;
    if (sample->probes.count >= STACK_LIMIT || !has_time(collector))
        return NULL;
    struct snapshot_probe *probe = vector_push(&sample->probes);
    if (!probe)
        return NULL;
    const struct snapshot_warp *member = &sample->warps.items[warp];
    *probe = (struct snapshot_probe){
        .warp = warp, .lane = lane, .pc = snapshot_lane_pc(sample, member, lane)};
    const struct evidence_source *source = &collector->job->source;
    /* Reports describe the first sample only. */
    if (sample == collector->job->snapshot->samples.items &&
        !source->read_stack(source->context, member, probe))
        snapshot_note(collector->job->snapshot, "Some call stacks could not be read.");
    return probe;
}

static bool inspect(struct collector *collector, struct snapshot_probe *probe,
                    struct sass_simulation *simulation)
{
    const struct evidence_source *source = &collector->job->source;
    collector->register_reads++;
    if (!source->read_registers(source->context, &collector->sample->warps.items[probe->warp],
                                probe)) {
        snapshot_note(collector->job->snapshot, "Some registers could not be read.");
        return false;
    }
    collector->thread_reads = 0;
    replay_simulate(&collector->replay, probe, simulation);
    return true;
}

/* A step that waits for another thread would wedge the job. */
static bool is_safe_to_step(struct sass_code *code, uint64_t pc)
{
    struct sass_instruction instruction;
    if (sass_find_barrier(code, pc, &instruction) || !sass_fetch(code, pc, &instruction))
        return false;
    return instruction.operation == SASS_BRANCH ||
           (instruction.operation != SASS_UNKNOWN && instruction.operation <= SASS_LOAD);
}

/* To the read, for an address that the loop computes in a way that the simulation cannot follow.
 * Or just past it, for a word that the driver will not read. */
static void step_to(struct collector *collector, struct snapshot_probe found, uint64_t goal)
{
    const struct evidence_source *source = &collector->job->source;
    struct snapshot_sample *sample = collector->sample;
    const struct snapshot_warp *warp = &sample->warps.items[found.warp];
    struct sass_code code = replay_code(&collector->replay, warp->kernel, found.pc);
    struct snapshot_probe stepped = {.warp = found.warp, .lane = found.lane, .pc = found.pc};
    struct sass_path path;
    if (!source->step || !(warp->active_lanes >> found.lane & 1) ||
        !sass_find_path(&code, found.pc, goal, &path) ||
        collector->steps + path.length > STEP_LIMIT)
        return;
    for (; stepped.pc != goal; stepped.steps++)
        if (collector->steps++ >= STEP_LIMIT || !is_safe_to_step(&code, stepped.pc) ||
            !has_time(collector) || !source->step(source->context, warp, &stepped))
            return;
    struct sass_simulation simulation;
    if (stepped.steps > 0 && vector_append(&sample->probes, stepped))
        inspect(collector, &sample->probes.items[sample->probes.count - 1], &simulation);
}

/* Returns whether it made a new simulation. */
static bool look_at(struct collector *collector, uint32_t warp, uint32_t lane,
                    struct sass_simulation *simulation)
{
    struct snapshot_probe *probe = probe_thread(collector, warp, lane);
    return probe && probe->registers.count == 0 && !collector->job->stacks_only &&
           collector->register_reads < REGISTER_LIMIT + collector->extra_reads &&
           has_time(collector) && inspect(collector, probe, simulation);
}

/* The lanes of a vote may each poll a word of their own, and only some still wait. */
static void find_waiting_lane(struct collector *collector, const struct pc_member *member)
{
    for (uint32_t left = member->lanes; left; left &= left - 1) {
        struct sass_simulation simulation;
        if (look_at(collector, member->warp, lowest_lane(left), &simulation) &&
            simulation.outcome == SASS_POLLS && simulation.polls[0].firm)
            return;
    }
}

/* Warps at one instruction can wait for different things: each role has its own barrier. */
static void look_at_block(struct collector *collector, const struct pc_group *group)
{
    for (size_t i = 1; i < group->count && group->members[i].block == group->members->block; i++) {
        struct sass_simulation simulation;
        look_at(collector, group->members[i].warp, lowest_lane(group->members[i].lanes),
                &simulation);
    }
}

/* A request for registers is explained by what every warp of the block holds. */
static void look_at_whole_block(struct collector *collector, const struct pc_member *one)
{
    vector_each (member, &collector->groups.members) {
        struct sass_simulation simulation;
        if (member->kernel == one->kernel && member->block == one->block)
            look_at(collector, member->warp, lowest_lane(member->lanes), &simulation);
    }
}

static void look_closer(struct collector *collector, const struct pc_group *group)
{
    const struct pc_member *first = group->members;
    const struct snapshot_probe *probe =
        probe_thread(collector, first->warp, lowest_lane(first->lanes));
    if (!probe || probe->registers.count == 0)
        return;
    struct sass_simulation simulation;
    collector->thread_reads = 0;
    replay_simulate(&collector->replay, probe, &simulation);
    const struct sass_poll *poll = &simulation.polls[0];
    struct sass_code code = replay_code(&collector->replay, first->kernel, first->pc);
    struct sass_instruction barrier;
    if (sass_find_register_request(&code, first->pc, &barrier)) {
        look_at_whole_block(collector, first);
    } else if (sass_find_barrier(&code, first->pc, &barrier)) {
        if (barrier.sources[0].kind == SASS_OPERAND_SLOT ||
            barrier.sources[1].kind == SASS_OPERAND_SLOT)
            look_at_block(collector, group);
    } else if (simulation.outcome == SASS_POLLS &&
               poll->instruction.operation == SASS_MBARRIER_TEST) {
        look_at_block(collector, group);
    } else if (simulation.outcome == SASS_POLLS && !poll->address.known) {
        step_to(collector, *probe, poll->instruction.pc);
    } else if (simulation.outcome == SASS_POLLS && !poll->value.known && poll->firm &&
               poll->instruction.coherent && simulation.starts_in_loop) {
        step_to(collector, *probe, poll->instruction.pc + SASS_INSTRUCTION_SIZE);
    } else if (simulation.outcome == SASS_FOLLOWS ||
               (simulation.outcome == SASS_POLLS && !poll->firm)) {
        find_waiting_lane(collector, first);
    }
}

/* Round 0 takes each group's first member, round 1 its last, and later rounds those between. */
static void look_at_groups(struct collector *collector, size_t round)
{
    vector_each (group, &collector->groups.list) {
        size_t last = group->count - 1;
        size_t index = round <= 1 ? round * last : (round - 1) * last / (SPREAD - 1);
        const struct pc_member *member = &group->members[index];
        struct sass_simulation simulation;
        look_at(collector, member->warp, lowest_lane(member->lanes), &simulation);
    }
}

/* Progress shows in what the same threads do in two samples. */
static void follow_first_sample(struct collector *collector)
{
    const struct snapshot_sample *first = collector->job->snapshot->samples.items;
    for (size_t i = 0; i < MINIMUM(first->probes.count, (size_t)FOLLOW_LIMIT); i++) {
        const struct snapshot_probe *probe = &first->probes.items[i];
        uint32_t warp = sample_find_warp(collector->sample, &first->warps.items[probe->warp]);
        struct sass_simulation simulation;
        if (probe->registers.count > 0 && warp != SNAPSHOT_NONE &&
            (collector->sample->warps.items[warp].valid_lanes >> probe->lane & 1))
            look_at(collector, warp, probe->lane, &simulation);
    }
}

static void survey_first_sample(struct collector *collector)
{
    if (!pc_groups_init(&collector->groups, collector->job->snapshot, collector->sample)) {
        collector->cut_short = true;
        return;
    }
    look_at_groups(collector, 0);
    look_at_groups(collector, 1);
    vector_each (group, &collector->groups.list)
        look_closer(collector, group);
    for (size_t round = 2; round < SPREAD; round++)
        look_at_groups(collector, round);
}

/* A loop whose block decides together whether it goes on. */
struct collective_loop {
    struct sass_function *function;
    const struct sass_loop *loop;
    const struct snapshot_warp *warp; /* in it, of the first sample */
};

static void collective_loop_deinit(struct collective_loop *found)
{
    sass_function_destroy(found->function);
}

static struct collective_loop find_collective_loop(const struct collector *collector)
{
    const struct snapshot_sample *first = collector->job->snapshot->samples.items;
    struct collective_loop found = {0};
    size_t candidates = MINIMUM(first->probes.count, (size_t)TEAM_CANDIDATES);
    for (size_t i = 0; i < candidates && !found.loop; i++) {
        const struct snapshot_probe *probe = &first->probes.items[i];
        found.warp = &first->warps.items[probe->warp];
        if (!found.function || sass_node_at(found.function, probe->pc) == SASS_NO_NODE) {
            sass_function_destroy(found.function);
            found.function = sass_function_create(
                replay_code(&collector->replay, found.warp->kernel, probe->pc), probe->pc);
        }
        struct sass_nest nest;
        sass_find_nest(found.function, probe->pc, &nest);
        for (size_t depth = 0; depth < nest.depth && probe->registers.count > 0; depth++)
            if (!found.loop && sass_loop_is_collective(nest.loops[depth]))
                found.loop = nest.loops[depth];
    }
    return found;
}

/* A thread that is simulated alone takes a half-done reduction for the block's decision, and may
 * leave the loop before it has read anything. So this captures what its own rounds read, for as
 * long as the threads turn out to repeat theirs. */
static void capture_rounds(struct collector *collector, const struct sass_loop *loop,
                           const struct snapshot_warp *one)
{
    uint32_t budget = loop->deciding.global_loads ? TEAM_STEPS : 0;
    vector_each (probe, &collector->sample->probes) {
        const struct snapshot_warp *warp = &collector->sample->warps.items[probe->warp];
        if (!warps_share_block(warp, one) || probe->registers.count == 0 ||
            !sass_loop_has(loop, sass_node_at(loop->function, probe->pc), SASS_MARK_MEMBER))
            continue;
        struct replay_thread thread;
        struct sass_machine machine;
        struct sass_index index;
        struct sass_recurrence rounds;
        replay_start(&thread, &machine, &collector->replay, probe);
        collector->thread_reads = 0;
        if (!budget || sass_find_index(loop, &machine, &index) ||
            !sass_find_recurrence(loop, &machine, &budget, &rounds))
            return;
    }
}

/* Any thread of such a block may be the one that keeps the loop going, and shared memory may hold
 * its state. Of a large block, one whole warp and a lane of each other stand for all. */
static void look_at_collective_loop(struct collector *collector)
{
    const struct snapshot *snapshot = collector->job->snapshot;
    const struct snapshot_sample *first = snapshot->samples.items;
    struct snapshot_sample *sample = collector->sample;
    SCOPED(collective_loop_deinit) struct collective_loop found = find_collective_loop(collector);
    uint32_t index = found.loop ? sample_find_warp(sample, found.warp) : SNAPSHOT_NONE;
    if (index == SNAPSHOT_NONE || !has_time(collector))
        return;
    const struct snapshot_warp *one = &sample->warps.items[index];
    const struct snapshot_kernel *kernel = &snapshot->kernels.items[one->kernel];
    struct snapshot_probe reader = {.warp = index, .lane = lowest_lane(one->valid_lanes)};
    if (kernel->shared_bytes > REPLAY_SYSTEM_SHARED &&
        !capture_range(collector, &reader, SNAPSHOT_SPACE_SHARED, 0, kernel->shared_bytes))
        capture_range(collector, &reader, SNAPSHOT_SPACE_SHARED, REPLAY_SYSTEM_SHARED,
                      kernel->shared_bytes - REPLAY_SYSTEM_SHARED);
    collector->extra_reads = LANE_LIMIT;
    vector_each (warp, &sample->warps) {
        if (!warps_share_block(warp, one))
            continue;
        bool whole = sample != first && (warp == one || dim3_volume(kernel->block) <= LANE_LIMIT);
        struct sass_simulation simulation;
        for (uint32_t left = warp->valid_lanes; left; left = whole ? left & (left - 1) : 0)
            look_at(collector, (uint32_t)(warp - sample->warps.items), lowest_lane(left),
                    &simulation);
    }
    capture_rounds(collector, found.loop, one);
}

void evidence_gather(const struct evidence_job *job)
{
    struct snapshot *snapshot = job->snapshot;
    if (snapshot->samples.count == 0)
        return;
    snapshot_correct_grids(snapshot);
    struct collector collector = {
        .job = job,
        .sample = &snapshot->samples.items[snapshot->samples.count - 1],
        .looked = clock_now(),
    };
    collector.replay =
        (struct replay){snapshot, job->cubins, collector.sample, capture, &collector};
    if (snapshot->samples.count == 1)
        survey_first_sample(&collector);
    else
        follow_first_sample(&collector);
    look_at_collective_loop(&collector);
    pc_groups_deinit(&collector.groups);
    if (collector.cut_short)
        snapshot_note(snapshot,
                      "Time or memory ran out before every group of warps was looked at.");
}
