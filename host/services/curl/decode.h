/* decode.h: undoes the compression of a response's body. Any thread may call.
 *
 * libcurl would do it on a courier, holding up other calls, and would take a cut stream for a whole one. */
#pragma once

#include "services/fetch.h"

#define DECODE_ACCEPTED "gzip, br, zstd"

/* The most bytes that may arrive after `head`, for a body of `max_bytes` once it is decoded. */
size_t decode_most_encoded(struct slice head, size_t max_bytes);

/* Replaces the response's body with one in `arena`, or the response with a failure. */
void decode_response(struct fetch *fetch, struct arena *arena, struct waiter *waiter);
