#include "write/dead_letter/rejected_row.h"

#include <stdio.h>

#include "types/sql.h"
#include "write/dead_letter/row_codec.h"

/* A replay must reach the overwritten table, since its staging table is dropped. */
static const char *get_table_name(const chs_rejected_row *row) {
    const chsink_config *config = row->metadata.config;
    return config->overwrite_mode != CHS_OVERWRITE_NONE ? config->table : row->table->name;
}

chsink_status chs_enqueue_rejected_row(chs_dead_letter_queue *queue, const chs_rejected_row *row,
                                       chsink_error *error) {
    chs_row_writer writer = {.has_surrogates = row->has_surrogates};
    if (row->values != NULL) chs_row_writer_write_row(&writer, row->values);
    chs_replay_metadata metadata = row->metadata;
    metadata.annotations = chs_buffer_get_bytes(&writer.annotations);
    chs_buffer metadata_json = {0};
    chs_replay_metadata_write(&metadata_json, &metadata);
    chs_buffer message = {0};
    chs_replay_metadata_attach(&message, chs_string_to_bytes(row->error_message),
                               chs_buffer_get_bytes(&metadata_json));
    bool is_typed = row->format == NULL;
    chsink_dead_letter dead_letter = {
        .id = row->id,
        .database = row->table->database,
        .table = get_table_name(row),
        .format = is_typed ? "JSONEachRow" : row->format,
        .columns = is_typed ? "" : row->columns,
        .record = row->values != NULL ? chs_buffer_get_bytes(&writer.record) : row->record,
        .error_code = row->error_code,
        .error_message = chs_buffer_get_string(&message),
        .typed = is_typed};
    bool has_failed = writer.record.has_failed || writer.annotations.has_failed ||
                      metadata_json.has_failed || message.has_failed;
    chsink_status status = has_failed ? chs_fail_no_memory(error)
                                      : chs_dead_letter_queue_push(queue, &dead_letter, error);
    chs_row_writer_free(&writer);
    chs_buffer_free(&metadata_json);
    chs_buffer_free(&message);
    return status;
}

chsink_status chs_enqueue_batch_row(chs_dead_letter_queue *queue, const chsink_config *config,
                                    const chs_table *table, chs_batch *batch, size_t row_index,
                                    chsink_error *error) {
    /* The id is deterministic, so committing a staged batch again yields the same id. */
    char derived_id[sizeof batch->token.text + 24];
    (void)snprintf(derived_id, sizeof derived_id, "%s-%zu", batch->token.text, row_index);
    const char *server_message = strstr(error->message, "Code: ");
    chs_rejected_row rejected = {.id = row_index < chs_string_list_get_count(&batch->replayed_ids)
                                           ? chs_string_list_get(&batch->replayed_ids, row_index)
                                           : derived_id,
                                 .table = table,
                                 .error_code = error->server_code,
                                 .error_message =
                                     server_message != NULL ? server_message : error->message,
                                 .metadata = {.config = config},
                                 .format = batch->format};
    chs_buffer columns = {0};
    chs_arena arena = {0};
    chsink_value values;
    chsink_status status = CHSINK_OK;
    if (batch->format == NULL) {
        status = chs_block_get_row(batch->block, row_index, &arena, &values, error);
        rejected.values = &values;
        rejected.metadata.change =
            table->requires_shared_storage ? chs_change_names[CHS_CHANGE_UPSERT] : NULL;
    } else {
        chs_sql_append_identifiers(&columns, &batch->column_names);
        rejected.columns = chs_buffer_get_string(&columns);
        rejected.metadata.column_names = &batch->column_names;
        rejected.metadata.column_types = &batch->column_types;
        status = chs_batch_get_record(batch, row_index, &columns, &rejected.record, error);
    }
    if (status == CHSINK_OK) status = chs_buffer_get_status(&columns, error);
    if (status == CHSINK_OK) status = chs_enqueue_rejected_row(queue, &rejected, error);
    chs_buffer_free(&columns);
    chs_arena_free(&arena);
    return status;
}
