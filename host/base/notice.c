/* notice.c: one thread's word to another that the work it waits for is done. */
#include "base/notice.h"

/* A semaphore costs a fraction of a waiter's poll, but hears of no stop, so it serves for a short wait only.
 */
enum { DEAF_MS = 100 };

void notice_open(struct notice *notice, struct waiter *waiter) {
    *notice = (struct notice){.waiter = waiter};
    sem_init(&notice->given, 0, 0);
}

bool notice_await(struct notice *notice) {
    struct waiter *waiter = notice->waiter;
    if (!waiter)
        return true;
    struct instant latest = waiter_announce(waiter);
    struct timespec until = instant_timespec(instant_earlier(latest, instant_after_ms(DEAF_MS)));
    notice->is_taken = sem_clockwait(&notice->given, CLOCK_MONOTONIC, &until) == 0;
    /* It polls at least once, or a run of short waits would never learn of a stop. */
    for (bool is_given = atomic_exchange(&notice->stage, NOTICE_POLLED) == NOTICE_GIVEN;;
         is_given = notice->stage == NOTICE_GIVEN) {
        if (waiter_poll(waiter, NULL, 0, is_given ? INSTANT_PAST : INSTANT_NEVER) == WAIT_STOPPED)
            return false;
        if (is_given)
            return true;
    }
}

void notice_close(struct notice *notice) {
    while (!notice->is_taken)
        notice->is_taken = sem_wait(&notice->given) == 0;
    sem_destroy(&notice->given);
}

/* The post comes last, since it lets the notice and its waiter go. */
void notice_give(struct notice *notice) {
    if (atomic_exchange(&notice->stage, NOTICE_GIVEN) == NOTICE_POLLED)
        notice->waiter->wake(notice->waiter);
    sem_post(&notice->given);
}
