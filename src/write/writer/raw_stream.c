#include "write/writer/raw_stream.h"

#include <inttypes.h>

#include "format/text/parser.h"
#include "write/writer/add_columns.h"
#include "write/writer/backpressure.h"
#include "write/writer/rejection.h"
#include "write/writer/seal.h"

/* The memory and time limits are checked after at most this many records or bytes. */
enum { RECORDS_PER_STEP = 1024, BYTES_PER_STEP = 256 * 1024 };

/* The name is written into SQL unquoted, so it must be in the server's own list. */
static chsink_status check_format(chs_session *session, const char *format, chsink_error *error) {
    chs_query query = {"SELECT name FROM system.formats WHERE is_input AND lower(name) = "
                       "lower({p0:String})",
                       CHS_PARAMETERS(format)};
    chsink_result *result = NULL;
    CHS_TRY(chs_session_query(session, query, &result, error));
    bool is_known = chsink_result_rows(result) > 0;
    chsink_result_free(result);
    if (is_known) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "'%.100s' is not an input format of this server. Those are listed by: SELECT "
                    "name FROM system.formats WHERE is_input",
                    format);
}

/* The options that decide how values are read apply only where the sink parses the records. */
static chsink_status check_value_options(chs_session *session, chs_raw_stream *raw,
                                         const chs_settings *settings, chsink_error *error) {
    const char *format = chs_framer_get_insert_format(raw->framer);
    const chsink_config *config = chs_session_get_config(session);
    bool is_parsed = config->should_parse_text && chs_parser_supports_format(format);
    const char *setting =
        is_parsed ? chs_parser_find_server_only_setting(format, chs_settings_get_view(settings))
                  : NULL;
    raw->is_parsed = is_parsed && setting == NULL;
    if (setting != NULL)
        chs_log_warning(
            chs_session_get_report(session),
            "The sink does not implement the setting %s, so the server parses the %.100s "
            "records. It wraps or clamps values that do not fit their column.",
            setting, format);
    const char *option = config->timezone != NULL                     ? "sink.timezone"
                         : config->date_order != CHS_DATE_ORDER_UNSET ? "sink.date-format"
                         : config->has_decimal_comma                  ? "sink.decimal-separator"
                                                                      : NULL;
    if (option == NULL || raw->is_parsed) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "%s does not apply, because the server parses these %.100s records%s%s. Remove "
                    "it, and use clickhouse.server.* settings such as session_timezone.",
                    option, format, setting != NULL || !config->should_parse_text ? " under " : "",
                    setting != NULL             ? setting
                    : config->should_parse_text ? ""
                                                : "sink.parse-text=false");
}

chsink_status chs_raw_stream_open(chsink_stream *stream, chs_session *session, const char *format,
                                  chs_schema *schema, const chs_settings *settings,
                                  chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    CHS_TRY(chs_check_add_columns_format(config, format, error));
    chs_format input_format = chs_format_find(format);
    CHS_TRY(check_format(
        session, input_format.insert_name != NULL ? input_format.insert_name : format, error));
    chs_raw_stream *raw = &stream->raw;
    chs_string_list *names = &raw->batch_layout.column_names;
    chs_string_list *types = &raw->batch_layout.column_types;
    if (!input_format.has_field_names || chs_string_list_get_count(&config->columns) > 0) {
        bool is_row_binary = input_format.syntax == CHS_SYNTAX_ROW_BINARY ||
                             input_format.syntax == CHS_SYNTAX_ROW_BINARY_DEFAULTS;
        CHS_TRY(chs_layout_resolve(stream, schema, is_row_binary ? types : NULL, error));
        chs_string_list_free(names);
        chs_string_list_add_all(names, &stream->layout.columns);
        CHS_TRY(chs_string_list_get_status(names, error));
    }
    chs_schema *record_schema = NULL;
    CHS_TRY(chs_schema_override_types(schema, names, types, session, &record_schema, error));
    chsink_status status = (config->should_parse_text ? chs_framer_new_splitting : chs_framer_new)(
        format, record_schema, chs_string_list_get_items(names), chs_string_list_get_count(names),
        chs_settings_get_view(settings), &raw->framer, error);
    chs_schema_release(record_schema);
    CHS_TRY(status);
    CHS_TRY(check_value_options(session, raw, settings, error));
    /* A document keeps its header, so the server sees its types. */
    if (input_format.has_types_header && chs_framer_is_document(raw->framer))
        chs_string_list_free(types);
    raw->batch_layout.format =
        chs_copy_to_string(chs_string_to_bytes(chs_framer_get_insert_format(raw->framer)));
    return raw->batch_layout.format != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

void chs_raw_stream_free(chs_raw_stream *raw) {
    chs_framer_free(raw->framer);
    chs_key_parser_free(&raw->key_parser);
    chs_batch_free(&raw->batch_layout);
    chs_buffer_free(&raw->body);
    chs_buffer_free(&raw->row_ends);
    chs_vector_free(&raw->positions);
    chs_buffer_free(&raw->free_body);
}

static size_t get_max_batch_rows(const chsink_stream *stream) {
    return chs_framer_is_document(stream->raw.framer)
               ? 1
               : (size_t)stream->runtime->config->max_batch_rows;
}

static chsink_status measure_and_seal(chsink_stream *stream, chs_seal_reason reason,
                                      chsink_error *error) {
    chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
    return chs_stream_seal(stream, reason, error);
}

static chsink_status add_row(chsink_stream *stream, chsink_bytes row, chsink_error *error) {
    chs_raw_stream *raw = &stream->raw;
    if (raw->body.size + row.size > (size_t)stream->runtime->config->max_batch_bytes)
        CHS_TRY(measure_and_seal(stream, CHS_SEAL_BYTES, error));
    size_t row_capacity = 0;
    chs_stream_measure(stream, CHS_MEASURE_LAZILY);
    CHS_TRY(chs_stream_wait_for_capacity(stream, &row_capacity, error));
    chs_record_positions_add(&raw->positions, chs_raw_stream_get_row_count(raw),
                             stream->record_count);
    chs_buffer_append(&raw->body, row.data, row.size);
    chs_buffer_append(&raw->row_ends, &(uint32_t){(uint32_t)raw->body.size}, sizeof(uint32_t));
    if (raw->body.has_failed || raw->row_ends.has_failed) return chs_fail_no_memory(error);
    return chs_raw_stream_get_row_count(raw) == get_max_batch_rows(stream)
               ? measure_and_seal(stream, CHS_SEAL_ROWS, error)
               : CHSINK_OK;
}

static chsink_status reject_oversized_record(chsink_stream *stream, chsink_bytes record,
                                             int64_t limit, chsink_error *error) {
    chs_error_set(error, CHSINK_ERR_BAD_ROW,
                  "%s: a record of %zu bytes does not fit the limit of %" PRId64
                  " (sink.record.max-bytes, and sink.buffer-flush.max-bytes with its line end).",
                  stream->table->qualified_name, record.size, limit);
    return chs_reject_record(stream, record, error);
}

/* For a record that overflows the open batch: adds its rows one by one, sealing as needed. */
static chsink_status add_record_by_row(chsink_stream *stream, chsink_bytes record,
                                       chsink_error *error) {
    int64_t max_bytes = stream->runtime->config->max_batch_bytes;
    chs_batch rows = {0};
    chsink_status status =
        chs_framer_append(stream->raw.framer, record, &rows.body, &rows.row_ends, error);
    size_t count = rows.row_ends.size / sizeof(uint32_t);
    bool all_rows_fit = true;
    for (size_t i = 0; i < count; i++)
        all_rows_fit &= chs_batch_get_raw_row(&rows, i).size <= (size_t)max_bytes;
    if (!all_rows_fit) status = reject_oversized_record(stream, record, max_bytes, error);
    for (size_t i = 0; all_rows_fit && status == CHSINK_OK && i < count; i++) {
        /* Marks the batches on both sides of a seal. */
        stream->tracking.has_partial_record |= count > 1;
        status = add_row(stream, chs_batch_get_raw_row(&rows, i), error);
        stream->tracking.has_partial_record |= count > 1;
    }
    chs_batch_free(&rows);
    return status;
}

/* Without WithNames, a row that could be data is data, so the sink can only warn. */
static chsink_status check_first_record(const chsink_stream *stream, chsink_bytes record,
                                        chsink_error *error) {
    chsink_status status = chs_framer_check_first_row(stream->raw.framer, record, error);
    if (status != CHSINK_ERR_SCHEMA || chs_framer_expects_header(stream->raw.framer)) return status;
    chs_log_warning(&stream->runtime->report, "%s: %s", stream->table->qualified_name,
                    error->message);
    return CHSINK_OK;
}

/* `*row_limit` is the row count that the open batch may reach. It is set to 0 once stale. */
static chsink_status add_record(chsink_stream *stream, chsink_bytes record, size_t *row_limit,
                                chsink_error *error) {
    const chsink_config *config = stream->runtime->config;
    chs_raw_stream *raw = &stream->raw;
    stream->record_count++;
    if (record.size > (size_t)config->max_record_bytes)
        return reject_oversized_record(stream, record, config->max_record_bytes, error);
    size_t first_row = chs_raw_stream_get_row_count(raw);
    size_t previous_size = raw->body.size;
    chsink_status status =
        chs_framer_append(raw->framer, record, &raw->body, &raw->row_ends, error);
    if (status == CHSINK_OK && stream->record_count == 1)
        status = check_first_record(stream, record, error);
    if (status != CHSINK_OK) {
        chs_error_prepend(error, "%s: ", stream->table->qualified_name);
        error->record = stream->record_count;
        return status == CHSINK_ERR_BAD_ROW ? chs_reject_record(stream, record, error) : status;
    }
    chs_bad_row_policy_add_good_rows(stream->writer->policy,
                                     chs_raw_stream_get_row_count(raw) - first_row);
    if (chs_raw_stream_get_row_count(raw) <= *row_limit &&
        raw->body.size <= (size_t)config->max_batch_bytes) {
        for (size_t row = first_row; row < chs_raw_stream_get_row_count(raw); row++)
            chs_record_positions_add(&raw->positions, row, stream->record_count);
        return CHSINK_OK;
    }
    raw->body.size = previous_size;
    raw->row_ends.size = first_row * sizeof(uint32_t);
    *row_limit = 0;
    return add_record_by_row(stream, record, error);
}

static chsink_status check_stream_is_raw(const chsink_stream *stream, chsink_error *error) {
    if (stream->kind == CHS_STREAM_RAW) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "Raw records need a stream with a format, but its options.format was NULL.");
}

static chsink_status write_records(chsink_stream *stream, const char *data, const int32_t *offsets,
                                   size_t count, chsink_error *error) {
    CHS_TRY(check_stream_is_raw(stream, error));
    chs_raw_stream *raw = &stream->raw;
    size_t max_batch_rows = get_max_batch_rows(stream);
    for (size_t next_record = 0; next_record < count;) {
        size_t row_capacity = 0;
        CHS_TRY(chs_stream_wait_for_capacity(stream, &row_capacity, error));
        size_t row_limit = row_capacity < max_batch_rows - chs_raw_stream_get_row_count(raw)
                               ? chs_raw_stream_get_row_count(raw) + row_capacity
                               : max_batch_rows;
        size_t step_end =
            count - next_record < RECORDS_PER_STEP ? count : next_record + RECORDS_PER_STEP;
        size_t size_limit = raw->body.size + BYTES_PER_STEP;
        for (; next_record < step_end && chs_raw_stream_get_row_count(raw) < row_limit &&
               raw->body.size < size_limit;
             next_record++) {
            if (offsets[next_record] < 0 || offsets[next_record + 1] < offsets[next_record])
                return chs_fail(
                    error, CHSINK_ERR_CONFIG,
                    "chsink_write_raw: offsets must be non-negative and non-decreasing, but "
                    "offsets[%zu]=%" PRId32 " and offsets[%zu]=%" PRId32 ".",
                    next_record, offsets[next_record], next_record + 1, offsets[next_record + 1]);
            size_t size = (size_t)(offsets[next_record + 1] - offsets[next_record]);
            chsink_bytes record = {size > 0 ? data + offsets[next_record] : "", size};
            CHS_TRY(add_record(stream, record, &row_limit, error));
        }
        chs_stream_measure(stream, CHS_MEASURE_EXACTLY);
        if (chs_raw_stream_get_row_count(raw) == max_batch_rows)
            CHS_TRY(chs_stream_seal(stream, CHS_SEAL_ROWS, error));
    }
    return chs_stream_finish_write(stream, error);
}

chsink_status chsink_write_raw(chsink_stream *stream, const void *data, const int32_t *offsets,
                               size_t count, chsink_error *error) {
    return CHS_UNLESS_FAILED(stream->runtime, error,
                             write_records(stream, data, offsets, count, error));
}

size_t chsink_split_raw(const chsink_stream *stream, chsink_bytes chunk, bool is_last,
                        int32_t *offsets, size_t max_records) {
    if (stream->kind == CHS_STREAM_TYPED) return 0;
    return chs_framer_split(stream->raw.framer, chunk, is_last, offsets, max_records);
}

chsink_status chsink_header_fields(const chsink_stream *stream, chsink_bytes record,
                                   chsink_result **fields, chsink_error *error) {
    CHS_TRY(check_stream_is_raw(stream, error));
    return chs_framer_match_header_fields(stream->raw.framer, record, fields, error);
}
