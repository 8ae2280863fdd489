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

    /* Only a waiter that is given to a notice needs the rest. */

    /* Says that its thread is about to block outside `poll`. Gives the moment by which it must poll. */
    struct instant (*announce)(struct waiter *waiter);

    /* Makes the current or next poll give WAIT_WOKEN. Any thread may call. */
    void (*wake)(struct waiter *waiter);
};

/* Waits for `fds`, of which there may be none. A NULL waiter is never stopped. With an `until` that has
 * passed it only asks whether to give up. */
enum wait_result waiter_poll(struct waiter *waiter, struct pollfd *fds, size_t count, struct instant until);
