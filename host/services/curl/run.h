/* run.h: one caller's list of requests, which go side by side. Only the thread of their agent calls. */
#pragma once

#include "services/curl/transfer.h"

enum { RUN_MAX_SLOTS = 16 };

struct run {
    struct fetch *next; /* the first that has not started */
    struct fetch *end;
    struct arena *arena;
    size_t slots;
    struct transfer transfers[RUN_MAX_SLOTS];
};

/* Any thread may call this one. `run` must stay where it is from then on. */
void run_prepare(struct run *run, struct fetch *fetches, size_t count, struct arena *arena);

/* Ends what is overdue at `now`, and fills the free slots. Brings `until` forward to the first deadline.
 * False once every request has its outcome. */
bool run_tend(struct run *run, struct agent *agent, struct instant now, struct instant *until);

/* Fails every request that has no outcome yet. Both texts are static. */
void run_fail(struct run *run, const char *code, const char *reason);
