#include "ctl/sources/ranks/gather.h"

#include <stdatomic.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "ctl/sources/ranks/relay.h"

enum {
    THREAD_LIMIT = 64
};

struct shares {
    atomic_size_t next;
    size_t count;
    void (*work)(size_t index, void *context);
    void *context;
};

static void *take_shares(void *argument)
{
    struct shares *shares = argument;
    for (size_t index; (index = shares->next++) < shares->count;)
        shares->work(index, shares->context);
    return NULL;
}

void gather_each(size_t count, size_t threads, void (*work)(size_t index, void *context),
                 void *context)
{
    struct shares shares = {.count = count, .work = work, .context = context};
    pthread_t helpers[THREAD_LIMIT];
    size_t started = 0;
    while (started + 1 < MINIMUM(count, threads) && started < THREAD_LIMIT &&
           pthread_create(&helpers[started], NULL, take_shares, &shares) == 0)
        started++;
    take_shares(&shares);
    while (started)
        pthread_join(helpers[--started], NULL);
}

void gather_relay(const struct buffer *message)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        id = (uint64_t)clock_wall() ^ (uint64_t)getpid() << 40;
    /* Open MPI reads standard output from a terminal, in pieces that can split a line in three,
     * which is beyond mending. It reads standard error from a pipe. */
    int output = isatty(STDOUT_FILENO) && !isatty(STDERR_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
    /* One message at a time, so that the reader holds few unfinished ones. */
    static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&writing);
    char line[RELAY_LINE_SIZE];
    for (size_t i = 0; i < relay_line_count(message->size); i++) {
        relay_line(id, message->data, message->size, i, line);
        if (!file_write_descriptor(output, line, sizeof line))
            return;
    }
}

void gather_note(const struct receiver *receiver, bool loss, const char *format, ...)
{
    SCOPED_FREE char *text = FORMATTED(format);
    receiver->note(receiver->context, text ? text : format, loss);
}
