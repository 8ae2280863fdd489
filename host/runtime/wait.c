/* wait.c: blocks a call until a descriptor is ready, the time comes, or the call is woken or stopped. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "runtime/internal.h"

enum { FDS_ON_STACK = 16, RETRY_MS = 10 };

void call_wake(struct call *call) {
    struct runner *runner = call->runner;
    call->woken = true;
    runner_wake(runner);
}

/* A socket that has hung up stays ready, so that of a call already stopped is left out. */
static bool minds_hangup(const struct call *call) {
    return call->hangup_socket >= 0 && call->stop <= CALL_ASKING;
}

static void notice_hangups(struct call *call) {
    for (; call; call = call->outer) {
        struct pollfd socket = {.fd = call->hangup_socket, .events = POLLRDHUP};
        if (minds_hangup(call) && poll(&socket, 1, 0) > 0)
            call_stop(call, CALL_CANCELLED);
    }
}

bool call_check(struct call *call) {
    notice_hangups(call);
    return stop_is_due(call) || call->stop != CALL_RUNNING;
}

static int poll_until(struct pollfd *fds, size_t count, struct instant until) {
    int64_t left_ns = until.ns - instant_now().ns;
    struct timespec span = instant_timespec((struct instant){left_ns > 0 ? left_ns : 0});
    return ppoll(fds, count, until.ns == INSTANT_NEVER.ns ? NULL : &span, NULL);
}

/* `all` starts with the caller's `count` descriptors, and has room for the call's own. Tells whether one of
 * the caller's is ready. */
static bool poll_once(struct call *call, struct pollfd *all, size_t count, int wake_fd,
                      struct instant until) {
    size_t total = count;
    all[total++] = (struct pollfd){.fd = wake_fd, .events = POLLIN};
    for (struct call *each = call; each; each = each->outer)
        if (minds_hangup(each))
            all[total++] = (struct pollfd){.fd = each->hangup_socket, .events = POLLRDHUP};
    int ready = poll_until(all, total, until);
    if (ready < 0 && errno != EINTR)
        poll_until(NULL, 0, instant_earlier(until, instant_after_ms(RETRY_MS)));
    if (ready <= 0)
        return false;
    eventfd_t wakes;
    if (all[count].revents)
        eventfd_read(wake_fd, &wakes);
    for (size_t i = count; i < total; i++) {
        ready -= all[i].revents != 0;
        if (i > count && all[i].revents)
            notice_hangups(call);
    }
    return ready > 0;
}

static enum wait_result poll_all(struct call *call, struct pollfd *all, size_t count, struct instant until,
                                 bool blocks) {
    int wake_fd = blocks ? runner_wake_fd() : -1;
    for (bool polled = false, ready = false;; polled = true) {
        if (stop_is_due(call))
            return WAIT_STOPPED;
        if (ready)
            return WAIT_READY;
        if (blocks && atomic_exchange(&call->woken, false))
            return WAIT_WOKEN;
        if (polled && instant_passed(until))
            return WAIT_ELAPSED;
        struct instant end = instant_earlier(until, call->deadline);
        if (wake_fd < 0) /* out of descriptors, so nobody can wake this thread */
            end = instant_earlier(end, instant_after_ms(RETRY_MS));
        ready = poll_once(call, all, count, wake_fd, end);
    }
}

static enum wait_result poll_copy(struct call *call, struct pollfd *fds, size_t count, struct instant until,
                                  bool blocks) {
    size_t room = count + 2;
    for (struct call *each = call->outer; each; each = each->outer)
        room++;
    struct pollfd on_stack[FDS_ON_STACK];
    struct pollfd *all = room <= FDS_ON_STACK ? on_stack : calloc(room, sizeof *all);
    if (!all) {
        call_stop(call, CALL_OVER_MEMORY);
        return WAIT_STOPPED;
    }
    for (size_t i = 0; i < count; i++)
        all[i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
    enum wait_result result = poll_all(call, all, count, until, blocks);
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all[i].revents;
    if (all != on_stack)
        free(all);
    return result;
}

static struct call *call_of(struct waiter *waiter) {
    return (struct call *)((char *)waiter - offsetof(struct call, waiter));
}

static struct instant announce_wait(struct waiter *waiter) {
    for (struct call *each = call_of(waiter); each && !this_runner.held; each = each->outer)
        if (each->events && each->events->before_wait)
            each->events->before_wait(each);
    struct call *call = call_of(waiter);
    return stop_is_known(call) ? INSTANT_PAST : call->deadline;
}

static enum wait_result poll_for_call(struct waiter *waiter, struct pollfd *fds, size_t count,
                                      struct instant until) {
    struct call *call = call_of(waiter);
    if (instant_passed(until) || stop_is_known(call))
        return poll_copy(call, fds, count, until, false);
    int paused = call_pause(call);
    announce_wait(waiter);
    enum wait_result result = poll_copy(call, fds, count, until, true);
    return call_resume(call, paused) ? result : WAIT_STOPPED;
}

static void wake_call(struct waiter *waiter) {
    call_wake(call_of(waiter));
}

const struct waiter CALL_WAITER = {poll_for_call, announce_wait, wake_call};
