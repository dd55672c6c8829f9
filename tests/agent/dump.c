/* Dumps of a running GPU. */
#include <sys/stat.h>

#include "tests/agent/fixture.h"

Test(dump, a_full_gpu_is_read_in_batches_and_carries_on)
{
    begin();
    run("load");
    run("hang launch spin grid=1000 block=1024 hold at=0x20");
    const struct snapshot *snapshot = dump();
    cr_assert_eq(snapshot->pid, (uint32_t)job->pid);
    cr_assert_str_eq(snapshot->trigger, "request");
    cr_assert_eq(snapshot->samples.count, 2);
    cr_assert_eq(snapshot->samples.items[0].warps.count, 8448);
    cr_assert_eq(snapshot->kernels.count, 1);
    const struct snapshot_kernel *kernel = snapshot->kernels.items;
    cr_assert_str_eq(kernel->name, "spin");
    cr_assert(kernel->grid.x == 1000 && kernel->block.x == 1024);
    vector_each (warp, &snapshot->samples.items[0].warps)
        cr_assert(warp->pc == kernel->entry + HUNG_OFFSET && warp->valid_lanes == UINT32_MAX);
    const struct snapshot_device *device = snapshot->devices.items;
    cr_assert(device->architecture == 90 && device->sm_count == 132 && device->warps_per_sm == 64);
    cr_assert(device->registers_per_sm == 65536 && device->blocks_per_sm == 32);

    uint64_t argument;
    cr_assert_geq(kernel->constants.size, 0x210 + sizeof argument);
    memcpy(&argument, kernel->constants.data + 0x210, sizeof argument);
    cr_assert_eq(argument, run("data"));

    cr_assert_eq(run("count getDeviceInfo"), 2);
    cr_assert_lt(run("count readWarpState") + run("count readAllVirtualReturnAddresses"), 200);
    cr_assert_eq(run("count getElfImageByHandle"), 1, "three images are loaded, and one runs");
    await_detached();
    end();
}

Test(dump, tells_lanes_and_stacks)
{
    begin();
    call("break", "{'location': 'helper'}");
    run("launch caller grid=2,2 block=8,5");
    call("wait", "{}");
    const struct snapshot *snapshot = dump();
    cr_assert_eq(snapshot->samples.count, 1);
    const struct snapshot_sample *sample = snapshot->samples.items;
    cr_assert_eq(sample->warps.count, 8);
    const struct snapshot_warp *last = &sample->warps.items[7];
    cr_assert(last->block.x == 1 && last->block.y == 1 && last->at_breakpoint);
    cr_assert(last->first_thread == 32 && last->valid_lanes == 0xff);
    cr_assert_eq(sample->probes.items[0].callers.items[0], snapshot->kernels.items[0].entry + 0x30);
    assert_at(peer_status(peer), "state", "stopped");
}

Test(dump, covers_every_device_that_has_a_context)
{
    begin_hung("STANDIN_DEVICES=4");
    run("start device=2");
    run("launch meet grid=3 hold");
    run("launch quick grid=5 hold stream=1");
    const struct snapshot *snapshot = peer_dump(peer, "{'force': true}");
    cr_assert_eq(snapshot->kernels.count, 3);
    size_t warps[4] = {0};
    vector_each (warp, &snapshot->samples.items[0].warps)
        warps[snapshot->kernels.items[warp->kernel].device]++;
    cr_assert(warps[0] == HUNG_WARPS && warps[2] == 8);
    cr_assert_not_null(snapshot_device(snapshot, 2));
    await_detached();
    end();
}

Test(dump, an_idle_gpu)
{
    begin();
    run("launch quick");
    assert_at(job_cli(job, "dump", "--json").json, "findings.0.kind", "idle");
    end();
}

Test(dump, a_graph_replay)
{
    begin();
    run("capture stream=1");
    run(SPIN " stream=1");
    run("instantiate stream=1");
    run("hang graph");
    cr_assert_str_eq(dump()->kernels.items[0].name, "spin");
    end();
}

Test(dump, takes_as_many_samples_as_asked)
{
    begin_hung();
    const struct snapshot *snapshot = peer_dump(peer, "{'samples': 3, 'interval': 0.02}");
    cr_assert_eq(snapshot->samples.count, 3);
    cr_assert_geq(snapshot->samples.items[1].time - snapshot->samples.items[0].time,
                  19 * MILLISECOND);
    cr_assert_gt(snapshot->paused, 0);
    uint64_t registers_read = run("count readRegisterRange");
    peer_dump(peer, "{'evidence': false}");
    cr_assert_eq(run("count readRegisterRange"), registers_read);
    cr_assert_eq(refusal_code("dump", "{'samples': 9}"), MESSAGE_INVALID_PARAMS);
    cr_assert_eq(refusal_code("dump", "{'samples': 0}"), MESSAGE_INVALID_PARAMS);
    cr_assert_eq(refusal_code("dump", "{'interval': -1}"), MESSAGE_INVALID_PARAMS);
    end();
}

Test(dump, is_read_in_pieces_and_then_freed)
{
    begin_hung();
    int64_t size = number_at(call("dump", "{}"), "size");
    assert_at(call("read", "{'offset': 0, 'size': 6}"), "data", "d2FycHNw");
    peer_refusal(peer, "read", "{'offset': %ld}", size + 1);
    peer_refusal(peer_connect(job), "read", "{}");
    assert_at(call("read", "{'offset': %ld}", size - 1), "end", "true");
    peer_refusal(peer, "read", "{'offset': 0}");
}

Test(dump, saved_and_shown_it_gives_the_same_report)
{
    begin_hung();
    const char *path = job_path(job, "saved");
    json_object *live = job_cli(job, "dump", "--json", "-o", path).json;
    assert_at(live, "kernels.0.warps", "4");
    assert_at(live, "kernels.0.resident_blocks", "2");
    end();
    struct stat file;
    cr_assert(stat(path, &file) == 0 && (file.st_mode & ACCESSPERMS) == (S_IRUSR | S_IWUSR));
    json_object *saved = job_cli(job, "show", "--json", path).json;
    assert_at(saved, "groups", text_at(live, "groups"));
    assert_at(saved, "findings", text_at(live, "findings"));
}

Test(dump, through_the_descriptor_of_newer_drivers)
{
    begin_hung("STANDIN_API_VERSION=13.1.167", "STANDIN_FAIL=cudbgApiAttach");
    for (uint64_t round = 1; round <= 2; round++) {
        cr_assert_eq(dumped_warps(), HUNG_WARPS);
        await_detached();
        cr_assert_eq(run("count attachDescriptor"), round);
    }
    end();
}

Test(dump, races_with_a_busy_job)
{
    begin();
    run("stream 1");
    run("thread repeat 300 launch spin ms=1 stream=1 + copy stream=1 + sync stream=1");
    job_send(job, "repeat 100 launch meet ms=1 + sync stream=0 + launch caller");
    for (int round = 0; round < 20; round++)
        dump();
    cr_assert_eq(job_receive(job), 0);
    run("join");
    run("sync");
    cr_assert_eq(run("count kernels"), 500);
    end();
}

Test(dump, writes_a_core_file_and_the_job_survives)
{
    begin_hung();
    const char *path = job_path(job, "gpu.core");
    json_object *core = call("core", "{'path': '%s', 'skip': ['global']}", path);
    struct stat file;
    cr_assert(stat(path, &file) == 0 && file.st_size == number_at(core, "size"));
    cr_assert_eq(file.st_mode & ACCESSPERMS, S_IRUSR | S_IWUSR);
    cr_assert_eq(refusal_code("core", "{'path': 'relative'}"), MESSAGE_INVALID_PARAMS);
    cr_assert_eq(refusal_code("core", "{'path': '%s', 'skip': ['all']}", path),
                 MESSAGE_INVALID_PARAMS);
    peer_refusal(peer, "core", "{'path': '%s'}", job_path(job, "missing/gpu.core"));
    await_detached();
    end();
}

Test(dump, a_loop_that_synchronizes_moves_between_the_samples)
{
    begin();
    run("thread repeat 1000000000 launch spin ms=1 + sync");
    job_await(job, run("count kernels") > 0);
    peer_send(peer, "dump", "{'warps': true, 'interval': 600, 'timeout': 1000}");
    job_await(job, run("count getDeviceInfo") > 0);
    uint64_t before = run("count kernels");
    job_await(job, run("count kernels") > before + 10);
    cr_assert_eq(run("count attached"), 1);
}

Test(dump, keeps_a_launch_that_ran_between_empty_samples)
{
    begin();
    run("thread repeat 1000000000 launch quick + sync");
    job_await(job, run("count kernels") > 0);
    job_await(job, ({
                  const struct snapshot *snapshot = dump();
                  const struct snapshot_launch *last =
                      &snapshot->launches.items[snapshot->launches.count - 1];
                  last->finished && last->time > snapshot->time;
              }));
}

Test(dump, says_that_a_second_context_may_be_hidden)
{
    begin();
    run("start plain");
    run(HANG);
    json_object *report = job_cli(job, "dump", "--json").json;
    assert_at(report, "findings.0.kind", "unknown");
    assert_contains(text_at(report, "notes"), "several contexts");
    end();
}

Test(dump, gives_the_whole_stack_of_a_thread_in_each_kind_of_wait)
{
    static const char *const waits[] = {"sync", "sync stream=1", "sync event=1", "free",
                                        "download pageable stream=1"};
    skip_if_sanitized();
    begin();
    run(SPIN " stream=1");
    run("record stream=1 event=1");
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        run("thread %s", waits[i]);
    job_await_count(job, "waiting", COUNT_OF(waits));
    json_object *report = job_cli(job, "dump", "--json").json;
    json_object *calls = member_at(report, "calls");
    json_object *threads = member_at(report, "threads");
    size_t whole = 0;
    for (size_t i = 0; i < json_object_array_length(calls); i++) {
        for (size_t j = 0; j < json_object_array_length(threads); j++) {
            json_object *thread = json_object_array_get_idx(threads, j);
            whole += number_at(thread, "id") ==
                         number_at(json_object_array_get_idx(calls, i), "thread") &&
                     strcmp(text_at(thread, "unwinding"), "whole") == 0;
        }
    }
    cr_assert_eq(whole, COUNT_OF(waits), "%zu are whole", whole);
    end();
}
