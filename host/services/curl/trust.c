/* trust.c: the certificates that TLS peers are checked against. */
#include "services/curl/trust.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

enum { FRESH_MS = 60000 };

static const char *variable_or(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && value[0] ? value : otherwise;
}

/* As in libcurl, a trusted certificate need not be a root. */
static X509_STORE *read_store(const char *folder, const char *file) {
    X509_STORE *store = X509_STORE_new();
    if (store && (!file || X509_STORE_load_file(store, file)) &&
        (!folder || X509_STORE_load_path(store, folder)) &&
        X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN))
        return store;
    X509_STORE_free(store);
    ERR_clear_error();
    return NULL;
}

/* The system's folder is preferred to its file, since a folder is read on demand. */
static void refresh(struct trust *trust) {
    const curl_version_info_data *system = curl_version_info(CURLVERSION_NOW);
    const char *folder = variable_or("SSL_CERT_DIR", system->capath);
    const char *file = variable_or("SSL_CERT_FILE", folder ? NULL : system->cainfo);
    struct stamp now = file ? stamp_of(file) : (struct stamp){0};
    if (trust->store && !instant_passed(trust->stale_at) && stamp_equal(trust->file, now))
        return;
    trust_free(trust);
    *trust = (struct trust){read_store(folder, file), instant_after_ms(FRESH_MS), now};
}

static CURLcode lend_store(CURL *handle, void *context, void *data) {
    (void)handle;
    struct trust *trust = data;
    refresh(trust);
    if (!trust->store)
        return CURLE_SSL_CACERT_BADFILE;
    SSL_CTX_set1_cert_store(context, trust->store);
    return CURLE_OK;
}

bool trust_attach(struct trust *trust, CURL *handle) {
    /* libcurl's own cache would replace the store that is lent, and a resumed session is checked against
     * none. */
    curl_easy_setopt(handle, CURLOPT_CA_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    return !curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, lend_store) &&
           !curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, trust) &&
           !curl_easy_setopt(handle, CURLOPT_CAINFO, NULL) &&
           !curl_easy_setopt(handle, CURLOPT_CAPATH, NULL) &&
           !curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, NULL) &&
           !curl_easy_setopt(handle, CURLOPT_PROXY_CAPATH, NULL);
}

void trust_free(struct trust *trust) {
    X509_STORE_free(trust->store);
    trust->store = NULL;
}
