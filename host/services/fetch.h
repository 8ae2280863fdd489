/* fetch.h: outgoing HTTP requests. Any thread may call. */
#pragma once

#include "base/arena.h"
#include "base/waiter.h"

struct fetch_header {
    struct slice name;
    struct slice value;
};

/* Everything here is sent as it is, so the caller has refused line breaks. */
struct fetch_request {
    const char *method;
    const char *url;
    const struct fetch_header *headers; /* not sent on to another origin */
    size_t header_count;
    struct slice content_type; /* this, `traceparent` and `body` may be absent */
    struct slice traceparent;
    struct slice body;
    double timeout_ms; /* for the whole request, redirects included */
    size_t max_bytes;  /* of the response's body, once decompressed */
    int max_redirects; /* with 0, a redirect is a response */
    bool skips_proxy;
};

/* With a `failure`, only `reason` is set. */
struct fetch_response {
    const char *failure; /* a code such as "timeout"; static text */
    struct slice reason;
    int status;
    const char *url;
    struct slice head; /* lines of "name:value\n", with names in lower case */
    struct slice body;
    double spare_ms; /* what was left of `timeout_ms` when it arrived */
};

struct fetch {
    struct fetch_request request;
    struct fetch_response response;
};

/* Runs the requests side by side and blocks until each has a response or a failure, which live in `arena`.
 * One that comes with a failure is skipped. A stopped waiter fails the rest. */
typedef void fetch_function(struct fetch *fetches, size_t count, struct arena *arena, struct waiter *waiter);

/* Loads libcurl on first use. NULL, with `error`, where it cannot. */
fetch_function *fetch_load(struct buffer *error);

struct fetch_response fetch_too_large(size_t max_bytes, struct arena *arena);

/* Takes the first header off `head`. False when there is none left. */
bool fetch_next_header(struct slice *head, struct fetch_header *header);
