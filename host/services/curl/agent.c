/* agent.c: a set of open connections, and the libcurl handles that use them. */
#include "services/curl/agent.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "services/curl/decode.h"
#include "services/curl/kept.h"
#include "services/curl/trust.h"

/* The bell; and a transfer may try two addresses at once, or wait for a name. */
enum { MAX_WATCHED = 1 + 4 * AGENT_MAX_TRANSFERS };

struct agent {
    CURLM *multi;
    CURLMcode failure;
    struct instant timer;
    atomic_int large_count;
    struct trust trust;
    struct kept kept;
    size_t spare_count;
    CURL *spare[AGENT_MAX_TRANSFERS];
    size_t watched_count;
    struct pollfd watched[MAX_WATCHED]; /* the bell comes first */
};

__attribute__((constructor)) static void start_curl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static int watch_socket(CURL *handle, curl_socket_t socket, int what, void *data, void *socket_data) {
    (void)handle;
    (void)socket_data;
    struct agent *agent = data;
    size_t i = kept_find(agent->watched, agent->watched_count, socket);
    if (what == CURL_POLL_REMOVE) {
        if (i < agent->watched_count)
            agent->watched[i] = agent->watched[--agent->watched_count];
        return 0;
    }
    if (i == MAX_WATCHED)
        return -1;
    agent->watched_count += i == agent->watched_count;
    int events = (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0);
    agent->watched[i] = (struct pollfd){.fd = socket, .events = (short)events};
    return 0;
}

static int set_timer(CURLM *multi, long ms, void *data) {
    (void)multi;
    ((struct agent *)data)->timer = ms < 0 ? INSTANT_NEVER : instant_after_ms((double)ms);
    return 0;
}

struct agent *agent_new(int bell) {
    struct agent *agent = malloc(sizeof *agent);
    CURLM *multi = agent ? curl_multi_init() : NULL;
    if (!multi) {
        free(agent);
        return NULL;
    }
    *agent =
        (struct agent){multi, .timer = INSTANT_NEVER, .watched_count = 1, .watched = {{bell, POLLIN, 0}}};
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, agent);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, agent);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)KEPT_MAX_IDLE);
    /* One request at a time on a connection, so that what befalls one call's never touches another's. */
    curl_multi_setopt(multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    return agent;
}

void agent_free(struct agent *agent) {
    if (!agent)
        return;
    while (agent->spare_count)
        curl_easy_cleanup(agent->spare[--agent->spare_count]);
    curl_multi_cleanup(agent->multi);
    trust_free(&agent->trust);
    free(agent);
}

CURL *agent_take_handle(struct agent *agent) {
    if (agent->spare_count)
        return agent->spare[--agent->spare_count];
    CURL *handle = curl_easy_init();
    if (!handle || !trust_attach(&agent->trust, handle) ||
        curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https") ||
        curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, DECODE_ACCEPTED) ||
        curl_easy_setopt(handle, CURLOPT_USERAGENT, "mcphost/" MCPHOST_VERSION)) {
        curl_easy_cleanup(handle);
        return NULL;
    }
    kept_attach(&agent->kept, handle);
    curl_easy_setopt(handle, CURLOPT_HTTP_CONTENT_DECODING, 0L);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    /* Otherwise giving up on a transfer waits for its name look-up to end. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    return handle;
}

void agent_return_handle(struct agent *agent, CURL *handle) {
    agent->spare[agent->spare_count++] = handle;
}

bool agent_start(struct agent *agent, CURL *handle) {
    return curl_multi_add_handle(agent->multi, handle) == CURLM_OK;
}

void agent_stop(struct agent *agent, CURL *handle) {
    curl_multi_remove_handle(agent->multi, handle);
}

void agent_count_large(struct agent *agent, int change) {
    agent->large_count += change;
}

bool agent_has_large(const struct agent *agent) {
    return agent->large_count > 0;
}

static void act(struct agent *agent, curl_socket_t socket, int what) {
    int running = 0;
    if (agent->failure == CURLM_OK)
        agent->failure = curl_multi_socket_action(agent->multi, socket, what, &running);
}

const char *agent_step(struct agent *agent, struct instant until) {
    /* A copy, since acting on one socket changes the list. */
    struct pollfd ready[MAX_WATCHED];
    size_t count = agent->watched_count;
    memcpy(ready, agent->watched, count * sizeof *ready);
    poll(ready, count, instant_ms_left(instant_earlier(until, agent->timer)));
    eventfd_t rings;
    if (ready[0].revents)
        eventfd_read(ready[0].fd, &rings);
    if (instant_passed(agent->timer)) {
        agent->timer = INSTANT_NEVER;
        kept_sweep(&agent->kept, agent->watched, agent->watched_count); /* transfers start on the timer */
        act(agent, CURL_SOCKET_TIMEOUT, 0);
    }
    for (size_t i = 1; i < count; i++) {
        short events = ready[i].revents;
        int what = (events & (POLLIN | POLLHUP | POLLERR) ? CURL_CSELECT_IN : 0) |
                   (events & POLLOUT ? CURL_CSELECT_OUT : 0);
        if (events)
            act(agent, ready[i].fd, what);
    }
    return agent->failure == CURLM_OK ? NULL : curl_multi_strerror(agent->failure);
}

void *agent_next_finished(struct agent *agent, CURLcode *result) {
    int left = 0;
    char *owner = NULL;
    CURLMsg *message = curl_multi_info_read(agent->multi, &left);
    if (message) {
        *result = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        kept_note(&agent->kept, message->easy_handle);
    }
    return owner;
}
