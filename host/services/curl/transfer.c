/* transfer.c: one request on a libcurl handle. Redirects are followed here, since libcurl would send the
 * script's headers on to any origin. */
#include "services/curl/transfer.h"

#include <ctype.h>
#include <errno.h>
#include <sys/socket.h>

#include "services/curl/decode.h"

enum { MAX_HEAD_BYTES = 256 << 10, LARGE_BODY_BYTES = 512 << 10 };

static const char head_too_large[] = "the response's headers are over 256 KB";
static const char body_too_large[] = "the body is too large";
static const char not_repeatable[] =
    "the connection closed before any answer; the request may have been carried out";
static const char needs_new_connection[] = "the kept connection closed before any answer";
static const char no_descriptors[] = "this process has too many open files; raise `ulimit -n`";

/* libcurl counts retries over a handle's whole life and fails the sixth, so one that has had any is not kept.
 * Nor is one that failed. */
static void give_handle_up(struct transfer *transfer) {
    if (!transfer->handle)
        return;
    agent_stop(transfer->agent, transfer->handle);
    /* An idle handle outlives the transfer, and libcurl may still report into it. */
    curl_easy_setopt(transfer->handle, CURLOPT_ERRORBUFFER, NULL);
    if (transfer->attempts > 1 || transfer->has_failed)
        curl_easy_cleanup(transfer->handle);
    else
        agent_return_handle(transfer->agent, transfer->handle);
    transfer->handle = NULL;
}

static void end(struct transfer *transfer) {
    give_handle_up(transfer);
    if (transfer->is_large)
        agent_count_large(transfer->agent, -1);
    buffer_free(&transfer->head);
    buffer_free(&transfer->body);
    transfer->fetch = NULL;
}

static void fail_with(struct transfer *transfer, struct fetch_response failure) {
    transfer->fetch->response = failure;
    /* An HTTP/2 connection would be kept, even if it has gone silent, and its peer told nothing. */
    if (transfer->handle)
        curl_easy_setopt(transfer->handle, CURLOPT_FORBID_REUSE, 1L);
    transfer->has_failed = true;
    end(transfer);
}

void transfer_fail(struct transfer *transfer, const char *code, const char *format, ...) {
    char storage[2 * CURL_ERROR_SIZE];
    struct buffer reason = BUFFER_OVER(storage);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    struct slice kept = arena_copy(transfer->arena, buffer_slice(&reason));
    buffer_free(&reason);
    fail_with(transfer,
              (struct fetch_response){.failure = code, .reason = kept.data ? kept : slice_of(code)});
}

static size_t receive_header(char *bytes, size_t size, size_t count, void *data) {
    struct transfer *transfer = data;
    struct buffer *head = &transfer->head;
    struct slice line = {bytes, size * count};
    if (head->length + line.length > MAX_HEAD_BYTES) {
        transfer->refusal = head_too_large;
        return CURL_WRITEFUNC_ERROR;
    }
    line = slice_cut(&line, '\n');
    line = slice_cut(&line, '\r');
    if (slice_starts_with(line, SLICE("HTTP/"))) {
        head->length = 0; /* what came before belonged to an interim response */
    } else if (line.length && isblank((unsigned char)line.data[0]) && head->length) {
        head->data[head->length - 1] = ' ';
        buffer_add(head, slice_trim(line));
        BUFFER_ADD(head, "\n");
    } else if (memchr(line.data, ':', line.length)) {
        size_t start = head->length;
        buffer_add(head, slice_cut(&line, ':'));
        for (size_t i = start; i < head->length; i++)
            head->data[i] = (char)tolower((unsigned char)head->data[i]);
        BUFFER_ADD(head, ":");
        buffer_add(head, slice_trim(line));
        BUFFER_ADD(head, "\n");
    }
    return head->failed ? CURL_WRITEFUNC_ERROR : size * count;
}

static size_t receive_body(char *bytes, size_t size, size_t count, void *data) {
    struct transfer *transfer = data;
    size_t length = transfer->body.length + size * count;
    size_t max_bytes = transfer->hop.max_bytes;
    if (length > max_bytes && length > decode_most_encoded(buffer_slice(&transfer->head), max_bytes)) {
        transfer->refusal = body_too_large;
        return CURL_WRITEFUNC_ERROR;
    }
    buffer_add(&transfer->body, (struct slice){bytes, size * count});
    if (!transfer->is_large && transfer->body.length > LARGE_BODY_BYTES) {
        transfer->is_large = true;
        agent_count_large(transfer->agent, 1);
    }
    return transfer->body.failed ? CURL_WRITEFUNC_ERROR : size * count;
}

static bool method_is(const struct transfer *transfer, const char *method) {
    return strcmp(transfer->hop.method, method) == 0;
}

static bool is_repeatable(const struct transfer *transfer) {
    return method_is(transfer, "GET") || method_is(transfer, "HEAD") || method_is(transfer, "OPTIONS") ||
           method_is(transfer, "PUT") || method_is(transfer, "DELETE");
}

static bool has_new_connection(const struct transfer *transfer) {
    long count = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_NUM_CONNECTS, &count);
    return count > 0;
}

static void note_silent_close(struct transfer *transfer) {
    transfer->refusal = is_repeatable(transfer) ? needs_new_connection : not_repeatable;
}

/* libcurl sends any request again if a kept connection closes without an answer, which could run a POST
 * twice. It also tries the other kept connections first, which have probably gone the same way. */
static int before_sending(void *data, char *remote, char *local, int remote_port, int local_port) {
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    struct transfer *transfer = data;
    if (!transfer->attempts++ || (is_repeatable(transfer) && has_new_connection(transfer)))
        return CURL_PREREQFUNC_OK;
    note_silent_close(transfer);
    return CURL_PREREQFUNC_ABORT;
}

static curl_socket_t open_socket(void *data, curlsocktype purpose, struct curl_sockaddr *address) {
    (void)purpose;
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        ((struct transfer *)data)->refusal = no_descriptors;
    return fd;
}

/* To libcurl, "Name:" removes a header of its own, and "Name;" sends an empty one. */
static void prepend_header(struct curl_slist **list, struct arena *arena, struct slice name,
                           struct slice value) {
    struct curl_slist *item = arena_alloc(arena, sizeof *item + name.length + value.length + sizeof ": ");
    if (!item)
        return;
    *item = (struct curl_slist){(char *)(item + 1), *list};
    *list = item;
    char *end = mempcpy(item->data, name.data, name.length);
    *end++ = value.data && !value.length ? ';' : ':';
    if (value.data && value.length) {
        *end++ = ' ';
        end = mempcpy(end, value.data, value.length);
    }
    *end = '\0';
}

static struct curl_slist *list_headers(const struct fetch_request *hop, bool has_body, struct arena *arena) {
    struct curl_slist *list = NULL;
    if (has_body)
        prepend_header(&list, arena, SLICE("expect"), SLICE_NONE);
    if (has_body || hop->content_type.data)
        prepend_header(&list, arena, SLICE("content-type"), hop->content_type);
    if (hop->traceparent.length)
        prepend_header(&list, arena, SLICE("traceparent"), hop->traceparent);
    for (size_t i = hop->header_count; i > 0; i--)
        prepend_header(&list, arena, hop->headers[i - 1].name, hop->headers[i - 1].value);
    return list;
}

static void set_callbacks(struct transfer *transfer, CURL *handle) {
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, transfer);
}

static void send_hop(struct transfer *transfer) {
    give_handle_up(transfer);
    CURL *handle = transfer->handle = agent_take_handle(transfer->agent);
    if (!handle) {
        transfer_fail(transfer, "network", "out of memory, or libcurl is not built on OpenSSL");
        return;
    }
    const struct fetch_request *hop = &transfer->hop;
    set_callbacks(transfer, handle);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, (long)(transfer->refusal == needs_new_connection));
    transfer->refusal = NULL;
    transfer->attempts = 0;
    transfer->head.length = transfer->body.length = 0;
    /* Some servers want a length with these methods even when it is 0. */
    bool has_body = hop->body.data || method_is(transfer, "POST") || method_is(transfer, "PUT") ||
                    method_is(transfer, "PATCH");
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (method_is(transfer, "HEAD")) {
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    } else if (has_body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)hop->body.length);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, hop->body.data ? hop->body.data : "");
    }
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, list_headers(hop, has_body, transfer->arena));
    if (transfer->arena->failed || curl_easy_setopt(handle, CURLOPT_URL, hop->url) ||
        curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, hop->method) ||
        curl_easy_setopt(handle, CURLOPT_PROXY, hop->skips_proxy ? "" : NULL) ||
        !agent_start(transfer->agent, handle))
        transfer_fail(transfer, "network", "out of memory");
}

void transfer_start(struct transfer *transfer, struct fetch *fetch, struct agent *agent,
                    struct arena *arena) {
    *transfer = (struct transfer){.fetch = fetch, .agent = agent, .arena = arena, .hop = fetch->request};
    transfer->deadline = instant_after_ms(fetch->request.timeout_ms);
    send_hop(transfer);
}

/* Asks libcurl's own parser, since that is the one that decides where a request goes. */
static bool have_same_origin(const char *first, const char *second) {
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    CURLU *a = curl_url();
    CURLU *b = curl_url();
    bool same =
        a && b && !curl_url_set(a, CURLUPART_URL, first, 0) && !curl_url_set(b, CURLUPART_URL, second, 0);
    for (size_t i = 0; i < COUNT_OF(parts) && same; i++) {
        char *of_a = NULL;
        char *of_b = NULL;
        same = !curl_url_get(a, parts[i], &of_a, CURLU_DEFAULT_PORT) &&
               !curl_url_get(b, parts[i], &of_b, CURLU_DEFAULT_PORT) && strcasecmp(of_a, of_b) == 0;
        curl_free(of_a);
        curl_free(of_b);
    }
    curl_url_cleanup(a);
    curl_url_cleanup(b);
    return same;
}

static void follow(struct transfer *transfer, long status, const char *location) {
    struct fetch_request *hop = &transfer->hop;
    if (transfer->redirects++ == hop->max_redirects) {
        transfer_fail(transfer, "too_many_redirects", "more than %d redirects (max_redirects)",
                      hop->max_redirects);
        return;
    }
    if (!have_same_origin(hop->url, location))
        hop->header_count = 0;
    if (status == 303 ? !method_is(transfer, "HEAD") : status < 303 && method_is(transfer, "POST")) {
        hop->method = "GET";
        hop->body = hop->content_type = SLICE_NONE;
    }
    hop->url = arena_copy(transfer->arena, slice_of(location)).data;
    send_hop(transfer);
}

static const char *name_failure(const struct transfer *transfer, CURLcode result) {
    switch (result) {
    case CURLE_UNSUPPORTED_PROTOCOL: /* of the URL, or of an answer that is not HTTP */
        return transfer->attempts ? "network" : "invalid_url";
    case CURLE_URL_MALFORMAT:
        return "invalid_url";
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        return "unreachable";
    case CURLE_OPERATION_TIMEDOUT:
        return "timeout";
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
        return "tls";
    default:
        return "network";
    }
}

static void explain(struct transfer *transfer, CURLcode result) {
    const char *refusal = transfer->refusal;
    if (refusal == body_too_large)
        fail_with(transfer, fetch_too_large(transfer->hop.max_bytes, transfer->arena));
    else if (refusal)
        transfer_fail(transfer, refusal == head_too_large ? "too_large" : "network", "%s", refusal);
    else if (result == CURLE_SSL_CACERT_BADFILE)
        transfer_fail(transfer, "tls", "the trusted certificates cannot be read; see SSL_CERT_FILE");
    else if (slice_starts_with(slice_of(transfer->detail),
                               SLICE("Unsupported proxy"))) /* with its password */
        transfer_fail(transfer, "unreachable", "http_proxy, https_proxy or all_proxy is not a usable URL");
    else
        transfer_fail(transfer, name_failure(transfer, result), "%s%s",
                      transfer->redirects ? "after a redirect: " : "",
                      transfer->detail[0] ? transfer->detail : curl_easy_strerror(result));
}

/* In HTTP/2, libcurl gives one of these where it would otherwise try again. */
static bool is_lost_connection(CURLcode result) {
    return result == CURLE_PARTIAL_FILE || result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR ||
           result == CURLE_HTTP2;
}

void transfer_continue(struct transfer *transfer, CURLcode result) {
    long status = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    if (is_lost_connection(result) && !status && transfer->attempts && !has_new_connection(transfer))
        note_silent_close(transfer);
    if (transfer->refusal == needs_new_connection) {
        send_hop(transfer);
        return;
    }
    if (result != CURLE_OK) {
        explain(transfer, result);
        return;
    }
    const char *location = NULL;
    if (transfer->hop.max_redirects && ((status >= 301 && status <= 303) || status == 307 || status == 308))
        curl_easy_getinfo(transfer->handle, CURLINFO_REDIRECT_URL, &location);
    if (location) {
        follow(transfer, status, location);
        return;
    }
    transfer->fetch->response = (struct fetch_response){
        .status = (int)status,
        .url = transfer->hop.url,
        .head = arena_copy(transfer->arena, buffer_slice(&transfer->head)),
        .body = arena_copy(transfer->arena, buffer_slice(&transfer->body)),
        .spare_ms = (double)(transfer->deadline.ns - instant_now().ns) / 1e6,
    };
    if (transfer->arena->failed)
        transfer_fail(transfer, "network", "out of memory");
    else
        end(transfer);
}
