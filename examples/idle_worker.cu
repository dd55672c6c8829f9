// idle: a worker thread launched a kernel, never synchronized, and waits for a lock that the main
// thread holds.
#include <pthread.h>

#include "example.cuh"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t launched;

__global__ void scale(float *values)
{
    values[threadIdx.x] *= 2.0f;
}

static void *work(void *values)
{
    scale<<<1, 64>>>(static_cast<float *>(values));
    pthread_barrier_wait(&launched);
    pthread_mutex_lock(&queue_lock);
    pthread_mutex_unlock(&queue_lock);
    return nullptr;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    pthread_t worker;
    pthread_barrier_init(&launched, nullptr, 2);
    pthread_mutex_lock(&queue_lock);
    CHECK(pthread_create(&worker, nullptr, work, example::device<float>(64)));
    pthread_barrier_wait(&launched);
    example::pause("ready");
    pthread_mutex_unlock(&queue_lock);
    pthread_join(worker, nullptr);
    return example::finish();
}
