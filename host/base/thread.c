/* thread.c: starts the host's threads, and lets them wait for each other. */
#include "base/thread.h"

#include <signal.h>
#include <sys/prctl.h>

/* From 6.17 Linux sizes a process's table of sleeping threads by its cores, so that waking one would mean a
 * search through hundreds. With no slots of its own the process uses the system's table, as on older kernels.
 */
void thread_expect_many(void) {
    enum { FUTEX_HASH = 78, SET_SLOTS = 1 };
    prctl(FUTEX_HASH, (unsigned long)SET_SLOTS, 0UL, 0UL, 0UL);
}

/* A `stack_bytes` of 0 leaves the system's default. */
bool thread_start_with_stack(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_t detached;
    pthread_attr_init(&attributes);
    if (stack_bytes)
        pthread_attr_setstacksize(&attributes, stack_bytes);
    if (!thread)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    bool started = pthread_create(thread ? thread : &detached, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = thread_start_with_stack(thread, 0, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, struct instant until) {
    struct timespec moment = instant_timespec(until);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &moment) == 0;
}
