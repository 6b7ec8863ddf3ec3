#include "write/writer/group_rows.h"

#include "format/native/gather.h"

enum {
    /* The rows that are compressed together. */
    MIN_SEGMENT_BYTES = 256 << 10,
    SEGMENT_BYTES_PER_COLUMN = 8 << 10,
};

bool chs_group_accepts_rows(const chs_group *group, chs_group_key key, const chs_block *block) {
    return group->key.partition_id == key.partition_id &&
           group->key.shard_index == key.shard_index &&
           (group->block == NULL || chs_block_has_same_columns(group->block, block));
}

void chs_group_clear(chs_group *group) {
    chs_block_free(group->block);
    chs_compressed_rows_free(&group->earlier_rows);
    chs_batch_free(&group->records);
    chs_vector_free(&group->positions);
    *group = (chs_group){.key = group->key};
}

/* Returns false if an allocation has failed while the rows were appended. */
static bool measure_group(chs_group *group) {
    size_t block_row_count = chs_block_get_row_count(group->block);
    group->row_count = group->earlier_rows.row_count + block_row_count;
    group->memory_bytes =
        group->earlier_rows.memory_bytes + chs_block_get_memory_size(group->block);
    bool is_complete = chs_block_get_encoded_size(group->block, block_row_count, &group->size);
    if (group->earlier_rows.row_count > 0)
        group->size +=
            group->earlier_rows.max_encoded_size + chs_block_get_max_index_growth(group->block);
    return is_complete;
}

static bool copy_columns(chs_block *destination, chs_chunk_rows rows) {
    for (size_t i = 0; i < chs_block_get_column_count(destination); i++) {
        chs_column *column = &chs_block_get_columns(destination)[i];
        chs_column *source = &chs_block_get_columns(rows.block)[i];
        if (!chs_column_build_row_index(source)) return false;
        if (rows.row_indexes != NULL)
            chs_column_gather_rows(column, source, rows.row_indexes, rows.row_count);
        else
            chs_column_copy_rows(column, source, 0, rows.row_count);
    }
    return true;
}

static chsink_status append_typed_rows(chs_group *group, chs_chunk_rows rows, size_t max_bytes,
                                       bool *is_appended, chsink_error *error) {
    if (group->block == NULL) {
        CHS_TRY(chs_block_new_like(rows.block, &group->block, error));
        for (size_t i = 0; i < chs_block_get_column_count(group->block); i++)
            chs_column_use_pages(&chs_block_get_columns(group->block)[i]);
    }
    chs_block *block = group->block;
    chs_column *columns = chs_block_get_columns(block);
    size_t block_row_count = chs_block_get_row_count(block);
    bool was_empty = group->row_count == 0;
    chs_buffer savepoints = {0};
    for (size_t i = 0; i < chs_block_get_column_count(block); i++)
        chs_column_write_savepoint(&columns[i], &savepoints);
    chs_block_set_row_count(block, block_row_count + rows.row_count);
    bool is_allocated = !savepoints.has_failed && copy_columns(block, rows) && measure_group(group);
    *is_appended = was_empty || group->size <= max_bytes;
    if (is_allocated && !*is_appended) {
        const uint8_t *savepoint = savepoints.data;
        for (size_t i = 0; i < chs_block_get_column_count(block); i++)
            savepoint = chs_column_roll_back(&columns[i], savepoint);
        chs_block_set_row_count(block, block_row_count);
        is_allocated = measure_group(group);
    }
    chs_buffer_free(&savepoints);
    return is_allocated ? CHSINK_OK : chs_fail_no_memory(error);
}

static chsink_status append_records(chs_group *group, chs_chunk_rows rows, size_t max_bytes,
                                    bool *is_appended, chsink_error *error) {
    chs_batch *records = &group->records;
    size_t added_bytes =
        chs_batch_get_raw_rows_size(rows.records, rows.row_indexes, rows.row_count);
    *is_appended = group->row_count == 0 || group->size + added_bytes <= max_bytes;
    if (!*is_appended) return CHSINK_OK;
    if (group->row_count == 0) records->body.uses_pages = true;
    chs_record_positions_copy(&group->positions, group->row_count, rows.positions, rows.row_indexes,
                              rows.row_count);
    CHS_TRY(
        chs_batch_append_raw_rows(records, rows.records, rows.row_indexes, rows.row_count, error));
    group->row_count = records->row_count;
    group->size = records->size;
    group->memory_bytes = chs_batch_get_memory_size(records) + group->positions.buffer.capacity;
    return chs_vector_get_status(&group->positions, error);
}

chsink_status chs_group_try_append_rows(chs_group *group, chs_chunk_rows rows, size_t max_bytes,
                                        bool *is_appended, chsink_error *error) {
    bool is_older = group->row_count == 0 || rows.first_row_ms < group->first_row_ms;
    chsink_status status = rows.block != NULL
                               ? append_typed_rows(group, rows, max_bytes, is_appended, error)
                               : append_records(group, rows, max_bytes, is_appended, error);
    if (status == CHSINK_OK && *is_appended && is_older) group->first_row_ms = rows.first_row_ms;
    if (status != CHSINK_OK && group->row_count == 0) chs_group_clear(group);
    return status;
}

chsink_status chs_group_compress_block(chs_group *group, size_t max_bytes, chsink_error *error) {
    if (!group->should_compress) return CHSINK_OK;
    size_t column_count = chs_block_get_column_count(group->block);
    size_t block_size = group->size - group->earlier_rows.max_encoded_size;
    if (block_size < MIN_SEGMENT_BYTES + column_count * SEGMENT_BYTES_PER_COLUMN ||
        group->size + block_size + chs_block_get_max_index_growth(group->block) > max_bytes)
        return CHSINK_OK;
    CHS_TRY(chs_compressed_rows_add_block(&group->earlier_rows, group->block, error));
    return measure_group(group) ? CHSINK_OK : chs_fail_no_memory(error);
}

size_t chs_group_estimate_workspace(const chs_group *group, bool is_sorted) {
    return group->block != NULL
               ? chs_estimate_workspace(group->block, &group->earlier_rows, is_sorted)
               : 0;
}

chsink_status chs_group_move_rows_to_job(chs_group *group, chs_job *job, chsink_error *error) {
    job->is_grouped = true;
    job->batch = group->records;
    job->positions = group->positions;
    job->assembly.earlier_rows = group->earlier_rows;
    chsink_status status =
        group->block != NULL ? chs_batch_set_block(&job->batch, group->block, error) : CHSINK_OK;
    job->batch.row_count = group->row_count;
    job->batch.size = group->size;
    *group = (chs_group){.key = group->key};
    return status;
}
