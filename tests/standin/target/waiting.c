/* Commands that put a thread in each of the states that the attach rule tells apart. */
#include <err.h>
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    WORD_LIMIT = 32
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t unparked = PTHREAD_COND_INITIALIZER;
static uint64_t parks;
static uint64_t unparks;

static _Atomic bool has_hung;

static int sleep_for(struct request *request)
{
    struct timespec left = clock_timespec((int64_t)script_number(request, "ms", 0) * MILLISECOND);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
    return 0;
}

static int park(struct request *request)
{
    (void)request;
    LOCKED(&lock);
    for (uint64_t turn = ++parks; unparks < turn;)
        pthread_cond_wait(&unparked, &lock);
    return 0;
}

static int unpark(struct request *request)
{
    (void)request;
    LOCKED(&lock);
    unparks++;
    return pthread_cond_broadcast(&unparked);
}

static int count_parked(struct request *request)
{
    LOCKED(&lock);
    request->answer = parks - MINIMUM(parks, unparks);
    return 0;
}

static void start_thread(void *(*body)(void *), void *argument, const char *name)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    pthread_setname_np(thread, name);
    pthread_detach(thread);
}

struct hang {
    struct request request;
    int status;
    uint64_t earlier_synchronizations;
    _Atomic bool queued; /* the thread touches none of this afterwards */
};

static void *queue_and_synchronize(void *argument)
{
    struct hang *hang = argument;
    void *context = scene.context;
    int status = CU(cuCtxSetCurrent, WORD(context)) ?: script_run(&hang->request);
    hang->status = status;
    hang->earlier_synchronizations = LEVER(standin_count)("cuCtxSynchronize");
    hang->queued = true;
    if (!status)
        CU(cuCtxSynchronize, WORD(context));
    return NULL;
}

static int hang(struct request *request)
{
    char *words[WORD_LIMIT + 2] = {"repeat", "1"};
    for (size_t index = 1; request->words[index]; index++)
        words[index + 1] = request->words[index];
    struct hang hang = {.request.words = words};
    start_thread(queue_and_synchronize, &hang, "hung");
    while (!hang.queued || (!hang.status && LEVER(standin_count)("cuCtxSynchronize") ==
                                                hang.earlier_synchronizations))
        clock_sleep(MILLISECOND);
    has_hung = true;
    return hang.status;
}

static struct {
    bool started;
    sem_t wanted;
    sem_t done;
    char **line;
    size_t *capacity;
    bool got_line;
} reader;

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *read_lines(void *unused)
{
    for (;;) {
        take(&reader.wanted);
        reader.got_line = getline(reader.line, reader.capacity, stdin) > 0;
        sem_post(&reader.done);
    }
    return unused;
}

/* After a `hang` another thread reads, so that this one is parked whatever it has queued. */
bool script_read_line(char **line, size_t *capacity)
{
    if (!has_hung)
        return getline(line, capacity, stdin) > 0;
    if (!reader.started) {
        reader.started = true;
        sem_init(&reader.wanted, 0, 0);
        sem_init(&reader.done, 0, 0);
        start_thread(read_lines, NULL, "reader");
    }
    reader.line = line;
    reader.capacity = capacity;
    sem_post(&reader.wanted);
    take(&reader.done);
    return reader.got_line;
}

const struct verb waiting_verbs[] = {
    {"sleep", sleep_for},     {"park", park}, {"unpark", unpark},
    {"parked", count_parked}, {"hang", hang}, {0},
};
