/* kept.c: the sockets of the connections that libcurl keeps. */
#include "services/curl/kept.h"

#include <sys/socket.h>
#include <unistd.h>

size_t kept_find(const struct pollfd *sockets, size_t count, int socket) {
    size_t i = 0;
    while (i < count && sockets[i].fd != socket)
        i++;
    return i;
}

static void forget(struct kept *kept, int socket) {
    size_t i = kept_find(kept->sockets, kept->count, socket);
    if (i < kept->count)
        kept->sockets[i] = kept->sockets[--kept->count];
}

static int close_socket(void *data, curl_socket_t socket) {
    forget(data, socket);
    return close(socket);
}

void kept_attach(struct kept *kept, CURL *handle) {
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, kept);
}

void kept_note(struct kept *kept, CURL *handle) {
    long new_connections = 0;
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(handle, CURLINFO_NUM_CONNECTS, &new_connections);
    if (new_connections)
        curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &socket);
    if (socket == CURL_SOCKET_BAD || kept->count == KEPT_MAX_SOCKETS)
        return;
    long version = 0;
    curl_easy_getinfo(handle, CURLINFO_HTTP_VERSION, &version);
    forget(kept, socket);
    /* An HTTP/2 upstream may talk between requests. */
    kept->sockets[kept->count++] =
        (struct pollfd){.fd = socket, .events = version >= CURL_HTTP_VERSION_2_0 ? POLLRDHUP : POLLIN};
}

/* Leaves nothing to read but the end, which libcurl does notice. */
static void silence(int socket) {
    char rest[4096];
    shutdown(socket, SHUT_RDWR);
    while (recv(socket, rest, sizeof rest, MSG_DONTWAIT) > 0)
        continue;
}

void kept_sweep(struct kept *kept, const struct pollfd *busy, size_t busy_count) {
    struct pollfd idle[KEPT_MAX_SOCKETS];
    size_t count = 0;
    for (size_t i = 0; i < kept->count; i++)
        if (kept_find(busy, busy_count, kept->sockets[i].fd) == busy_count)
            idle[count++] = kept->sockets[i];
    if (!count || poll(idle, count, 0) <= 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (idle[i].revents) {
            silence(idle[i].fd);
            forget(kept, idle[i].fd);
        }
    }
}
