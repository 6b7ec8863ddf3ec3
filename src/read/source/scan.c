/*
 * Reads a split in key order, so that the rest of it is again a split. Merges reorder rows with
 * equal keys, so a batch ends only where the key changes. If that takes too many rows, the scan
 * discards the batch and continues in the order of key and row hash, in which only identical rows
 * tie. That costs the server a sort, which is why it is not the default.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "read/export/batch_builder.h"
#include "read/export/column_serializer.h"
#include "read/source/cell_literal.h"
#include "read/source/replica_lag.h"
#include "read/source/split.h"

enum {
    DEFAULT_BATCH_ROWS = 8192,
    TARGET_BATCH_BYTES = 1 << 20,
    /* How far a batch may grow to reach the end of a key. */
    MAX_EXTRA_ROWS = 8192,
    MAX_EXTRA_BYTES = 32 << 20,
    /* A result within such a limit is one batch, which needs no order. */
    MAX_SINGLE_BATCH_LIMIT = 8192
};

struct chsink_scan {
    chsink_source *source;
    chs_session *session;
    size_t batch_row_count;
    bool is_unordered;
    bool is_single_batch;
    chs_string_list expressions; /* of the key, and then of the hash */
    size_t *key_indexes;         /* their columns in the response */

    chs_buffer remainder; /* serialized; it changes only when a batch is returned */
    chs_split split; /* points into `remainder`, and may be ahead of it in is_ordered_by_hash */

    chs_result_stream stream;
    size_t next_row; /* in the stream's block */
    chs_column_serializer serializer;
    const chs_column *columns; /* of that block, as the builder reads them */
    chs_batch_builder *builder;
    chs_buffer last_key;     /* of the last row in `builder` */
    uint64_t last_key_count; /* the rows so far that have it, if they are ordered by hash */
    chs_buffer scratch;
    bool has_returned_batch;
};

/* The number of expressions that the rows are ordered by. */
static size_t get_order_size(const chsink_scan *scan) {
    if (scan->is_unordered) return 0;
    return scan->source->key.count + scan->split.is_ordered_by_hash;
}

static void append_query(const chsink_scan *scan, const chs_string_list *columns, chs_buffer *sql) {
    const chsink_source *source = scan->source;
    const chs_split *split = &scan->split;
    chs_source_append_select(source, columns, true, sql);
    chs_buffer_append(sql, split->scope.data, split->scope.size);
    chs_append_bound_condition(source, &scan->expressions, split->lower_bound,
                               split->is_after_lower_bound ? CHS_AFTER_BOUND : CHS_FROM_BOUND, sql);
    chs_append_bound_condition(source, &scan->expressions, split->upper_bound, CHS_BEFORE_BOUND,
                               sql);
    for (size_t i = 0; i < get_order_size(scan); i++)
        chs_buffer_printf(sql, "%s%s", i == 0 ? " ORDER BY " : ",",
                          chs_string_list_get(&scan->expressions, i));
    if (source->limit > 0)
        chs_buffer_printf(sql, " LIMIT %" PRIu64, source->limit - split->returned_row_count);
    if (split->skipped_row_count > 0)
        chs_buffer_printf(sql, " OFFSET %" PRIu64, split->skipped_row_count);
}

static chsink_status start_query(chsink_scan *scan, chsink_error *error) {
    static const chs_type hash_type = {CHS_TYPE_INT, "UInt64", .width = sizeof(uint64_t)};
    chsink_source *source = scan->source;
    chs_result_stream_close(&scan->stream);
    chs_batch_builder_clear(scan->builder);
    scan->next_row = 0;
    chs_buffer_clear(&scan->last_key);
    chs_buffer_append(&scan->last_key, scan->split.lower_bound.data, scan->split.lower_bound.size);
    scan->last_key_count = scan->split.skipped_row_count;

    size_t order_size = get_order_size(scan);
    chs_string_list columns = {0};
    chs_string_list_add_all(&columns, &source->select_list);
    for (size_t i = 0; i < order_size; i++)
        scan->key_indexes[i] =
            chs_add_select_expression(&columns, chs_string_list_get(&scan->expressions, i));
    size_t column_count = chs_string_list_get_count(&columns);
    chs_buffer_clear(&scan->scratch);
    append_query(scan, &columns, &scan->scratch);
    chs_string_list_free(&columns);
    unsigned traits = order_size > source->key.count ? CHS_SORTS_BY_HASH : 0;
    if (!source->runtime->config->allows_stale_replicas) traits |= CHS_LIMITS_REPLICA_DELAY;
    CHS_TRY(
        chs_source_run_query(source, scan->session, &scan->scratch, traits, &scan->stream, error));
    CHS_TRY(chs_source_check_block(source, scan->stream.block, column_count, error));
    for (size_t i = 0; i < order_size; i++)
        CHS_TRY(chs_source_check_column(scan->stream.block, scan->key_indexes[i],
                                        i < source->key.count ? source->key.types[i] : &hash_type,
                                        error));
    return CHSINK_OK;
}

static bool have_equal_keys(const chsink_scan *scan, size_t row, size_t other_row) {
    for (size_t i = get_order_size(scan); i-- > 0;) {
        const chs_column *column = &scan->stream.block->columns[scan->key_indexes[i]];
        chsink_bytes cell = {0};
        chsink_bytes other_cell = {0};
        if (chs_get_scalar_cell(column, row, &cell) !=
                chs_get_scalar_cell(column, other_row, &other_cell) ||
            !chs_are_bytes_equal(cell, other_cell))
            return false;
    }
    return true;
}

/* Leaves the key of `row` in `scratch`. */
static chsink_status compare_with_last_key(chsink_scan *scan, size_t row, bool *is_equal,
                                           chsink_error *error) {
    chs_buffer_clear(&scan->scratch);
    chs_append_row_to_bound(scan->stream.block, scan->key_indexes, get_order_size(scan), row,
                            &scan->scratch);
    *is_equal = chs_are_bytes_equal(chs_buffer_get_bytes(&scan->scratch),
                                    chs_buffer_get_bytes(&scan->last_key));
    CHS_TRY(chs_buffer_get_status(&scan->last_key, error));
    return chs_buffer_get_status(&scan->scratch, error);
}

static chsink_status append_rows(chsink_scan *scan, size_t row_count, chsink_error *error) {
    size_t first_row = scan->next_row;
    size_t last_row = first_row + row_count - 1;
    const chs_decoded_block *block = scan->stream.block;
    if (first_row == 0)
        scan->columns = chs_serialize_columns(&scan->serializer, &scan->source->batch_field,
                                              block->columns, block->column_count);
    if (scan->columns == NULL) return chs_fail_no_memory(error);
    CHS_TRY(chs_batch_builder_append(scan->builder, scan->columns, first_row, row_count, error));
    scan->next_row += row_count;
    bool has_same_key = false;
    CHS_TRY(compare_with_last_key(scan, last_row, &has_same_key, error));
    if (has_same_key) {
        scan->last_key_count += row_count;
        return CHSINK_OK;
    }
    chs_buffer key = scan->scratch;
    scan->scratch = scan->last_key;
    scan->last_key = key;
    scan->last_key_count = 1;
    while (scan->split.is_ordered_by_hash && scan->last_key_count < row_count &&
           have_equal_keys(scan, last_row, last_row - scan->last_key_count))
        scan->last_key_count++;
    return CHSINK_OK;
}

/* Sets `*row_count` to the unread rows of the current block, which is 0 only at the end. */
static chsink_status wait_for_rows(chsink_scan *scan, size_t *row_count, chsink_error *error) {
    const chs_decoded_block *block = scan->stream.block;
    if (block->row_count > 0 && scan->next_row == block->row_count) {
        scan->next_row = 0;
        CHS_TRY(chs_source_read_block(scan->source, &scan->stream, error));
    }
    *row_count = block->row_count - scan->next_row;
    return CHSINK_OK;
}

static size_t get_average_row_size(const chs_decoded_block *block) {
    return block->encoded_size / block->row_count + 1;
}

static chsink_status fill_to_target_size(chsink_scan *scan, chsink_error *error) {
    size_t remaining_rows = scan->is_single_batch ? SIZE_MAX : scan->batch_row_count;
    size_t remaining_bytes = scan->is_single_batch ? SIZE_MAX : TARGET_BATCH_BYTES;
    while (remaining_rows > 0) {
        size_t row_count = 0;
        CHS_TRY(wait_for_rows(scan, &row_count, error));
        if (row_count == 0) break;
        size_t row_size = get_average_row_size(scan->stream.block);
        if (row_count > remaining_rows) row_count = remaining_rows;
        bool is_full = row_count > remaining_bytes / row_size;
        if (is_full) row_count = remaining_bytes / row_size + 1;
        CHS_TRY(append_rows(scan, row_count, error));
        if (is_full) break;
        remaining_rows -= row_count;
        remaining_bytes -= row_count * row_size;
    }
    return CHSINK_OK;
}

/* Appends the further rows that have the last key. Clears `*is_complete` if they are too many. */
static chsink_status fill_to_end_of_key(chsink_scan *scan, bool *is_complete, chsink_error *error) {
    for (size_t extra_rows = 0, extra_bytes = 0;;) {
        size_t available_count = 0;
        bool has_same_key = false;
        CHS_TRY(wait_for_rows(scan, &available_count, error));
        if (available_count > 0)
            CHS_TRY(compare_with_last_key(scan, scan->next_row, &has_same_key, error));
        if (!has_same_key) return CHSINK_OK;
        size_t row_count = 1;
        while (row_count < available_count &&
               have_equal_keys(scan, scan->next_row, scan->next_row + row_count))
            row_count++;
        extra_rows += row_count;
        extra_bytes += row_count * get_average_row_size(scan->stream.block);
        *is_complete = extra_rows <= MAX_EXTRA_ROWS && extra_bytes <= MAX_EXTRA_BYTES;
        if (!*is_complete) return CHSINK_OK;
        CHS_TRY(append_rows(scan, row_count, error));
    }
}

static chsink_status fill_batch(chsink_scan *scan, chsink_error *error) {
    CHS_TRY(fill_to_target_size(scan, error));
    if (scan->is_unordered || scan->split.is_ordered_by_hash) return CHSINK_OK;
    bool is_complete = true;
    CHS_TRY(fill_to_end_of_key(scan, &is_complete, error));
    if (is_complete) return CHSINK_OK;
    scan->split.is_ordered_by_hash = true;
    CHS_TRY(start_query(scan, error));
    return fill_to_target_size(scan, error);
}

static chsink_status attempt_batch(chs_session *session, void *context, chsink_error *error) {
    chsink_scan *scan = context;
    chs_result_stream_close(&scan->stream);
    CHS_TRY(chs_source_check_replica_lag(scan->source, session, error));
    CHS_TRY(start_query(scan, error));
    return fill_batch(scan, error);
}

static chsink_status read_rows(chsink_scan *scan, chsink_error *error) {
    bool can_resume = !scan->is_unordered || !scan->has_returned_batch;
    if (scan->stream.response != NULL) {
        chsink_status status = fill_batch(scan, error);
        if (status != CHSINK_ERR_UNAVAILABLE || !can_resume) return status;
        /* This is no retry: the server also closes a response that is not read for a while. */
        chs_log_info(&scan->source->runtime->report, "Resuming the scan of %s. %s",
                     chs_schema_get_table_name(scan->source->relation.schema), error->message);
    }
    if (!can_resume)
        return chs_fail(error, CHSINK_ERR_UNAVAILABLE,
                        "An unordered scan cannot resume after a failure. Open it again.");
    return chs_session_retry(scan->session, "The scan", attempt_batch, scan, error);
}

static bool has_reached_limit(const chsink_source *source, const chs_split *split) {
    return source->limit > 0 && split->returned_row_count >= source->limit;
}

/* Takes `serialized` as the scan's remainder, and leaves the previous one in it. */
static chsink_status set_remainder(chsink_scan *scan, chs_buffer *serialized, chsink_error *error) {
    CHS_TRY(chs_buffer_get_status(serialized, error));
    chs_buffer previous = scan->remainder;
    scan->remainder = *serialized;
    *serialized = previous;
    return chs_split_parse(chs_buffer_get_bytes(&scan->remainder), scan->source, &scan->expressions,
                           &scan->split, error);
}

static chsink_status finish_batch(chsink_scan *scan, struct ArrowArray *batch,
                                  chsink_error *error) {
    size_t row_count = chs_batch_builder_get_row_count(scan->builder);
    chs_split next = scan->split;
    next.is_finished = scan->stream.block->row_count == 0;
    if (!scan->is_unordered) {
        next.lower_bound = chs_buffer_get_bytes(&scan->last_key);
        next.is_after_lower_bound = !next.is_ordered_by_hash;
        next.skipped_row_count = next.is_ordered_by_hash ? scan->last_key_count : 0;
        next.returned_row_count += row_count;
    }
    chs_buffer_clear(&scan->scratch);
    chs_split_serialize(&next, scan->source, &scan->expressions, &scan->scratch);
    CHS_TRY(chs_buffer_get_status(&scan->last_key, error));
    CHS_TRY(chs_buffer_get_status(&scan->scratch, error));
    if (row_count > 0) CHS_TRY(chs_batch_builder_finish(scan->builder, batch, error));
    scan->has_returned_batch = true;
    return set_remainder(scan, &scan->scratch, error);
}

chsink_status chsink_scan_read_batch(chsink_scan *scan, struct ArrowArray *batch,
                                     chsink_bytes *remainder, chsink_error *error) {
    *batch = (struct ArrowArray){0};
    chsink_status status = CHSINK_OK;
    if (!scan->split.is_finished && !has_reached_limit(scan->source, &scan->split)) {
        status = read_rows(scan, error);
        if (status == CHSINK_OK) status = finish_batch(scan, batch, error);
    }
    if (status != CHSINK_OK || scan->split.is_finished) chs_result_stream_close(&scan->stream);
    chs_runtime_dispatch_events(scan->source->runtime);
    if (remainder != NULL) *remainder = chs_buffer_get_bytes(&scan->remainder);
    return status;
}

static chsink_status init_scan(chsink_scan *scan, const chsink_scan_options *options,
                               chsink_error *error) {
    chsink_source *source = scan->source;
    CHS_TRY(chs_source_load_key(source, error));
    chs_list_order_expressions(source, &scan->expressions);
    CHS_TRY(chs_string_list_get_status(&scan->expressions, error));
    chs_buffer_append(&scan->scratch, options->split.data, options->split.size);
    CHS_TRY(set_remainder(scan, &scan->scratch, error));

    chs_split *split = &scan->split;
    bool has_started = split->returned_row_count > 0;
    scan->batch_row_count =
        options->batch_row_count > 0 ? options->batch_row_count : DEFAULT_BATCH_ROWS;
    scan->is_single_batch =
        !has_started && source->limit > 0 && source->limit <= MAX_SINGLE_BATCH_LIMIT;
    scan->is_unordered = scan->is_single_batch || (options->is_unordered && !has_started);
    split->is_ordered_by_hash |= source->key.count == 0;
    scan->session =
        chs_session_new(source->runtime->client, chs_session_get_waiter(source->session));
    scan->builder = chs_batch_builder_new(&source->batch_field);
    scan->key_indexes = calloc(source->key.count + 1, sizeof *scan->key_indexes);
    if (scan->session != NULL && scan->builder != NULL && scan->key_indexes != NULL)
        return CHSINK_OK;
    return chs_fail_no_memory(error);
}

chsink_status chsink_scan_open(chsink_source *source, const chsink_scan_options *options,
                               chsink_scan **scan, chsink_error *error) {
    *scan = calloc(1, sizeof **scan);
    if (*scan == NULL) return chs_fail_no_memory(error);
    (*scan)->source = source;
    chsink_status status =
        init_scan(*scan, options != NULL ? options : &(chsink_scan_options){0}, error);
    if (status != CHSINK_OK) {
        chsink_scan_close(*scan);
        *scan = NULL;
    }
    return status;
}

void chsink_scan_close(chsink_scan *scan) {
    if (scan == NULL) return;
    chs_result_stream_close(&scan->stream);
    chs_session_free(scan->session);
    chs_batch_builder_free(scan->builder);
    chs_column_serializer_free(&scan->serializer);
    chs_string_list_free(&scan->expressions);
    chs_buffer_free(&scan->remainder);
    chs_buffer_free(&scan->last_key);
    chs_buffer_free(&scan->scratch);
    free(scan->key_indexes);
    free(scan);
}
