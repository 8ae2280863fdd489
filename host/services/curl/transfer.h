/* transfer.h: one request on a libcurl handle, from its first byte through its redirects to its answer. */
#pragma once

#include "services/curl/agent.h"
#include "services/fetch.h"

struct transfer {
    struct fetch *fetch; /* NULL once it has its response or failure */
    struct agent *agent;
    CURL *handle;
    struct arena *arena;
    struct instant deadline;
    struct fetch_request hop; /* the request as the last redirect left it */
    int redirects;
    int attempts; /* at this hop, on this handle */
    bool has_failed;
    bool is_large;
    const char *refusal; /* why a callback ended it */
    struct buffer head;
    struct buffer body;
    char detail[CURL_ERROR_SIZE];
};

/* `transfer` must stay where it is while it has a `fetch`. */
void transfer_start(struct transfer *transfer, struct fetch *fetch, struct agent *agent, struct arena *arena);

/* Takes libcurl's verdict on the handle, and either ends the transfer or sends it on or again. */
void transfer_continue(struct transfer *transfer, CURLcode result);

void transfer_fail(struct transfer *transfer, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
