/* kept.h: the sockets of the connections that libcurl keeps. One thread alone may use a `struct kept`.
 *
 * Before version 8, libcurl takes a kept connection for alive if it has anything to read, though that is how
 * an upstream says goodbye: with a TLS alert, or a 408 that would pass for the next request's answer. */
#pragma once

#include <curl/curl.h>
#include <poll.h>
#include <stdbool.h>

enum { KEPT_MAX_IDLE = 128, KEPT_MAX_SOCKETS = 2 * KEPT_MAX_IDLE };

/* A zeroed one is empty. */
struct kept {
    size_t count;
    struct pollfd sockets[KEPT_MAX_SOCKETS]; /* with the events that mean goodbye */
};

/* `kept` must outlast every connection that `handle` opens. */
void kept_attach(struct kept *kept, CURL *handle);

/* Call when `handle` has finished, before it is stopped. */
void kept_note(struct kept *kept, CURL *handle);

/* Has libcurl pass over each connection that was told goodbye, apart from those that are `busy`. */
void kept_sweep(struct kept *kept, const struct pollfd *busy, size_t busy_count);

/* The index of `socket`, or `count`. */
size_t kept_find(const struct pollfd *sockets, size_t count, int socket);
