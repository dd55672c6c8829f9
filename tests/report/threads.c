/* What is found and said about host threads, from snapshots made here. */
#include "base/clock.h"
#include "ctl/render/report/report.h"
#include "snapshot/origin.h"
#include "tests/report/printed.h"
#include "tests/support/peer.h"
#include "tests/support/sandbox.h"

#define NOW (1000 * SECOND)
#define LONG_AGO (NOW - 42 * SECOND)
#define PYTHON "/usr/lib/python3.12/"
#define TORCH PYTHON "site-packages/torch/"

enum {
    PID = 7,
    STREAM = 0x10,
};

static struct snapshot snapshot;
static json_object *report;

static void start(void)
{
    snapshot = (struct snapshot){.pid = PID, .time = NOW, .look = SNAPSHOT_LOOK_IDLE};
}

static void finish(void)
{
    snapshot_deinit(&snapshot);
    json_object_put(TAKE(report));
}

TestSuite(threads, .init = start, .fini = finish);

/* `stack` is "function file line, ...", innermost first. The result lasts until the next. */
static struct snapshot_thread *add(uint32_t id, enum snapshot_activity activity, uint32_t target,
                                   const char *stack)
{
    struct snapshot_thread *thread = vector_push(&snapshot.threads);
    *thread = (struct snapshot_thread){
        .id = id, .process = PID, .activity = activity, .target = target, .steady = true};
    SCOPED_FREE char *words = strdup(stack);
    for (char *rest = *words ? words : NULL; rest; rest += rest != NULL) {
        struct snapshot_frame *frame = vector_push(&thread->frames);
        frame->python = true;
        frame->function = strdup(strsep(&rest, " "));
        frame->file = strdup(strsep(&rest, " "));
        frame->line = (uint32_t)strtoul(strsep(&rest, ","), NULL, 10);
        frame->origin = origin_of(frame->file);
    }
    return thread;
}

static struct snapshot_launch *add_launch(uint32_t thread, uint32_t line)
{
    struct snapshot_launch *launch = vector_push(&snapshot.launches);
    *launch = (struct snapshot_launch){
        .time = LONG_AGO,
        .thread = thread,
        .stream = STREAM,
        .kernel = strdup("reduce"),
        .grid = {1, 1, 1},
        .block = {32, 1, 1},
        .site = {true, SNAPSHOT_ORIGIN_USER, strdup("step"), strdup("/a/train.py"), .line = line}};
    return launch;
}

static void add_busy_stream(void)
{
    *vector_push(&snapshot.streams) =
        (struct snapshot_stream){.handle = STREAM, .confirmed_busy = true, .progress = LONG_AGO};
}

static json_object *build(void)
{
    json_object_put(report);
    report = report_build(&snapshot, REPORT_STANDARD, NULL);
    return report;
}

static const char *text(bool full)
{
    return printed_by(report_print, build(), full);
}

#define assert_kind(kind) assert_at(build(), "findings.0.kind", kind)

static void add_lock_taken_twice(void)
{
    add(PID, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0, "write_log /a/train.py 24, step /a/train.py 36");
    add(8, SNAPSHOT_ACTIVITY_FUTEX, 0, "");
    add(9, SNAPSHOT_ACTIVITY_POLL, 0, "");
}

Test(threads, a_lock_that_nobody_can_release_is_told_at_the_users_line)
{
    add_lock_taken_twice();
    assert_contains(text(false), "pid 7: waiting on the host\n");
    add_launch(PID, 30)->finished = true;
    assert_contains(
        text(false),
        "pid 7: stuck on the host\n"
        "Cause: the main thread is waiting for a lock, at write_log train.py:24, and no "
        "other Python thread can run [host-deadlock]\n"
        "  write_log train.py:24 ← step train.py:36\n");
    assert_contains(text(false), "2 other threads are outside your code");
    assert_at(report, "findings.0.site.line", "24");
    assert_at(report, "findings.0.pattern", "python-lock");
    cr_assert_eq(json_length(json_get(report, "findings")), 1);
}

Test(threads, a_lock_that_may_yet_be_released_is_no_deadlock)
{
    add_lock_taken_twice();
    bool *doubts[] = {&snapshot.threads.items->timed, &snapshot.threads.items->shared,
                      &snapshot.threads.items->steady};
    for (size_t i = 0; i < COUNT_OF(doubts); i++) {
        *doubts[i] = !*doubts[i];
        assert_kind("idle");
        *doubts[i] = !*doubts[i];
    }
    add(10, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0, "wait " PYTHON "threading.py 3");
    assert_kind("host-deadlock");
    add(11, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0, "wait " PYTHON "threading.py 3, save /a/io.py 5");
    assert_kind("idle");
    snapshot_thread(&snapshot, 11)->activity = SNAPSHOT_ACTIVITY_SLEEP;
    assert_contains(text(false), "Verdict: the main thread is waiting for a lock, at write_log");
    assert_contains(text(false),
                    "thread 11 is sleeping\n    save io.py:5, in wait threading.py:3\n");
}

Test(threads, native_code_or_a_package_may_release_a_lock)
{
    add_lock_taken_twice();
    struct snapshot_thread *other = add(10, SNAPSHOT_ACTIVITY_SLEEP, 0, "later /a/later.c 3");
    other->frames.items->python = false;
    other->timed = true;
    assert_kind("idle");
    other->timed = false;
    assert_kind("host-deadlock");
    add(11, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0,
        "wait " PYTHON "threading.py 3, save " TORCH "io.py 5");
    assert_kind("idle");
}

Test(threads, a_mutex_locked_twice_is_proven_only_if_nobody_can_unlock_it)
{
    add(PID, SNAPSHOT_ACTIVITY_MUTEX, PID, "log /a/train.py 1");
    assert_at(build(), "findings.0.proven", "true");
    add(8, SNAPSHOT_ACTIVITY_SLEEP, 0, "signal_done /a/train.py 2")->timed = true;
    assert_at(build(), "findings.0.proven", "false");
    snapshot.threads.items->target = 99;
    assert_contains(text(false), "locked by thread 99, which may have ended");
}

Test(threads, a_future_leads_to_the_only_running_task)
{
    add(PID, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0,
        "wait " PYTHON "threading.py 3, result " PYTHON
        "concurrent/futures/_base.py 4, main /a/s.py 9");
    add(8, SNAPSHOT_ACTIVITY_SLEEP, 0,
        "fetch /a/s.py 2, run " PYTHON "concurrent/futures/thread.py 5");
    assert_at(build(), "findings.0.site.line", "2");
    assert_contains(text(false), "the main thread may be waiting for it");
    add(9, SNAPSHOT_ACTIVITY_SLEEP, 0,
        "store /a/s.py 3, run " PYTHON "concurrent/futures/thread.py 5");
    assert_at(build(), "findings.0.site.line", "9");
}

Test(threads, a_future_that_an_event_loop_may_have_made_leads_to_no_task)
{
    add(PID, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0,
        "wait " PYTHON "threading.py 3, result " PYTHON
        "concurrent/futures/_base.py 4, main /a/s.py 9");
    add(8, SNAPSHOT_ACTIVITY_SLEEP, 0,
        "metrics /a/s.py 2, run " PYTHON "concurrent/futures/thread.py 5");
    add(9, SNAPSHOT_ACTIVITY_POLL, 0, "run_forever " PYTHON "asyncio/base_events.py 5");
    assert_at(build(), "findings.0.site.line", "9");
}

Test(threads, a_launcher_that_waits_to_be_fed_gives_way_to_a_blocked_main_thread)
{
    add(PID, SNAPSHOT_ACTIVITY_SLEEP, 0, "main /a/train.py 1");
    add(8, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0,
        "wait " PYTHON "threading.py 3, prefetch /a/train.py 2");
    add_launch(8, 2)->finished = true;
    assert_at(build(), "leading_thread", "8");
    snapshot.threads.items->activity = SNAPSHOT_ACTIVITY_READ;
    assert_at(build(), "leading_thread", "7");
}

Test(threads, at_pythons_shutdown_the_thread_that_is_awaited_leads)
{
    add(PID, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0, "_shutdown " PYTHON "threading.py 3");
    add(8, SNAPSHOT_ACTIVITY_FUTEX, 0, "");
    add(9, SNAPSHOT_ACTIVITY_SLEEP, 0, "consume /a/s.py 4");
    assert_at(build(), "findings.0.site.line", "4");
}

Test(threads, at_pythons_shutdown_a_thread_that_may_be_a_daemon_is_not_blamed)
{
    add(PID, SNAPSHOT_ACTIVITY_JOIN, 0, "_shutdown " PYTHON "threading.py 3");
    add(8, SNAPSHOT_ACTIVITY_SLEEP, 0, "heartbeat /a/s.py 2");
    add(9, SNAPSHOT_ACTIVITY_READ, 0, "upload /a/s.py 4");
    assert_at(build(), "findings.0.host_thread", "7");
    assert_contains(text(false), "at Python's exit for the threads that are not daemons");
    assert_contains(text(false), "upload s.py:4");
    snapshot.threads.items->target = 9;
    assert_at(build(), "findings.0.site.line", "4");
}

Test(threads, a_childs_shutdown_leads_to_its_only_other_thread)
{
    add(PID, SNAPSHOT_ACTIVITY_CHILD, 8, "main /a/s.py 9");
    add(8, SNAPSHOT_ACTIVITY_JOIN, 0, "_shutdown " PYTHON "threading.py 3")->process = 8;
    add(9, SNAPSHOT_ACTIVITY_READ, 0, "upload /a/s.py 4")->process = 8;
    assert_at(build(), "findings.0.site.line", "4");
}

Test(threads, a_job_that_is_an_installed_package_has_its_threads_shown)
{
    add(PID, SNAPSHOT_ACTIVITY_SLEEP, 0,
        "main " PYTHON "site-packages/app/cli.py 3, <module> /venv/bin/app 8");
    add(8, SNAPSHOT_ACTIVITY_READ, 0, "load " PYTHON "site-packages/app/io.py 4");
    add(9, SNAPSHOT_ACTIVITY_SLEEP, 0, "run " PYTHON "site-packages/apple/io.py 5");
    assert_at(build(), "threads.1.notable", "true");
    assert_at(report, "threads.2.notable", "false");
}

Test(threads, waiting_for_an_event_is_no_deadlock)
{
    add(PID, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0, "wait " PYTHON "threading.py 3, serve /a/s.py 9");
    assert_kind("idle");
    assert_contains(text(false), "waiting for an event, a queue or a condition, at serve s.py:9");
}

Test(threads, a_cycle_is_told_from_where_the_main_thread_meets_it)
{
    add(PID, SNAPSHOT_ACTIVITY_JOIN, 9, "main /a/train.py 50");
    add(8, SNAPSHOT_ACTIVITY_MUTEX, 9, "left /a/train.py 1");
    add(9, SNAPSHOT_ACTIVITY_MUTEX, 8, "right /a/train.py 2");
    assert_contains(text(false),
                    "Cause: thread 9 and thread 8 wait for each other [host-deadlock]\n"
                    "  thread 9 is waiting for a mutex that thread 8 holds\n"
                    "    right train.py:2\n"
                    "  thread 8 is waiting for a mutex that thread 9 holds\n"
                    "    left train.py:1\n"
                    "  the main thread is waiting for thread 9 to end\n");
    cr_assert_eq(json_length(json_get(report, "findings")), 1);
    snapshot_thread(&snapshot, 8)->steady = false;
    assert_kind("idle");
    snapshot_thread(&snapshot, 8)->steady = snapshot_thread(&snapshot, 8)->timed = true;
    assert_kind("idle");
}

Test(threads, a_deadlock_beside_a_job_that_moves_is_not_its_cause)
{
    snapshot.look = SNAPSHOT_LOOK_MOVING;
    add(PID, SNAPSHOT_ACTIVITY_RUNNING, 0, "main /a/train.py 50");
    add(8, SNAPSHOT_ACTIVITY_MUTEX, 8, "log /a/train.py 1");
    assert_kind("progressing");
    assert_at(report, "findings.1.kind", "host-deadlock");
    assert_at(report, "findings.1.role", "state");
    assert_contains(text(false), "thread 8 is waiting for a mutex that it holds itself");
}

Test(threads, a_host_function_that_needs_what_its_waiter_holds)
{
    snapshot.look = SNAPSHOT_LOOK_REFUSED;
    add_busy_stream();
    add(PID, SNAPSHOT_ACTIVITY_RUNNING, 0, "step /a/train.py 36")->holds_gil = true;
    add(8, SNAPSHOT_ACTIVITY_GIL, PID, "")->steady = false;
    struct snapshot_wait *wait = vector_push(&snapshot.waits);
    *wait = (struct snapshot_wait){
        .kind = SNAPSHOT_WAIT_CALLBACK, .stream = STREAM, .running_thread = 8, .time = LONG_AGO};
    struct snapshot_call *call = vector_push(&snapshot.calls);
    *call = (struct snapshot_call){
        .thread = PID, .call = strdup("cuStreamSynchronize"), .since = LONG_AGO, .stream = STREAM};
    assert_contains(text(false), "wait for each other, through a host function on a stream");
    assert_contains(text(false), "thread 8 is waiting for the GIL, which the main thread holds");
    cr_assert_eq(json_length(json_get(report, "findings")), 1);

    snapshot.threads.count--;
    snapshot.threads.items->holds_gil = false;
    add(8, SNAPSHOT_ACTIVITY_PYTHON_LOCK, 0, "report /a/train.py 9");
    assert_at(build(), "findings.0.pattern", "python-lock");
    assert_contains(text(false),
                    "the main thread is in cuStreamSynchronize, behind a host function");

    call->stream_id = 1;
    wait->stream_id = 2;
    assert_kind("stream-wait");
    call->stream_id = wait->stream_id = 0;
    call->stream++;
    assert_kind("stream-wait");
    call->stream--;
    wait->time++;
    assert_kind("stream-wait");
    call->since = NOW - MILLISECOND;
    assert_kind("stream-wait");
}

#define WORKER                                                                           \
    "_worker_loop " TORCH "utils/data/_utils/worker.py 1, _bootstrap " PYTHON            \
    "multiprocessing/process.py 2, __iter__ " TORCH "utils/data/dataloader.py 3, train " \
    "/a/train.py 30"

static struct snapshot_thread *add_workers(void)
{
    add(PID, SNAPSHOT_ACTIVITY_POLL, 0,
        "select " PYTHON "selectors.py 4, _try_get_data " TORCH
        "utils/data/dataloader.py 5, train /a/train.py 30");
    add(20, SNAPSHOT_ACTIVITY_POLL, 0, "get " PYTHON "multiprocessing/queues.py 6, " WORKER)
        ->process = 20;
    add(21, SNAPSHOT_ACTIVITY_RUNNING, 0, "decode /a/data.py 8, " WORKER)->process = 21;
    struct snapshot_thread *stuck =
        add(22, SNAPSHOT_ACTIVITY_READ, 0, "load /a/data.py 12, " WORKER);
    stuck->process = 22;
    *vector_push(&stuck->files) = (struct snapshot_file){.name = strdup("/data/7\x1b.bin")};
    return stuck;
}

Test(threads, an_idle_job_leads_with_the_worker_that_it_waits_for)
{
    add_workers();
    assert_contains(text(false),
                    "Verdict: DataLoader worker 22 is reading /data/7\\x1b.bin, at load "
                    "data.py:12; the main thread waits for it [idle]\n");
    assert_contains(text(false), "from its DataLoader\n    train train.py:30, in _try_get_data");
    assert_contains(text(false), "worker 21 is running\n    decode data.py:8\n");
    cr_assert_null(strstr(text(false), "worker 20"));
    assert_contains(text(true), "DataLoader worker 20 is");
    assert_at(report, "threads.0.waits_for", "22");
}

Test(threads, a_child_outside_the_users_code_is_told_with_the_line_that_waits)
{
    add(PID, SNAPSHOT_ACTIVITY_CHILD, 20, "upload /a/train.py 9");
    add(20, SNAPSHOT_ACTIVITY_SLEEP, 0, "")->process = 20;
    *vector_push(&snapshot.children) = (struct snapshot_child){20, PID, strdup("/bin/rsync")};
    assert_contains(text(false), "process 20 (rsync) is sleeping; the main thread waits for it, at "
                                 "upload train.py:9 [idle]");
    snapshot.threads.items->activity = SNAPSHOT_ACTIVITY_READ;
    snapshot.threads.items->target = 0;
    assert_contains(text(false), "Host:\n  process 20 (rsync) is sleeping\n");
}

Test(threads, a_worker_that_has_inherited_a_locked_mutex)
{
    struct snapshot_thread *worker = add_workers();
    worker->activity = SNAPSHOT_ACTIVITY_MUTEX;
    worker->target = PID;
    assert_at(build(), "findings.0.pattern", "inherited-mutex");
    worker->shared = true;
    assert_kind("idle");
}

Test(threads, the_thread_that_launches_leads_unless_it_is_a_librarys)
{
    add(PID, SNAPSHOT_ACTIVITY_SLEEP, 0, "main /a/serve.py 1");
    add(8, SNAPSHOT_ACTIVITY_SLEEP, 0, "infer /a/serve.py 2");
    add(9, SNAPSHOT_ACTIVITY_FUTEX, 0, "");
    assert_at(build(), "leading_thread", "7");
    add_launch(8, 3);
    add_launch(9, 4);
    assert_at(build(), "leading_thread", "8");
    assert_contains(text(false), "step train.py:4\n");
}

Test(threads, a_refusal_shows_the_releasing_thread_and_the_launch)
{
    snapshot.look = SNAPSHOT_LOOK_REFUSED;
    snapshot.releasing_thread = 8;
    add_busy_stream();
    add_launch(PID, 36);
    add(PID, SNAPSHOT_ACTIVITY_RUNNING, 0, "main /a/train.py 1");
    add(8, SNAPSHOT_ACTIVITY_SLEEP, 0, "feed /a/train.py 2");
    assert_contains(text(false), "  thread 8 is sleeping\n    feed train.py:2\n");
    assert_contains(text(false), "may be running\n    launched from step train.py:36\n");
}

Test(threads, a_kernel_has_every_line_that_may_have_launched_it)
{
    snapshot.look = SNAPSHOT_LOOK_GPU;
    *vector_push(&snapshot.kernels) = (struct snapshot_kernel){
        .name = strdup("reduce"), .image = SNAPSHOT_NONE, .grid = {1, 1, 1}, .block = {32, 1, 1}};
    struct snapshot_sample *sample = vector_push(&snapshot.samples);
    *vector_push(&sample->warps) =
        (struct snapshot_warp){.valid_lanes = 1, .active_lanes = 1, .lane_pcs = SNAPSHOT_NONE};
    add_launch(PID, 35)->finished = true;
    add_launch(PID, 36);
    add_launch(PID, 36);
    assert_contains(text(false), "launched from step train.py:36\n");
    assert_at(report, "findings.0.launch_site.line", "36");
    add_launch(PID, 37);
    assert_contains(text(false), "from step train.py:36, or else from step train.py:37\n");
}

Test(threads, a_line_in_native_code_names_what_it_called)
{
    struct snapshot_thread *thread = add(
        PID, SNAPSHOT_ACTIVITY_RUNNING, 0,
        "poll /lib/libc.so.6 0, copy /lib/libtorch.so 0, item /lib/libtorch.so 0, "
        "pybind11::dispatcher /lib/libtorch.so 0, call /usr/bin/python3 0, step /a/train.py 36");
    for (struct snapshot_frame *frame = thread->frames.items; frame->line == 0; frame++) {
        frame->python = false;
        frame->object = TAKE(frame->file);
    }
    assert_at(build(), "threads.0.where", "step train.py:36, in item (libtorch.so)");
}

Test(threads, many_fit_one_screen)
{
    add(PID, SNAPSHOT_ACTIVITY_SLEEP, 0, "main /a/train.py 1");
    for (uint32_t i = 0; i < 64; i++)
        add(100 + i, SNAPSHOT_ACTIVITY_SLEEP, 0, "work /a/pool.py 2");
    for (uint32_t i = 0; i < 64; i++)
        add(200 + i, SNAPSHOT_ACTIVITY_SLEEP, 0, "other /a/pool.py 0")->frames.items->line = 10 + i;
    assert_contains(text(false), "thread 100 and 63 more are sleeping\n    work pool.py:2\n");
    assert_contains(text(false), "... and 62 more threads (--full)\n");
    assert_contains(text(true), "thread 263 is sleeping\n    > other pool.py:73\n");
}

/* Whatever waits for whatever, the cycles that are reported are those that are there. */
Test(threads, random_waits)
{
    enum {
        COUNT = 6,
        ROUNDS = 300,
    };
    static const enum snapshot_activity activities[] = {
        SNAPSHOT_ACTIVITY_MUTEX, SNAPSHOT_ACTIVITY_JOIN, SNAPSHOT_ACTIVITY_CHILD};
    unsigned seed = 1;
    for (size_t round = 0; round < ROUNDS; round++, finish(), start()) {
        uint32_t next[COUNT + 1] = {[COUNT] = COUNT};
        for (uint32_t i = 0; i < COUNT; i++) {
            unsigned pick = (unsigned)rand_r(&seed) % COUNT_OF(activities);
            uint32_t target = (uint32_t)rand_r(&seed) % (COUNT + 1);
            bool steady = rand_r(&seed) % COUNT;
            add(PID + i, activities[pick], PID + target, "f /a/b.py 1")->steady = steady;
            next[i] = steady && activities[pick] != SNAPSHOT_ACTIVITY_CHILD ? target : COUNT;
        }
        unsigned expected = 0;
        unsigned reported = 0;
        for (uint32_t i = 0; i < COUNT; i++)
            for (uint32_t steps = 0, at = next[i]; steps < COUNT; steps++, at = next[at])
                expected |= (unsigned)(at == i) << i;
        cr_assert(*text(round % 2));
        json_each (finding, json_get(report, "findings"))
            json_each (id, json_get(finding, "threads"))
                reported ^= 1U << (json_object_get_int(id) - PID);
        cr_assert_eq(reported, expected, "round %zu", round);
    }
}
