#include "client/response_stream.h"

#include <stdlib.h>

#include "client/exception_text.h"
#include "format/compression/decompressor.h"

struct chs_response_stream {
    chs_session *session;
    chs_decompressor *decompressor;
    chsink_bytes pending_input; /* received, and not yet decompressed */
    chs_buffer tail;            /* the last CHS_MAX_EXCEPTION_BYTES of output */
    size_t received_bytes;
    bool has_body; /* at least one byte was received */
    bool has_ended;
    bool has_failed;
};

static const chs_response_headers *get_headers(const chs_session *session) {
    return chs_connection_get_headers(chs_session_get_connection(session));
}

/*
 * A compressed body has an end mark. Otherwise only HTTP shows a truncation, and a proxy that uses
 * HTTP/1.0 towards the server, as nginx does by default, hides it.
 */
static chsink_status check_framing(const chs_session *session, const chs_request *request,
                                   chsink_bytes first_bytes, chsink_error *error) {
    const chs_response_headers *headers = get_headers(session);
    if (headers->has_unknown_encoding)
        return chs_fail(error, CHSINK_ERR_SERVER,
                        "%s responded with a Content-Encoding that was not requested.",
                        chs_session_get_url(session));
    bool trusts_proxy = request->accepted_codec == CHS_CODEC_NONE;
    if (headers->codec != CHS_CODEC_NONE || headers->has_length ||
        (headers->is_chunked && (!headers->is_from_proxy || trusts_proxy || first_bytes.size == 0)))
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "%s responded through a proxy and without compression, so a truncated result "
                    "could not be detected. Allow the user enable_http_compression=1 and forward "
                    "Accept-Encoding; or, if the proxy uses HTTP/1.1 on both sides, set "
                    "scan.compression=none.",
                    chs_session_get_url(session));
}

chsink_status chs_response_stream_open(chs_session *session, const chs_request *request,
                                       chs_response_stream **stream, chsink_error *error) {
    *stream = NULL;
    chsink_bytes first_bytes = {0};
    CHS_TRY(chs_session_post(session, request, &first_bytes, error));
    chsink_status status = check_framing(session, request, first_bytes, error);
    chs_decompressor *decompressor = chs_decompressor_new(get_headers(session)->codec);
    if (status == CHSINK_OK && decompressor != NULL) *stream = malloc(sizeof **stream);
    if (*stream != NULL) {
        **stream = (chs_response_stream){.session = session, .decompressor = decompressor};
        return CHSINK_OK;
    }
    chs_decompressor_free(decompressor);
    chs_session_disconnect(session);
    return status != CHSINK_OK ? status : chs_fail_no_memory(error);
}

void chs_response_stream_close(chs_response_stream *stream) {
    if (stream == NULL) return;
    if (!stream->has_ended) chs_session_disconnect(stream->session);
    chs_decompressor_free(stream->decompressor);
    chs_buffer_free(&stream->tail);
    free(stream);
}

static void extend_tail(chs_buffer *tail, const uint8_t *data, size_t size) {
    if (size > CHS_MAX_EXCEPTION_BYTES) {
        data += size - CHS_MAX_EXCEPTION_BYTES;
        size = CHS_MAX_EXCEPTION_BYTES;
    }
    size_t kept_size = CHS_MAX_EXCEPTION_BYTES - size;
    if (tail->size > kept_size) {
        memmove(tail->data, tail->data + tail->size - kept_size, kept_size);
        tail->size = kept_size;
    }
    chs_buffer_append(tail, data, size);
}

/* Returns CHSINK_OK, and leaves `error`, if the body does not end in an exception. */
static chsink_status check_for_exception(chs_response_stream *stream, chs_failure *failure,
                                         chsink_error *error) {
    int32_t server_code = 0;
    const char *text = chs_find_trailing_exception(
        &stream->tail, get_headers(stream->session)->exception_tag, &server_code);
    CHS_TRY(chs_buffer_get_status(&stream->tail, error));
    if (text == NULL) return CHSINK_OK;
    return chs_fail_with_exception(chs_session_get_url(stream->session), server_code, text, failure,
                                   error);
}

static chsink_status fail_incomplete(const chs_response_stream *stream, const char *defect,
                                     chs_failure *failure, chsink_error *error) {
    *failure = (chs_failure){.is_retriable = true, .is_endpoint_down = true};
    return chs_fail(error, CHSINK_ERR_UNAVAILABLE, "%s: the compressed response is %s.",
                    chs_session_get_url(stream->session), defect);
}

static chsink_status read_next_bytes(chs_response_stream *stream, chs_buffer *output,
                                     chs_failure *failure, chsink_error *error) {
    for (size_t old_size = output->size; !stream->has_ended;) {
        if (!chs_decompressor_run(stream->decompressor, &stream->pending_input, output)) {
            CHS_TRY(chs_buffer_get_status(output, error));
            return fail_incomplete(stream, "corrupt", failure, error);
        }
        if (output->size > old_size) {
            extend_tail(&stream->tail, output->data + old_size, output->size - old_size);
            return CHSINK_OK;
        }
        if (stream->pending_input.size > 0) continue;
        CHS_TRY(chs_connection_receive(chs_session_get_connection(stream->session),
                                       &stream->pending_input, failure, error));
        stream->received_bytes += stream->pending_input.size;
        stream->has_ended = stream->pending_input.size == 0;
        stream->has_body |= !stream->has_ended;
    }
    /* The server sends an empty result without Content-Encoding. */
    bool lacks_frame = !stream->has_body && get_headers(stream->session)->codec != CHS_CODEC_NONE;
    if (!lacks_frame && !chs_decompressor_is_inside_frame(stream->decompressor)) return CHSINK_OK;
    return fail_incomplete(stream, "truncated", failure, error);
}

static chsink_status record_failure(chs_response_stream *stream, chs_failure failure,
                                    const chsink_error *error) {
    chs_session *session = stream->session;
    stream->has_failed = true;
    chs_session_set_failure(session, failure);
    if (failure.is_endpoint_down)
        chs_client_record_health(chs_session_get_client(session),
                                 chs_session_get_endpoint_index(session), false);
    return error->status;
}

chsink_status chs_response_stream_read(chs_response_stream *stream, chs_buffer *output,
                                       chsink_error *error) {
    chs_failure failure = {0};
    /* A server that is faster than the caller never makes the connection wait and check this. */
    chsink_status status = chs_check_cancellation(chs_session_get_waiter(stream->session), error);
    if (status == CHSINK_OK) status = read_next_bytes(stream, output, &failure, error);
    bool has_tag = *get_headers(stream->session)->exception_tag != '\0';
    if (status == CHSINK_ERR_UNAVAILABLE || (status == CHSINK_OK && stream->has_ended && has_tag)) {
        chsink_status exception_status = check_for_exception(stream, &failure, error);
        if (exception_status != CHSINK_OK) status = exception_status;
    }
    return status == CHSINK_OK ? CHSINK_OK : record_failure(stream, failure, error);
}

chsink_status chs_response_stream_explain_error(chs_response_stream *stream, chsink_error *error) {
    if (stream->has_failed) return error->status;
    /* An exception is the last thing in a body, so a longer remainder rules one out. */
    chs_buffer remainder = {0};
    chsink_status status = CHSINK_OK;
    while (status == CHSINK_OK && !stream->has_ended && remainder.size <= CHS_MAX_EXCEPTION_BYTES)
        status = chs_response_stream_read(stream, &remainder, error);
    chs_buffer_free(&remainder);
    CHS_TRY(status);
    chs_failure failure = {.is_retriable = error->status == CHSINK_ERR_UNAVAILABLE};
    if (stream->has_ended) (void)check_for_exception(stream, &failure, error);
    return record_failure(stream, failure, error);
}

size_t chs_response_stream_take_received_bytes(chs_response_stream *stream) {
    size_t received_bytes = stream->received_bytes;
    stream->received_bytes = 0;
    return received_bytes;
}
