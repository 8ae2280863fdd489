/* thread.h: starts the host's threads, and lets them wait for each other. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

/* Readies the process for thousands of threads. Call it before the first, when it takes no time. */
void thread_expect_many(void);

/* The thread has every signal blocked, so it takes none that is meant for the process, and a write to a
 * closed pipe or socket only fails. With a NULL `thread` it is detached. False if it could not start. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* The same for a thread that runs Lua: it has the signal mask of its starter, and a stack of this size. */
bool thread_start_with_stack(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *argument);

/* Waits for `condition`; false once `until` has passed. */
bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, struct instant until);
