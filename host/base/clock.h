/* clock.h: moments on the monotonic clock, and the time of day. Any thread may call. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/buffer.h"

struct instant {
    int64_t ns;
};

#define INSTANT_PAST ((struct instant){0})
#define INSTANT_NEVER ((struct instant){INT64_MAX})

struct instant instant_now(void);

/* Both saturate at INSTANT_NEVER; a negative span counts as none. */
struct instant instant_plus_ms(struct instant start, double ms);
struct instant instant_after_ms(double ms);

static inline bool instant_passed(struct instant moment) {
    return instant_now().ns >= moment.ns;
}

static inline struct instant instant_earlier(struct instant a, struct instant b) {
    return a.ns < b.ns ? a : b;
}

/* The timeout to give poll(): rounded up, 0 once passed, -1 for INSTANT_NEVER. */
int instant_ms_left(struct instant moment);

/* For sem_clockwait and its kin, with CLOCK_MONOTONIC. */
struct timespec instant_timespec(struct instant moment);

int64_t clock_unix_ms(void);

/* Appends the UTC time as 2026-07-28T09:30:00.000Z. */
void clock_write_rfc3339(struct buffer *out, int64_t unix_ms);
