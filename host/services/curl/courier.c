/* courier.c: the threads that carry out callers' requests. The module's entry point.
 *
 * libcurl cannot share connections between threads, so calls share a thread instead. Under load it also finds
 * many requests and answers each time it runs. libcurl and poll both spend time on every connection that they
 * know of, so another courier starts when the others are full, or busy with a large response. */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/notice.h"
#include "base/thread.h"
#include "services/curl/decode.h"
#include "services/curl/run.h"

fetch_function fetch_with_curl;

/* How long a courier stays without work. The first is as long as libcurl would use an idle connection. */
enum { FIRST_STAYS_MS = 118000, OTHERS_STAY_MS = 5000 };

/* It lives on its caller's stack, and is the courier's until `done` is given. */
struct order {
    struct notice done;
    atomic_bool is_cancelled;
    struct order *prev, *next;
    struct run run;
};

struct courier {
    int bell;
    double stay_ms;
    struct agent *agent; /* it lasts while the courier is on the list */

    /* Guarded by `mutex`. Callers cancel their own bookings, so the bell lasts while they might ring it. */
    size_t booked_slots;
    bool has_left;
    struct order *inbox;
    struct courier *next;

    /* Its thread's own. */
    struct order *orders;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct courier *couriers; /* the oldest with room gets the work, so that the others can leave */

/* Threads do not follow a fork, which a script's C module may make. */
static void forget_couriers(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    couriers = NULL;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_couriers);
}

static void free_courier(struct courier *courier) {
    if (courier->bell >= 0)
        close(courier->bell);
    free(courier);
}

/* For a caller with its slots, and for the thread with none. The last frees the courier. */
static void let_go(struct courier *courier, size_t slots) {
    pthread_mutex_lock(&mutex);
    courier->booked_slots -= slots;
    courier->has_left |= !slots;
    bool is_last = courier->has_left && !courier->booked_slots;
    pthread_mutex_unlock(&mutex);
    if (is_last)
        free_courier(courier);
}

/* Gives the first deadline of the orders that remain. After a `failure` none does. */
static struct instant tend_orders(struct courier *courier, const char *failure) {
    struct instant now = instant_now();
    struct instant until = INSTANT_NEVER;
    struct order *rest = courier->orders;
    courier->orders = NULL;
    while (rest) {
        struct order *order = rest;
        rest = order->next;
        if (failure)
            run_fail(&order->run, "network", failure);
        else if (order->is_cancelled)
            run_fail(&order->run, "cancelled", "the call ended");
        if (run_tend(&order->run, courier->agent, now, &until))
            DL_APPEND(courier->orders, order);
        else
            notice_give(&order->done);
    }
    return until;
}

/* False if no more will come, because the courier is broken, or `is_due_to_leave` and found none. */
static bool empty_inbox(struct courier *courier, bool is_broken, bool is_due_to_leave) {
    pthread_mutex_lock(&mutex);
    bool leaves = is_broken || (is_due_to_leave && !courier->inbox);
    if (leaves)
        LL_DELETE(couriers, courier);
    DL_CONCAT(courier->orders, courier->inbox);
    courier->inbox = NULL;
    pthread_mutex_unlock(&mutex);
    return !leaves;
}

static void collect_verdicts(struct agent *agent) {
    CURLcode result = CURLE_OK;
    for (struct transfer *transfer; (transfer = agent_next_finished(agent, &result));)
        transfer_continue(transfer, result);
}

static void *work(void *data) {
    struct courier *courier = data;
    const char *failure = NULL;
    for (bool is_due_to_leave = false; empty_inbox(courier, failure != NULL, is_due_to_leave);) {
        struct instant until = tend_orders(courier, NULL);
        if (!courier->orders)
            until = instant_after_ms(courier->stay_ms);
        failure = agent_step(courier->agent, until);
        if (!failure)
            collect_verdicts(courier->agent);
        is_due_to_leave = !courier->orders && instant_passed(until);
    }
    tend_orders(courier, failure);
    agent_free(courier->agent);
    let_go(courier, 0);
    return NULL;
}

/* Hold the mutex. */
static struct courier *hire(void) {
    struct courier *courier = calloc(1, sizeof *courier);
    if (!courier)
        return NULL;
    courier->stay_ms = couriers ? OTHERS_STAY_MS : FIRST_STAYS_MS;
    courier->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    courier->agent = courier->bell < 0 ? NULL : agent_new(courier->bell);
    if (!courier->agent || !thread_start(NULL, work, courier)) {
        agent_free(courier->agent);
        free_courier(courier);
        return NULL;
    }
    LL_APPEND(couriers, courier);
    return courier;
}

static bool has_room(const struct courier *courier, size_t slots) {
    return courier->booked_slots + slots <= AGENT_MAX_TRANSFERS && !agent_has_large(courier->agent);
}

static struct courier *book(struct order *order) {
    pthread_mutex_lock(&mutex);
    struct courier *courier = couriers;
    while (courier && !has_room(courier, order->run.slots))
        courier = courier->next;
    if (!courier)
        courier = hire();
    bool is_first = courier && !courier->inbox;
    if (courier) {
        courier->booked_slots += order->run.slots;
        DL_APPEND(courier->inbox, order);
    }
    pthread_mutex_unlock(&mutex);
    if (is_first)
        eventfd_write(courier->bell, 1);
    return courier;
}

void fetch_with_curl(struct fetch *fetches, size_t count, struct arena *arena, struct waiter *waiter) {
    if (!count)
        return;
    struct order order;
    notice_open(&order.done, waiter);
    atomic_init(&order.is_cancelled, false);
    run_prepare(&order.run, fetches, count, arena);
    struct courier *courier = book(&order);
    if (!courier) {
        run_fail(&order.run, "network", "out of memory, descriptors or threads");
        notice_give(&order.done);
    } else if (!notice_await(&order.done)) {
        order.is_cancelled = true;
        eventfd_write(courier->bell, 1);
    }
    notice_close(&order.done);
    if (courier)
        let_go(courier, order.run.slots);
    for (size_t i = 0; i < count; i++)
        decode_response(&fetches[i], arena, waiter);
}
