#include "format/native/codec.h"

bool chs_column_build_row_index(chs_column *column) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (codec->access.build_row_index != NULL &&
        column->row_offsets.size != column->row_count * sizeof(size_t)) {
        chs_buffer_clear(&column->row_offsets);
        if (!chs_buffer_reserve(&column->row_offsets, column->row_count * sizeof(size_t)))
            return false;
        codec->access.build_row_index(column);
    }
    for (size_t i = 0; i < column->child_count; i++)
        if (!chs_column_build_row_index(&column->children[i])) return false;
    return !column->data.has_failed;
}

chsink_bytes chs_column_get_cell(const chs_column *column, size_t row) {
    size_t width = column->type->width;
    if (width > 0) return (chsink_bytes){column->data.data + row * width, width};
    size_t start = chs_column_get_row_offset(column, row);
    chs_reader reader = {column->data.data + start, column->data.size - start, false};
    return chs_read_string(&reader);
}

bool chs_column_get_value(const chs_column *column, size_t row, chs_arena *arena,
                          chsink_value *value) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (codec->codec_class == CHS_GENERAL_CODEC)
        return codec->access.get_value(column, row, arena, value);
    uint8_t *storage = chs_arena_alloc(arena, CHS_CELL_VALUE_STORAGE_SIZE, 1);
    if (storage == NULL) return false;
    *value = codec->access.load_cell(column->type, chs_column_get_cell(column, row).data, storage);
    return true;
}

void chs_column_copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                          size_t row_count) {
    const chs_column_codec *codec = chs_get_column_codec(source->type);
    if (row_count == 0) return;
    if (codec->access.copy_rows != NULL) {
        codec->access.copy_rows(destination, source, first_row, row_count);
        return;
    }
    size_t width = chs_type_get_min_row_size(source->type);
    if (width > 0)
        chs_buffer_append(&destination->data, source->data.data + first_row * width,
                          row_count * width);
    destination->row_count += row_count;
    for (size_t i = 0; i < source->child_count; i++)
        chs_column_copy_rows(&destination->children[i], &source->children[i], first_row, row_count);
}
