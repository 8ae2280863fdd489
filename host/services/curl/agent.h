/* agent.h: a set of open connections, and the libcurl handles that use them. One thread alone may call. */
#pragma once

#include <curl/curl.h>

#include "base/clock.h"

enum { AGENT_MAX_TRANSFERS = 64 };

struct agent;

/* `bell` is an eventfd, which any thread may write to end a step. NULL when memory or descriptors run out. */
struct agent *agent_new(int bell);

/* No transfer may be running. `agent` may be NULL. */
void agent_free(struct agent *agent);

/* A handle, which keeps its options from one transfer to the next; NULL when memory runs out. At most
 * AGENT_MAX_TRANSFERS may be out at a time. One that is not returned goes to curl_easy_cleanup. */
CURL *agent_take_handle(struct agent *agent);
void agent_return_handle(struct agent *agent, CURL *handle);

/* Starting gives false when memory runs out. Stopping a handle that does not run does nothing. */
bool agent_start(struct agent *agent, CURL *handle);
void agent_stop(struct agent *agent, CURL *handle);

/* Counts the large responses that are arriving. libcurl may read and decrypt megabytes of one
 * at a stretch, which holds the others up. Any thread may ask. */
void agent_count_large(struct agent *agent, int change);
bool agent_has_large(const struct agent *agent);

/* Waits, at most to `until`, for something to do, and does it. Gives NULL, or why the agent is of no more
 * use: libcurl may then have lost track of any transfer. */
const char *agent_step(struct agent *agent, struct instant until);

/* The CURLOPT_PRIVATE of a handle that has finished, with libcurl's verdict. NULL when there is none left. */
void *agent_next_finished(struct agent *agent, CURLcode *result);
