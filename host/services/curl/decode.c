/* decode.c: undoes the compression of a response's body. */
#include "services/curl/decode.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <limits.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { LEAST_ROOM_BYTES = 16 << 10, MOST_ROOM_BYTES = 1 << 20, MOST_LAYERS = 3 };

enum step { STEP_MORE, STEP_WHOLE, STEP_DAMAGED, STEP_NO_MEMORY, STEP_TOO_LARGE, STEP_LATE, STEP_STOPPED };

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

/* The innermost comes first. */
struct layers {
    step_function *steps[MOST_LAYERS];
    size_t count;
    bool is_unknown;
};

struct bounds {
    size_t max_bytes;
    struct instant deadline;
    struct waiter *waiter;
};

/* Some servers' deflate has neither gzip's header nor zlib's. */
static int choose_window_bits(uint8_t first_byte) {
    enum { GZIP_MAGIC = 0x1f, METHOD_MASK = 0x0f, WITH_EITHER_HEADER = 32 };
    bool has_header = first_byte == GZIP_MAGIC || (first_byte & METHOD_MASK) == Z_DEFLATED;
    return has_header ? MAX_WBITS + WITH_EITHER_HEADER : -MAX_WBITS;
}

static enum step step_zlib(struct stream *stream) {
    z_stream *zlib = &stream->zlib;
    if (!zlib->state && inflateInit2(zlib, choose_window_bits(stream->in[0])) != Z_OK)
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

static step_function *choose_step(struct slice encoding) {
    if (slice_equal_nocase(encoding, SLICE("gzip")) || slice_equal_nocase(encoding, SLICE("x-gzip")) ||
        slice_equal_nocase(encoding, SLICE("deflate")))
        return step_zlib;
    if (slice_equal_nocase(encoding, SLICE("br")))
        return step_brotli;
    return slice_equal_nocase(encoding, SLICE("zstd")) ? step_zstd : NULL;
}

static void add_layers(struct layers *layers, struct slice head, struct slice name) {
    for (struct fetch_header header; fetch_next_header(&head, &header);) {
        while (slice_equal(header.name, name) && header.value.length) {
            struct slice encoding = slice_trim(slice_cut(&header.value, ','));
            if (!encoding.length || slice_equal_nocase(encoding, SLICE("identity")) ||
                slice_equal_nocase(encoding, SLICE("none")) || slice_equal_nocase(encoding, SLICE("chunked")))
                continue;
            step_function *step = choose_step(encoding);
            if (step && layers->count < MOST_LAYERS)
                layers->steps[layers->count++] = step;
            else
                layers->is_unknown = true;
        }
    }
}

static struct layers find_layers(struct slice head) {
    struct layers layers = {0};
    add_layers(&layers, head, SLICE("content-encoding"));
    add_layers(&layers, head, SLICE("transfer-encoding"));
    return layers;
}

/* What does not compress grows a little, and what is flushed often grows more. */
static size_t with_growth(size_t bytes) {
    size_t grown = bytes + bytes / 8 + LEAST_ROOM_BYTES;
    return grown > bytes ? grown : bytes;
}

size_t decode_most_encoded(struct slice head, size_t max_bytes) {
    return find_layers(head).count ? with_growth(max_bytes) : max_bytes;
}

static enum step run_steps(step_function *step, struct stream *stream, struct buffer *body,
                           struct bounds bounds) {
    while (waiter_poll(bounds.waiter, NULL, 0, INSTANT_PAST) != WAIT_STOPPED) {
        size_t room = body->length < LEAST_ROOM_BYTES ? LEAST_ROOM_BYTES : body->length;
        stream->out_left = room = room < MOST_ROOM_BYTES ? room : MOST_ROOM_BYTES;
        stream->out = (uint8_t *)buffer_reserve(body, room);
        enum step result = stream->out ? step(stream) : STEP_NO_MEMORY;
        body->length += room - stream->out_left;
        if (body->length > bounds.max_bytes)
            return STEP_TOO_LARGE;
        if (result > STEP_WHOLE || (result == STEP_WHOLE && !stream->in_left))
            return result;
        if (!stream->in_left && stream->out_left)
            return STEP_DAMAGED;
        if (instant_passed(bounds.deadline))
            return STEP_LATE;
    }
    return STEP_STOPPED;
}

static enum step undo_layer(step_function *step, struct slice *body, struct bounds bounds,
                            struct arena *arena) {
    struct stream stream = {.in = (const uint8_t *)body->data, .in_left = body->length};
    struct buffer decoded = {0};
    enum step result = body->length ? run_steps(step, &stream, &decoded, bounds) : STEP_DAMAGED;
    inflateEnd(&stream.zlib);
    BrotliDecoderDestroyInstance(stream.brotli);
    ZSTD_freeDStream(stream.zstd);
    if (result == STEP_WHOLE)
        *body = arena_copy(arena, buffer_slice(&decoded));
    buffer_free(&decoded);
    return body->data ? result : STEP_NO_MEMORY;
}

static struct fetch_response failure(const char *code, const char *reason) {
    return (struct fetch_response){.failure = code, .reason = slice_of(reason)};
}

static struct fetch_response explain(enum step result, size_t max_bytes, struct arena *arena) {
    switch (result) {
    case STEP_TOO_LARGE:
        return fetch_too_large(max_bytes, arena);
    case STEP_LATE:
        return failure("timeout", "the body was not decompressed within timeout_ms");
    case STEP_STOPPED:
        return failure("cancelled", "the call ended");
    case STEP_DAMAGED:
        return failure("network", "the compressed body is cut short or damaged");
    default:
        return failure("network", "out of memory");
    }
}

void decode_response(struct fetch *fetch, struct arena *arena, struct waiter *waiter) {
    struct fetch_response *response = &fetch->response;
    if (!response->body.length)
        return;
    struct layers layers = find_layers(response->head);
    if (layers.is_unknown) {
        *response =
            failure("network", "the body's encoding is not gzip, deflate, br or zstd, or has over 3 layers");
        return;
    }
    if (!layers.count)
        return;
    size_t max_bytes = fetch->request.max_bytes;
    struct bounds bounds = {.deadline = instant_after_ms(response->spare_ms), .waiter = waiter};
    enum step result = STEP_WHOLE;
    while (layers.count && result == STEP_WHOLE) {
        bounds.max_bytes = --layers.count ? with_growth(max_bytes) : max_bytes;
        result = undo_layer(layers.steps[layers.count], &response->body, bounds, arena);
    }
    if (result != STEP_WHOLE)
        *response = explain(result, max_bytes, arena);
}
