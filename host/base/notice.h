/* notice.h: one thread's word to another, given once, that the work it waits for is done. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "base/waiter.h"

struct notice {
    struct waiter *waiter;
    _Atomic enum { NOTICE_OPEN, NOTICE_POLLED, NOTICE_GIVEN } stage;
    bool is_taken;
    sem_t given;
};

/* For the thread that will wait. `waiter` may be NULL. */
void notice_open(struct notice *notice, struct waiter *waiter);

/* Blocks until the notice is on its way; with no waiter, not at all. False if the waiter is stopped, which it
 * may hear of a tenth of a second late. */
bool notice_await(struct notice *notice);

/* Blocks until the notice is given, whatever the waiter says. Its memory may then go. */
void notice_close(struct notice *notice);

/* For any thread, which must not touch the notice afterwards. */
void notice_give(struct notice *notice);
