#include "format/native/column.h"

#include <stdlib.h>

#include "format/native/codec.h"
#include "format/native/dictionary.h"

const chs_column_codec *const chs_column_codecs[CHS_TYPE_ID_COUNT] = {
    [CHS_TYPE_INT] = &chs_integer_codec,
    [CHS_TYPE_FLOAT] = &chs_float_codec,
    [CHS_TYPE_BOOL] = &chs_bool_codec,
    [CHS_TYPE_DECIMAL] = &chs_decimal_codec,
    [CHS_TYPE_STRING] = &chs_string_codec,
    [CHS_TYPE_FIXED_STRING] = &chs_fixed_string_codec,
    [CHS_TYPE_DATE] = &chs_date_codec,
    [CHS_TYPE_DATETIME] = &chs_datetime_codec,
    [CHS_TYPE_TIME] = &chs_time_codec,
    [CHS_TYPE_ENUM] = &chs_enum_codec,
    [CHS_TYPE_UUID] = &chs_uuid_codec,
    [CHS_TYPE_IP] = &chs_ip_codec,
    [CHS_TYPE_JSON] = &chs_json_codec,
    [CHS_TYPE_NULLABLE] = &chs_nullable_codec,
    [CHS_TYPE_LOW_CARDINALITY] = &chs_low_cardinality_codec,
    [CHS_TYPE_ARRAY] = &chs_array_codec,
    [CHS_TYPE_MAP] = &chs_map_codec,
    [CHS_TYPE_TUPLE] = &chs_tuple_codec,
    [CHS_TYPE_VARIANT] = &chs_variant_codec,
    [CHS_TYPE_DYNAMIC] = &chs_dynamic_codec,
};

bool chs_column_init_children(chs_column *column, const chs_type *types, size_t child_count) {
    if (child_count == 0) return true;
    column->children = calloc(child_count, sizeof *column->children);
    if (column->children == NULL) return false;
    column->child_count = child_count;
    for (size_t i = 0; i < child_count; i++)
        if (!chs_column_init(&column->children[i], &types[i])) return false;
    return true;
}

bool chs_column_init(chs_column *column, const chs_type *type) {
    *column = (chs_column){.type = type};
    const chs_column_codec *codec = chs_get_column_codec(type);
    return codec->init != NULL
               ? codec->init(column)
               : chs_column_init_children(column, type->children, type->child_count);
}

void chs_column_use_pages(chs_column *column) {
    column->data.uses_pages |= column->data.data == NULL;
    column->row_offsets.uses_pages |= column->row_offsets.data == NULL;
    for (size_t i = 0; i < column->child_count; i++) chs_column_use_pages(&column->children[i]);
}

void chs_column_reserve_huge_pages(chs_column *column, chs_growth_estimate *estimate) {
    double size = (double)column->data.size;
    estimate->available_bytes -= chs_buffer_reserve_huge_page(
        &column->data, (size_t)(size * estimate->step_factor),
        (size_t)(size * estimate->final_factor), estimate->available_bytes);
    if (column->type->id == CHS_TYPE_LOW_CARDINALITY)
        return; /* its keys do not grow with the rows */
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_reserve_huge_pages(&column->children[i], estimate);
}

static void truncate_children(chs_column *column, size_t child_count) {
    while (column->child_count > child_count)
        chs_column_free(&column->children[--column->child_count]);
}

void chs_column_free(chs_column *column) {
    truncate_children(column, 0);
    free(column->children);
    free(column->member_order);
    chs_dictionary_free(column->dictionary);
    chs_buffer_free(&column->data);
    chs_buffer_free(&column->row_offsets);
    chs_buffer_free(&column->encode_buffer);
    chs_arena_free(&column->type_arena);
    *column = (chs_column){0};
}

size_t chs_column_get_memory_size(const chs_column *column) {
    size_t size = sizeof *column + column->data.capacity + column->row_offsets.capacity +
                  column->encode_buffer.capacity +
                  chs_dictionary_get_memory_size(column->dictionary);
    for (size_t i = 0; i < column->child_count; i++)
        size += chs_column_get_memory_size(&column->children[i]);
    return size;
}

typedef struct column_savepoint {
    size_t row_count;
    size_t size;
    size_t child_count;
} column_savepoint;

static void restore_savepoint(chs_column *column, column_savepoint saved) {
    truncate_children(column, saved.child_count);
    column->row_count = saved.row_count;
    column->data.size = saved.size;
    chs_buffer_clear(&column->row_offsets);
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (codec->on_truncate != NULL) codec->on_truncate(column);
}

void chs_column_reset(chs_column *column) {
    for (size_t i = 0; i < column->child_count; i++) chs_column_reset(&column->children[i]);
    column->data.has_failed = false;
    restore_savepoint(column, (column_savepoint){0, 0, column->type->child_count});
}

void chs_column_write_savepoint(const chs_column *column, chs_buffer *savepoints) {
    if (!chs_buffer_reserve(savepoints, sizeof(column_savepoint))) return;
    *(column_savepoint *)(void *)(savepoints->data + savepoints->size) =
        (column_savepoint){column->row_count, column->data.size, column->child_count};
    savepoints->size += sizeof(column_savepoint);
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_write_savepoint(&column->children[i], savepoints);
}

const uint8_t *chs_column_roll_back(chs_column *column, const uint8_t *savepoint) {
    column_savepoint saved = CHS_LOAD(column_savepoint, savepoint);
    savepoint += sizeof saved;
    for (size_t i = 0; i < saved.child_count; i++)
        savepoint = chs_column_roll_back(&column->children[i], savepoint);
    restore_savepoint(column, saved);
    return savepoint;
}

void chs_column_push_zeros(chs_column *column, size_t row_count) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (codec->append.push_zeros != NULL) {
        codec->append.push_zeros(column, row_count);
        return;
    }
    size_t size = row_count * chs_type_get_min_row_size(column->type);
    uint8_t *cells = chs_column_extend(column, row_count, size);
    if (cells != NULL) memset(cells, column->type->id == CHS_TYPE_NULLABLE, size);
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_push_zeros(&column->children[i], row_count);
}

bool chs_column_has_null(const chs_column *column) {
    if (!chs_type_is_nullable(column->type) || column->row_count == 0) return false;
    if (column->type->id == CHS_TYPE_NULLABLE)
        return memchr(column->data.data, 1, column->row_count) != NULL;
    const uint32_t *key_indexes = (const uint32_t *)column->data.data;
    for (size_t row = 0; row < column->row_count; row++)
        if (key_indexes[row] == 0) return true;
    return false;
}
