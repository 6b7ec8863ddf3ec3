/* Reads rows from a block: into another block, as values or as JSON. */
#include "format/native/append.h"
#include "format/native/mutable_block.h"
#include "format/native/row_access.h"
#include "types/values/json.h"

typedef struct row_selection {
    const uint32_t *row_indexes; /* NULL selects the first `row_count` rows */
    size_t row_count;
} row_selection;

static size_t get_selected_row(row_selection selection, size_t index) {
    return selection.row_indexes != NULL ? selection.row_indexes[index] : index;
}

/* Copies between columns of the same type, with one call for each run of consecutive rows. */
static void copy_row_runs(chs_column *destination, const chs_column *source,
                          row_selection selection) {
    for (size_t done_count = 0, run_length = 0; done_count < selection.row_count;
         done_count += run_length) {
        size_t first_row = get_selected_row(selection, done_count);
        run_length = selection.row_indexes == NULL ? selection.row_count : 1;
        while (done_count + run_length < selection.row_count &&
               get_selected_row(selection, done_count + run_length) == first_row + run_length)
            run_length++;
        chs_column_copy_rows(destination, source, first_row, run_length);
    }
}

/* Copies between columns of different types, with the same checks as for new rows. */
static bool convert_rows(chs_column *destination, const chs_column *source, row_selection selection,
                         chs_append_context *context) {
    for (size_t i = 0; i < selection.row_count; i++) {
        chsink_value value;
        chs_arena_clear(&context->arena);
        context->remaining_bytes = SIZE_MAX;
        if (!chs_append_check_allocation(
                context, chs_column_get_value(source, get_selected_row(selection, i),
                                              &context->arena, &value)) ||
            !chs_column_append(destination, &value, context))
            return false;
    }
    return true;
}

static chsink_status copy_column(chs_column *source, const char *column_name,
                                 row_selection selection, chs_schema *schema, chs_block *copy,
                                 chsink_error *error) {
    const char *table_name = chs_schema_get_table_name(schema);
    const chs_schema_column *column = chs_schema_find_column(schema, column_name);
    if (column == NULL || column->type == NULL || chs_schema_column_is_computed(column))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "%s.%s: rows are waiting for this column, but it %s. Restore it as %.200s.",
                        table_name, column_name,
                        column == NULL ? "is gone" : "can no longer be written",
                        source->type->name);
    CHS_TRY(chs_block_add_column(copy, column, chs_type_is_nullable(source->type), error));
    chs_column *destination = &chs_block_get_columns(copy)[chs_block_get_column_count(copy) - 1];
    chs_column_use_pages(destination);
    if (!chs_column_build_row_index(source)) return chs_fail_no_memory(error);
    if (strcmp(destination->type->name, source->type->name) == 0) {
        copy_row_runs(destination, source, selection);
        return CHSINK_OK;
    }
    chs_append_context context = {.rules = *chs_schema_get_rules(schema)};
    context.rules.should_accept_json_strings = true;
    chsink_status status =
        convert_rows(destination, source, selection, &context)
            ? CHSINK_OK
            : chs_append_format_error(&context, table_name, column_name, CHSINK_ERR_SCHEMA, error);
    chs_append_context_free(&context);
    return status;
}

static chsink_status check_row_index(const chs_block *block, size_t row, chsink_error *error) {
    if (row < chs_block_get_row_count(block)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_IO, "Row %zu is out of range: the block has %zu rows.",
                    row + 1, chs_block_get_row_count(block));
}

chsink_status chs_block_copy_rows(chs_block *source, const uint32_t *row_indexes, size_t row_count,
                                  chs_schema *schema, chs_block **copy, chsink_error *error) {
    row_selection selection = {row_indexes, row_count};
    *copy = NULL;
    for (size_t i = 0; i < row_count; i++)
        CHS_TRY(check_row_index(source, get_selected_row(selection, i), error));
    CHS_TRY(chs_block_new(schema, copy, error));
    chs_block_set_row_count(*copy, row_count);
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chs_block_get_column_count(source); i++)
        status = copy_column(&chs_block_get_columns(source)[i],
                             chs_block_get_schema_column(source, i)->name, selection, schema, *copy,
                             error);
    size_t size = 0;
    if (status == CHSINK_OK && !chs_block_get_encoded_size(*copy, row_count, &size))
        status = chs_fail_no_memory(error);
    if (status == CHSINK_OK) return status;
    chs_block_free(*copy);
    *copy = NULL;
    return status;
}

chsink_status chs_block_get_row(chs_block *block, size_t row, chs_arena *arena,
                                chsink_value *fields, chsink_error *error) {
    CHS_TRY(check_row_index(block, row, error));
    size_t column_count = chs_block_get_column_count(block);
    chsink_value *values = chs_arena_alloc(arena, column_count, sizeof *values);
    const char **names = (const char **)chs_arena_alloc(arena, column_count, sizeof *names);
    if (values == NULL || names == NULL) return chs_fail_no_memory(error);
    for (size_t i = 0; i < column_count; i++) {
        chs_column *column = &chs_block_get_columns(block)[i];
        names[i] = chs_block_get_schema_column(block, i)->name;
        if (!chs_column_build_row_index(column) ||
            !chs_column_get_value(column, row, arena, &values[i]))
            return chs_fail_no_memory(error);
    }
    *fields = (chsink_value){CHSINK_STRUCT, .as.items = {values, names, column_count}};
    return CHSINK_OK;
}

chsink_status chs_block_write_row_json(chs_block *block, size_t row, chs_buffer *json,
                                       chsink_error *error) {
    chs_arena arena = {0};
    chsink_value fields;
    chsink_status status = chs_block_get_row(block, row, &arena, &fields, error);
    if (status == CHSINK_OK) (void)chs_json_write_value(json, &fields);
    chs_arena_free(&arena);
    return status == CHSINK_OK ? chs_buffer_get_status(json, error) : status;
}
