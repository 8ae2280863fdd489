/* connections.h: the places that HTTP connections take, one for each of civetweb's workers: who gets one, and
 * who loses it. Any thread may call. */
#pragma once

#include <netinet/in.h>

#include "base/clock.h"
#include "protocol/serve.h"

enum connection_phase {
    CONNECTION_VACANT,
    CONNECTION_IDLE,      /* waiting for the head of a request */
    CONNECTION_RECEIVING, /* waiting for a piece of its body */
    CONNECTION_SERVING,
    CONNECTION_SHED,      /* told to go: reads find the end of the input, and no request may start */
    CONNECTION_ABANDONED, /* its worker is stuck, and another thread has answered */
};

struct connection {
    int socket;
    bool unread_input;    /* the client may still be sending; only its worker touches it */
    struct buffer unsent; /* see unsent.h */
    _Atomic enum connection_phase phase;
    _Atomic int64_t phase_began_ns;
    atomic_bool has_spoken; /* it has sent the head of a request */
    char peer_address[INET_ADDRSTRLEN];
    struct connection *next; /* among the vacant */

    /* Guarded by the mutex of turns.c. */
    struct connection_turn {
        bool is_free; /* neither with a worker nor waiting for one */
        bool has_news;
        bool has_ended;
        struct connection *prev;
        struct connection *next;
    } turn;
};

/* `counts` must last as long as the process. False when memory runs out. */
bool connections_open(int64_t places, struct connection_counts *counts);

/* Finds a new socket a place, shedding an idle connection if need be, and calls a worker for it. It may wait
 * a moment. */
bool connections_admit(int socket, const struct sockaddr_in *peer);

/* Holds a worker back until a socket needs it. The last to arrive leaves first, so that workers which the
 * load never needs stay without stack pages and buffers. */
void connections_await_socket(void);

/* For a worker that was called and must end instead. It takes a place with it, and another is called. */
void connections_lose_worker(void);

/* Moves on, or restarts the clock of the same phase. False if the connection has left `from`. */
bool connection_advance(struct connection *connection, enum connection_phase from, enum connection_phase to);

void connection_abandon(struct connection *connection);

/* Frees the place. Call it before the socket is closed. */
void connection_release(struct connection *connection);

/* Whether connections should close after their answer, because others want their places or the end is near.
 */
bool connections_should_close(void);

/* Takes one from the streams' share, or gives false; and gives it back. */
bool connections_add_stream(void);
void connections_remove_stream(void);

/* Sheds those that have waited longer than `timeout_ms` for a first request or a piece of a body, and those
 * idle for too long. */
void connections_shed_slow(int64_t timeout_ms);

/* Admits no more, sheds what has been idle for `idle_ms`, and waits until the rest have been answered; false
 * if some remain at `until`. Sets `stuck` if a worker was given up on. */
bool connections_drain(struct instant until, int64_t idle_ms, bool *stuck);
