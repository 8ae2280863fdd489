/* bus.c: one thread that hears the other replicas, and one that sends what was posted.
 *
 * A message travels behind its sender's random id, by which a replica knows its own. */
#include "services/bus.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "services/digest.h"
#include "services/store_backend.h"

enum { ORIGIN_BYTES = 16, MAX_QUEUE_BYTES = 4 << 20, FIRST_WAIT_MS = 500, RETRY_MS = 200 };

static pthread_once_t identified = PTHREAD_ONCE_INIT;
static char origin[ORIGIN_BYTES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_bool closing;

static struct {
    pthread_t thread;
    bool started;
    struct buffer queue; /* each message behind its size_t length */
    size_t dropped;
} sender;

static struct {
    pthread_t thread;
    bool started;
    bool settled; /* the first try to subscribe is over */
    bool lost;    /* the listening thread's alone */
    int stop_fd;
    void (*hear)(struct slice message);
} listener;

static void choose_origin(void) {
    digest_fill_random(origin, sizeof origin);
}

static struct slice own_origin(void) {
    pthread_once(&identified, choose_origin);
    return (struct slice){origin, sizeof origin};
}

bool bus_send(struct slice message, struct waiter *waiter, struct buffer *error) {
    if (!store_is_shared())
        return true;
    const struct store_backend *backend = store_backend(error);
    if (!backend)
        return false;
    struct store_access access = {STORE_HOST, waiter, error};
    struct buffer framed = {0};
    buffer_add(&framed, own_origin());
    buffer_add(&framed, message);
    if (framed.failed)
        store_fail(access, "out of memory");
    bool sent = !framed.failed && backend->publish(access, buffer_slice(&framed));
    buffer_free(&framed);
    return sent;
}

/* After one failure the rest is dropped untried, since each try could take seconds. */
static void send_batch(struct slice batch, size_t dropped) {
    struct buffer error = {0};
    bool failed = false;
    while (batch.length) {
        size_t length;
        memcpy(&length, batch.data, sizeof length);
        batch = slice_from(batch, sizeof length);
        failed = failed || !bus_send(slice_head(batch, length), NULL, &error);
        dropped += failed;
        batch = slice_from(batch, length);
    }
    if (dropped)
        log_printf(LOG_LEVEL_WARNING, "%zu messages did not reach the other replicas: %s", dropped,
                   failed ? buffer_string(&error) : "they came faster than Redis took them");
    buffer_free(&error);
}

static void *run_sender(void *unused) {
    pthread_mutex_lock(&lock);
    while (!closing || sender.queue.length) {
        if (!sender.queue.length && !sender.dropped) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        struct buffer batch = sender.queue;
        size_t dropped = sender.dropped;
        sender.queue = (struct buffer){0};
        sender.dropped = 0;
        pthread_mutex_unlock(&lock);
        send_batch(buffer_slice(&batch), dropped);
        buffer_free(&batch);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

void bus_post(struct slice message) {
    if (!store_is_shared())
        return;
    pthread_mutex_lock(&lock);
    if (!sender.started && !closing)
        sender.started = thread_start(&sender.thread, run_sender, NULL);
    if (sender.queue.length < MAX_QUEUE_BYTES &&
        buffer_reserve(&sender.queue, sizeof message.length + message.length)) {
        buffer_add(&sender.queue, (struct slice){(char *)&message.length, sizeof message.length});
        buffer_add(&sender.queue, message);
    } else {
        sender.dropped++;
    }
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* Waits for one descriptor or none, unless the bus closes. */
static enum wait_result poll_until_closed(struct waiter *waiter, struct pollfd *fds, size_t count,
                                          struct instant until) {
    (void)waiter;
    struct pollfd both[2] = {{.fd = listener.stop_fd, .events = POLLIN}, {.fd = -1}};
    if (count)
        both[1] = fds[0];
    enum wait_result result = waiter_poll(NULL, both, COUNT_OF(both), until);
    if (count)
        fds[0] = both[1];
    return closing ? WAIT_STOPPED : result;
}

static void settle(void) {
    pthread_mutex_lock(&lock);
    listener.settled = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void on_subscribed(void) {
    if (listener.lost) {
        listener.hear(SLICE_NONE);
        log_printf(LOG_LEVEL_INFO, "hearing the other replicas again");
    }
    listener.lost = false;
    settle();
}

static void on_message(struct slice framed) {
    if (framed.length >= ORIGIN_BYTES && !slice_starts_with(framed, own_origin()))
        listener.hear(slice_from(framed, ORIGIN_BYTES));
}

static void *run_listener(void *unused) {
    static const struct store_listener EVENTS = {on_subscribed, on_message};
    struct waiter waiter = {.poll = poll_until_closed};
    do {
        struct buffer error = {0};
        const struct store_backend *backend = store_backend(&error);
        if (backend)
            backend->subscribe((struct store_access){STORE_HOST, &waiter, &error}, &EVENTS);
        if (!listener.lost && !closing)
            log_printf(LOG_LEVEL_WARNING, "cannot hear the other replicas, and will keep trying: %s",
                       buffer_string(&error));
        buffer_free(&error);
        listener.lost = true;
        settle();
    } while (waiter_poll(&waiter, NULL, 0, instant_after_ms(RETRY_MS)) != WAIT_STOPPED);
    return unused;
}

void bus_listen(void (*hear)(struct slice message)) {
    if (!store_is_shared())
        return;
    struct instant until = instant_after_ms(FIRST_WAIT_MS);
    pthread_mutex_lock(&lock);
    if (!listener.started && !closing) {
        listener.hear = hear;
        listener.stop_fd = eventfd(0, EFD_CLOEXEC);
        listener.started = listener.stop_fd >= 0 && thread_start(&listener.thread, run_listener, NULL);
        if (!listener.started)
            log_printf(LOG_LEVEL_ERROR, "cannot hear the other replicas: out of threads or descriptors");
    }
    while (listener.started && !listener.settled)
        if (!thread_wait(&changed, &lock, until))
            break;
    pthread_mutex_unlock(&lock);
}

void bus_close(void) {
    pthread_mutex_lock(&lock);
    bool sending = sender.started && !closing;
    bool listening = listener.started && !closing;
    closing = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    if (listening) {
        eventfd_write(listener.stop_fd, 1);
        pthread_join(listener.thread, NULL);
        close(listener.stop_fd);
    }
    if (sending)
        pthread_join(sender.thread, NULL);
}
