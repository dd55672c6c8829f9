#include "tests/standin/model.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>

struct model model = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

void *model_create(enum object_kind kind, size_t size)
{
    struct object *object = must(calloc(1, size));
    object->kind = kind;
    must(vector_append(&model.objects[kind], object));
    return object;
}

bool model_is(const void *handle, enum object_kind kind)
{
    const struct object *object = handle;
    return object && object->kind == kind && !object->destroyed;
}

uint32_t model_thread(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

void model_wait(void)
{
    pthread_cond_wait(&model.changed, &model.lock);
}

void model_changed(void)
{
    pthread_cond_broadcast(&model.changed);
}

void model_spawn(void *(*body)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        misuse("cannot start a thread");
    pthread_setname_np(thread, "standin");
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("stand-in driver: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}
