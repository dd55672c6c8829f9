/* What each thread is said to wait for. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "tests/stacks/fixture.h"

static int ends[2];

static const struct snapshot_thread *waiter(void (*run)(void *), void *argument,
                                            enum snapshot_activity activity)
{
    return await_activity(subject_start(run, argument).id, activity);
}

static void check_file(const struct snapshot_thread *thread, int descriptor,
                       enum snapshot_file_kind kind)
{
    cr_assert_eq(thread->files.count, 1);
    cr_assert_eq(thread->files.items->descriptor, (uint32_t)descriptor);
    cr_assert_eq(thread->files.items->kind, kind);
}

static void take(void *mutex)
{
    pthread_mutex_lock(mutex);
}

Test(waits, each_kind_of_mutex_names_its_owner)
{
    static pthread_mutex_t mutexes[5];
    pthread_mutexattr_t kinds[COUNT_OF(mutexes)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        pthread_mutexattr_init(&kinds[i]);
    pthread_mutexattr_settype(&kinds[1], PTHREAD_MUTEX_RECURSIVE);
    pthread_mutexattr_setpshared(&kinds[2], PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kinds[3], PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&kinds[4], PTHREAD_PRIO_INHERIT);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        pthread_mutex_init(&mutexes[i], &kinds[i]);
        take(&mutexes[i]);
        const struct snapshot_thread *thread = waiter(take, &mutexes[i], SNAPSHOT_ACTIVITY_MUTEX);
        cr_assert_eq(thread->target, (uint32_t)gettid());
        cr_assert_eq(thread->address, (uint64_t)&mutexes[i]);
        cr_assert_not(thread->timed);
    }
}

Test(waits, a_mutex_whose_owner_has_ended)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct subject owner = subject_start(take, &mutex);
    pthread_join(owner.handle, NULL);
    cr_assert_eq(waiter(take, &mutex, SNAPSHOT_ACTIVITY_MUTEX)->target, owner.id);
}

static void wait_for_condition(void *unused)
{
    (void)unused;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    LOCKED(&mutex);
    while (pthread_cond_wait(&condition, &mutex) == 0)
        continue;
}

static void wait_for_semaphore(void *semaphore)
{
    struct timespec until = clock_timespec(clock_wall() + 10 * PATIENCE);
    sem_timedwait(semaphore, &until);
}

Test(waits, other_futexes_have_no_owner)
{
    static sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    const struct snapshot_thread *thread =
        waiter(wait_for_condition, NULL, SNAPSHOT_ACTIVITY_FUTEX);
    cr_assert(!thread->target && !thread->timed);
    thread = waiter(wait_for_semaphore, &semaphore, SNAPSHOT_ACTIVITY_FUTEX);
    cr_assert(!thread->target && thread->timed);
}

static void join(void *subject)
{
    pthread_join(((struct subject *)subject)->handle, NULL);
}

Test(waits, a_join_names_its_thread)
{
    struct subject sleeper = subject_start(pause_for_ever, NULL);
    cr_assert_eq(waiter(join, &sleeper, SNAPSHOT_ACTIVITY_JOIN)->target, sleeper.id);
    cr_assert_not(await_activity(sleeper.id, SNAPSHOT_ACTIVITY_SLEEP)->timed);
}

static void read_one(void *descriptor)
{
    char byte;
    while (read(*(int *)descriptor, &byte, 1) > 0)
        continue;
}

static void write_all(void *descriptor)
{
    while (write(*(int *)descriptor, "0123456789abcdef", 16) > 0)
        continue;
}

static void poll_one(void *descriptor)
{
    poll((struct pollfd[]){{.fd = -1}, {.fd = *(int *)descriptor, .events = POLLIN}}, 2, -1);
}

static void select_one(void *descriptor)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(*(int *)descriptor, &set);
    select(*(int *)descriptor + 1, &set, NULL, NULL, &(struct timeval){.tv_sec = 600});
}

static void epoll_one(void *descriptor)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, *(int *)descriptor, &event);
    epoll_wait(set, &event, 1, -1);
}

Test(waits, pipes)
{
    cr_assert_eq(pipe(ends), 0);
    void (*const polls[])(void *) = {poll_one, select_one, epoll_one};
    for (size_t i = 0; i < COUNT_OF(polls); i++) {
        const struct snapshot_thread *thread = waiter(polls[i], ends, SNAPSHOT_ACTIVITY_POLL);
        check_file(thread, ends[0], SNAPSHOT_FILE_PIPE);
        cr_assert_eq(thread->timed, polls[i] == select_one);
    }
    const struct snapshot_thread *reader = waiter(read_one, ends, SNAPSHOT_ACTIVITY_READ);
    check_file(reader, ends[0], SNAPSHOT_FILE_PIPE);
    cr_assert_str_eq(reader->system_call, "read");
    cr_assert_eq(pipe(ends), 0);
    check_file(waiter(write_all, ends + 1, SNAPSHOT_ACTIVITY_WRITE), ends[1], SNAPSHOT_FILE_PIPE);
}

static void open_path(void *path)
{
    open(path, O_RDONLY);
}

static void lock_file(void *descriptor)
{
    flock(*(int *)descriptor, LOCK_EX);
}

Test(waits, files)
{
    char path[] = "/tmp/warpspy-waits-XXXXXX";
    ends[0] = mkstemp(path);
    ends[1] = open(path, O_RDONLY);
    lock_file(ends);
    const struct snapshot_thread *thread = waiter(lock_file, ends + 1, SNAPSHOT_ACTIVITY_FILE_LOCK);
    unlink(path);
    check_file(thread, ends[1], SNAPSHOT_FILE_PATH);
    cr_assert_str_eq(thread->files.items->name, path);

    cr_assert_eq(mkfifo(path, S_IRWXU), 0);
    thread = waiter(open_path, path, SNAPSHOT_ACTIVITY_OPEN);
    unlink(path);
    check_file(thread, -1, SNAPSHOT_FILE_PATH);
    cr_assert_str_eq(thread->files.items->name, path);
}

static void accept_one(void *descriptor)
{
    ends[1] = accept(*(int *)descriptor, NULL, NULL);
}

/* Until the listener's queue is full. */
static void connect_all(void *address)
{
    while (connect(socket(AF_INET, SOCK_STREAM, 0), address, sizeof(struct sockaddr_in)) == 0)
        continue;
}

Test(waits, sockets_have_their_addresses)
{
    static struct sockaddr_in address = {.sin_family = AF_INET};
    struct sockaddr *any = (struct sockaddr *)&address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(bind(ends[0], any, sizeof address) | listen(ends[0], 0), 0);
    getsockname(ends[0], any, &(socklen_t){sizeof address});
    char text[32];
    snprintf(text, sizeof text, "127.0.0.1:%u", ntohs(address.sin_port));

    const struct snapshot_thread *thread = waiter(accept_one, ends, SNAPSHOT_ACTIVITY_ACCEPT);
    check_file(thread, ends[0], SNAPSHOT_FILE_SOCKET);
    cr_assert_str_eq(thread->files.items->address, text);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(connect(client, any, sizeof address), 0);
    cr_assert_str_eq(waiter(read_one, &client, SNAPSHOT_ACTIVITY_READ)->files.items->address, text);
    cr_assert_str_eq(waiter(connect_all, any, SNAPSHOT_ACTIVITY_CONNECT)->files.items->address,
                     text);
}
