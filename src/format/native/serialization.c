#include "format/native/codec.h"

void chs_column_encode_prefix(chs_column *column, chs_native_writer *writer) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (codec->encode.write_prefix != NULL) {
        codec->encode.write_prefix(column, writer);
        return;
    }
    if (codec->prefix_version != NULL)
        chs_native_write_bytes(writer, codec->prefix_version, sizeof *codec->prefix_version);
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_encode_prefix(&column->children[i], writer);
}

void chs_column_encode_data(chs_column *column, chs_native_writer *writer) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    writer->has_failed |= column->data.has_failed;
    if (codec->encode.write_data != NULL) {
        codec->encode.write_data(column, writer);
        return;
    }
    chs_native_write_buffer(writer, &column->data);
    for (size_t i = 0; i < column->child_count; i++)
        chs_column_encode_data(&column->children[i], writer);
}

uint64_t chs_native_read_uint64(chs_native_reader *reader) {
    chsink_bytes bytes = chs_read_bytes(&reader->input, sizeof(uint64_t));
    return reader->input.has_failed ? UINT64_MAX : CHS_LOAD(uint64_t, bytes.data);
}

bool chs_column_decode_cells(chs_column *column, size_t row_count, size_t width,
                             chs_native_reader *reader) {
    if (!chs_native_has_cells(reader, row_count, width)) return false;
    chsink_bytes cells = chs_read_bytes(&reader->input, row_count * width);
    chs_buffer_append(&column->data, cells.data, cells.size);
    column->row_count = row_count;
    return chs_native_check_allocation(reader, !column->data.has_failed) &&
           !reader->input.has_failed;
}

bool chs_column_decode_prefix(chs_column *column, chs_native_reader *reader) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (codec->prefix_version != NULL && chs_native_read_uint64(reader) != *codec->prefix_version)
        return false;
    /*
     * A Dynamic's prefix declares further types, so the depth limit of one type does not bound the
     * column.
     */
    if (++reader->depth > 4 * CHS_MAX_NESTING_DEPTH) return false;
    if (codec->decode.read_prefix != NULL && !codec->decode.read_prefix(column, reader))
        return false;
    for (size_t i = 0; i < column->child_count; i++)
        if (!chs_column_decode_prefix(&column->children[i], reader)) return false;
    reader->depth--;
    return true;
}

bool chs_column_decode_data(chs_column *column, size_t row_count, chs_native_reader *reader) {
    const chs_column_codec *codec = chs_get_column_codec(column->type);
    if (row_count == 0) return true;
    if (codec->decode.read_data != NULL) return codec->decode.read_data(column, row_count, reader);
    if (!chs_column_decode_cells(column, row_count, chs_type_get_min_row_size(column->type),
                                 reader))
        return false;
    for (size_t i = 0; i < column->child_count; i++)
        if (!chs_column_decode_data(&column->children[i], row_count, reader)) return false;
    return true;
}
