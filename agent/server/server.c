#include "agent/server/server.h"

#include <poll.h>

#include "agent/control/debugger.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "agent/server/dispatch.h"
#include "agent/server/feed.h"
#include "agent/server/pending.h"
#include "base/clock.h"
#include "ipc/directory.h"
#include "ipc/discovery.h"
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#define FAREWELL_PATIENCE (500 * MILLISECOND)
#define LAST_ANSWERS_PATIENCE (300 * MILLISECOND)
#define SOCKET_CHECK_INTERVAL (2 * SECOND)

enum {
    WATCH_WAKEUP,
    WATCH_LISTENER,
    WATCH_CONNECTIONS,
};

static pthread_mutex_t path_lock = PTHREAD_MUTEX_INITIALIZER;
static char path[PATH_MAX];
static struct descriptor listener;
static atomic_int wakeup = -1;
static atomic_bool running;
static atomic_bool ending;
static connection_list connections;

/* Copies of the connections' sockets, where a forked child can read them without a lock. */
static struct descriptor inherited[CONNECTION_LIMIT];

static bool make_socket(struct error *error)
{
    SPARING_STANDARD_DESCRIPTORS;
    /* The first time is on the thread that calls cuInit, which may have a small stack. */
    static char directory[PATH_MAX];
    static char fresh[PATH_MAX];
    int number;
    LOCKED(&path_lock);
    if (ending)
        return fail(error, ERROR_STATE, "the program is ending");
    if (!directory_make(settings.socket_directory, directory, error) ||
        !discovery_listen(directory, &number, fresh, error))
        return false;
    unlink(path);
    memcpy(path, fresh, sizeof path);
    descriptor_close(&listener);
    descriptor_keep(&listener, descriptor_lift(number));
    return true;
}

/* Does not wait for a server thread that a file system holds up. */
static void remove_socket(void)
{
    if (pthread_mutex_trylock(&path_lock) != 0)
        return;
    unlink(path);
    pthread_mutex_unlock(&path_lock);
}

/* Programs close all their descriptors, and cleaners empty /tmp. Returns when to look again. */
static int64_t keep_socket(void)
{
    static int64_t next_check;
    static bool failing;
    bool closed = descriptor_number(&listener) < 0;
    if (clock_now() < next_check && (failing || !closed))
        return next_check;
    next_check = clock_now() + SOCKET_CHECK_INTERVAL;
    if (!closed && (access(path, F_OK) == 0 || errno == EACCES))
        return next_check;
    struct error error;
    bool made = make_socket(&error);
    if (!made && !failing && !ending)
        log_message("the socket was %s, and no client can connect: %s",
                    closed ? "closed" : "removed", error.message);
    failing = !made;
    return next_check;
}

static void admit(void)
{
    struct connection *connection =
        connection_accept(descriptor_number(&listener), connections.count < CONNECTION_LIMIT);
    if (connection && vector_append(&connections, connection))
        inherited[connections.count - 1] = connection->socket;
    else if (connection)
        connection_destroy(connection);
}

/* A client that has only finished writing, as `echo | socat` does, still gets its answers. */
static bool is_over(const struct connection *connection)
{
    return connection->broken ||
           (connection->input_ended && !connection->unanswered && !connection->output.size &&
            !connection->subscribed && !connection->input.size);
}

static void close_finished(void)
{
    for (size_t i = connections.count; i-- > 0;) {
        struct connection *connection = connections.items[i];
        if (!is_over(connection))
            continue;
        pending_abandon(connection);
        if (connection->may_own)
            debugger_release(connection->number);
        connection_destroy(connection);
        vector_remove(&connections, &connections.items[i]);
        for (size_t later = i; later < connections.count; later++)
            inherited[later] = connections.items[later]->socket;
    }
}

/* Returns the next deadline. */
static int64_t serve(bool program_ended)
{
    int64_t deadline = NEVER;
    /* Answering or sending can make room for requests that were read long ago. */
    for (bool again = true; again;) {
        again = false;
        bool congested[CONNECTION_LIMIT] = {0};
        for (size_t i = 0; i < connections.count; i++) {
            dispatch_requests(connections.items[i], &connections, wakeup);
            congested[i] = connection_is_congested(connections.items[i]);
        }
        deadline = feed_flush(&connections);
        int64_t due = pending_settle(program_ended);
        deadline = MINIMUM(deadline, due);
        for (size_t i = 0; i < connections.count; i++) {
            connection_send(connections.items[i]);
            again |= congested[i] && !connection_is_congested(connections.items[i]);
        }
    }
    close_finished();
    events_notify(connections.count ? wakeup : -1);
    clients_set_present(connections.count);
    return deadline;
}

static void await(int64_t deadline)
{
    struct pollfd watches[WATCH_CONNECTIONS + CONNECTION_LIMIT] = {
        [WATCH_LISTENER] = {.fd = descriptor_number(&listener), .events = POLLIN},
    };
    size_t count = connections.count;
    for (size_t i = 0; i < count; i++) {
        struct connection *connection = connections.items[i];
        bool reads = !connection->input_ended && !connection_is_congested(connection);
        watches[WATCH_CONNECTIONS + i] = (struct pollfd){
            .fd = descriptor_number(&connection->socket),
            .events = (short)((reads ? POLLIN : 0) | (connection->output.size ? POLLOUT : 0))};
        if (watches[WATCH_CONNECTIONS + i].fd < 0) {
            connection->broken = true;
            deadline = 0;
        }
    }
    wakeup_poll(wakeup, watches, WATCH_CONNECTIONS + count, deadline);
    for (size_t i = 0; i < count; i++) {
        short seen = watches[WATCH_CONNECTIONS + i].revents;
        if (seen & POLLIN)
            connection_receive(connections.items[i]);
        else if (seen & (POLLHUP | POLLERR | POLLNVAL))
            connections.items[i]->broken = true;
    }
    if (watches[WATCH_LISTENER].revents && descriptor_number(&listener) >= 0)
        admit();
}

static bool owes_answers(void)
{
    vector_each (connection, &connections) {
        if ((*connection)->unanswered)
            return true;
    }
    return false;
}

/* The `continue` that let the program end may not be marked as done yet. */
static void take_leave(void)
{
    events_publish("exit", json_object_new_object());
    int64_t deadline = clock_now() + LAST_ANSWERS_PATIENCE;
    for (serve(true); owes_answers() && clock_now() < deadline; serve(true))
        await(deadline);
}

static void run(void *unused)
{
    (void)unused;
    while (!ending) {
        int64_t next_check = keep_socket();
        int64_t deadline = serve(false);
        await(MINIMUM(deadline, next_check));
    }
    remove_socket();
    take_leave();
    running = false;
}

bool server_start(struct error *error)
{
    int created = -1;
    if (!wakeup_create(&created, error) || !make_socket(error))
        return false;
    wakeup = created;
    /* Its sockets are made now, so that the program's descriptors do not change after cuInit. */
    wakeup_poll(wakeup, &(struct pollfd){0}, 1, 0);
    running = true;
    if (worker_start("warpspy-server", run, NULL, error))
        return true;
    running = false;
    server_stop();
    descriptor_close(&listener);
    return false;
}

void server_wake(void)
{
    wakeup_send(wakeup);
}

void server_stop(void)
{
    if (wakeup < 0 || atomic_exchange(&ending, true))
        return;
    remove_socket();
    server_wake();
    for (int64_t deadline = clock_now() + FAREWELL_PATIENCE; running && clock_now() < deadline;)
        clock_sleep(100 * MICROSECOND);
}

void server_disown(void)
{
    for (size_t i = 0; i < CONNECTION_LIMIT; i++)
        descriptor_close(&inherited[i]);
    descriptor_close(&listener);
}
