/* Which threads and processes are read, and that the job does not notice. */
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "agent/stacks/memory.h"
#include "tests/stacks/fixture.h"

/* Returns once the child has its name, which a look reads before what the child is doing. */
static uint32_t fork_sleeper(const char *name)
{
    int named[2];
    cr_assert_eq(pipe(named), 0);
    pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, name);
        close(named[1]);
        pause_for_ever(NULL);
    }
    close(named[1]);
    char byte;
    cr_assert_eq(read(named[0], &byte, 1), 0);
    close(named[0]);
    return (uint32_t)child;
}

static void wait_for_child(void *pid)
{
    waitpid(*(pid_t *)pid, NULL, 0);
}

Test(processes, a_child_that_sleeps_stops_and_ends)
{
    uint32_t child = fork_sleeper("a) S (b");
    struct snapshot *snapshot = look_until(child, SNAPSHOT_ACTIVITY_SLEEP);
    cr_assert_eq(snapshot->children.count, 1);
    cr_assert_eq(snapshot->children.items->pid, child);
    cr_assert_eq(snapshot->children.items->parent, (uint32_t)getpid());
    cr_assert_eq(snapshot_thread(snapshot, child)->process, child);
    cr_assert_str_eq(snapshot_thread(snapshot, child)->name, "a) S (b");
    kill((pid_t)child, SIGSTOP);
    look_until(child, SNAPSHOT_ACTIVITY_STOPPED);
    kill((pid_t)child, SIGKILL);
    cr_assert_eq(look_until(child, SNAPSHOT_ACTIVITY_ENDED)->notes.count, 0);

    child = fork_sleeper("awaited");
    uint32_t waiter = subject_start(wait_for_child, &child).id;
    cr_assert_eq(await_activity(waiter, SNAPSHOT_ACTIVITY_CHILD)->target, child);
}

Test(processes, a_wait_for_any_child_names_the_only_one)
{
    uint32_t child = fork_sleeper("only");
    pid_t any = -1;
    uint32_t waiter = subject_start(wait_for_child, &any).id;
    cr_assert_eq(await_activity(waiter, SNAPSHOT_ACTIVITY_CHILD)->target, child);
    fork_sleeper("second");
    cr_assert_eq(await_activity(waiter, SNAPSHOT_ACTIVITY_CHILD)->target, 0);
}

Test(processes, children_are_bounded)
{
    for (int i = 0; i < 70; i++)
        fork_sleeper("worker");
    const struct snapshot *snapshot = look();
    cr_assert(snapshot->children.count > 0 && snapshot->children.count <= 64);
    cr_assert(has_note(snapshot, "of at least 70."));
}

Test(processes, the_agents_threads_and_children_with_an_agent_are_left_out)
{
    struct subject ours = subject_start(pause_for_ever, NULL);
    struct subject theirs = subject_start(pause_for_ever, NULL);
    pthread_setname_np(ours.handle, "warpspy-watch");
    uint32_t child = fork_sleeper("warpspy-server");
    cr_assert_null(snapshot_thread(look(), child));
    cr_assert_null(snapshot_thread(look(), ours.id));
    cr_assert_not_null(snapshot_thread(look(), theirs.id));
}

static int stay_in_loader(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size;
    while (!unused)
        clock_sleep(PATIENCE);
    return 1;
}

static void hold_loader_lock(void *unused)
{
    dl_iterate_phdr(stay_in_loader, unused);
}

Test(processes, the_loaders_lock_is_not_needed, .timeout = 120)
{
    cr_assert(
        await_activity(subject_start(hold_loader_lock, NULL).id, SNAPSHOT_ACTIVITY_SLEEP)->timed);
    _exit(0); /* a leak check would need the lock */
}

#ifndef __SANITIZE_ADDRESS__
static void look_and_exit(void *unused)
{
    (void)unused;
    _exit(await_activity((uint32_t)getpid(), SNAPSHOT_ACTIVITY_WRITE)->files.count != 1);
}

/* malloc_stats prints while it holds the lock of the main thread's arena. */
Test(processes, another_threads_malloc_lock_is_not_needed, .timeout = 120)
{
    int ends[2];
    cr_assert_eq(pipe2(ends, O_NONBLOCK), 0);
    while (write(ends[1], "x", 1) == 1)
        continue;
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
    subject_start(look_and_exit, NULL);
    malloc_stats();
    cr_assert_fail("it did not wait");
}
#endif

static atomic_int interruptions;

static void count_interruptions(void *unused)
{
    (void)unused;
    for (;;)
        interruptions += poll(NULL, 0, 1) != 0;
}

Test(processes, no_call_is_interrupted_and_no_descriptor_is_left)
{
    subject_start(count_interruptions, NULL);
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    for (int i = 0; i < 200; i++)
        cr_assert_geq(look()->threads.count, 2);
    cr_assert_eq(interruptions, 0);
    cr_assert_eq(dup(STDERR_FILENO), lowest);
}

Test(processes, memory_is_read_safely_when_not_dumpable)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + 2 * page, page);
    memcpy(pages + page - 3, "across", 7);
    memcpy(pages + 2 * page - 4, "end", 4);
    cr_assert(getuid() != 0 || setuid(65534) == 0);
    prctl(PR_SET_DUMPABLE, 0);

    struct memory memory;
    char text[64];
    cr_assert(memory_open(&memory, (uint32_t)getpid()));
    cr_assert_geq(descriptor_number(&memory.sink), 0);
    cr_assert_not(memory_read(&memory, (uint64_t)pages + 2 * page - 4, text, 8));
    cr_assert(memory_read_text(&memory, (uint64_t)pages + page - 3, text, sizeof text));
    cr_assert_str_eq(text, "across");
    cr_assert(memory_read_text(&memory, (uint64_t)pages + 2 * page - 4, text, sizeof text));
    cr_assert_str_eq(text, "end");
    memory_close(&memory);
    cr_assert(has_note(look(), "not dumpable"));
    cr_assert_eq(look()->threads.items->activity, SNAPSHOT_ACTIVITY_RUNNING);
    _exit(0); /* a leak check would need ptrace */
}
