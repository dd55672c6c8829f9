#include "agent/server/server.h"

#include <poll.h>

#include "agent/control/debugger.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"
#include "agent/runtime/worker.h"
#include "agent/server/dispatch.h"
#include "agent/server/feed.h"
#include "agent/server/pending.h"
#include "base/clock.h"
#include "ipc/discovery.h"

#define FAREWELL_PATIENCE (500 * MILLISECOND)
#define LAST_ANSWERS_PATIENCE (300 * MILLISECOND)

enum {
    WATCH_WAKEUP,
    WATCH_LISTENER,
    WATCH_CONNECTIONS,
};

static char directory[PATH_MAX];
static char path[PATH_MAX];
static int listener = -1;
static atomic_int wakeup = -1;
static atomic_bool running;
static atomic_bool ending;
static connection_list connections;

/* The connections' sockets, plus one, where a forked child can read them without a lock. */
static atomic_int inherited[CONNECTION_LIMIT];

static void replace_inherited(int old, int new)
{
    for (size_t i = 0; i < CONNECTION_LIMIT; i++) {
        if (inherited[i] == old + 1) {
            inherited[i] = new + 1;
            return;
        }
    }
}

static void admit(void)
{
    struct connection *connection =
        connection_accept(listener, connections.count < CONNECTION_LIMIT);
    if (connection && vector_append(&connections, connection))
        replace_inherited(-1, connection->socket);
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
        replace_inherited(connection->socket, -1);
        connection_destroy(connection);
        vector_remove(&connections, &connections.items[i]);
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
    return deadline;
}

/* False when the program has closed our descriptors. */
static bool await(int64_t deadline)
{
    struct pollfd watches[WATCH_CONNECTIONS + CONNECTION_LIMIT] = {
        [WATCH_WAKEUP] = {.fd = wakeup, .events = POLLIN},
        [WATCH_LISTENER] = {.fd = listener, .events = POLLIN},
    };
    size_t count = connections.count;
    for (size_t i = 0; i < count; i++) {
        const struct connection *connection = connections.items[i];
        bool reads = !connection->input_ended && !connection_is_congested(connection);
        watches[WATCH_CONNECTIONS + i] = (struct pollfd){
            .fd = connection->socket,
            .events = (short)((reads ? POLLIN : 0) | (connection->output.size ? POLLOUT : 0))};
    }
    if (poll(watches, WATCH_CONNECTIONS + count, clock_poll_timeout(deadline)) < 0)
        clock_sleep(SECOND);
    if ((watches[WATCH_WAKEUP].revents | watches[WATCH_LISTENER].revents) & ~POLLIN)
        return false;
    if (watches[WATCH_WAKEUP].revents && !wakeup_clear(wakeup))
        return false;
    for (size_t i = 0; i < count; i++) {
        short seen = watches[WATCH_CONNECTIONS + i].revents;
        if (seen & POLLIN)
            connection_receive(connections.items[i]);
        else if (seen & (POLLHUP | POLLERR | POLLNVAL))
            connections.items[i]->broken = true;
    }
    if (watches[WATCH_LISTENER].revents)
        admit();
    return true;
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
    do
        serve(true);
    while (owes_answers() && clock_now() < deadline && await(deadline));
}

static void run(void *unused)
{
    (void)unused;
    while (!ending) {
        if (!await(serve(false))) {
            log_message("the program has closed the agent's socket");
            vector_each (connection, &connections)
                debugger_release((*connection)->number);
            running = false;
            return;
        }
    }
    take_leave();
    running = false;
}

bool server_start(struct error *error)
{
    int created = -1;
    if (!discovery_directory(directory, error)) {
        directory[0] = '\0';
        return false;
    }
    if (!wakeup_create(&created, error) || !discovery_listen(directory, &listener, path, error))
        return false;
    wakeup = created;
    running = true;
    if (worker_start("warpspy-server", run, NULL, error))
        return true;
    running = false;
    server_stop();
    return false;
}

const char *server_directory(void)
{
    return directory[0] ? directory : NULL;
}

void server_wake(void)
{
    if (wakeup >= 0)
        wakeup_send(wakeup);
}

void server_stop(void)
{
    if (listener < 0 || atomic_exchange(&ending, true))
        return;
    unlink(path);
    server_wake();
    for (int64_t deadline = clock_now() + FAREWELL_PATIENCE; running && clock_now() < deadline;)
        clock_sleep(100 * MICROSECOND);
}

void server_disown(void)
{
    for (size_t i = 0; i < CONNECTION_LIMIT; i++) {
        int socket = atomic_exchange(&inherited[i], 0) - 1;
        if (socket >= 0)
            close(socket);
    }
    if (listener >= 0)
        close(listener);
    listener = -1;
}
