/* For each line of input, prints the mean processor time of a launch on the null driver, in
 * picoseconds, while as many threads as the argument says launch on a stream each. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/bench/null_driver.h"

enum {
    LAUNCHES = 200000,
    MAX_THREADS = 64,
};

struct worker {
    pthread_t thread;
    void *stream;
    int64_t nanoseconds;
};

static pthread_barrier_t turn;

static int64_t thread_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void *work(void *argument)
{
    static int kernel;
    struct worker *worker = argument;
    for (;;) {
        pthread_barrier_wait(&turn);
        int64_t started = thread_time();
        for (int launch = 0; launch < LAUNCHES; launch++) {
            cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, worker->stream, NULL, NULL);
        }
        worker->nanoseconds = thread_time() - started;
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[MAX_THREADS];
    long threads = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS) {
        fprintf(stderr, "Usage: null_launches THREADS (1 to %d)\n", MAX_THREADS);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    cuInit(0);
    pthread_barrier_init(&turn, NULL, (unsigned)threads + 1);
    for (struct worker *worker = workers; worker < workers + threads; worker++) {
        cuStreamCreate(&worker->stream, 1);
        if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
            return 1;
        }
    }
    puts("ready");
    for (int batch = 0; getchar() != EOF; batch++) {
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        long long total = 0;
        for (long index = 0; index < threads; index++) {
            total += workers[index].nanoseconds;
        }
        printf("batch %d: %lld\n", batch, total * 1000 / (threads * LAUNCHES));
    }
    return 0;
}
