#include "write/insert/sender.h"

#include <inttypes.h>

#include "format/compression.h"
#include "types/server_version.h"
#include "write/batch/assembly.h"
#include "write/insert/decode_lease.h"
#include "write/insert/verify/verify.h"

/* Proxies reject long URLs, so a longer statement is sent at the start of the body. */
enum { MAX_STATEMENT_SIZE_IN_URL = 2200, DEFAULT_MAX_QUERY_SIZE = 262144 };

static void report_memory(chs_sender *sender) {
    size_t parser_size = sender->parser != NULL ? chs_parser_get_memory_size(sender->parser) : 0;
    chs_update_memory_gauge(chs_session_get_report(sender->session), &sender->reported_memory_bytes,
                            sender->compressed_body.capacity + parser_size);
}

static bool should_validate_records(const chs_sender *sender) {
    return sender->role == CHS_SENDS_USER_ROWS &&
           chs_session_get_config(sender->session)->should_parse_text;
}

static void free_parser(chs_sender *sender) {
    chs_parser_free(sender->parser);
    chs_schema_release(sender->parser_key.schema);
    chs_batch_free(&sender->parser_key.layout);
    sender->parser = NULL;
    sender->unsent_result = NULL;
    sender->parser_key.schema = NULL;
}

void chs_sender_trim(chs_sender *sender) {
    free_parser(sender);
    chs_buffer_free(&sender->compressed_body);
    report_memory(sender);
}

static bool has_parser_layout(const chs_sender *sender, const chs_batch *batch) {
    const chs_batch *layout = &sender->parser_key.layout;
    return chs_batch_is_raw(layout) && strcmp(layout->format, batch->format) == 0 &&
           chs_string_list_equals(&layout->column_names, &batch->column_names);
}

static chsink_status prepare_parser(chs_sender *sender, chs_schema *schema,
                                    const chs_settings *settings, const chs_batch *batch,
                                    chsink_error *error) {
    if (sender->parser_key.schema == schema && sender->parser_key.settings == settings &&
        has_parser_layout(sender, batch))
        return CHSINK_OK;
    free_parser(sender);
    CHS_TRY(chs_batch_copy_layout(&sender->parser_key.layout, batch, error));
    CHS_TRY(chs_parser_new(batch->format, schema, chs_string_list_get_items(&batch->column_names),
                           chs_string_list_get_count(&batch->column_names),
                           chs_settings_get_view(settings), &sender->parser, error));
    sender->parser_key.schema = chs_schema_retain(schema);
    sender->parser_key.settings = settings;
    return CHSINK_OK;
}

static void add_url_parameters(const chs_insert_plan *plan, const chs_buffer *sql,
                               const chs_batch *batch, chs_buffer *url) {
    int64_t suffix = plan->should_reuse_query_id ? 0 : chs_read_clock_ns(CLOCK_REALTIME) / 1000;
    chs_buffer_printf(url, "&query_id=chsink-%s-%" PRIx64,
                      plan->should_reuse_query_id ? plan->first_token.text : batch->token.text,
                      suffix);
    if (sql->size <= MAX_STATEMENT_SIZE_IN_URL)
        chs_url_add_parameter(url, "query", (const char *)sql->data);
    else if (sql->size >= DEFAULT_MAX_QUERY_SIZE / 2)
        chs_buffer_printf(url, "&max_query_size=%zu", sql->size * 2);
    /* The server reads this setting before it parses the statement. */
    if (plan->settings->sends_progress_headers)
        chs_buffer_append_string(url, "&send_progress_in_http_headers=0");
}

/* Fills `parts` with the request's body, and sets `*codec` to its compression. */
static chsink_status build_body(chs_sender *sender, const chs_buffer *sql, chs_batch *batch,
                                chs_buffer *parts, chs_codec *codec, chsink_error *error) {
    chs_buffer_clear(&sender->compressed_body);
    *codec = batch->codec != CHS_CODEC_NONE
                 ? batch->codec
                 : (chs_codec)chs_session_get_config(sender->session)->codec;
    if (sql->size > MAX_STATEMENT_SIZE_IN_URL) {
        chsink_bytes prefix[] = {chs_buffer_get_bytes(sql), {"\n", 1}};
        chs_buffer_append(parts, prefix, sizeof prefix);
    }
    bool should_compress_rows = *codec != batch->codec;
    if (should_compress_rows) CHS_TRY(chs_batch_append_body_parts(batch, parts, error));
    CHS_TRY(chs_buffer_get_status(parts, error));
    if (*codec != CHS_CODEC_NONE && parts->size > 0) {
        CHS_TRY(chs_compress(*codec, (const chsink_bytes *)parts->data,
                             parts->size / sizeof(chsink_bytes), &sender->compressed_body, error));
        chsink_bytes frame = chs_buffer_get_bytes(&sender->compressed_body);
        parts->size = 0;
        chs_buffer_append(parts, &frame, sizeof frame);
    }
    return should_compress_rows ? CHSINK_OK : chs_batch_append_body_parts(batch, parts, error);
}

/* A check stores nothing, so it neither counts as an insert nor puts the batch in doubt. */
typedef enum request_kind { REQUEST_INSERT, REQUEST_CHECK } request_kind;

static chsink_status post_request(chs_sender *sender, const chs_request *request, request_kind kind,
                                  chsink_error *error) {
    chs_report *report = chs_session_get_report(sender->session);
    bool is_counted = kind == REQUEST_INSERT && sender->role == CHS_SENDS_USER_ROWS;
    int64_t started_ms = chs_get_monotonic_ms();
    sender->request_count += kind == REQUEST_INSERT;
    if (is_counted) chs_add_metric(report, CHSINK_REQUESTS, 1);
    chsink_bytes response;
    chsink_status status = chs_session_post(sender->session, request, &response, error);
    if (is_counted)
        chs_record_sample(report, status == CHSINK_OK ? CHSINK_WRITE_MS : CHSINK_FAILED_WRITE_MS,
                          chs_get_monotonic_ms() - started_ms);
    return status;
}

/* The server adds the rows that views and shards write to `written_row_count`. */
static void count_document_rows(const chs_sender *sender, const chs_insert_plan *plan,
                                const chs_batch *batch, int64_t written_row_count) {
    if (plan->mode != CHS_MODE_STORE || !chs_batch_is_raw(batch) ||
        chs_format_find(batch->format).syntax != CHS_SYNTAX_DOCUMENT)
        return;
    chs_report *report = chs_session_get_report(sender->session);
    if (written_row_count < 0 ||
        (plan->traits & (CHS_INSERT_VIEWS | CHS_INSERT_SHARDS | CHS_INSERT_QUEUED)) != 0)
        report->has_uncounted_document = true;
    else
        report->extra_row_count += written_row_count - 1;
}

static chsink_status send_request(chs_sender *sender, const chs_insert_plan *plan,
                                  chs_replica_monitor *monitor, chs_batch *batch, request_kind kind,
                                  chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer parts = {0};
    chs_buffer url = {0};
    int64_t written_row_count = -1;
    chs_request request = {.should_abandon = chs_replica_monitor_should_abandon,
                           .abandon_context = monitor,
                           .written_row_count = &written_row_count};
    sender->has_sent_raw_records = chs_batch_is_raw(batch);
    chsink_status status = chs_statement_build(plan, batch, &sql, error);
    if (status == CHSINK_OK)
        status = build_body(sender, &sql, batch, &parts, &request.codec, error);
    report_memory(sender);
    if (status == CHSINK_OK) {
        add_url_parameters(plan, &sql, batch, &url);
        request.parameters = chs_buffer_get_string(&url);
        request.parts = (const chsink_bytes *)parts.data;
        request.part_count = parts.size / sizeof(chsink_bytes);
        status = chs_buffer_get_status(&url, error);
    }
    if (status == CHSINK_OK) status = post_request(sender, &request, kind, error);
    if (status == CHSINK_OK) count_document_rows(sender, plan, batch, written_row_count);
    chs_buffer_free(&sql);
    chs_buffer_free(&parts);
    chs_buffer_free(&url);
    return status;
}

/* If not, the server parses the text, which the sink has validated by then. */
static bool can_send_block(const chs_insert_plan *plan, const chs_block *block) {
    const char *version = chs_schema_get_rules(plan->schema)->server_version;
    for (size_t i = 0; i < chs_block_get_column_count(block); i++) {
        const chs_type *type = chs_block_get_schema_column(block, i)->type;
        if (type != NULL ? chs_version_check_type(version, type) != NULL
                         : !chs_can_select_columns(plan))
            return false;
    }
    return chs_block_get_column_count(block) > 0;
}

/* Sets `*block`, which the parser owns. It stays NULL if the server must parse the batch. */
static chsink_status parse_batch(chs_sender *sender, const chs_insert_plan *plan, chs_batch *batch,
                                 chs_block **block, chsink_error *error) {
    const chsink_config *config = chs_session_get_config(sender->session);
    if (!should_validate_records(sender)) return CHSINK_OK;
    CHS_TRY(prepare_parser(sender, plan->schema, plan->settings, batch, error));
    if (sender->parser == NULL) return CHSINK_OK;
    CHS_TRY(chs_batch_decode(batch, error));
    const chs_parse_result *result = NULL;
    CHS_TRY(chs_parser_parse_rows(
        sender->parser, batch->body.data, (const uint32_t *)batch->row_ends.data, batch->row_count,
        config->on_error == CHS_ON_ERROR_FAIL ? 1 : SIZE_MAX, &result, error));
    if (result->block != NULL) {
        if (can_send_block(plan, result->block)) *block = result->block;
        return CHSINK_OK;
    }
    sender->unsent_result = result;
    return chs_fail(error, CHSINK_ERR_SCHEMA, "%s: the records do not form one block.",
                    plan->table->qualified_name);
}

typedef struct verifier_context {
    chs_sender *sender;
    chs_replica_monitor *monitor;
} verifier_context;

static chsink_status send_for_verifier(void *context, const chs_insert_plan *plan, chs_batch *batch,
                                       bool is_check, chsink_error *error) {
    const verifier_context *verifier = context;
    return send_request(verifier->sender, plan, verifier->monitor, batch,
                        is_check ? REQUEST_CHECK : REQUEST_INSERT, error);
}

static chsink_status send_unparsed(chs_sender *sender, const chs_insert_plan *plan,
                                   chs_replica_monitor *monitor, chs_batch *batch,
                                   chsink_error *error) {
    if (!chs_batch_is_raw(batch) || !should_validate_records(sender) ||
        !chs_can_verify_format(batch->format))
        return send_request(sender, plan, monitor, batch, REQUEST_INSERT, error);
    chs_verifier verifier = {sender->session, send_for_verifier,
                             &(verifier_context){sender, monitor},
                             &sender->has_logged_unverified_batch};
    return chs_send_verified(&verifier, plan, batch, error);
}

/* A large batch is compressed again before the next one is decoded. */
static chsink_status convert_batch(const chs_sender *sender, chs_batch *batch, chs_schema *schema,
                                   chsink_error *error) {
    chs_session *session = sender->session;
    chs_assembly compression = {.codec = batch->codec};
    chs_decode_lease lease;
    CHS_TRY(chs_acquire_decode_lease(batch, chs_session_get_config(session),
                                     chs_session_get_waiter(session), &lease, error));
    chsink_status status = chs_batch_decode(batch, error);
    if (status == CHSINK_OK) status = chs_batch_convert(batch, schema, error);
    if (status == CHSINK_OK && lease.is_held)
        status = chs_assemble_batch(&compression, batch, NULL, NULL, error);
    chs_batch_free_decoded_block(batch);
    chs_release_decode_lease(lease);
    return status;
}

chsink_status chs_sender_send(chs_sender *sender, const chs_insert_plan *plan,
                              chs_replica_monitor *monitor, chs_batch *batch, chsink_error *error) {
    chs_schema *schema = plan->schema;
    chs_block *block = NULL;
    sender->unsent_result = NULL;
    if (!chs_batch_is_raw(batch) && chs_batch_find_changed_column(batch, schema) != SIZE_MAX) {
        CHS_TRY(convert_batch(sender, batch, schema, error));
    } else if (chs_batch_is_raw(batch)) {
        CHS_TRY(parse_batch(sender, plan, batch, &block, error));
    }
    if (block == NULL) return send_unparsed(sender, plan, monitor, batch, error);

    chs_batch parsed = {.token = batch->token};
    chsink_status status = chs_batch_set_block(&parsed, block, error);
    if (status == CHSINK_OK)
        status = send_request(sender, plan, monitor, &parsed, REQUEST_INSERT, error);
    if (status == CHSINK_OK && plan->mode == CHS_MODE_STORE && plan->shard_index == 0 &&
        !sender->is_sending_copy)
        chs_add_metric(chs_session_get_report(sender->session), CHSINK_PARSED_RECORDS,
                       batch->row_count);
    parsed.block = NULL; /* the parser owns it */
    chs_batch_free(&parsed);
    return status;
}
