#include "write/insert/verify/describe.h"

/* Hex-encoded, an excerpt of MIN_EXCERPT_SIZE still fits the default max_query_size. */
enum { MIN_EXCERPT_SIZE = 64 << 10, MAX_EXCERPT_SIZE = 16 << 20, EXCERPT_GROWTH_FACTOR = 16 };
enum { MAGIC_SIZE = 8 };

static void append_hex(chs_buffer *sql, const uint8_t *bytes, size_t size) {
    if (!chs_buffer_reserve(sql, 2 * size)) return;
    for (size_t i = 0; i < size; i++) {
        sql->data[sql->size++] = (uint8_t) "0123456789abcdef"[bytes[i] >> 4];
        sql->data[sql->size++] = (uint8_t) "0123456789abcdef"[bytes[i] & 15];
    }
}

static void append_format_call(const chs_format_traits *traits, const chs_batch *batch,
                               size_t max_excerpt_size, chs_buffer *sql) {
    const uint8_t *data = batch->body.data;
    size_t size = traits->field_source == CHS_FIELDS_EXTERNAL ? 0 : batch->body.size;
    const char *format = traits->name;
    if (size > max_excerpt_size && strcmp(format, "Arrow") == 0) {
        /* An Arrow file is a magic number, padding, an Arrow stream, and a footer. */
        size_t start = MAGIC_SIZE;
        while (start < max_excerpt_size && data[start] == 0) start++;
        data += start;
        size -= start;
        format = "ArrowStream";
    }
    chs_buffer_printf(sql, "format(%s, unhex('", format);
    if (traits->field_source == CHS_FIELDS_IN_FOOTER && size > max_excerpt_size) {
        append_hex(sql, data, MAGIC_SIZE);
        append_hex(sql, data + size - (max_excerpt_size - MAGIC_SIZE),
                   max_excerpt_size - MAGIC_SIZE);
    } else {
        append_hex(sql, data, size < max_excerpt_size ? size : max_excerpt_size);
    }
    chs_buffer_append_string(sql, "'))");
}

static chsink_status describe_excerpt(chs_session *session, const chs_format_traits *traits,
                                      const chs_batch *batch, const char *extra_settings,
                                      size_t max_excerpt_size, chsink_result **fields,
                                      chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer url_parameters = {0};
    chs_buffer_append_string(&sql, "DESCRIBE ");
    append_format_call(traits, batch, max_excerpt_size, &sql);
    chs_buffer_append_string(&sql, " SETTINGS limit=0,offset=0");
    chs_append_user_settings(chs_session_get_config(session), &sql);
    chs_buffer_printf(&sql,
                      ",print_pretty_type_names=0,describe_include_subcolumns=0,"
                      "schema_inference_hints=''%s FORMAT TabSeparated",
                      extra_settings);
    if (sql.size > 3 * (size_t)MIN_EXCERPT_SIZE)
        chs_buffer_printf(&url_parameters, "&max_query_size=%zu", 2 * sql.size);
    chsink_bytes body = chs_buffer_get_bytes(&sql);
    chs_request request = {chs_buffer_get_string(&url_parameters), &body, 1, CHS_CODEC_NONE,
                           .expects_rows = true};
    chsink_bytes response = {0};
    chsink_status status = sql.has_failed || url_parameters.has_failed
                               ? chs_fail_no_memory(error)
                               : chs_session_post(session, &request, &response, error);
    chs_buffer_free(&sql);
    chs_buffer_free(&url_parameters);
    return status == CHSINK_OK ? chs_result_parse_tsv(response, fields, error) : status;
}

chsink_status chs_describe_records(chs_session *session, const chs_format_traits *traits,
                                   const chs_batch *batch, chs_settings_view settings,
                                   chsink_result **fields, chsink_error *error) {
    /* With this setting, newer ORC readers read the stripes, which an excerpt does not contain. */
    bool may_read_stripes =
        strcmp(traits->name, "ORC") == 0 &&
        chs_is_setting_enabled(settings, "input_format_orc_dictionary_as_low_cardinality", false);
    for (size_t max_excerpt_size = MIN_EXCERPT_SIZE;; max_excerpt_size *= EXCERPT_GROWTH_FACTOR) {
        chsink_status status =
            describe_excerpt(session, traits, batch, "", max_excerpt_size, fields, error);
        if (status == CHSINK_ERR_SERVER && may_read_stripes && max_excerpt_size < batch->body.size)
            status = describe_excerpt(session, traits, batch,
                                      ",input_format_orc_dictionary_as_low_cardinality=0",
                                      max_excerpt_size, fields, error);
        if (status != CHSINK_ERR_SERVER || !chs_declares_types(traits) ||
            max_excerpt_size >= batch->body.size || max_excerpt_size >= MAX_EXCERPT_SIZE)
            return status;
    }
}
