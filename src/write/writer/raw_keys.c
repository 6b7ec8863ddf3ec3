#include "write/writer/raw_keys.h"

#include "metadata/table_schema.h"
#include "write/writer/internal.h"

/* Bounds the parser's memory, and the work that one invalid row repeats. */
enum { ROWS_PER_STEP = 1024 };

void chs_key_parser_free(chs_key_parser *key_parser) {
    chs_parser_free(key_parser->parser);
    chs_schema_release(key_parser->schema);
    *key_parser = (chs_key_parser){0};
}

static const chs_key_expression *get_sharding_key(const chsink_stream *stream) {
    return stream->shard_router.route != NULL ? stream->shard_router.route->key : NULL;
}

static bool is_read_by_key(const chs_key_expression *key, const char *name) {
    for (size_t i = 0; key != NULL && i < chs_key_expression_get_item_count(key); i++)
        if (chs_key_expression_reads_column(key, i, name)) return true;
    return false;
}

static bool is_key_column(const void *context, const char *name) {
    const chsink_stream *stream = context;
    return is_read_by_key(stream->grouping.partition_key, name) ||
           is_read_by_key(get_sharding_key(stream), name);
}

static chsink_status attempt_parser(chs_session *session, void *context, chsink_error *error) {
    chsink_stream *stream = context;
    chs_key_parser *key_parser = &stream->raw.key_parser;
    const chs_batch *layout = &stream->raw.batch_layout;
    const chs_settings *settings = NULL;
    CHS_TRY(chs_catalog_get_settings(stream->table->catalog, session, &settings, error));
    CHS_TRY(chs_parser_new(layout->format, key_parser->schema,
                           chs_string_list_get_items(&layout->column_names),
                           chs_string_list_get_count(&layout->column_names),
                           chs_settings_get_view(settings), &key_parser->parser, error));
    if (key_parser->parser == NULL) return CHSINK_OK;
    return chs_parser_select_columns(key_parser->parser, is_key_column, stream, error);
}

chsink_status chs_stream_prepare_key_parser(chsink_stream *stream, chsink_error *error) {
    chs_key_parser *key_parser = &stream->raw.key_parser;
    const chs_route *route = stream->shard_router.route;
    if (!stream->runtime->config->should_parse_text) return CHSINK_OK;
    chs_schema *schema =
        route != NULL ? chs_schema_retain(route->schema) : chs_table_acquire_schema(stream->table);
    if (key_parser->schema == schema && key_parser->route == route) {
        chs_schema_release(schema);
        return CHSINK_OK;
    }
    chs_key_parser_free(key_parser);
    *key_parser = (chs_key_parser){.schema = schema, .route = route};
    return chs_runtime_retry(stream->runtime, "Reading the user's settings", attempt_parser, stream,
                             error);
}

/* Sets `*is_read` unless a row is invalid, or the rows do not fit into one block. */
static chsink_status read_range(chsink_stream *stream, const chs_batch *batch, size_t first_row,
                                size_t row_count, chs_row_keys keys, bool *is_read,
                                chsink_error *error) {
    const uint32_t *batch_row_ends = (const uint32_t *)batch->row_ends.data;
    uint32_t start = first_row > 0 ? batch_row_ends[first_row - 1] : 0;
    uint32_t row_ends[ROWS_PER_STEP];
    for (size_t i = 0; i < row_count; i++) row_ends[i] = batch_row_ends[first_row + i] - start;
    const chs_parse_result *result = NULL;
    CHS_TRY(chs_parser_parse_rows(stream->raw.key_parser.parser, batch->body.data + start, row_ends,
                                  row_count, 1, &result, error));
    *is_read = result->block != NULL;
    if (!*is_read) return CHSINK_OK;
    chs_row_range rows = {result->block, 0, row_count};
    if (keys.partition_ids != NULL)
        CHS_TRY(chs_key_expression_hash_rows(stream->grouping.partition_key, rows,
                                             keys.partition_ids + first_row, error));
    if (keys.shard_ids == NULL) return CHSINK_OK;
    return chs_shard_router_assign_rows(stream, rows, keys.shard_ids + first_row, error);
}

static void copy_previous_keys(const chsink_stream *stream, chs_row_keys keys, size_t row) {
    if (keys.partition_ids != NULL && row > 0)
        keys.partition_ids[row] = keys.partition_ids[row - 1];
    if (keys.shard_ids != NULL)
        keys.shard_ids[row] =
            row > 0 ? keys.shard_ids[row - 1] : stream->shard_router.ids_by_shard.items[0];
}

static chsink_status read_rows(chsink_stream *stream, const chs_batch *batch, chs_row_keys keys,
                               bool *has_unrouted_rows, chsink_error *error) {
    for (size_t first_row = 0; first_row < batch->row_count; first_row += ROWS_PER_STEP) {
        size_t count = batch->row_count - first_row;
        if (count > ROWS_PER_STEP) count = ROWS_PER_STEP;
        bool is_read = false;
        CHS_TRY(read_range(stream, batch, first_row, count, keys, &is_read, error));
        for (size_t row = first_row; !is_read && row < first_row + count; row++) {
            bool is_valid = false;
            CHS_TRY(read_range(stream, batch, row, 1, keys, &is_valid, error));
            if (is_valid) continue;
            copy_previous_keys(stream, keys, row);
            *has_unrouted_rows = keys.shard_ids != NULL;
        }
    }
    return CHSINK_OK;
}

/* Sets `*has_unrouted_rows` if a row is invalid, so that its shard is unknown. */
static chsink_status read_keys(chsink_stream *stream, const chs_batch *batch, chs_row_keys keys,
                               bool *has_unrouted_rows, chsink_error *error) {
    if (get_sharding_key(stream) == NULL) {
        if (stream->shard_router.routes != NULL)
            CHS_TRY(chs_shard_router_assign_rows(stream, (chs_row_range){NULL, 0, batch->row_count},
                                                 keys.shard_ids, error));
        keys.shard_ids = NULL;
    }
    if (keys.shard_ids == NULL && keys.partition_ids == NULL) return CHSINK_OK;
    CHS_TRY(chs_stream_prepare_key_parser(stream, error));
    if (stream->raw.key_parser.parser != NULL)
        return read_rows(stream, batch, keys, has_unrouted_rows, error);
    return keys.shard_ids != NULL
               ? chs_shard_router_fall_back(stream, CHS_UNPARSED_RECORDS_REASON, error)
               : CHSINK_OK;
}

chsink_status chs_stream_read_raw_keys(chsink_stream *stream, const chs_batch *batch,
                                       chs_row_keys keys, chsink_error *error) {
    bool has_unrouted_rows = false;
    CHS_TRY(read_keys(stream, batch, keys, &has_unrouted_rows, error));
    if (!has_unrouted_rows) return CHSINK_OK;
    /* If an ALTER has widened a key column, a worker would store the row on the wrong shard. */
    const chs_route *previous_route = stream->shard_router.route;
    CHS_TRY(chs_runtime_refresh_schema(stream->runtime, stream->table, error));
    CHS_TRY(chs_shard_router_update(stream, error));
    if (stream->shard_router.route == previous_route) return CHSINK_OK;
    memset(keys.shard_ids, 0, batch->row_count * sizeof *keys.shard_ids);
    return read_keys(stream, batch, keys, &has_unrouted_rows, error);
}
