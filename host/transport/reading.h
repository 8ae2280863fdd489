/* reading.h: what a worker reads when civetweb calls recv, and so which connection it serves.
 *
 * civetweb is given a stand-in for each socket, which it only configures and closes. */
#pragma once

#include "transport/connections.h"

/* civetweb asks for `buffer_bytes` exactly when it holds no part of a request. */
bool reading_open(size_t buffer_bytes, int64_t client_timeout_ms);

/* A new stand-in, or -1. */
int reading_make_stand_in(void);

/* Whether `descriptor` is the stand-in of this thread, which need not be a worker. */
bool reading_is_stand_in(int descriptor);

/* The worker is about to be handed one, and will poll nothing else first. */
void reading_expect_stand_in(void);

/* The rest is for workers. The connection is the one whose bytes the worker read last. */
struct connection *reading_connection(void);

/* Where civetweb keeps the worker's current request; NULL until its first read. */
const char *reading_buffer(void);

/* Around the serving of a request, whose own reads are of its body. */
void reading_begin_request(void);
void reading_end_request(void);

/* What civetweb gets for a recv. */
ssize_t reading_receive(void *bytes, size_t length);

/* The worker's connection is being closed. */
void reading_leave(void);
