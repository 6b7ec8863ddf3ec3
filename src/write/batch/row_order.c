#include "write/batch/row_order.h"

#include <stdlib.h>

#include "format/native/sort.h"

typedef CHS_VECTOR(const chs_column *) column_list;

/* The types of an expression's values, as chs_key_expression_evaluate returns them. */
static const chs_type int64_type = {CHS_TYPE_INT, "Int64", sizeof(int64_t), .is_signed = true};
static const chs_type uint64_type = {CHS_TYPE_INT, "UInt64", sizeof(uint64_t), .is_signed = false};

static bool is_sortable_column(const chs_key_item *item) {
    return item->column != NULL && item->column->type != NULL &&
           chs_type_is_sortable(item->column->type);
}

static bool can_evaluate(const chs_key_item *item) { return item->width != 0; }

bool chs_key_is_sortable(const chs_key_expression *key) {
    size_t item_count = chs_key_expression_get_item_count(key);
    for (size_t i = 0; i < item_count; i++) {
        const chs_key_item *item = chs_key_expression_get_item(key, i);
        if (!is_sortable_column(item) && !can_evaluate(item)) return false;
    }
    return item_count > 0;
}

/*
 * Sets `*found` to NULL unless the column is sortable and has the values that the server stores: a
 * NULL that stands for the DEFAULT could equal any other value.
 */
static chsink_status restore_key_column(const char *name, chs_block *block,
                                        chs_compressed_rows *earlier_rows, const chs_column **found,
                                        chsink_error *error) {
    *found = NULL;
    for (size_t i = 0; i < chs_block_get_column_count(block); i++) {
        const chs_schema_column *definition = chs_block_get_schema_column(block, i);
        chs_column *column = &chs_block_get_columns(block)[i];
        if (strcmp(definition->name, name) != 0 || !chs_type_is_sortable(column->type)) continue;
        CHS_TRY(chs_compressed_rows_restore_column(earlier_rows, i, column, error));
        if (!chs_column_build_row_index(column)) return chs_fail_no_memory(error);
        if (column->type == definition->type || !chs_column_has_null(column)) *found = column;
    }
    return CHSINK_OK;
}

/* Fills the zero-initialized `values`. Sets `*found` to it, unless the values are inexact. */
static chsink_status evaluate_item(const chs_key_expression *key, size_t item_index,
                                   chs_row_range rows, chs_compressed_rows *earlier_rows,
                                   chs_column *values, const chs_column **found,
                                   chsink_error *error) {
    for (size_t i = 0; i < chs_block_get_column_count(rows.block); i++)
        if (chs_key_expression_reads_column(key, item_index,
                                            chs_block_get_schema_column(rows.block, i)->name))
            CHS_TRY(chs_compressed_rows_restore_column(
                earlier_rows, i, &chs_block_get_columns(rows.block)[i], error));
    values->type =
        chs_key_expression_get_item(key, item_index)->is_signed ? &int64_type : &uint64_type;
    chs_column_use_pages(values);
    void *cells = chs_column_extend(values, rows.row_count, rows.row_count * sizeof(uint64_t));
    if (cells == NULL) return chs_fail_no_memory(error);
    const char *inexact_column = NULL;
    CHS_TRY(chs_key_expression_evaluate(key, item_index, rows, cells, &inexact_column, error));
    if (inexact_column == NULL) *found = values;
    return CHSINK_OK;
}

/* Adds a column for each item of `key`, and stops at an item whose values are unknown. */
static chsink_status list_key_columns(const chs_key_expression *key, chs_row_range rows,
                                      chs_compressed_rows *earlier_rows, chs_column *values,
                                      column_list *columns, chsink_error *error) {
    for (size_t i = 0; i < chs_key_expression_get_item_count(key); i++) {
        const chs_key_item *item = chs_key_expression_get_item(key, i);
        const chs_column *column = NULL;
        if (item->column != NULL)
            CHS_TRY(
                restore_key_column(item->column->name, rows.block, earlier_rows, &column, error));
        if (column == NULL && can_evaluate(item))
            CHS_TRY(evaluate_item(key, i, rows, earlier_rows, &values[i], &column, error));
        if (column == NULL) break;
        chs_vector_push(columns, column);
    }
    return chs_vector_get_status(columns, error);
}

chsink_status chs_compute_row_order(const chs_key_expression *key, chs_block *block,
                                    chs_compressed_rows *earlier_rows, chs_u32_vector *order,
                                    chsink_error *error) {
    size_t item_count = chs_key_expression_get_item_count(key);
    size_t row_count = earlier_rows->row_count + chs_block_get_row_count(block);
    chs_column *values = calloc(item_count, sizeof *values);
    if (values == NULL) return chs_fail_no_memory(error);
    column_list columns = {0};
    chsink_status status = list_key_columns(key, (chs_row_range){block, 0, row_count}, earlier_rows,
                                            values, &columns, error);
    if (status == CHSINK_OK && chs_vector_get_count(&columns) == item_count) {
        if (chs_buffer_reserve(&order->buffer, row_count * sizeof(uint32_t)) &&
            chs_sort_rows(columns.items, item_count, row_count, order->items))
            order->buffer.size = row_count * sizeof(uint32_t);
        else
            status = chs_fail_no_memory(error);
    }
    for (size_t i = 0; i < item_count; i++) chs_buffer_free(&values[i].data);
    free(values);
    chs_vector_free(&columns);
    return status;
}

/* Compares two little-endian cells of an integer column. */
static bool is_lower_version(const chs_column *versions, size_t row, size_t other_row) {
    const uint8_t *cell = chs_column_get_cell(versions, row).data;
    const uint8_t *other = chs_column_get_cell(versions, other_row).data;
    unsigned sign_bit = chs_type_has_signed_cells(versions->type) ? 0x80 : 0;
    for (size_t i = versions->type->width; i-- > 0; sign_bit = 0)
        if (cell[i] != other[i]) return (cell[i] ^ sign_bit) < (other[i] ^ sign_bit);
    return false;
}

static bool is_replaced_by(const column_list *keys, const chs_column *versions, size_t row,
                           size_t later_row) {
    for (size_t i = 0; i < chs_vector_get_count(keys); i++)
        if (!chs_column_has_equal_rows(keys->items[i], row, later_row)) return false;
    return versions == NULL || !is_lower_version(versions, later_row, row);
}

/* Leaves `keys` empty unless all of the rule's columns are known. */
static chsink_status list_rule_columns(chs_replacement_rule rule, chs_block *block,
                                       chs_compressed_rows *earlier_rows, column_list *keys,
                                       const chs_column **versions, chsink_error *error) {
    if (rule.version_column != NULL) {
        CHS_TRY(restore_key_column(rule.version_column, block, earlier_rows, versions, error));
        if (*versions != NULL && (*versions)->type->id == CHS_TYPE_NULLABLE)
            *versions = (*versions)->children;
        if (*versions == NULL || (*versions)->type->width == 0) return CHSINK_OK;
    }
    for (size_t i = 0; i < chs_string_list_get_count(rule.key_columns); i++) {
        const chs_column *column = NULL;
        CHS_TRY(restore_key_column(chs_string_list_get(rule.key_columns, i), block, earlier_rows,
                                   &column, error));
        if (column == NULL) {
            chs_vector_clear(keys);
            return CHSINK_OK;
        }
        chs_vector_push(keys, column);
    }
    return chs_vector_get_status(keys, error);
}

chsink_status chs_remove_superseded_rows(chs_replacement_rule rule, chs_block *block,
                                         chs_compressed_rows *earlier_rows,
                                         const chs_u32_vector *order, chs_u32_vector *remaining,
                                         chsink_error *error) {
    column_list keys = {0};
    const chs_column *versions = NULL;
    chsink_status status = list_rule_columns(rule, block, earlier_rows, &keys, &versions, error);
    size_t row_count =
        status == CHSINK_OK && chs_vector_get_count(&keys) > 0 ? chs_vector_get_count(order) : 0;
    for (size_t i = 0; i < row_count; i++)
        if (i + 1 == row_count ||
            !is_replaced_by(&keys, versions, order->items[i], order->items[i + 1]))
            chs_vector_push(remaining, order->items[i]);
    chs_vector_free(&keys);
    return status == CHSINK_OK ? chs_vector_get_status(remaining, error) : status;
}
