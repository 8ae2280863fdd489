/* waiter.h: lets blocking code end early when whoever it works for is cancelled or out of time. */
#pragma once

#include <poll.h>

#include "base/clock.h"

enum wait_result {
    WAIT_READY,   /* a descriptor has `revents` */
    WAIT_ELAPSED, /* `until` came */
    WAIT_WOKEN,   /* another thread asked for a look at shared state; it may be spurious */
    WAIT_STOPPED, /* give up: the work is no longer wanted */
};

struct waiter {
    enum wait_result (*poll)(struct waiter *waiter, struct pollfd *fds, size_t count, struct instant until);

    /* See waiter_announce. It may be NULL. */
    struct instant (*announce)(struct waiter *waiter);

    /* Makes the current or next poll give WAIT_WOKEN. Any thread may call. Only a notice needs it. */
    void (*wake)(struct waiter *waiter);
};

/* Waits for `fds`, of which there may be none. A NULL waiter is never stopped. With an `until` that has
 * passed it only asks whether to give up. */
enum wait_result waiter_poll(struct waiter *waiter, struct pollfd *fds, size_t count, struct instant until);

/* Call this before blocking in any other way, so that others take over the thread's work. It may itself
 * block. Gives the moment by which the thread must poll. */
struct instant waiter_announce(struct waiter *waiter);
