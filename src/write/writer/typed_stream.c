#include "write/writer/typed_stream.h"

#include "format/arrow/format.h"
#include "metadata/table_schema.h"
#include "write/writer/add_columns.h"
#include "write/writer/backpressure.h"
#include "write/writer/changes.h"
#include "write/writer/rejection.h"
#include "write/writer/seal.h"

/* The memory and time limits are checked after at most this many rows. */
enum { ROWS_PER_STEP = 4096 };

/* While bad rows are tolerated, they cause a schema query at most this often. */
enum { SCHEMA_CHECK_INTERVAL_MS = 100 };

static chsink_status recreate_encoder(chsink_stream *stream, chsink_error *error) {
    chs_typed_stream *typed = &stream->typed;
    CHS_TRY(chs_stream_seal_all(stream, CHS_SEAL_FLUSH, error));
    uint64_t generation = stream->table->generation;
    chs_order_scope order_scope = stream->table->summary.order_scope;
    chs_string_list_free(&typed->order_key);
    chs_table_get_order_key(stream->table, &typed->order_key);
    CHS_TRY(chs_string_list_get_status(&typed->order_key, error));
    typed->options.order_key = order_scope != CHS_ORDER_NEVER ? &typed->order_key : NULL;
    typed->options.is_order_resolved_by_version = order_scope == CHS_ORDER_UNLESS_VERSIONED;
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    chs_encoder *encoder = NULL;
    chsink_status status = typed->encoder != NULL ? chs_changes_reload(stream, error) : CHSINK_OK;
    if (status == CHSINK_OK) status = chs_encoder_new(schema, &typed->options, &encoder, error);
    chs_schema_release(schema);
    CHS_TRY(status);
    chs_encoder_free(typed->encoder);
    typed->encoder = encoder;
    typed->table_generation = generation;
    return CHSINK_OK;
}

chsink_status chs_typed_stream_open(chsink_stream *stream, chs_session *session,
                                    const chsink_stream_options *options, chsink_error *error) {
    const chsink_config *config = chs_session_get_config(session);
    stream->typed.options =
        (chs_encoder_options){.max_rows = (size_t)config->max_batch_rows,
                              .max_bytes = (size_t)config->max_batch_bytes,
                              .max_row_bytes = (size_t)config->max_record_bytes};
    CHS_TRY(chs_changes_open(stream, session, options, error));
    return recreate_encoder(stream, error);
}

void chs_typed_stream_free(chs_typed_stream *typed) {
    chs_encoder_free(typed->encoder);
    chs_string_list_free(&typed->order_key);
    chs_string_list_free(&typed->field_names);
    chs_buffer_free(&typed->named_fields);
    chs_changelog_free(&typed->changelog);
}

/* An ALTER may have made a rejected input valid. Preserves `error` on success. */
static chsink_status reload_schema(chsink_stream *stream, bool *has_changed, chsink_error *error) {
    chsink_error original_error = *error;
    CHS_TRY(chs_runtime_refresh_schema(stream->runtime, stream->table, error));
    stream->typed.schema_checked_ms = chs_get_monotonic_ms();
    *has_changed = stream->typed.table_generation != stream->table->generation;
    *error = original_error;
    return CHSINK_OK;
}

static chsink_status bind_input(chsink_stream *stream, const chs_encoder_input *input,
                                size_t *row_count, chsink_error *error) {
    for (;;) {
        if (stream->typed.table_generation != stream->table->generation)
            CHS_TRY(recreate_encoder(stream, error));
        chsink_status status = chs_add_columns_for_input(stream, input, error);
        /* The encoder skips the fields that got no column, so both must have seen one schema. */
        if (status == CHSINK_OK && stream->typed.table_generation != stream->table->generation)
            continue;
        if (status == CHSINK_OK)
            status = chs_encoder_bind(stream->typed.encoder, input, row_count, error);
        bool has_changed = false;
        if (status == CHSINK_ERR_SCHEMA) CHS_TRY(reload_schema(stream, &has_changed, error));
        if (!has_changed) return status;
    }
}

/* `error` says why the row of the bound input is bad. */
static chsink_status reject_row(chsink_stream *stream, const chs_encoder_input *input, size_t row,
                                bool has_surrogates, chsink_error *error) {
    stream->record_count++;
    chsink_value values;
    CHS_TRY(chs_encoder_get_row(stream->typed.encoder, row, &values, error));
    chsink_change change = input->changes != NULL ? input->changes[row] : CHSINK_INSERT;
    return chs_reject_typed_row(stream, &values, change, has_surrogates, error);
}

/* Rejects the row, unless the schema has changed and the row should be encoded again. */
static chsink_status handle_bad_row(chsink_stream *stream, const chs_encoder_input *input,
                                    size_t row, bool *is_rejected, chsink_error *error) {
    bool has_changed = false;
    if (stream->runtime->config->on_error == CHS_ON_ERROR_FAIL ||
        chs_get_monotonic_ms() - stream->typed.schema_checked_ms >= SCHEMA_CHECK_INTERVAL_MS)
        CHS_TRY(reload_schema(stream, &has_changed, error));
    *is_rejected = !has_changed;
    size_t row_count = 0;
    if (has_changed) return bind_input(stream, input, &row_count, error);

    return reject_row(stream, input, row, false, error);
}

static chsink_status append_rows(chsink_stream *stream, const chs_encoder_input *input,
                                 size_t row_count, chsink_error *error) {
    for (size_t next_row = 0; next_row < row_count;) {
        size_t count = 0;
        CHS_TRY(chs_stream_wait_for_capacity(stream, &count, error));
        if (count > row_count - next_row) count = row_count - next_row;
        if (count > ROWS_PER_STEP) count = ROWS_PER_STEP;
        size_t appended_count = 0;
        chs_encoder_stop_reason stop_reason = CHS_ENCODER_INPUT_CONSUMED;
        chsink_status status = chs_encoder_append_rows(stream->typed.encoder, next_row, count,
                                                       &appended_count, &stop_reason, error);
        next_row += appended_count;
        stream->record_count += appended_count;
        chs_bad_row_policy_add_good_rows(stream->writer->policy, appended_count);
        chs_stream_measure(stream,
                           input->arrow_schema != NULL ? CHS_MEASURE_EXACTLY : CHS_MEASURE_LAZILY);
        if (status == CHSINK_ERR_BAD_ROW) {
            bool is_rejected = false;
            status = handle_bad_row(stream, input, next_row, &is_rejected, error);
            next_row += is_rejected;
        } else if (status == CHSINK_OK && stop_reason != CHS_ENCODER_INPUT_CONSUMED) {
            status = chs_stream_seal(
                stream, stop_reason == CHS_ENCODER_ROW_LIMIT ? CHS_SEAL_ROWS : CHS_SEAL_BYTES,
                error);
        }
        CHS_TRY(status);
    }
    return chs_stream_finish_write(stream, error);
}

static chsink_status reject_rows(chsink_stream *stream, const chs_encoder_input *input,
                                 size_t row_count, const char *reason, chsink_error *error) {
    for (size_t row = 0; row < row_count; row++) {
        if (stream->typed.options.should_skip_deletes && input->changes != NULL &&
            (1U << input->changes[row] & CHS_RETRACTION_CHANGES) != 0) {
            stream->record_count++;
            continue;
        }
        chs_error_set(error, CHSINK_ERR_BAD_ROW, "%s: %s", stream->table->qualified_name, reason);
        CHS_TRY(reject_row(stream, input, row, true, error));
    }
    return chs_writer_poll(stream->writer, error);
}

/* With a `rejection_reason`, the rows get their versions and are then handled as bad rows. */
static chsink_status write_input(chsink_stream *stream, chs_encoder_input *input,
                                 const char *rejection_reason, chsink_error *error) {
    if (stream->kind == CHS_STREAM_RAW)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Typed rows need a stream whose options.format is NULL, but this one is "
                        "for raw records.");
    chs_typed_stream *typed = &stream->typed;
    size_t row_count = 0;
    input->first_version = typed->next_version;
    CHS_TRY(bind_input(stream, input, &row_count, error));
    CHS_TRY(chs_changes_validate(stream, input, row_count, error));
    CHS_TRY(chs_changes_start_versions(stream, input, error));
    if (input->first_version != typed->next_version) {
        input->first_version = typed->next_version;
        CHS_TRY(bind_input(stream, input, &row_count, error));
    }
    if (typed->next_version != 0) typed->next_version += row_count;
    return rejection_reason != NULL ? reject_rows(stream, input, row_count, rejection_reason, error)
                                    : append_rows(stream, input, row_count, error);
}

static bool has_no_names(const struct ArrowSchema *schema) {
    if (schema->n_children <= 0 || schema->children == NULL) return false;
    for (int64_t i = 0; i < schema->n_children; i++) {
        const struct ArrowSchema *field = schema->children[i];
        if (field == NULL || (field->name != NULL && *field->name != '\0')) return false;
    }
    return true;
}

/* Replaces the children of `named` by copies that have the names of the layout's columns. */
static chsink_status name_fields(chsink_stream *stream, struct ArrowSchema *named,
                                 chsink_error *error) {
    size_t count = (size_t)named->n_children;
    if (stream->layout.columns_text.size == 0) CHS_TRY(chs_layout_resolve_typed(stream, error));
    size_t column_count = chs_string_list_get_count(&stream->layout.columns);
    chs_buffer *storage = &stream->typed.named_fields;
    if (!chs_buffer_reserve(storage, count * (sizeof *named + sizeof(struct ArrowSchema *))))
        return chs_fail_no_memory(error);
    struct ArrowSchema *fields = (struct ArrowSchema *)storage->data;
    struct ArrowSchema **pointers = (struct ArrowSchema **)(fields + count);
    size_t used_count = 0;
    for (size_t i = 0; i < column_count; i++) {
        const char *column = chs_string_list_get(&stream->layout.columns, i);
        if (count < column_count &&
            chs_changelog_is_engine_column(&stream->typed.changelog, column))
            continue;
        if (used_count < count) {
            fields[used_count] = *named->children[used_count];
            fields[used_count].name = column;
            pointers[used_count] = &fields[used_count];
        }
        used_count++;
    }
    named->children = pointers;
    if (used_count == count) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s: the input has %zu fields without names, for the %zu columns %s. Name the "
                    "fields, or list their columns in sink.columns.",
                    stream->table->qualified_name, count, used_count,
                    chsink_stream_columns(stream));
}

static chsink_status write_arrow(chsink_stream *stream, const struct ArrowSchema *schema,
                                 const struct ArrowArray *array, const uint8_t *changes,
                                 const char *rejection_reason, chsink_error *error) {
    if (schema == NULL || array == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "An Arrow batch needs a schema and an array, but %s is NULL.",
                        schema == NULL ? "schema" : "array");
    if (rejection_reason != NULL && chs_arrow_has_extension(schema, "chsink.description"))
        return chs_reject_descriptions(stream, schema, array, rejection_reason, error);
    struct ArrowSchema named = *schema;
    if (schema->release != NULL && has_no_names(schema))
        CHS_TRY(name_fields(stream, &named, error));
    chs_encoder_input input = {.arrow_schema = &named, .arrow_array = array, .changes = changes};
    return write_input(stream, &input, rejection_reason, error);
}

chsink_status chsink_write_arrow(chsink_stream *stream, const struct ArrowSchema *schema,
                                 const struct ArrowArray *array, const uint8_t *changes,
                                 chsink_error *error) {
    return CHS_UNLESS_FAILED(stream->runtime, error,
                             write_arrow(stream, schema, array, changes, NULL, error));
}

chsink_status chsink_write_bad_arrow(chsink_stream *stream, const struct ArrowSchema *schema,
                                     const struct ArrowArray *array, const uint8_t *changes,
                                     const char *reason, chsink_error *error) {
    return CHS_UNLESS_FAILED(stream->runtime, error,
                             write_arrow(stream, schema, array, changes, reason, error));
}

static chsink_status write_values(chsink_stream *stream, const chsink_value *values,
                                  chsink_change change, chsink_error *error) {
    const chs_typed_stream *typed = &stream->typed;
    if (chs_string_list_get_count(&typed->field_names) == 0)
        return chs_fail(
            error, CHSINK_ERR_CONFIG,
            "The stream has no field names. Call chsink_stream_set_fields with at least one name.");
    uint8_t kind = (uint8_t)change;
    chs_encoder_input input = {.names = chs_string_list_get_items(&typed->field_names),
                               .values = values,
                               .field_count = chs_string_list_get_count(&typed->field_names),
                               .names_id = typed->field_names_id,
                               .changes = &kind};
    return write_input(stream, &input, NULL, error);
}

chsink_status chsink_stream_set_fields(chsink_stream *stream, const char *const *names,
                                       size_t count, chsink_error *error) {
    chs_string_list *fields = &stream->typed.field_names;
    chs_string_list_free(fields);
    stream->typed.field_names_id++;
    for (size_t i = 0; i < count; i++) chs_string_list_add(fields, names[i]);
    chsink_status status = chs_string_list_get_status(fields, error);
    return CHS_UNLESS_FAILED(stream->runtime, error,
                             status == CHSINK_OK ? write_values(stream, NULL, CHSINK_INSERT, error)
                                                 : status);
}

chsink_status chsink_write_row(chsink_stream *stream, const chsink_value *values,
                               chsink_change change, chsink_error *error) {
    if (values == NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG, "chsink_write_row: values must not be NULL.");
    return CHS_UNLESS_FAILED(stream->runtime, error, write_values(stream, values, change, error));
}
