/* http_server.c: starts civetweb, and fills in what it does not let its users decide.
 *
 * It has no setting for its threads' stacks, no way to turn a connection away, no accessor for a socket, and
 * ties each worker to one. The program therefore defines four functions of the C library, which the dynamic
 * linker prefers; for any caller but civetweb they do what they always do. */
#include "transport/http_server.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "transport/http_request.h"
#include "transport/linger.h"
#include "transport/listen_address.h"
#include "transport/reading.h"
#include "transport/worker.h"

#define EXPORTED __attribute__((visibility("default")))

enum {
    SWEEP_MS = 250,
    SHORTAGE_PAUSE_MS = 20,
    DESCRIPTORS_PER_CONNECTION = 8, /* its socket, a stand-in, and what its call may open */
    SPARE_DESCRIPTORS = 64,
    HANDSHAKE_MS = 10,    /* a round trip to the proxy */
    PROXY_IDLE_MS = 3000, /* longer than a proxy should keep an idle connection */
    BUFFER_BYTES = 2 * HTTP_MAX_HEAD_BYTES,
    CIVETWEB_MASTER = 0, /* the kinds of thread in init_thread */
    CIVETWEB_WORKER = 1,
};

static struct http_server_options settings;
static struct mg_context *civetweb;
static _Atomic int listener = -1; /* known from the first connection on */
static atomic_bool accepting;     /* a connection may have left the backlog, and have no place yet */

static _Thread_local struct buffer *start_error; /* set on the thread that is starting civetweb */
static _Thread_local bool is_master;
static _Thread_local bool is_worker;
static _Thread_local bool handled; /* whether the current request has reached on_request */

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t bytes) {
    int (*set)(pthread_attr_t *, size_t) = dlsym(RTLD_NEXT, "pthread_attr_setstacksize");
    return set(attributes, start_error ? WORKER_STACK_BYTES : bytes);
}

static void turn_away(int socket) {
    struct http_reply reply;
    http_reply_begin(&reply, socket, NULL, 0);
    http_reply_refuse(&reply, 503, "The server has no connection to spare; see --max-connections.");
    http_reply_end(&reply);
    linger_close(socket);
}

static bool take_on(int socket, const struct sockaddr_in *peer) {
    static const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    bool admitted = connections_admit(socket, peer);
    if (!admitted)
        turn_away(socket);
    return admitted;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED int accept(int listening, __SOCKADDR_ARG peer, socklen_t *restrict peer_length) {
    if (!is_master)
        return accept4(listening, peer, peer_length, 0);
    listener = listening;
    accepting = true;
    int stand_in = reading_make_stand_in();
    int socket = stand_in < 0 ? -1 : accept4(listening, peer, peer_length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0 && (errno == EMFILE || errno == ENFILE))
        poll(NULL, 0, SHORTAGE_PAUSE_MS); /* the listener stays ready, so civetweb would spin */
    bool taken = socket >= 0 && take_on(socket, peer.__sockaddr_in__);
    accepting = false;
    if (taken)
        return stand_in;
    if (stand_in >= 0)
        close(stand_in);
    return -1;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED ssize_t recv(int descriptor, void *bytes, size_t length, int flags) {
    return reading_is_stand_in(descriptor) ? reading_receive(bytes, length)
                                           : recvfrom(descriptor, bytes, length, flags, NULL, NULL);
}

/* civetweb polls before each recv, and recv does its own waiting. */
static int poll_unless_stand_in(struct pollfd *fds, nfds_t count, int timeout_ms) {
    if (count == 1 && reading_is_stand_in(fds->fd)) {
        fds->revents = POLLIN;
        return 1;
    }
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    return ppoll(fds, count, timeout_ms < 0 ? NULL : &timeout, NULL);
}

/* An alias, because glibc declares that poll only writes to `fds`, and the compiler would believe it. */
// NOLINTNEXTLINE(readability-redundant-declaration,readability-named-parameter)
EXPORTED int poll(struct pollfd *, nfds_t, int) __attribute__((alias("poll_unless_stand_in")));

static void check_stack(void) {
    pthread_attr_t attributes;
    size_t bytes = WORKER_STACK_BYTES;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &bytes);
        pthread_attr_destroy(&attributes);
    }
    if (bytes < WORKER_STACK_BYTES / 2) {
        dprintf(STDERR_FILENO, "mcphost: civetweb's threads have stacks of %zu bytes, too small for Lua\n",
                bytes);
        _exit(EXIT_FAILURE);
    }
}

static void await_stand_in(void) {
    connections_await_socket();
    reading_expect_stand_in();
}

/* civetweb allocates a worker's buffer next, and ends the worker if it cannot. */
static void await_memory(void) {
    void *volatile block = NULL;
    while (!(block = malloc(BUFFER_BYTES)))
        poll(NULL, 0, SHORTAGE_PAUSE_MS);
    free(block);
}

static void *on_thread(const struct mg_context *context, int kind) {
    (void)context;
    worker_choose_signals();
    is_master = kind == CIVETWEB_MASTER;
    is_worker = kind == CIVETWEB_WORKER;
    if (is_master)
        check_stack();
    if (is_worker) {
        await_stand_in();
        await_memory();
    }
    return NULL;
}

static void begin_reply(struct http_reply *reply) {
    struct connection *connection = reading_connection();
    http_reply_begin(reply, connection->socket, connection, settings.client_timeout_ms);
}

/* This runs ahead of all that civetweb would do by itself, such as answering preflights and looking for
 * files.
 */
static int on_request(struct mg_connection *source) {
    struct http_reply reply;
    begin_reply(&reply);
    handled = true;
    reading_begin_request();
    http_request_serve(source, &reply, &settings.service);
    reading_end_request();
    if (!reply.keep_alive)
        mg_disable_connection_keep_alive(source);
    http_reply_end(&reply);
    return 1;
}

/* When its one allocation fails, civetweb drops the request without a word and waits for the next. */
static void on_request_end(const struct mg_connection *source, int status) {
    (void)status;
    if (!handled) {
        struct http_reply reply;
        begin_reply(&reply);
        http_reply_refuse(&reply, 503, "The server is out of memory.");
        http_reply_end(&reply);
        mg_disable_connection_keep_alive((struct mg_connection *)source);
    }
    handled = false;
}

static int on_bad_request(struct mg_connection *source, int status, const char *message) {
    (void)source, (void)message;
    struct http_reply reply;
    begin_reply(&reply);
    http_reply_refuse(
        &reply, status,
        "The request is not plain HTTP/1.1 or HTTP/1.0, or its head is malformed, unfinished or "
        "over 32 KB.");
    http_reply_end(&reply);
    return 0;
}

static void on_closing(const struct mg_connection *source) {
    (void)source;
    struct connection *connection = reading_connection();
    int socket = connection->socket;
    int waiting = 0;
    bool lingers = connection->unread_input || (ioctl(socket, FIONREAD, &waiting) == 0 && waiting > 0);
    reading_leave();
    connection_release(connection);
    shutdown(socket, SHUT_WR);
    if (lingers)
        linger_close(socket);
    else
        close(socket);
}

static void on_closed(const struct mg_connection *source) {
    (void)source;
    await_stand_in();
}

/* A worker that complains before its first read could not allocate its buffer, and is about to end. */
static int on_complaint(const struct mg_connection *source, const char *message) {
    (void)source;
    if (is_worker && !reading_buffer())
        connections_lose_worker();
    if (!start_error)
        log_printf(LOG_LEVEL_DEBUG, "civetweb: %s", message);
    else if (!start_error->length)
        buffer_add(start_error, slice_of(message));
    return 1;
}

static void *sweep(void *unused) {
    for (;;) {
        linger_run(instant_after_ms(SWEEP_MS));
        connections_shed_slow(settings.client_timeout_ms);
    }
    return unused;
}

static bool raise_descriptor_limit(struct buffer *error) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t wanted = (rlim_t)settings.max_connections * DESCRIPTORS_PER_CONNECTION + SPARE_DESCRIPTORS;
    if (limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    if (limit.rlim_cur >= 2 * (rlim_t)settings.max_connections + SPARE_DESCRIPTORS)
        return true;
    buffer_printf(error,
                  "this process may open only %llu files; raise `ulimit -n`, or lower --max-connections",
                  (unsigned long long)limit.rlim_cur);
    return false;
}

/* Whatever civetweb complains of meanwhile goes to `complaint`, such as a worker that it did without. */
static void start_civetweb(const char *address, struct buffer *complaint) {
    char places[24];
    char buffer_bytes[24];
    (void)snprintf(places, sizeof places, "%lld", (long long)settings.max_connections);
    (void)snprintf(buffer_bytes, sizeof buffer_bytes, "%d", BUFFER_BYTES);
    // clang-format off
    const char *options[] = {
        "listening_ports", address,
        "listen_backlog", "4096",
        "num_threads", places,
        "connection_queue", places,
        "max_request_size", buffer_bytes,
        "request_timeout_ms", "-1", /* its clock would count the time that a worker waited for its turn */
        "enable_keep_alive", "yes",
        "keep_alive_timeout_ms", "-1",
        "decode_url", "no",
        "enable_auth_domain_check", "no",
        NULL,
    };
    // clang-format on
    const struct mg_callbacks callbacks = {
        .init_thread = on_thread,
        .begin_request = on_request,
        .end_request = on_request_end,
        .http_error = on_bad_request,
        .connection_close = on_closing,
        .connection_closed = on_closed,
        .log_message = on_complaint,
    };
    start_error = complaint;
    mg_init_library(0);
    civetweb = mg_start(&callbacks, NULL, options);
    start_error = NULL;
}

static bool listen_on(const char *address, struct buffer *error) {
    if (!raise_descriptor_limit(error))
        return false;
    if (!connections_open(settings.max_connections, settings.counts) || !linger_open() ||
        !reading_open(BUFFER_BYTES, settings.client_timeout_ms) || !thread_start(NULL, sweep, NULL)) {
        BUFFER_ADD(error, "out of memory, descriptors or threads");
        return false;
    }
    struct buffer complaint = {0};
    start_civetweb(address, &complaint);
    bool started = civetweb && !complaint.length;
    if (!started && (civetweb || !listen_address_explain(error, &settings.address)))
        buffer_printf(error, "%s; a lower --max-connections may help", buffer_string(&complaint));
    buffer_free(&complaint);
    return started;
}

bool http_server_start(const struct http_server_options *options, struct sockaddr_in *bound,
                       struct buffer *error) {
    char storage[sizeof "255.255.255.255:65535" + 2];
    struct buffer address = BUFFER_OVER(storage);
    settings = *options;
    listen_address_write(&address, &settings.address);
    size_t error_length = error->length;
    buffer_printf(error, "cannot listen on %s: ", buffer_string(&address));
    if (!listen_on(buffer_string(&address), error))
        return false;
    error->length = error_length;
    struct mg_server_port port = {0};
    mg_get_server_ports(civetweb, 1, &port);
    *bound = settings.address;
    bound->sin_port = htons((uint16_t)port.port);
    return true;
}

/* Closing a listener resets the connections in its backlog, whose requests a proxy has sent and will not send
 * again. So it first ignores new ones; their next try is refused, which a proxy can take to another replica.
 */
static void empty_backlog(int descriptor, struct instant until) {
    struct sock_filter drop_syn[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    struct sock_fprog program = {COUNT_OF(drop_syn), drop_syn};
    if (setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) != 0)
        return;
    do
        poll(NULL, 0, HANDSHAKE_MS);
    while ((poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) > 0 || accepting) &&
           !instant_passed(until));
}

/* Frees the port at once, so that a proxy tries another replica and a successor can start. mg_stop would take
 * two seconds, and cut off bodies on their way. civetweb is left polling a descriptor that is never ready. */
static void stop_listening(void) {
    int descriptor = atomic_exchange(&listener, -1);
    if (descriptor < 0)
        return;
    int socket = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    int silent = eventfd(0, EFD_CLOEXEC);
    if (socket >= 0 && silent >= 0 && dup3(silent, descriptor, O_CLOEXEC) >= 0)
        shutdown(socket, SHUT_RDWR);
    close(socket);
    close(silent);
}

bool http_server_drain(struct instant until, bool *stuck) {
    if (settings.behind_proxy && listener >= 0)
        empty_backlog(listener, until);
    stop_listening();
    /* A proxy may send on an idle connection just as it closes, so the proxy is left to close it. */
    bool patient = settings.behind_proxy && instant_ms_left(until) > PROXY_IDLE_MS;
    return connections_drain(until, patient ? PROXY_IDLE_MS : 0, stuck);
}
