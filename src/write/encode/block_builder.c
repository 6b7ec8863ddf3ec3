#include "write/encode/block_builder.h"

#include <stdlib.h>

#include "write/encode/negation.h"

static bool is_target_in_block(const chs_block_builder *builder, const chs_schema *schema,
                               const chs_binding_target *target) {
    return target->omitted_kinds == 0 ||
           builder->fixed_columns[chs_schema_get_column_index(schema, target->columns[0])];
}

static chs_column *get_block_column(chs_block_builder *builder, const chs_schema *schema,
                                    const chs_schema_column *column) {
    return &chs_block_get_columns(
        builder->block)[builder->column_positions[chs_schema_get_column_index(schema, column)] - 1];
}

/* Whether `block` has exactly the columns, and the types, that a new block would get. */
static bool has_expected_columns(chs_block *block, const chs_block_builder *builder,
                                 const chs_schema *schema, const chs_binding *binding) {
    size_t column_index = 0;
    for (const chs_binding_target *target = binding->targets;
         target < binding->targets + binding->target_count; target++) {
        for (size_t i = 0; is_target_in_block(builder, schema, target) && i < target->column_count;
             i++, column_index++) {
            if (column_index == chs_block_get_column_count(block) ||
                chs_block_get_schema_column(block, column_index) != target->columns[i])
                return false;
            const chs_type *null_as_default_type =
                chs_schema_get_null_as_default_type(schema, target->columns[i]);
            if (null_as_default_type != NULL &&
                chs_block_get_columns(block)[column_index].type != null_as_default_type)
                return false;
        }
    }
    return column_index == chs_block_get_column_count(block);
}

static void update_column_positions(chs_block_builder *builder, const chs_schema *schema) {
    for (uint32_t i = 0; i < chs_block_get_column_count(builder->block); i++)
        builder->column_positions[chs_schema_get_column_index(
            schema, chs_block_get_schema_column(builder->block, i))] = i + 1;
}

/* Pairs each column of a Nested with the preceding one, for check_nested_lengths. */
static void pair_nested_columns(chs_block_builder *builder, const chs_schema *schema) {
    if (chs_schema_get_rules(schema)->has_independent_arrays) return;
    for (size_t i = 1; i < chs_block_get_column_count(builder->block); i++) {
        const chs_schema_column *head =
            chs_schema_get_nested_head(schema, chs_block_get_schema_column(builder->block, i));
        for (size_t earlier_index = i; head != NULL && earlier_index-- > 0;) {
            if (chs_schema_get_nested_head(
                    schema, chs_block_get_schema_column(builder->block, earlier_index)) != head)
                continue;
            builder->nested_pairs[2 * builder->nested_pair_count] = earlier_index;
            builder->nested_pairs[2 * builder->nested_pair_count++ + 1] = i;
            break;
        }
    }
}

static chsink_status add_missing_columns(chs_block_builder *builder, const chs_schema *schema,
                                         const chs_binding *binding, chsink_error *error) {
    for (const chs_binding_target *target = binding->targets;
         target < binding->targets + binding->target_count; target++)
        for (size_t i = 0; is_target_in_block(builder, schema, target) && i < target->column_count;
             i++)
            if (builder
                    ->column_positions[chs_schema_get_column_index(schema, target->columns[i])] ==
                0)
                CHS_TRY(chs_block_add_column(builder->block, target->columns[i], true, error));
    return CHSINK_OK;
}

chsink_status chs_block_builder_open(chs_block_builder *builder, chs_schema *schema,
                                     const chs_bound_input *input, const uint8_t *fixed_columns,
                                     chs_block **free_block, chsink_error *error) {
    size_t column_count = chs_schema_get_column_count(schema);
    *builder = (chs_block_builder){
        .fixed_columns = malloc(column_count + 1),
        .column_positions = calloc(column_count + 1, sizeof *builder->column_positions),
        .nested_pairs = malloc((2 * column_count + 1) * sizeof *builder->nested_pairs)};
    if (builder->fixed_columns == NULL || builder->column_positions == NULL ||
        builder->nested_pairs == NULL)
        return chs_fail_no_memory(error);
    memcpy(builder->fixed_columns, fixed_columns, column_count);
    if (*free_block != NULL &&
        has_expected_columns(*free_block, builder, schema, &input->binding)) {
        builder->block = *free_block;
        *free_block = NULL;
    } else {
        CHS_TRY(chs_block_new(schema, &builder->block, error));
        CHS_TRY(add_missing_columns(builder, schema, &input->binding, error));
    }
    update_column_positions(builder, schema);
    pair_nested_columns(builder, schema);
    return CHSINK_OK;
}

chs_block *chs_block_builder_close(chs_block_builder *builder) {
    chs_block *block = builder->block;
    free(builder->fixed_columns);
    free(builder->column_positions);
    free(builder->nested_pairs);
    *builder = (chs_block_builder){0};
    return block;
}

/*
 * Pads each shorter column with zeros to `row_count` rows, and computes the block's encoded size.
 */
static bool pad_columns(chs_block_builder *builder, size_t row_count, size_t max_bytes,
                        chs_append_context *context, size_t *size) {
    chs_column *columns = chs_block_get_columns(builder->block);
    size_t column_count = chs_block_get_column_count(builder->block);
    context->remaining_bytes = max_bytes;
    for (size_t i = 0; i < column_count; i++) {
        if (columns[i].row_count == row_count ||
            chs_column_append_zeros(&columns[i], row_count - columns[i].row_count, context))
            continue;
        return context->status == CHS_APPEND_TOO_LARGE &&
               chs_append_fail(context, CHS_APPEND_BLOCK_FULL);
    }
    return chs_append_check_allocation(
               context, chs_block_get_encoded_size(builder->block, row_count, size)) &&
           (*size <= max_bytes || chs_append_fail(context, CHS_APPEND_BLOCK_FULL));
}

chsink_status chs_block_builder_add_columns(chs_block_builder *builder, const chs_schema *schema,
                                            chs_bound_input *input, size_t max_bytes,
                                            bool *is_within_limit, chsink_error *error) {
    size_t previous_column_count = chs_block_get_column_count(builder->block);
    size_t size = 0;
    input->context.status = CHS_APPEND_OK;
    chsink_status status = add_missing_columns(builder, schema, &input->binding, error);
    *is_within_limit =
        status == CHSINK_OK && pad_columns(builder, chs_block_get_row_count(builder->block),
                                           max_bytes, &input->context, &size);
    if (!*is_within_limit) {
        chs_block_truncate_columns(builder->block, previous_column_count);
        return input->context.status == CHS_APPEND_NO_MEMORY ? chs_fail_no_memory(error) : status;
    }
    builder->encoded_size = size;
    update_column_positions(builder, schema);
    return CHSINK_OK;
}

/*
 * Appends to the columns of a Nested. Their element columns are moved into a temporary
 * Array(Tuple(...)) and back, and each column gets a copy of that array's offsets.
 */
static bool append_nested(chs_block_builder *builder, const chs_schema *schema,
                          chs_bound_input *input, const chs_binding_target *target,
                          size_t first_row, size_t row_count) {
    chs_column *elements = target->nested_elements;
    for (size_t i = 0; i < target->column_count; i++)
        elements[i] = *get_block_column(builder, schema, target->columns[i])->children;
    chs_column tuple = {target->type->children, elements->row_count, .children = elements,
                        .child_count = target->column_count};
    chs_column array = {target->type, .children = &tuple, .child_count = 1};
    chs_append_context *context = &input->context;
    size_t extra_offset_bytes = (target->column_count - 1) * sizeof(uint64_t);
    bool is_appended = chs_append_consume_bytes(context, row_count, extra_offset_bytes) &&
                       chs_bound_input_append_rows(input, target, &array, first_row, row_count);
    context->max_row_bytes += extra_offset_bytes;
    for (size_t i = 0; i < target->column_count; i++) {
        chs_column *column = get_block_column(builder, schema, target->columns[i]);
        *column->children = elements[i];
        uint8_t *end_offsets =
            is_appended ? chs_column_extend(column, row_count, array.data.size) : NULL;
        is_appended = is_appended && chs_append_check_allocation(context, end_offsets != NULL);
        if (is_appended) memcpy(end_offsets, array.data.data, array.data.size);
    }
    chs_buffer_free(&array.data);
    chs_buffer_free(&tuple.data);
    return is_appended;
}

static bool check_nested_lengths(chs_block_builder *builder, size_t row_count,
                                 chs_append_context *context, const char **failed_column) {
    const chs_column *columns = chs_block_get_columns(builder->block);
    size_t start_offset = chs_block_get_row_count(builder->block) * sizeof(uint64_t);
    for (size_t i = 0; i < builder->nested_pair_count; i++) {
        const size_t *pair = &builder->nested_pairs[2 * i];
        const chs_column *column = &columns[pair[1]];
        if (memcmp(columns[pair[0]].data.data + start_offset, column->data.data + start_offset,
                   row_count * sizeof(uint64_t)) == 0)
            continue;
        *failed_column = chs_block_get_schema_column(builder->block, pair[1])->name;
        return chs_append_fail(context, CHS_APPEND_NESTED_LENGTH_MISMATCH);
    }
    return true;
}

static bool append_targets(chs_block_builder *builder, const chs_schema *schema,
                           chs_bound_input *input, size_t first_row, size_t row_count,
                           chs_block_limits limits, const char **failed_column) {
    chs_append_context *context = &input->context;
    /* A single row gets the budget of an empty block, to find out whether it could ever fit. */
    size_t budget_bytes =
        row_count > 1 ? limits.max_block_bytes - builder->encoded_size : limits.max_block_bytes;
    if (budget_bytes / row_count > limits.max_row_bytes)
        budget_bytes = row_count * limits.max_row_bytes;
    context->remaining_bytes = budget_bytes;
    size_t max_row_bytes = 0;
    const chs_binding *binding = &input->binding;
    for (const chs_binding_target *target = binding->targets;
         target < binding->targets + binding->target_count; target++) {
        if (!is_target_in_block(builder, schema, target)) continue;
        *failed_column = chs_binding_target_get_name(target, &input->fields);
        if (target->kind == CHS_TARGET_NESTED
                ? !append_nested(builder, schema, input, target, first_row, row_count)
                : !chs_bound_input_append_rows(
                      input, target, get_block_column(builder, schema, target->columns[0]),
                      first_row, row_count))
            return false;
        max_row_bytes += context->max_row_bytes;
    }
    return budget_bytes - context->remaining_bytes <= limits.max_row_bytes ||
           max_row_bytes <= limits.max_row_bytes || chs_append_fail(context, CHS_APPEND_TOO_LARGE);
}

static bool negate_retractions(chs_block_builder *builder, const chs_schema *schema,
                               chs_bound_input *input, size_t first_row, size_t row_count,
                               const char **failed_column) {
    for (size_t i = 0; input->changes != NULL && i < input->binding.negated_count; i++) {
        const chs_schema_column *column = input->binding.negated_columns[i];
        bool is_in_block =
            builder->column_positions[chs_schema_get_column_index(schema, column)] != 0;
        *failed_column = column->name;
        if (!chs_negate_retractions(input, column,
                                    is_in_block ? get_block_column(builder, schema, column) : NULL,
                                    first_row, row_count))
            return false;
    }
    return true;
}

bool chs_block_builder_append_rows(chs_block_builder *builder, const chs_schema *schema,
                                   chs_bound_input *input, size_t first_row, size_t row_count,
                                   chs_block_limits limits, const char **failed_column) {
    chs_append_context *context = &input->context;
    chs_column *columns = chs_block_get_columns(builder->block);
    size_t column_count = chs_block_get_column_count(builder->block);
    context->status = CHS_APPEND_OK;
    chs_arena_clear(&context->arena);
    chs_buffer_clear(&context->savepoints);
    for (size_t i = 0; i < column_count; i++)
        chs_column_write_savepoint(&columns[i], &context->savepoints);
    if (!chs_append_check_allocation(context, !context->savepoints.has_failed)) return false;

    size_t total_row_count = chs_block_get_row_count(builder->block) + row_count;
    size_t size = 0;
    if (append_targets(builder, schema, input, first_row, row_count, limits, failed_column) &&
        negate_retractions(builder, schema, input, first_row, row_count, failed_column) &&
        check_nested_lengths(builder, row_count, context, failed_column) &&
        pad_columns(builder, total_row_count, limits.max_block_bytes, context, &size)) {
        chs_block_set_row_count(builder->block, total_row_count);
        builder->encoded_size = size;
        return true;
    }
    const uint8_t *savepoint = context->savepoints.data;
    for (size_t i = 0; i < column_count; i++)
        savepoint = chs_column_roll_back(&columns[i], savepoint);
    return false;
}
