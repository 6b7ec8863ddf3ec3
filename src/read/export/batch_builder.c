#include "read/export/batch_builder.h"

#include <stdlib.h>

#include "format/native/codecs/variant.h"
#include "read/export/array_export.h"
#include "read/export/cell_conversion.h"
#include "types/values/json.h"
#include "types/values/uuid_ip.h"
#include "types/values/variant_tag.h"

/* Below SHORT_STRING_SIZE, a size is a varint of one byte. */
enum { FIXED_COPY_SIZE = 32, SHORT_STRING_SIZE = 128, MAX_QUOTED_VALUE_BYTES = 100 };

struct chs_batch_builder {
    chs_array_buffers root;
    chs_arena tree_arena;
    chs_arena value_arena;
};

static chsink_status append_column(chs_array_buffers *array, const chs_column *column,
                                   size_t first_row, size_t row_count, chs_arena *arena,
                                   chsink_error *error);

static bool init_buffers(chs_array_buffers *array, const chs_field *field, chs_arena *arena) {
    array->children = chs_arena_alloc(arena, field->child_count, sizeof *array->children);
    if (array->children == NULL) return false;
    array->field = field;
    for (size_t i = 0; i < field->child_count; i++)
        if (!init_buffers(&array->children[i], &field->children[i], arena)) return false;
    return true;
}

static void reset_buffers(chs_array_buffers *array, void (*reset)(chs_buffer *)) {
    if (array->field == NULL) return;
    array->length = 0;
    reset(&array->null_flags);
    reset(&array->offsets);
    reset(&array->values);
    for (size_t i = 0; i < array->field->child_count; i++)
        reset_buffers(&array->children[i], reset);
}

chs_batch_builder *chs_batch_builder_new(const chs_field *batch_field) {
    chs_batch_builder *builder = calloc(1, sizeof *builder);
    if (builder == NULL || init_buffers(&builder->root, batch_field, &builder->tree_arena))
        return builder;
    chs_batch_builder_free(builder);
    return NULL;
}

void chs_batch_builder_free(chs_batch_builder *builder) {
    if (builder == NULL) return;
    reset_buffers(&builder->root, chs_buffer_free);
    chs_arena_free(&builder->tree_arena);
    chs_arena_free(&builder->value_arena);
    free(builder);
}

size_t chs_batch_builder_get_row_count(const chs_batch_builder *builder) {
    return builder->root.length;
}

void chs_batch_builder_clear(chs_batch_builder *builder) {
    reset_buffers(&builder->root, chs_buffer_clear);
}

/* Returns `size` new bytes at the end of `buffer`, or NULL when out of memory. */
static uint8_t *extend_buffer(chs_buffer *buffer, size_t size) {
    if (!chs_buffer_reserve(buffer, size)) return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static int32_t *extend_offsets(chs_array_buffers *array, size_t row_count) {
    if (array->offsets.size == 0)
        chs_buffer_append(&array->offsets, &(int32_t){0}, sizeof(int32_t));
    return (int32_t *)(void *)extend_buffer(&array->offsets, row_count * sizeof(int32_t));
}

/* Returns the flags of `row_count` further rows. Earlier rows that have none are not NULL. */
static uint8_t *extend_null_flags(chs_array_buffers *array, size_t row_count) {
    size_t missing_count = array->length - array->null_flags.size;
    uint8_t *flags = extend_buffer(&array->null_flags, missing_count + row_count);
    if (flags != NULL) memset(flags, 0, missing_count);
    return flags != NULL ? flags + missing_count : NULL;
}

static chsink_status fail_offset_overflow(const chs_field *field, chsink_error *error) {
    return chs_fail(
        error, CHSINK_ERR_BAD_ROW,
        "Column %.200s: one batch exceeds 2^31 bytes or elements. Read smaller batches.",
        field->column_name);
}

static chsink_status fail_value(const chs_field *field, const chsink_value *value,
                                chsink_error *error) {
    chs_buffer text = {0};
    (void)chs_json_write_value(&text, value);
    chs_error_set(error, CHSINK_ERR_BAD_ROW,
                  "Column %.200s: %.*s does not fit the type that it is read as (%s, Arrow format "
                  "\"%.40s\"). Declare a wider type.",
                  field->column_name, MAX_QUOTED_VALUE_BYTES, chs_buffer_get_string(&text),
                  chs_kind_get_name(field->kind), field->format);
    chs_buffer_free(&text);
    return CHSINK_ERR_BAD_ROW;
}

/* Appends the placeholder values of rows that are NULL. */
static bool append_empty_values(chs_array_buffers *array, size_t row_count) {
    const chs_field *field = array->field;
    if (field->layout == CHS_LAYOUT_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++) {
            if (!append_empty_values(&array->children[i], row_count)) return false;
            array->children[i].length += row_count;
        }
        return true;
    }
    if (field->layout == CHS_LAYOUT_BYTES || field->layout == CHS_LAYOUT_LIST) {
        int32_t *offsets = extend_offsets(array, row_count);
        for (size_t i = 0; offsets != NULL && i < row_count; i++) offsets[i] = offsets[-1];
        return offsets != NULL;
    }
    uint8_t *cells = extend_buffer(&array->values, row_count * field->width);
    if (cells != NULL) memset(cells, 0, row_count * field->width);
    return cells != NULL;
}

static chsink_status append_cells(chs_array_buffers *array, const chs_column *column,
                                  const chs_row_selection *rows, chs_arena *arena,
                                  chsink_error *error) {
    uint8_t *cells = extend_buffer(&array->values, rows->row_count * array->field->width);
    if (cells == NULL) return chs_fail_no_memory(error);
    size_t converted_count = chs_convert_cells(array->field, column, rows, cells);
    if (converted_count == rows->row_count) return CHSINK_OK;
    chsink_value value;
    if (!chs_column_get_value(column, chs_get_selected_row(rows, converted_count), arena, &value))
        return chs_fail_no_memory(error);
    return fail_value(array->field, &value, error);
}

/* Copies the bytes of String or JSON rows. */
static void copy_strings(const chs_column *column, chs_row_selection rows, int32_t *offsets,
                         chs_buffer *output) {
    chs_buffer values = *output;
    const uint8_t *const data = column->data.data;
    const size_t readable_size = column->data.capacity;
    const size_t *const row_offsets = (const size_t *)(const void *)column->row_offsets.data;
    for (size_t i = 0; i < rows.row_count && values.size <= INT32_MAX; i++) {
        size_t row = chs_get_selected_row(&rows, i);
        size_t start = row_offsets[row];
        size_t size = data[start];
        /* Constant-size copies need no call, and for short strings no branch on the length. */
        if (size < SHORT_STRING_SIZE && start + size + FIXED_COPY_SIZE < readable_size &&
            SHORT_STRING_SIZE < values.capacity - values.size) {
            size_t copied_size = 0;
            do {
                memcpy(values.data + values.size + copied_size, data + start + 1 + copied_size,
                       FIXED_COPY_SIZE);
                copied_size += FIXED_COPY_SIZE;
            } while (copied_size < size);
            values.size += size;
        } else {
            chsink_bytes text = chs_column_get_cell(column, row);
            output->size = values.size;
            (void)chs_buffer_reserve(output, text.size + SHORT_STRING_SIZE);
            chs_buffer_append(output, text.data, text.size);
            values = *output;
        }
        offsets[i] = (int32_t)values.size;
    }
    output->size = values.size;
}

/* Returns false when out of memory, or if the value is nested too deeply. */
static bool append_text(const chs_field *field, const chs_column *column, size_t row,
                        chs_arena *arena, chs_buffer *output) {
    if (field->kind == CHSINK_BINARY) {
        chsink_bytes cell = chs_column_get_cell(column, row);
        chs_buffer_append(output, cell.data, cell.size);
        return true;
    }
    if (column->type->id == CHS_TYPE_UUID && field->kind == CHSINK_STRING) {
        uint8_t uuid[16];
        chs_swap_uuid_bytes(column->data.data + row * sizeof uuid, uuid);
        chs_format_uuid(output, uuid);
        return true;
    }
    chsink_value tagged;
    chs_arena_clear(arena);
    if (!chs_column_get_value(column, row, arena, &tagged)) {
        output->has_failed = true;
        return false;
    }
    const chsink_value *value = chs_value_untag(&tagged);
    if (field->kind == CHSINK_JSON || chs_kind_is_in(value->kind, CHS_CONTAINER_KINDS))
        return chs_json_write_value(output, value);
    if (field->kind == CHSINK_IP)
        chs_buffer_append(output, value->as.bytes.data, value->as.bytes.size);
    else if (value->kind != CHSINK_NULL)
        chs_format_value(output, value);
    return true;
}

static chsink_status append_bytes(chs_array_buffers *array, const chs_column *column,
                                  const chs_row_selection *rows, chs_arena *arena,
                                  chsink_error *error) {
    const chs_field *field = array->field;
    int32_t *offsets = extend_offsets(array, rows->row_count);
    if (offsets == NULL) return chs_fail_no_memory(error);
    bool is_written = true;
    if (column->type->id == CHS_TYPE_JSON ||
        (column->type->id == CHS_TYPE_STRING && field->kind != CHSINK_JSON)) {
        copy_strings(column, *rows, offsets, &array->values);
    } else {
        for (size_t i = 0; is_written && i < rows->row_count && array->values.size <= INT32_MAX;
             i++) {
            is_written =
                chs_is_selected_row_null(rows, i) ||
                append_text(field, column, chs_get_selected_row(rows, i), arena, &array->values);
            offsets[i] = (int32_t)array->values.size;
        }
    }
    CHS_TRY(chs_buffer_get_status(&array->values, error));
    if (array->values.size > INT32_MAX) return fail_offset_overflow(field, error);
    if (is_written) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "Column %.200s: a value is nested more than %d levels deep.",
                    field->column_name, CHS_MAX_NESTING_DEPTH);
}

static chsink_status append_children(chs_array_buffers *array, const chs_column *columns,
                                     size_t first_row, size_t row_count, chs_arena *arena,
                                     chsink_error *error) {
    for (size_t i = 0; i < array->field->child_count; i++) {
        chs_array_buffers *child = &array->children[i];
        CHS_TRY(append_column(child, &columns[child->field->source_index], first_row, row_count,
                              arena, error));
    }
    return CHSINK_OK;
}

static chsink_status append_lists(chs_array_buffers *array, const chs_column *column,
                                  const chs_row_selection *rows, chs_arena *arena,
                                  chsink_error *error) {
    int32_t *offsets = extend_offsets(array, rows->row_count);
    if (offsets == NULL) return chs_fail_no_memory(error);
    const uint64_t *end_offsets = (const uint64_t *)(const void *)column->data.data;
    size_t first_element = rows->first_row > 0 ? end_offsets[rows->first_row - 1] : 0;
    size_t element_count = end_offsets[rows->first_row + rows->row_count - 1] - first_element;
    chs_array_buffers *elements = array->children;
    size_t base_offset = elements->length;
    if (base_offset + element_count > INT32_MAX) return fail_offset_overflow(array->field, error);
    for (size_t i = 0; i < rows->row_count; i++)
        offsets[i] = (int32_t)(base_offset + end_offsets[rows->first_row + i] - first_element);
    if (array->field->kind == CHSINK_LIST)
        return append_column(elements, column->children, first_element, element_count, arena,
                             error);
    elements->length += element_count;
    return append_children(elements, column->children, first_element, element_count, arena, error);
}

/* Records which rows are NULL, and sets `rows->null_flags` if any is. */
static chsink_status append_null_flags(chs_array_buffers *array, const chs_column *column,
                                       chs_row_selection *rows, chsink_error *error) {
    size_t count = rows->row_count;
    uint8_t *flags = extend_null_flags(array, count);
    if (flags == NULL) return chs_fail_no_memory(error);
    const uint8_t *bytes = column->data.data + rows->first_row;
    if (rows->indexes != NULL)
        for (size_t i = 0; i < count; i++) flags[i] = rows->indexes[i] == 0;
    else if (column->type->id == CHS_TYPE_NULLABLE)
        for (size_t i = 0; i < count; i++) flags[i] = bytes[i] != 0;
    else if (chs_type_is_nothing(column->type))
        memset(flags, 1, count);
    else
        for (size_t i = 0; i < count; i++) flags[i] = bytes[i] == CHS_NULL_DISCRIMINATOR;
    if (memchr(flags, 1, count) == NULL) return CHSINK_OK;
    rows->null_flags = flags;
    if (array->field->is_nullable) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "Column %.200s: a value is NULL, but its field is not nullable. Declare the "
                    "field as nullable.",
                    array->field->column_name);
}

static chsink_status append_values(chs_array_buffers *array, const chs_column *column,
                                   const chs_row_selection *rows, chs_arena *arena,
                                   chsink_error *error) {
    if (chs_type_is_nothing(column->type) || chs_type_is_nothing(array->field->type))
        return append_empty_values(array, rows->row_count) ? CHSINK_OK : chs_fail_no_memory(error);
    switch (array->field->layout) {
    case CHS_LAYOUT_BYTES: return append_bytes(array, column, rows, arena, error);
    case CHS_LAYOUT_LIST: return append_lists(array, column, rows, arena, error);
    case CHS_LAYOUT_STRUCT:
        return append_children(array, column->children, rows->first_row, rows->row_count, arena,
                               error);
    default: return append_cells(array, column, rows, arena, error);
    }
}

static chsink_status append_column(chs_array_buffers *array, const chs_column *column,
                                   size_t first_row, size_t row_count, chs_arena *arena,
                                   chsink_error *error) {
    if (row_count == 0) return CHSINK_OK;
    const chs_type *type = column->type;
    chs_row_selection rows = {.first_row = first_row, .row_count = row_count};
    if (type->id == CHS_TYPE_LOW_CARDINALITY)
        rows.indexes = (const uint32_t *)(const void *)column->data.data + first_row;
    if (chs_type_is_nullable(type) || chs_type_is_nothing(type) || type->id == CHS_TYPE_VARIANT ||
        type->id == CHS_TYPE_DYNAMIC)
        CHS_TRY(append_null_flags(array, column, &rows, error));
    bool is_wrapper = type->id == CHS_TYPE_NULLABLE || type->id == CHS_TYPE_LOW_CARDINALITY;
    CHS_TRY(append_values(array, is_wrapper ? column->children : column, &rows, arena, error));
    array->length += row_count;
    return CHSINK_OK;
}

chsink_status chs_batch_builder_append(chs_batch_builder *builder, const chs_column *columns,
                                       size_t first_row, size_t row_count, chsink_error *error) {
    builder->root.length += row_count;
    return append_children(&builder->root, columns, first_row, row_count, &builder->value_arena,
                           error);
}

chsink_status chs_batch_builder_finish(chs_batch_builder *builder, struct ArrowArray *batch,
                                       chsink_error *error) {
    bool is_exported = chs_export_array(&builder->root, batch);
    chs_batch_builder_clear(builder);
    return is_exported ? CHSINK_OK : chs_fail_no_memory(error);
}
