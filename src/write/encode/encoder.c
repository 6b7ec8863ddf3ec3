/*
 * Rows are appended in steps, column by column. A step that hits a bad row or a limit is rolled
 * back and retried with half the rows, and the step grows again after each success. So the
 * multi-row fast paths never need to identify the failing row, and the total time stays linear
 * however many rows fail.
 */
#include "write/encode/encoder.h"

#include <stdlib.h>

#include "base/vector.h"
#include "types/values/json.h"
#include "write/encode/block_builder.h"
#include "write/encode/key_order.h"
#include "write/encode/row_hash.h"

enum { MAX_OPEN_BLOCK_COUNT = 32, MAX_FREE_BLOCK_COUNT = 2, MAX_STEP_ROW_COUNT = 2048 };

struct chs_encoder {
    chs_schema *schema;
    chs_encoder_options options;
    chs_bound_input input;
    chs_arena view_arena;
    chs_buffer signature; /* the bound fields' names and types; empty if none are bound */
    chs_buffer next_signature;
    uint64_t binding_id;
    /* The targets that a row of this input may omit. */
    CHS_VECTOR(const chs_binding_target *) omittable_targets;
    uint8_t *fixed_columns; /* as in chs_block_builder, for the current row */

    chs_block_builder builders[MAX_OPEN_BLOCK_COUNT];
    size_t builder_count;
    uint64_t last_builder_number;
    chs_key_order key_order;
    chs_block_builder *full_builder; /* the builder that stopped the last append, or NULL */
    const chs_block *last_block;     /* the block that received the latest row */
    size_t row_count;
    size_t step_row_count;
    chs_block *free_blocks[MAX_FREE_BLOCK_COUNT];
    size_t free_block_count;
};

chsink_status chs_encoder_new(chs_schema *schema, const chs_encoder_options *options,
                              chs_encoder **encoder, chsink_error *error) {
    *encoder = NULL;
    chs_encoder *new_encoder = calloc(1, sizeof *new_encoder);
    uint8_t *fixed_columns = calloc(chs_schema_get_column_count(schema) + 1, 1);
    if (new_encoder == NULL || fixed_columns == NULL) {
        free(new_encoder);
        free(fixed_columns);
        return chs_fail_no_memory(error);
    }
    new_encoder->schema = chs_schema_retain(schema);
    new_encoder->options = *options;
    new_encoder->fixed_columns = fixed_columns;
    new_encoder->input.context.rules = *chs_schema_get_rules(schema);
    new_encoder->step_row_count = MAX_STEP_ROW_COUNT;
    *encoder = new_encoder;
    return CHSINK_OK;
}

static chs_block *close_builder(chs_encoder *encoder, chs_block_builder *builder) {
    chs_block *block = chs_block_builder_close(builder);
    chs_block_builder *last = &encoder->builders[--encoder->builder_count];
    memmove(builder, builder + 1, (size_t)(last - builder) * sizeof *builder);
    encoder->full_builder = NULL;
    if (encoder->builder_count <= 1) chs_key_order_free(&encoder->key_order);
    if (block != NULL) encoder->row_count -= chs_block_get_row_count(block);
    return block;
}

void chs_encoder_free(chs_encoder *encoder) {
    if (encoder == NULL) return;
    while (encoder->builder_count > 0) chs_block_free(close_builder(encoder, encoder->builders));
    chs_encoder_trim_memory(encoder);
    chs_arena_free(&encoder->input.binding.arena);
    chs_arena_free(&encoder->view_arena);
    chs_buffer_free(&encoder->signature);
    chs_buffer_free(&encoder->next_signature);
    chs_vector_free(&encoder->omittable_targets);
    chs_schema_release(encoder->schema);
    free(encoder->fixed_columns);
    free(encoder);
}

static chsink_status import_input(chs_encoder *encoder, const chs_encoder_input *input,
                                  size_t *row_count, chsink_error *error) {
    chs_buffer *signature = &encoder->next_signature;
    chs_buffer_clear(signature);
    chs_buffer_append_byte(signature, input->arrow_schema != NULL);
    if (input->arrow_schema == NULL) {
        chs_write_varint(signature, input->names_id);
        chs_write_varint(signature, input->field_count);
        encoder->input.fields = (chs_input_fields){CHS_INPUT_ROW, input->names, input->field_count,
                                                   .values = input->values};
        *row_count = input->values != NULL;
        return chs_buffer_get_status(signature, error);
    }
    chs_arrow_view batch;
    chs_arena_clear(&encoder->view_arena);
    CHS_TRY(chs_arrow_import(input->arrow_schema, input->arrow_array, &encoder->view_arena,
                             signature, &batch, error));
    encoder->input.fields = (chs_input_fields){CHS_INPUT_ARROW, batch.names, batch.child_count,
                                               .arrays = batch.children};
    *row_count = batch.length;
    return CHSINK_OK;
}

static void set_fixed_columns(chs_encoder *encoder, const chs_binding_target *target,
                              bool is_present) {
    for (size_t i = 0; i < target->column_count; i++)
        encoder->fixed_columns[chs_schema_get_column_index(encoder->schema, target->columns[i])] =
            is_present;
}

chsink_status chs_encoder_bind(chs_encoder *encoder, const chs_encoder_input *input,
                               size_t *row_count, chsink_error *error) {
    chs_bound_input *bound_input = &encoder->input;
    CHS_TRY(import_input(encoder, input, row_count, error));
    bound_input->changes = input->changes;
    bound_input->first_version = input->first_version;
    chs_buffer signature = encoder->next_signature;
    if (signature.size != encoder->signature.size ||
        memcmp(signature.data, encoder->signature.data, signature.size) != 0) {
        chs_buffer_clear(&encoder->signature);
        CHS_TRY(chs_bind_fields(&bound_input->binding, encoder->schema, &encoder->options,
                                &bound_input->fields, error));
        encoder->next_signature = encoder->signature;
        encoder->signature = signature;
        encoder->binding_id++;
        memset(encoder->fixed_columns, 0, chs_schema_get_column_count(encoder->schema));
    }
    chs_vector_clear(&encoder->omittable_targets);
    for (size_t i = 0; *row_count > 0 && i < bound_input->binding.target_count; i++) {
        const chs_binding_target *target = &bound_input->binding.targets[i];
        if (target->omitted_kinds == 0) continue;
        set_fixed_columns(encoder, target, true);
        if (chs_input_fields_can_be_absent(&bound_input->fields, target->field_index))
            chs_vector_push(&encoder->omittable_targets, target);
    }
    return chs_vector_get_status(&encoder->omittable_targets, error);
}

uint64_t chs_encoder_get_binding_id(const chs_encoder *encoder) { return encoder->binding_id; }

bool chs_encoder_has_field_for(const chs_encoder *encoder, const char *column) {
    const chs_binding *binding = &encoder->input.binding;
    for (size_t i = 0; i < binding->target_count; i++)
        for (size_t j = 0; j < binding->targets[i].column_count; j++)
            if (strcmp(binding->targets[i].columns[j]->name, column) == 0)
                return binding->targets[i].kind != CHS_TARGET_GENERATED;
    return false;
}

/*
 * Sets `fixed_columns` for `first_row`, and counts the consecutive rows, up to `row_count`, that
 * have the same fixed columns.
 */
static size_t count_rows_with_same_columns(chs_encoder *encoder, size_t first_row,
                                           size_t row_count) {
    const chs_binding_target *const *targets = encoder->omittable_targets.items;
    size_t target_count = chs_vector_get_count(&encoder->omittable_targets);
    for (size_t i = 0; i < target_count; i++)
        set_fixed_columns(encoder, targets[i],
                          !chs_bound_input_is_omitted(&encoder->input, targets[i], first_row));
    for (size_t same_count = 1; target_count > 0 && same_count < row_count; same_count++) {
        for (size_t i = 0; i < target_count; i++) {
            bool is_present = encoder->fixed_columns[chs_schema_get_column_index(
                encoder->schema, targets[i]->columns[0])];
            if (chs_bound_input_is_omitted(&encoder->input, targets[i], first_row + same_count) ==
                is_present)
                return same_count;
        }
    }
    return row_count;
}

static chsink_status open_builder(chs_encoder *encoder, chs_block_builder *builder,
                                  chsink_error *error) {
    chs_block *no_block = NULL;
    chs_block **free_block = encoder->free_block_count > 0
                                 ? &encoder->free_blocks[encoder->free_block_count - 1]
                                 : &no_block;
    chsink_status status = chs_block_builder_open(builder, encoder->schema, &encoder->input,
                                                  encoder->fixed_columns, free_block, error);
    if (encoder->free_block_count > 0 && *free_block == NULL) encoder->free_block_count--;
    encoder->builder_count++;
    builder->number = ++encoder->last_builder_number;
    builder->binding_id = encoder->binding_id;
    if (status != CHSINK_OK) chs_block_free(close_builder(encoder, builder));
    return status;
}

/*
 * Finds or opens the builder for `fixed_columns`. If a block must be taken first, sets
 * `full_builder`.
 */
static chsink_status find_builder(chs_encoder *encoder, chs_block_builder **found,
                                  chsink_error *error) {
    chs_block_builder *end = encoder->builders + encoder->builder_count;
    chs_block_builder *largest = encoder->builders;
    chs_block_builder *builder = encoder->builders;
    for (; builder < end && memcmp(builder->fixed_columns, encoder->fixed_columns,
                                   chs_schema_get_column_count(encoder->schema)) != 0;
         builder++)
        if (builder->encoded_size > largest->encoded_size) largest = builder;
    *found = builder;
    if (builder == end && encoder->builder_count < MAX_OPEN_BLOCK_COUNT)
        return open_builder(encoder, builder, error);
    if (builder == end) {
        encoder->full_builder = largest;
    } else if (builder->binding_id != encoder->binding_id) {
        bool is_within_limit = false;
        CHS_TRY(chs_block_builder_add_columns(builder, encoder->schema, &encoder->input,
                                              encoder->options.max_bytes, &is_within_limit, error));
        if (is_within_limit)
            builder->binding_id = encoder->binding_id;
        else
            encoder->full_builder = builder;
    }
    return CHSINK_OK;
}

/* Limits `row_count` to what the block is likely to hold, so that few steps are rolled back. */
static size_t estimate_fitting_rows(const chs_encoder *encoder, const chs_block_builder *builder,
                                    size_t row_count) {
    size_t block_row_count = chs_block_get_row_count(builder->block);
    if (row_count > encoder->options.max_rows - block_row_count)
        row_count = encoder->options.max_rows - block_row_count;
    if (block_row_count == 0 || row_count <= 1) return row_count;
    size_t estimate = (encoder->options.max_bytes - builder->encoded_size) /
                      (builder->encoded_size / block_row_count + 1);
    return estimate >= row_count ? row_count : estimate > 0 ? estimate : 1;
}

static chsink_status report_bad_row(chs_encoder *encoder, const char *failed_column,
                                    chsink_error *error) {
    const char *table_name = chs_schema_get_table_name(encoder->schema);
    const chs_encoder_options *options = &encoder->options;
    chs_append_status append_status = encoder->input.context.status;
    if (append_status != CHS_APPEND_TOO_LARGE && append_status != CHS_APPEND_BLOCK_FULL)
        return chs_append_format_error(&encoder->input.context, table_name, failed_column,
                                       CHSINK_ERR_BAD_ROW, error);
    if (append_status == CHS_APPEND_TOO_LARGE && options->max_row_bytes <= options->max_bytes)
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "%s.%s: the row is larger than sink.record.max-bytes, which is %zu.",
                        table_name, failed_column, options->max_row_bytes);
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "%s: the row alone is larger than sink.buffer-flush.max-bytes, which is %zu.",
                    table_name, options->max_bytes);
}

static bool should_preserve_order(const chs_encoder *encoder) {
    return encoder->options.order_key != NULL &&
           !(encoder->options.is_order_resolved_by_version && encoder->input.first_version != 0);
}

/* Reduces `*row_count` so that no row overtakes a row with the same key in a later block. */
static chsink_status limit_to_key_order(chs_encoder *encoder, chs_block_builder *builder,
                                        size_t first_row, size_t *row_count, chsink_error *error) {
    if (encoder->builder_count == 1 || *row_count == 0 || !should_preserve_order(encoder))
        return CHSINK_OK;
    chs_block_numbers blocks = {encoder->builders[0].number, builder->number};
    CHS_TRY(chs_key_order_add_rows(&encoder->key_order, &encoder->input, &encoder->options, blocks,
                                   first_row, row_count, error));
    if (*row_count == 0) encoder->full_builder = builder;
    return CHSINK_OK;
}

/* Halves a step of several rows. A single row either needs a new block, or is a bad row. */
static chsink_status handle_failed_step(chs_encoder *encoder, chs_block_builder *builder,
                                        size_t row_count, const char *failed_column,
                                        chsink_error *error) {
    chs_append_status append_status = encoder->input.context.status;
    bool is_empty = chs_block_get_row_count(builder->block) == 0;
    bool is_full =
        append_status == CHS_APPEND_BLOCK_FULL || append_status == CHS_APPEND_TOO_MANY_TYPES;
    chsink_status status = CHSINK_OK;
    if (row_count > 1 && append_status != CHS_APPEND_NO_MEMORY)
        encoder->step_row_count = row_count / 2;
    else if (is_full && !is_empty)
        encoder->full_builder = builder;
    else
        status = report_bad_row(encoder, failed_column, error);
    if (is_empty) chs_encoder_recycle_block(encoder, close_builder(encoder, builder));
    return status;
}

/*
 * Runs one step, which appends rows or reduces the step size. Sets `full_builder` if a block must
 * be taken before the next row. A CHSINK_ERR_BAD_ROW always refers to `first_row`.
 */
static chsink_status append_step(chs_encoder *encoder, size_t first_row, size_t row_count,
                                 size_t *appended_count, chsink_error *error) {
    const chs_encoder_options *options = &encoder->options;
    if (row_count > options->max_rows) row_count = options->max_rows;
    if (row_count > encoder->step_row_count) row_count = encoder->step_row_count;
    if (options->should_skip_deletes) {
        row_count = chs_bound_input_count_similar_changes(&encoder->input, first_row, row_count);
        if (chs_bound_input_is_delete(&encoder->input, first_row)) {
            *appended_count += row_count;
            return CHSINK_OK;
        }
    }
    row_count = count_rows_with_same_columns(encoder, first_row, row_count);
    row_count = chs_bound_input_count_matching_rows(&encoder->input, first_row, row_count);
    if (row_count == 0)
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "%s: none of the record's fields matches a writable column. Check the "
                        "table's name and its columns.",
                        chs_schema_get_table_name(encoder->schema));
    chs_block_builder *builder = NULL;
    CHS_TRY(find_builder(encoder, &builder, error));
    if (encoder->full_builder != NULL) return CHSINK_OK;
    row_count = estimate_fitting_rows(encoder, builder, row_count);
    CHS_TRY(limit_to_key_order(encoder, builder, first_row, &row_count, error));
    if (row_count > 0) {
        chs_block_limits limits = {options->max_bytes, options->max_row_bytes};
        const char *failed_column = "";
        if (!chs_block_builder_append_rows(builder, encoder->schema, &encoder->input, first_row,
                                           row_count, limits, &failed_column))
            return handle_failed_step(encoder, builder, row_count, failed_column, error);
        *appended_count += row_count;
        encoder->row_count += row_count;
        encoder->last_block = builder->block;
        if (row_count == encoder->step_row_count && row_count < MAX_STEP_ROW_COUNT)
            encoder->step_row_count += row_count / 2 + 1;
    }
    if (chs_block_get_row_count(builder->block) == options->max_rows)
        encoder->full_builder = builder;
    return CHSINK_OK;
}

chsink_status chs_encoder_append_rows(chs_encoder *encoder, size_t first_row, size_t row_count,
                                      size_t *appended_count, chs_encoder_stop_reason *stop_reason,
                                      chsink_error *error) {
    *appended_count = 0;
    *stop_reason = CHS_ENCODER_INPUT_CONSUMED;
    encoder->full_builder = NULL;
    while (*appended_count < row_count && encoder->full_builder == NULL)
        CHS_TRY(append_step(encoder, first_row + *appended_count, row_count - *appended_count,
                            appended_count, error));
    if (encoder->full_builder != NULL)
        *stop_reason =
            chs_block_get_row_count(encoder->full_builder->block) == encoder->options.max_rows
                ? CHS_ENCODER_ROW_LIMIT
                : CHS_ENCODER_BYTE_LIMIT;
    return CHSINK_OK;
}

chsink_status chs_encoder_get_row(chs_encoder *encoder, size_t row, chsink_value *values,
                                  chsink_error *error) {
    return chs_bound_input_get_row(&encoder->input, row, values, error);
}

chsink_status chs_encoder_write_row_json(chs_encoder *encoder, size_t row, chs_buffer *json,
                                         chsink_error *error) {
    chsink_value values;
    CHS_TRY(chs_encoder_get_row(encoder, row, &values, error));
    (void)chs_json_write_value(json, &values);
    return chs_buffer_get_status(json, error);
}

const chs_block *chs_encoder_get_last_block(const chs_encoder *encoder) {
    return encoder->last_block;
}

chs_block *chs_encoder_take_block(chs_encoder *encoder) {
    if (encoder->builder_count == 0) return NULL;
    bool should_take_oldest = encoder->full_builder == NULL || should_preserve_order(encoder);
    return close_builder(encoder, should_take_oldest ? encoder->builders : encoder->full_builder);
}

chsink_status chs_encoder_take_final_block(chs_encoder *encoder, chs_block **block,
                                           chsink_error *error) {
    const chs_encoder_options *options = &encoder->options;
    *block = chs_encoder_take_block(encoder);
    if (options->sign_column == NULL || options->version_column == NULL ||
        chs_block_store_row_hashes(*block, encoder->schema, options->version_column,
                                   options->sign_column))
        return CHSINK_OK;
    chs_block_free(*block);
    *block = NULL;
    return chs_fail_no_memory(error);
}

void chs_encoder_recycle_block(chs_encoder *encoder, chs_block *block) {
    /* Only its columns show that a block was created for this schema. */
    if (block == NULL || chs_block_get_column_count(block) == 0) {
        chs_block_free(block);
        return;
    }
    if (encoder->free_block_count == MAX_FREE_BLOCK_COUNT) {
        chs_block_free(encoder->free_blocks[0]);
        encoder->free_blocks[0] = encoder->free_blocks[--encoder->free_block_count];
    }
    chs_block_reset(block);
    encoder->free_blocks[encoder->free_block_count++] = block;
}

void chs_encoder_trim_memory(chs_encoder *encoder) {
    while (encoder->free_block_count > 0)
        chs_block_free(encoder->free_blocks[--encoder->free_block_count]);
    chs_append_context_free(&encoder->input.context);
}

size_t chs_encoder_get_row_count(const chs_encoder *encoder) { return encoder->row_count; }

size_t chs_encoder_get_encoded_size(const chs_encoder *encoder) {
    size_t size = 0;
    for (size_t i = 0; i < encoder->builder_count; i++) size += encoder->builders[i].encoded_size;
    return size;
}

size_t chs_encoder_get_memory_size(const chs_encoder *encoder) {
    size_t size = chs_key_order_get_memory_size(&encoder->key_order);
    for (size_t i = 0; i < encoder->builder_count; i++)
        size += chs_block_get_memory_size(encoder->builders[i].block);
    for (size_t i = 0; i < encoder->free_block_count; i++)
        size += chs_block_get_memory_size(encoder->free_blocks[i]);
    return size;
}
