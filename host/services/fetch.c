/* fetch.c: finds the module that makes HTTP requests, and reads what it gives. */
#include "services/fetch.h"

#include <stdatomic.h>

#include "base/install.h"

fetch_function *fetch_load(struct buffer *error) {
    static void *_Atomic loaded;
    const char *packages = "libcurl4-openssl-dev zlib1g-dev libbrotli-dev libzstd-dev";
    void *entry = loaded ? loaded : install_load("curl", "fetch_with_curl", packages, error);
    if (entry && !loaded)
        loaded = entry;
    return (fetch_function *)entry;
}

struct fetch_response fetch_too_large(size_t max_bytes, struct arena *arena) {
    struct buffer text = {0};
    buffer_printf(&text, "the response is over max_bytes (%zu)", max_bytes);
    struct slice reason = arena_take(arena, &text);
    return (struct fetch_response){.failure = "too_large",
                                   .reason = reason.data ? reason : SLICE("too large")};
}

bool fetch_next_header(struct slice *head, struct fetch_header *header) {
    if (!head->length)
        return false;
    header->value = slice_cut(head, '\n');
    header->name = slice_cut(&header->value, ':');
    return true;
}
