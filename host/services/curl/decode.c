/* decode.c: undoes the compression of a response's body. */
#include "services/curl/decode.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <limits.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { LEAST_ROOM_BYTES = 16 << 10, MOST_ROOM_BYTES = 1 << 20 };

enum step { STEP_MORE, STEP_WHOLE, STEP_DAMAGED, STEP_NO_MEMORY, STEP_TOO_LARGE, STEP_STOPPED };

struct stream {
    const uint8_t *in;
    size_t in_left;
    uint8_t *out;
    size_t out_left;
    z_stream zlib;
    BrotliDecoderState *brotli;
    ZSTD_DStream *zstd;
};

/* Goes on until the input or the room is used up, or one of the body's members ends. */
typedef enum step step_function(struct stream *stream);

static enum step step_zlib(struct stream *stream) {
    enum { WITH_EITHER_HEADER = 32 };
    z_stream *zlib = &stream->zlib;
    if (!zlib->state && inflateInit2(zlib, MAX_WBITS + WITH_EITHER_HEADER) != Z_OK)
        return STEP_NO_MEMORY;
    zlib->next_in = stream->in;
    zlib->avail_in = stream->in_left < UINT_MAX ? (uInt)stream->in_left : UINT_MAX;
    zlib->next_out = stream->out;
    zlib->avail_out = (uInt)stream->out_left;
    int result = inflate(zlib, Z_NO_FLUSH);
    stream->in_left -= (size_t)(zlib->next_in - stream->in);
    stream->in = zlib->next_in;
    stream->out_left = zlib->avail_out;
    if (result == Z_STREAM_END)
        return inflateReset(zlib) == Z_OK ? STEP_WHOLE : STEP_DAMAGED;
    return result == Z_OK ? STEP_MORE : result == Z_MEM_ERROR ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static enum step step_brotli(struct stream *stream) {
    if (stream->brotli && BrotliDecoderIsFinished(stream->brotli))
        return STEP_DAMAGED; /* it has no second member */
    if (!stream->brotli)
        stream->brotli = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!stream->brotli)
        return STEP_NO_MEMORY;
    BrotliDecoderResult result = BrotliDecoderDecompressStream(stream->brotli, &stream->in_left, &stream->in,
                                                               &stream->out_left, &stream->out, NULL);
    if (result != BROTLI_DECODER_RESULT_ERROR)
        return result == BROTLI_DECODER_RESULT_SUCCESS ? STEP_WHOLE : STEP_MORE;
    BrotliDecoderErrorCode code = BrotliDecoderGetErrorCode(stream->brotli);
    return code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static enum step step_zstd(struct stream *stream) {
    if (!stream->zstd)
        stream->zstd = ZSTD_createDStream();
    if (!stream->zstd)
        return STEP_NO_MEMORY;
    ZSTD_inBuffer in = {stream->in, stream->in_left, 0};
    ZSTD_outBuffer out = {stream->out, stream->out_left, 0};
    size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
    stream->in += in.pos;
    stream->in_left -= in.pos;
    stream->out_left -= out.pos;
    if (!ZSTD_isError(result))
        return result ? STEP_MORE : STEP_WHOLE;
    return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? STEP_NO_MEMORY : STEP_DAMAGED;
}

static bool is_named(struct slice encoding, const char *name) {
    return encoding.length == strlen(name) && strncasecmp(encoding.data, name, encoding.length) == 0;
}

static step_function *choose_step(struct slice encoding) {
    if (is_named(encoding, "gzip") || is_named(encoding, "x-gzip") || is_named(encoding, "deflate"))
        return step_zlib;
    return is_named(encoding, "br") ? step_brotli : is_named(encoding, "zstd") ? step_zstd : NULL;
}

/* Empty for a body that is as it was. */
static struct slice find_encoding(struct slice head) {
    struct slice encoding = SLICE_NONE;
    for (struct fetch_header header; fetch_next_header(&head, &header);)
        if (slice_equal(header.name, SLICE("content-encoding")) && header.value.length &&
            !is_named(header.value, "identity") && !is_named(header.value, "none"))
            encoding = encoding.length ? SLICE("several") : header.value;
    return encoding;
}

size_t decode_most_encoded(struct slice head, size_t max_bytes) {
    /* What does not compress grows a little, and what is flushed often grows more. */
    size_t with_growth = max_bytes + max_bytes / 8 + LEAST_ROOM_BYTES;
    return find_encoding(head).length && with_growth > max_bytes ? with_growth : max_bytes;
}

static enum step run_steps(step_function *step, struct stream *stream, struct buffer *body, size_t max_bytes,
                           struct waiter *waiter) {
    while (waiter_poll(waiter, NULL, 0, INSTANT_PAST) != WAIT_STOPPED) {
        size_t room = body->length < LEAST_ROOM_BYTES ? LEAST_ROOM_BYTES : body->length;
        stream->out_left = room = room < MOST_ROOM_BYTES ? room : MOST_ROOM_BYTES;
        stream->out = (uint8_t *)buffer_reserve(body, room);
        enum step result = stream->out ? step(stream) : STEP_NO_MEMORY;
        body->length += room - stream->out_left;
        if (body->length > max_bytes)
            return STEP_TOO_LARGE;
        if (result > STEP_WHOLE || (result == STEP_WHOLE && !stream->in_left))
            return result;
        if (!stream->in_left && stream->out_left)
            return STEP_DAMAGED;
    }
    return STEP_STOPPED;
}

static struct fetch_response explain(enum step result, size_t max_bytes, struct arena *arena) {
    if (result == STEP_TOO_LARGE)
        return fetch_too_large(max_bytes, arena);
    if (result == STEP_STOPPED)
        return (struct fetch_response){.failure = "cancelled", .reason = SLICE("the call ended")};
    const char *reason =
        result == STEP_DAMAGED ? "the compressed body is cut short or damaged" : "out of memory";
    return (struct fetch_response){.failure = "network", .reason = slice_of(reason)};
}

void decode_response(struct fetch *fetch, struct arena *arena, struct waiter *waiter) {
    struct fetch_response *response = &fetch->response;
    struct slice encoding = response->body.length ? find_encoding(response->head) : SLICE_NONE;
    if (!encoding.length)
        return;
    step_function *step = choose_step(encoding);
    if (!step) {
        *response = (struct fetch_response){
            .failure = "network", .reason = SLICE("its Content-Encoding is not one of " DECODE_ACCEPTED)};
        return;
    }
    struct stream stream = {.in = (const uint8_t *)response->body.data, .in_left = response->body.length};
    struct buffer body = {0};
    enum step result = run_steps(step, &stream, &body, fetch->request.max_bytes, waiter);
    inflateEnd(&stream.zlib);
    BrotliDecoderDestroyInstance(stream.brotli);
    ZSTD_freeDStream(stream.zstd);
    response->body = result == STEP_WHOLE ? arena_copy(arena, buffer_slice(&body)) : SLICE_NONE;
    buffer_free(&body);
    if (!response->body.data)
        *response = explain(result, fetch->request.max_bytes, arena);
}
