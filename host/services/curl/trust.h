/* trust.h: the certificates that TLS peers are checked against. One thread alone may use a `struct trust`.
 *
 * libcurl would parse a file of them again for every connection, which takes longer than the handshake. */
#pragma once

#include <curl/curl.h>
#include <openssl/types.h>

#include "base/clock.h"
#include "base/stamp.h"

/* A zeroed one has read nothing yet. */
struct trust {
    X509_STORE *store;
    struct instant stale_at;
    struct stamp file; /* as it was before it was read */
};

/* Has `handle` use `trust`, which must outlast it. Its transfers end with CURLE_SSL_CACERT_BADFILE if the
 * certificates cannot be read. False if libcurl is not built on OpenSSL. */
bool trust_attach(struct trust *trust, CURL *handle);

void trust_free(struct trust *trust);
