/* turns.h: which of civetweb's workers reads which connection next. Only workers call, but for the first two.
 *
 * A thread that sleeps on each connection pays two trips through the scheduler for every request. So between
 * requests a worker belongs to no connection: only as many run as there are cores, and each takes whichever
 * connection is ready. There are as many workers as connections, so one is always there to take over from a
 * worker that has to wait. */
#pragma once

#include "transport/connections.h"

bool turns_open(void);

/* Has a new connection handed to some worker whenever it is readable. */
bool turns_add(struct connection *connection);

/* Hands `last` back, unless it is NULL; `drained` says that its last read found no more than it gave. Then
 * blocks until it is this worker's turn, and gives it a connection that is probably readable. */
struct connection *turns_take(struct connection *last, bool drained);

/* Whether other answers will follow at once, so that this worker's may as well wait to go with them. Ask once
 * for each answer. */
bool turns_are_busy(void);

/* For the worker that has `connection`, which is about to be closed. */
void turns_remove(struct connection *connection);

/* Lets another worker run, since this one is about to block or leave. Does nothing on any other thread. */
void turns_step_aside(void);
