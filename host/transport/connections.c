/* connections.c: the places that HTTP connections take. */
#include "transport/connections.h"

#include <arpa/inet.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "base/thread.h"
#include "transport/service.h"
#include "transport/turns.h"

enum {
    IDLE_GRACE_MS = 250,       /* a client that pauses for less is at work, and keeps its place */
    RECEIVING_GRACE_MS = 2000, /* the same, in the middle of a body */
    ADMIT_WAIT_MS = 400,       /* long enough for a connection that has just gone idle to use up its grace */
    SHED_WAIT_MS = 2000,
    KEEP_ALIVE_MS = 75000, /* proxies keep theirs for 60 s, and should be the ones to close */
    CROWDED_MS = 1000,     /* how long a refusal is remembered */
    RECHECK_MS = 20,       /* requests begin and end without the mutex, so waiters have to look again */
};

struct parked_worker {
    sem_t called;
    struct parked_worker *next;
};

static struct {
    struct connection *all;
    int64_t places;
    struct connection_counts *counts;
    _Atomic int64_t crowded_until_ns;
    atomic_bool draining;

    pthread_mutex_t mutex; /* guards what follows, and keeps a socket open while it is being shed */
    pthread_cond_t released;
    struct connection *vacant;
    struct parked_worker *parked;
    int64_t workers_owed; /* sockets admitted while no worker was parked */
    int64_t workers_lost;
} table = {.mutex = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};

bool connections_open(int64_t places, struct connection_counts *counts) {
    table.all = calloc((size_t)places, sizeof *table.all);
    table.places = places;
    table.counts = counts;
    for (int64_t i = places - 1; table.all && i >= 0; i--) {
        table.all[i].next = table.vacant;
        table.vacant = &table.all[i];
    }
    return table.all != NULL;
}

bool connection_advance(struct connection *connection, enum connection_phase from, enum connection_phase to) {
    if (to != CONNECTION_SERVING)
        atomic_store_explicit(&connection->phase_began_ns, instant_now().ns, memory_order_relaxed);
    return atomic_compare_exchange_strong(&connection->phase, &from, to);
}

static bool has_waited(struct connection *connection, enum connection_phase phase, int64_t ms,
                       struct instant now) {
    return connection->phase == phase &&
           instant_plus_ms((struct instant){connection->phase_began_ns}, (double)ms).ns <= now.ns;
}

/* Leaves alone a connection with input waiting: there it is the worker who is slow. */
static bool shed(struct connection *connection, enum connection_phase phase) {
    int waiting = 0;
    if (ioctl(connection->socket, FIONREAD, &waiting) == 0 && waiting > 0)
        return false;
    if (!connection_advance(connection, phase, CONNECTION_SHED))
        return false;
    shutdown(connection->socket, SHUT_RD);
    table.counts->shed_total++;
    return true;
}

static bool shed_longest_waiting(enum connection_phase phase, int64_t grace_ms) {
    struct instant now = instant_now();
    struct connection *longest = NULL;
    for (struct connection *each = table.all; each < table.all + table.places; each++)
        if (has_waited(each, phase, grace_ms, now) &&
            (!longest || each->phase_began_ns < longest->phase_began_ns))
            longest = each;
    return longest && shed(longest, phase);
}

static void shed_all(enum connection_phase phase, int64_t ms) {
    struct instant now = instant_now();
    for (struct connection *each = table.all; each < table.all + table.places; each++)
        if (has_waited(each, phase, ms, now))
            shed(each, phase);
}

void connections_shed_slow(int64_t timeout_ms) {
    pthread_mutex_lock(&table.mutex);
    shed_all(CONNECTION_RECEIVING, timeout_ms);
    struct instant now = instant_now();
    for (struct connection *each = table.all; each < table.all + table.places; each++)
        if (has_waited(each, CONNECTION_IDLE, each->has_spoken ? KEEP_ALIVE_MS : timeout_ms, now))
            shed(each, CONNECTION_IDLE);
    pthread_mutex_unlock(&table.mutex);
}

static bool is_crowded(void) {
    int64_t until_ns = table.crowded_until_ns;
    return until_ns && !instant_passed((struct instant){until_ns});
}

bool connections_should_close(void) {
    return table.draining || is_crowded();
}

static bool has_vacancy(void) {
    return table.counts->open < table.places - table.workers_lost;
}

/* Only the first of a crowd is waited for; otherwise the backlog would be refused at a crawl. */
static void make_room(void) {
    struct instant until = instant_after_ms(is_crowded() ? 0 : ADMIT_WAIT_MS);
    bool has_shed = false;
    while (!has_vacancy()) {
        if (!has_shed && (shed_longest_waiting(CONNECTION_IDLE, IDLE_GRACE_MS) ||
                          shed_longest_waiting(CONNECTION_RECEIVING, RECEIVING_GRACE_MS))) {
            has_shed = true;
            until = instant_after_ms(SHED_WAIT_MS);
        }
        if (instant_passed(until))
            return;
        thread_wait(&table.released, &table.mutex, instant_after_ms(RECHECK_MS));
    }
}

static void call_worker(void) {
    struct parked_worker *worker = table.parked;
    if (worker) {
        table.parked = worker->next;
        sem_post(&worker->called);
    } else {
        table.workers_owed++;
    }
}

static void note_refusal(void) {
    if (!connections_should_close())
        log_printf(LOG_LEVEL_WARNING,
                   "all %lld connections are in use, so new ones get 503; see --max-connections",
                   (long long)table.places);
    table.crowded_until_ns = instant_after_ms(CROWDED_MS).ns;
    table.counts->refused_total++;
}

static bool move_in(struct connection *connection, int socket, const struct sockaddr_in *peer) {
    connection->socket = socket;
    connection->unread_input = false;
    connection->has_spoken = false;
    inet_ntop(AF_INET, &peer->sin_addr, connection->peer_address, sizeof connection->peer_address);
    connection_advance(connection, CONNECTION_VACANT, CONNECTION_IDLE);
    bool watched = turns_add(connection);
    if (watched)
        table.vacant = connection->next;
    else
        connection->phase = CONNECTION_VACANT;
    return watched;
}

bool connections_admit(int socket, const struct sockaddr_in *peer) {
    pthread_mutex_lock(&table.mutex);
    make_room();
    bool admitted = !table.draining && has_vacancy() && move_in(table.vacant, socket, peer);
    if (admitted) {
        table.counts->open++;
        table.counts->accepted_total++;
        call_worker();
    } else {
        note_refusal();
    }
    pthread_mutex_unlock(&table.mutex);
    return admitted;
}

void connections_await_socket(void) {
    struct parked_worker self;
    sem_init(&self.called, 0, 0);
    pthread_mutex_lock(&table.mutex);
    self.next = table.parked;
    table.parked = &self;
    if (table.workers_owed) {
        table.workers_owed--;
        call_worker();
    }
    pthread_mutex_unlock(&table.mutex);
    while (sem_wait(&self.called) != 0)
        continue;
    sem_destroy(&self.called);
} // NOLINT(clang-analyzer-core.StackAddressEscape): whoever posts `called` has unlinked `self`

void connections_lose_worker(void) {
    pthread_mutex_lock(&table.mutex);
    table.workers_lost++;
    call_worker();
    pthread_mutex_unlock(&table.mutex);
    log_printf(LOG_LEVEL_ERROR,
               "memory ran out as a worker started; until a restart there is one connection fewer");
}

void connection_abandon(struct connection *connection) {
    connection->phase = CONNECTION_ABANDONED;
    shutdown(connection->socket, SHUT_WR);
}

void connection_release(struct connection *connection) {
    buffer_free(&connection->unsent);
    pthread_mutex_lock(&table.mutex);
    connection->phase = CONNECTION_VACANT;
    connection->next = table.vacant;
    table.vacant = connection;
    table.counts->open--;
    pthread_cond_broadcast(&table.released);
    pthread_mutex_unlock(&table.mutex);
}

bool connections_add_stream(void) {
    if (++table.counts->streams <= service_stream_share(table.places))
        return true;
    connections_remove_stream();
    return false;
}

void connections_remove_stream(void) {
    table.counts->streams--;
}

bool connections_drain(struct instant until, int64_t idle_ms, bool *stuck) {
    pthread_mutex_lock(&table.mutex);
    table.draining = true;
    int64_t unanswered = 0;
    for (;;) {
        shed_all(CONNECTION_IDLE, idle_ms);
        unanswered = table.counts->open;
        for (struct connection *each = table.all; each < table.all + table.places; each++)
            unanswered -= each->phase == CONNECTION_ABANDONED;
        if (!unanswered || instant_passed(until))
            break;
        thread_wait(&table.released, &table.mutex, instant_after_ms(RECHECK_MS));
    }
    *stuck = unanswered < table.counts->open;
    pthread_mutex_unlock(&table.mutex);
    return unanswered == 0;
}
