/* turns.c: which of civetweb's workers reads which connection next. */
#include "transport/turns.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "base/clock.h"
#include "transport/unsent.h"

/* A worker that computes, or blocks where the transport cannot see it, keeps the others waiting this long. */
enum { STALL_MS = 2, BATCH = 64 };

/* Unsent answers leave once the first of their requests was taken this long ago. */
static const double BURST_MS = 0.3;

/* When calls that waited are answered this close together, more of them are probably ready to run. */
static const double CROWD_MS = 0.1;

/* Workers never end, so a bell that is rung late is still there, and only makes its owner look once more. */
struct sleeper {
    sem_t bell;
    bool has_bell;
    bool called;
    struct sleeper *next;
};

static struct {
    pthread_mutex_t mutex;
    int epoll;
    int cores;
    int running;    /* workers that have a turn */
    uint64_t round; /* a turn counts only in the round that it was taken in */
    uint64_t taken; /* connections so far */
    bool polling;   /* a worker is in epoll_wait, and so will notice new requests */
    int waking;     /* workers that were called and have not looked yet */
    struct connection *ready;
    atomic_int ready_count;
    struct connection *answered; /* those with an unsent answer */
    int answered_count;
    struct instant burst_due;
    bool gathering;                 /* a worker has let a crowd go first, and will be back for its answers */
    _Atomic int64_t last_return_ns; /* when a call that had waited was last answered */
    struct sleeper *sleepers;       /* the last in is the first out, since its stack is still in the cache */
    struct sleeper *lookout;        /* wakes by itself to see whether those who run have stalled */
} turns = {.mutex = PTHREAD_MUTEX_INITIALIZER, .round = 1};

static _Thread_local uint64_t own_round;
static _Thread_local struct instant own_start; /* when this worker took its connection */
static _Thread_local bool is_in_crowd;
static _Thread_local struct sleeper self;

bool turns_open(void) {
    cpu_set_t cores;
    turns.cores = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    turns.epoll = epoll_create1(EPOLL_CLOEXEC);
    return turns.epoll >= 0;
}

bool turns_add(struct connection *connection) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data.ptr = connection};
    pthread_mutex_lock(&turns.mutex);
    bool added = epoll_ctl(turns.epoll, EPOLL_CTL_ADD, connection->socket, &event) == 0;
    connection->turn = (struct connection_turn){.is_free = added};
    pthread_mutex_unlock(&turns.mutex);
    return added;
}

/* It stays taken, so that news of it which is already on its way leads nowhere. */
void turns_remove(struct connection *connection) {
    epoll_ctl(turns.epoll, EPOLL_CTL_DEL, connection->socket, NULL);
    turns_step_aside();
}

/* Read without the mutex, as a hint. */
static void count_ready(int change) {
    atomic_store_explicit(&turns.ready_count, turns.ready_count + change, memory_order_relaxed);
}

static bool returns_in_crowd(void) {
    own_start = instant_now();
    struct instant last = {atomic_exchange(&turns.last_return_ns, own_start.ns)};
    return own_start.ns < instant_plus_ms(last, CROWD_MS).ns;
}

bool turns_are_busy(void) {
    is_in_crowd = !own_round && returns_in_crowd();
    return is_in_crowd || atomic_load_explicit(&turns.ready_count, memory_order_relaxed) > 0;
}

static void make_ready(struct connection *connection) {
    connection->turn.is_free = connection->turn.has_news = false;
    DL_APPEND2(turns.ready, connection, turn.prev, turn.next);
    count_ready(1);
}

/* epoll tells of each arrival once, and of an end that came with the last bytes not again. */
static void set_free(struct connection *connection) {
    struct connection_turn *turn = &connection->turn;
    bool has_more = turn->has_news || connection->unsent.length;
    turn->is_free = true;
    if (has_more || turn->has_ended)
        make_ready(connection);
    turn->has_ended &= has_more;
}

static void hand_back(struct connection *connection, bool drained) {
    connection->turn.has_news |= !drained;
    if (!connection->unsent.length) {
        set_free(connection);
        return;
    }
    if (!turns.answered_count++)
        turns.burst_due = instant_plus_ms(own_start, BURST_MS);
    DL_APPEND2(turns.answered, connection, turn.prev, turn.next);
}

/* Answers wait only while more work than theirs is queued, so that clients and server both stay busy; and
 * only while someone is sure to send them: a gatherer, or a lookout, which there need not be beside a worker
 * that polls. */
static bool is_burst_due(struct instant now) {
    bool may_wait = turns.gathering || (turns.answered_count <= turns.ready_count && !turns.polling);
    return turns.answered && (!may_wait || now.ns >= turns.burst_due.ns);
}

/* What a socket does not take is left to the next worker that has its connection. */
static void send_burst(void) {
    struct connection *burst = turns.answered;
    turns.answered = NULL;
    turns.answered_count = 0;
    pthread_mutex_unlock(&turns.mutex);
    for (struct connection *each = burst; each; each = each->turn.next)
        unsent_offer(each);
    pthread_mutex_lock(&turns.mutex);
    while (burst) {
        struct connection *next = burst->turn.next;
        set_free(burst);
        burst = next;
    }
}

/* A worker in epoll_wait does not see what another has made ready, so its turn must not stand in the way. */
static bool has_room(void) {
    return turns.running - (turns.polling && turns.ready) < turns.cores;
}

/* Chooses someone to take the next connection, or else to watch over those who should. */
static struct sleeper *choose_help(void) {
    if (turns.waking || (turns.polling && !(has_room() && turns.ready)) || (!has_room() && turns.lookout))
        return NULL;
    struct sleeper *sleeper = turns.sleepers ? turns.sleepers : turns.lookout;
    if (!sleeper)
        return NULL;
    if (sleeper == turns.sleepers)
        turns.sleepers = sleeper->next;
    sleeper->called = true;
    turns.waking++;
    return sleeper;
}

/* The bell rings after the unlock, or the woken thread would run straight into the mutex. */
static void call_for_help_and_unlock(void) {
    struct sleeper *sleeper = choose_help();
    pthread_mutex_unlock(&turns.mutex);
    if (sleeper)
        sem_post(&sleeper->bell);
}

static void sleep_until(struct instant until) {
    struct timespec moment = instant_timespec(until);
    while (!self.called && !instant_passed(until)) {
        pthread_mutex_unlock(&turns.mutex);
        if (until.ns == INSTANT_NEVER.ns)
            sem_wait(&self.bell);
        else
            sem_clockwait(&self.bell, CLOCK_MONOTONIC, &moment);
        pthread_mutex_lock(&turns.mutex);
    }
}

static void look_out(void) {
    turns.lookout = &self;
    uint64_t seen = 0;
    do {
        seen = turns.taken;
        sleep_until(instant_after_ms(STALL_MS));
    } while (!self.called && !turns.polling && turns.taken != seen);
    turns.lookout = NULL;
    if (!self.called && !turns.polling) {
        turns.round++;
        turns.running = 0;
    }
}

static void stand_by(void) {
    if (!self.has_bell)
        self.has_bell = sem_init(&self.bell, 0, 0) == 0;
    if (!turns.polling && !turns.lookout) {
        look_out();
    } else {
        LL_PREPEND(turns.sleepers, &self);
        sleep_until(INSTANT_NEVER);
    }
    turns.waking -= self.called;
    self.called = false;
}

static void gather_ready(void) {
    struct epoll_event events[BATCH];
    turns.polling = true;
    pthread_mutex_unlock(&turns.mutex);
    int count = epoll_wait(turns.epoll, events, BATCH, -1);
    pthread_mutex_lock(&turns.mutex);
    turns.polling = false;
    for (int i = 0; i < count; i++) {
        struct connection *connection = events[i].data.ptr;
        connection->turn.has_ended |= events[i].events != EPOLLIN;
        connection->turn.has_news = true;
        if (connection->turn.is_free)
            make_ready(connection);
    }
}

static void give_turn_up(void) {
    turns.running -= own_round == turns.round;
    own_round = 0;
}

/* Only the kernel knows which workers' waits have ended. Yielding lets them add their answers first. */
static void gather_answers(void) {
    turns.gathering = true;
    pthread_mutex_unlock(&turns.mutex);
    sched_yield();
    pthread_mutex_lock(&turns.mutex);
    turns.gathering = false;
}

struct connection *turns_take(struct connection *last, bool drained) {
    pthread_mutex_lock(&turns.mutex);
    if (last)
        hand_back(last, drained);
    if (is_in_crowd && turns.answered && !turns.gathering && !turns.ready)
        gather_answers();
    is_in_crowd = false;
    for (;;) {
        own_start = instant_now();
        if (is_burst_due(own_start)) {
            send_burst();
            continue;
        }
        if (own_round != turns.round && has_room()) {
            own_round = turns.round;
            turns.running++;
        }
        bool has_turn = own_round == turns.round;
        if (has_turn && turns.ready)
            break;
        if (has_turn && !turns.polling) {
            gather_ready();
            if (turns.running > turns.cores)
                give_turn_up();
        } else {
            give_turn_up();
            stand_by();
        }
    }
    struct connection *connection = turns.ready;
    DL_DELETE2(turns.ready, connection, turn.prev, turn.next);
    count_ready(-1);
    turns.taken++;
    call_for_help_and_unlock();
    return connection;
}

void turns_step_aside(void) {
    if (!own_round)
        return;
    pthread_mutex_lock(&turns.mutex);
    give_turn_up();
    call_for_help_and_unlock();
}
