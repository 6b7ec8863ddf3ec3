#include "read/query/result_stream.h"

#include "types/server_version.h"

chsink_bytes chs_trim_statement(const char *sql) {
    chsink_bytes text = chs_string_to_bytes(sql);
    while (text.size > 0 && strchr("; \t\r\n", sql[text.size - 1]) != NULL) text.size--;
    return text;
}

chsink_status chs_start_query(chs_session *session, chs_read_settings *settings,
                              const chs_read_query *query, chs_response_stream **response,
                              chsink_error *error) {
    CHS_TRY(chs_read_settings_load(settings, session, error));
    const chsink_config *config = chs_session_get_config(session);
    bool is_native = (query->traits & CHS_RETURNS_NATIVE) != 0;
    chs_buffer url = {0};
    chs_buffer sql = {0};
    chs_buffer_append(&sql, query->sql.data, query->sql.size);
    chs_append_query_parameters(&query->query, &url);
    chsink_status status = chs_read_settings_apply(settings, config, query->traits,
                                                   query->max_replica_delay, &url, &sql, error);
    if (is_native)
        chs_buffer_append_string(&sql, "\nFORMAT Native");
    else
        chs_url_add_parameter(&url, "default_format", query->format);
    chsink_bytes body = chs_buffer_get_bytes(&sql);
    chs_request request = {.parameters = chs_buffer_get_string(&url),
                           .parts = &body,
                           .part_count = 1,
                           .expects_rows = true,
                           .is_streamed = true,
                           /* Without a tag, only a parser can tell an exception from rows. */
                           .is_buffered_by_server =
                               !is_native && chs_version_is_before(settings->version, 25, 11),
                           .accepted_codec = (chs_codec)config->response_codec};
    if (status == CHSINK_OK && (url.has_failed || sql.has_failed))
        status = chs_fail_no_memory(error);
    if (status == CHSINK_OK) status = chs_response_stream_open(session, &request, response, error);
    chs_buffer_free(&url);
    chs_buffer_free(&sql);
    /* The server may come back as another release. */
    if (status != CHSINK_OK) chs_read_settings_clear(settings);
    return status;
}

static chsink_status read_response(void *response, chs_buffer *output, chsink_error *error) {
    return chs_response_stream_read(response, output, error);
}

chsink_status chs_result_stream_open(chs_result_stream *stream, chs_session *session,
                                     chs_read_settings *settings, chs_read_query query,
                                     chsink_error *error) {
    query.traits |= CHS_RETURNS_NATIVE;
    CHS_TRY(chs_start_query(session, settings, &query, &stream->response, error));
    stream->reader = chs_block_reader_new(read_response, stream->response);
    if (stream->reader == NULL) return chs_fail_no_memory(error);
    return chs_result_stream_advance(stream, error);
}

chsink_status chs_result_stream_advance(chs_result_stream *stream, chsink_error *error) {
    chsink_status status = chs_block_reader_read(stream->reader, &stream->block, error);
    if (status == CHSINK_OK || status == CHSINK_ERR_NO_MEMORY) return status;
    return chs_response_stream_explain_error(stream->response, error);
}

void chs_result_stream_close(chs_result_stream *stream) {
    chs_block_reader_free(stream->reader);
    chs_response_stream_close(stream->response);
    *stream = (chs_result_stream){0};
}

chsink_status chs_describe_query(chs_session *session, chs_query query, chsink_result **columns,
                                 chsink_error *error) {
    chs_buffer sql = {0};
    chsink_bytes statement = chs_trim_statement(query.sql);
    chs_buffer_append_string(&sql, "DESCRIBE (");
    chs_buffer_append(&sql, statement.data, statement.size);
    chs_buffer_append_string(&sql, "\n)");
    query.sql = chs_buffer_get_string(&sql);
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, columns, error);
    chs_buffer_free(&sql);
    return status;
}
