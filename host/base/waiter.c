/* waiter.c: waiting on behalf of someone, or of nobody. */
#include "base/waiter.h"

enum wait_result waiter_poll(struct waiter *waiter, struct pollfd *fds, size_t count, struct instant until) {
    if (waiter)
        return waiter->poll(waiter, fds, count, until);
    int ready = poll(fds, count, instant_ms_left(until));
    if (ready < 0)
        return WAIT_WOKEN;
    return ready ? WAIT_READY : WAIT_ELAPSED;
}

struct instant waiter_announce(struct waiter *waiter) {
    return waiter && waiter->announce ? waiter->announce(waiter) : INSTANT_NEVER;
}
