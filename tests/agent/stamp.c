/* When a reading of the clock is kept, and the search for the kernel's tick that it rests on. */
#include "agent/record/stamp.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "agent/record/tick.h"
#include "base/file.h"
#include "base/scope.h"

#define TWO_TICKS (25 * MILLISECOND)

enum {
    BURST = 64,
    TRIES = 100000, /* of something that a tick in between can spoil */
    NEW_TIME_NAMESPACE = 0x80,
    STATUS_NOT_ALLOWED = 77,
};

const volatile struct timespec *find_really(void) __asm__("__real_tick_find");
const volatile struct timespec *find_or_pretend(void) __asm__("__wrap_tick_find");

static const struct timespec *pretended;

const volatile struct timespec *find_or_pretend(void)
{
    return pretended ? pretended : find_really();
}

static void need_kernel_pages(void)
{
    struct buffer maps = {0};
    struct error error;
    cr_assert(file_read("/proc/self/maps", SIZE_MAX / 2, &maps, &error), "%s", error.message);
    bool found = strstr(buffer_text(&maps), "[vvar]");
    buffer_deinit(&maps);
    if (!found)
        cr_skip_test("the kernel shares no pages");
}

static bool is_tick(const volatile struct timespec *place)
{
    for (int i = 0; i < TRIES; i++) {
        struct timespec now;
        clock_gettime(TICK_CLOCK, &now);
        if (place->tv_sec == now.tv_sec && place->tv_nsec == now.tv_nsec)
            return true;
    }
    return false;
}

static bool finds_a_moving_tick(void)
{
    const volatile struct timespec *place = tick_find();
    clock_sleep(TWO_TICKS);
    return place && is_tick(place);
}

Test(tick, follows_the_clock)
{
    need_kernel_pages();
    cr_assert(finds_a_moving_tick());
}

static int status_in_child(int (*function)(void))
{
    pid_t child = fork();
    if (child == 0)
        _exit(function());
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 2;
}

static int search(void)
{
    return !finds_a_moving_tick();
}

static int search_in_namespace(void)
{
    if (unshare(NEW_TIME_NAMESPACE) != 0 && unshare(CLONE_NEWUSER | NEW_TIME_NAMESPACE) != 0)
        return STATUS_NOT_ALLOWED;
    return status_in_child(search);
}

/* There the first page holds the namespace's offsets, and the clock is on a later one. */
Test(tick, is_found_in_a_time_namespace)
{
    need_kernel_pages();
    int status = status_in_child(search_in_namespace);
    if (status == STATUS_NOT_ALLOWED)
        cr_skip_test("no time namespace can be made");
    cr_assert_eq(status, 0);
}

static int search_without_descriptors(void)
{
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) != 0 || tick_find();
}

Test(tick, is_not_found_without_descriptors)
{
    cr_assert_eq(status_in_child(search_without_descriptors), 0);
}

struct launcher {
    struct stamp stamp;
    uint64_t launches;
    int64_t time;
};

/* Returns whether the launch made do with an earlier reading. */
static bool launch(struct launcher *launcher)
{
    int64_t before = clock_now();
    if (!stamp_holds(&launcher->stamp))
        launcher->time = stamp_renew(&launcher->stamp, launcher->launches);
    launcher->launches++;
    return launcher->time < before;
}

static bool comes_to_keep(struct launcher *launcher)
{
    for (int i = 0; i < TRIES; i++) {
        if (launch(launcher))
            return true;
    }
    return false;
}

static void prepare(void)
{
    need_kernel_pages();
    stamp_prepare();
}

Test(stamp, is_kept_after_a_burst_and_until_a_tick)
{
    prepare();
    struct launcher launcher = {0};
    cr_assert(comes_to_keep(&launcher));
    cr_assert_gt(launcher.launches, BURST);
    clock_sleep(TWO_TICKS);
    cr_assert_not(launch(&launcher));
}

Test(stamp, is_borrowed_only_in_a_burst)
{
    prepare();
    struct launcher first = {0};
    struct launcher second = {0};
    cr_assert(comes_to_keep(&first));
    for (int i = 0; i < BURST; i++)
        cr_assert_not(launch(&second));
    cr_assert(comes_to_keep(&second));
    for (int64_t until = clock_now() + 5 * SECOND;
         first.time != second.time && clock_now() < until;) {
        launch(&first);
        launch(&second);
    }
    cr_assert_eq(first.time, second.time);
}

Test(stamp, is_never_kept_unprepared)
{
    cr_assert_not(comes_to_keep(&(struct launcher){0}));
}

/* A checkpoint that is restored under another kernel leaves zeros there. */
Test(stamp, is_never_kept_once_the_kernels_page_has_stopped)
{
    static struct timespec page;
    pretended = &page;
    stamp_prepare();
    struct launcher launcher = {0};
    for (int i = 0; i < TRIES && !launch(&launcher); i++)
        clock_gettime(TICK_CLOCK, &page);
    cr_assert_lt(launcher.launches, TRIES);
    page = (struct timespec){0};
    cr_assert_not(comes_to_keep(&launcher));
    cr_assert_not(comes_to_keep(&(struct launcher){0}));
}
