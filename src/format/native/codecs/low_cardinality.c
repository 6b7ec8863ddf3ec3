/*
 * Codec of LowCardinality(T). Native layout:
 *   prefix      UInt64 1, the version
 *   flags       UInt64: 0x600 (the block has its own dictionary) | log2 of the index width
 *   key count   UInt64
 *   keys        one column of T, without Nullable; if T is Nullable, key 0 represents NULL
 *   row count   UInt64
 *   indexes     for each row, a key index of 1, 2 or 4 bytes
 * A column without rows has only the prefix.
 */
#include "format/native/codec.h"
#include "format/native/dictionary.h"

enum { OWN_DICTIONARY_FLAGS = 0x600 };
static const uint64_t VERSION = 1;

static bool is_nullable(const chs_column *column) { return chs_type_is_nullable(column->type); }

static bool init_column(chs_column *column) {
    const chs_type *key_type = chs_type_unwrap(column->type);
    column->dictionary = chs_dictionary_new(key_type);
    return column->dictionary != NULL && chs_column_init_children(column, key_type, 1);
}

static void truncate_dictionary(chs_column *column) {
    chs_dictionary_truncate(column->dictionary, column->children->row_count);
}

/* This function and the next two report an allocation failure in `column->data.has_failed`. */
static uint32_t get_null_index(chs_column *column) {
    if (column->children->row_count == 0 &&
        !chs_dictionary_add_null(column->dictionary, column->children))
        column->data.has_failed = true;
    return 0;
}

static uint32_t add_key(chs_column *column, chs_dictionary_key key, const void *bytes) {
    if (is_nullable(column)) (void)get_null_index(column);
    if (column->data.has_failed ||
        !chs_dictionary_add_key(column->dictionary, column->children, key, bytes))
        column->data.has_failed = true;
    return (uint32_t)column->children->row_count - 1;
}

static inline uint32_t find_or_add_key(chs_column *column, chsink_bytes bytes,
                                       size_t readable_size) {
    chs_dictionary_key key = chs_dictionary_make_key(column->dictionary, bytes, readable_size);
    uint32_t slot = chs_dictionary_find_key(column->dictionary, column->children, key, bytes.data);
    return slot != 0 ? slot - 1 : add_key(column, key, bytes.data);
}

void chs_column_push_key(chs_column *column, chsink_bytes key, size_t readable_size) {
    uint32_t index = find_or_add_key(column, key, readable_size);
    chs_column_push(column, &index, sizeof index);
}

static chsink_bytes get_scratch_key(const chs_column *scratch) {
    chs_reader reader = chs_make_reader(chs_buffer_get_bytes(&scratch->data));
    return scratch->type->width > 0 ? chs_buffer_get_bytes(&scratch->data)
                                    : chs_read_string(&reader);
}

static uint32_t get_zero_index(chs_column *column) {
    if (is_nullable(column)) return get_null_index(column);
    chs_column *scratch = &column->dictionary->scratch;
    chs_column_reset(scratch);
    chs_column_push_zeros(scratch, 1);
    column->data.has_failed |= scratch->data.has_failed;
    return column->data.has_failed ? 0 : find_or_add_key(column, get_scratch_key(scratch), 0);
}

static void push_zeros(chs_column *column, size_t row_count) {
    uint32_t index = row_count > 0 ? get_zero_index(column) : 0;
    for (size_t i = 0; i < row_count; i++) chs_column_push(column, &index, sizeof index);
}

/* A row consumes one byte of the budget, plus its key's size if the key is new. */
static bool append_value(chs_column *column, const chsink_value *value,
                         chs_append_context *context) {
    chs_column *keys = column->children;
    chsink_bytes key = value->as.bytes;
    if (keys->type->id != CHS_TYPE_STRING || value->kind != CHSINK_STRING) {
        chs_column *scratch = &column->dictionary->scratch;
        size_t remaining_before = context->remaining_bytes;
        context->remaining_bytes = SIZE_MAX;
        chs_column_reset(scratch);
        bool is_appended = chs_column_append(scratch, value, context);
        context->remaining_bytes = remaining_before;
        if (!is_appended) return false;
        key = get_scratch_key(scratch);
    }
    chs_dictionary_key search_key = chs_dictionary_make_key(column->dictionary, key, 0);
    uint32_t slot = chs_dictionary_find_key(column->dictionary, keys, search_key, key.data);
    if (!chs_append_consume_bytes(context, 1, slot != 0 ? 1 : 1 + key.size)) return false;
    uint32_t index = slot != 0 ? slot - 1 : add_key(column, search_key, key.data);
    chs_column_push(column, &index, sizeof index);
    return chs_append_check_allocation(context, !column->data.has_failed);
}

static chs_fast_path_result append_strings(chs_column *column, const chs_arrow_view *view,
                                           size_t first_row, size_t row_count,
                                           chs_append_context *context) {
    chs_column *keys = column->children;
    if (keys->type->id != CHS_TYPE_STRING || view->layout != CHS_LAYOUT_BYTES ||
        !chs_kind_is_in(view->kind, CHS_BYTES_KINDS))
        return CHS_FAST_PATH_DECLINED;
    if (!chs_append_consume_bytes(context, row_count, 1)) return CHS_FAST_PATH_FAILED;
    uint8_t *indexes = chs_column_extend(column, row_count, row_count * sizeof(uint32_t));
    if (!chs_append_check_allocation(context, indexes != NULL)) return CHS_FAST_PATH_FAILED;
    const chs_arrow_view input = *view;
    const uint8_t *const values_end = input.values + chs_arrow_get_offset(&input, input.length);
    size_t max_key_size = 0;
    for (size_t i = 0; i < row_count; i++) {
        chsink_bytes bytes = chs_arrow_get_bytes(&input, first_row + i);
        uint32_t index = 0;
        if (chs_arrow_is_present(&input, first_row + i)) {
            size_t readable_size = (size_t)(values_end - (const uint8_t *)bytes.data);
            chs_dictionary_key key =
                chs_dictionary_make_key(column->dictionary, bytes, readable_size);
            index = chs_dictionary_find_key(column->dictionary, keys, key, bytes.data);
            if (index-- == 0) {
                if (!chs_append_consume_bytes(context, 1, bytes.size)) return CHS_FAST_PATH_FAILED;
                max_key_size = chs_max_size(max_key_size, bytes.size);
                index = add_key(column, key, bytes.data);
            }
        } else {
            index = get_zero_index(column);
        }
        memcpy(indexes + i * sizeof index, &index, sizeof index);
    }
    context->max_row_bytes = 1 + max_key_size;
    return chs_to_fast_path_result(chs_append_check_allocation(context, !column->data.has_failed));
}

static uint32_t get_key_index(const chs_column *column, size_t row) {
    return CHS_LOAD(uint32_t, column->data.data + row * sizeof(uint32_t));
}

static bool get_value(const chs_column *column, size_t row, chs_arena *arena, chsink_value *value) {
    uint32_t index = get_key_index(column, row);
    *value = (chsink_value){.kind = CHSINK_NULL};
    return (index == 0 && is_nullable(column)) ||
           chs_column_get_value(column->children, index, arena, value);
}

static void copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                      size_t row_count) {
    const chs_buffer *keys = &source->children->data;
    bool has_null_key = is_nullable(source);
    for (size_t row = first_row; row < first_row + row_count; row++) {
        uint32_t index = get_key_index(source, row);
        chsink_bytes key = chs_column_get_cell(source->children, index);
        if (index == 0 && has_null_key)
            push_zeros(destination, 1);
        else
            chs_column_push_key(
                destination, key,
                key.size == 0 ? 0 : (size_t)(keys->data + keys->size - (const uint8_t *)key.data));
    }
}

/* Converts uint32_t indexes to a `width` of 1 or 2 bytes. */
static inline void narrow_indexes(const uint8_t *restrict indexes, size_t row_count, size_t width,
                                  uint8_t *restrict narrowed) {
    for (size_t i = 0; i < row_count; i++) {
        uint32_t index = CHS_LOAD(uint32_t, indexes + i * sizeof index);
        if (width == 1)
            narrowed[i] = (uint8_t)index;
        else
            memcpy(narrowed + 2 * i, &(uint16_t){(uint16_t)index}, 2);
    }
}

static void write_data(chs_column *column, chs_native_writer *writer) {
    size_t row_count = column->row_count;
    if (row_count == 0) return;
    size_t key_count = column->children->row_count;
    unsigned width_log2 = key_count > UINT16_MAX ? 2 : key_count > UINT8_MAX;
    size_t indexes_size = row_count << width_log2;
    uint64_t *header_words = column->dictionary->header_words;
    header_words[0] = OWN_DICTIONARY_FLAGS | width_log2;
    header_words[1] = key_count;
    header_words[2] = row_count;
    chs_native_write_bytes(writer, header_words, 2 * sizeof *header_words);
    chs_column_encode_data(column->children, writer);
    chs_native_write_bytes(writer, header_words + 2, sizeof *header_words);
    if (writer->mode == CHS_NATIVE_MEASURE || width_log2 == 2) {
        chs_native_write_bytes(writer, column->data.data, indexes_size);
        return;
    }
    chs_buffer_clear(&column->encode_buffer);
    if (chs_buffer_reserve(&column->encode_buffer, indexes_size)) {
        if (width_log2 == 0)
            narrow_indexes(column->data.data, row_count, 1, column->encode_buffer.data);
        if (width_log2 == 1)
            narrow_indexes(column->data.data, row_count, 2, column->encode_buffer.data);
        column->encode_buffer.size = indexes_size;
    }
    chs_native_write_buffer(writer, &column->encode_buffer);
}

static bool read_data(chs_column *column, size_t row_count, chs_native_reader *reader) {
    uint64_t width_log2 = chs_native_read_uint64(reader) - OWN_DICTIONARY_FLAGS;
    uint64_t key_count = chs_native_read_uint64(reader);
    if (width_log2 > 2 || !chs_column_decode_data(column->children, key_count, reader) ||
        chs_native_read_uint64(reader) != row_count ||
        !chs_native_has_cells(reader, row_count, (size_t)1 << width_log2))
        return false;
    size_t width = (size_t)1 << width_log2;
    const uint8_t *indexes = chs_read_bytes(&reader->input, row_count * width).data;
    uint8_t *cells = chs_column_extend(column, row_count, row_count * sizeof(uint32_t));
    if (!chs_native_check_allocation(reader, cells != NULL)) return false;
    uint32_t max_index = 0;
    for (size_t i = 0; i < row_count; i++) {
        uint32_t index = (uint32_t)chs_load_integer(indexes + i * width, width, false);
        if (index > max_index) max_index = index;
        memcpy(cells + i * sizeof index, &index, sizeof index);
    }
    return max_index < key_count;
}

const chs_column_codec chs_low_cardinality_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .row_overhead_bytes = 1,
    .prefix_version = &VERSION,
    .init = init_column,
    .on_truncate = truncate_dictionary,
    .append.natural_kinds = CHS_ALL_KINDS,
    .append.is_compatible = chs_is_inner_type_compatible,
    .append.append_value = append_value,
    .append.append_arrow = append_strings,
    .append.push_zeros = push_zeros,
    .encode.write_data = write_data,
    .decode.read_data = read_data,
    .access.get_value = get_value,
    .access.copy_rows = copy_rows,
};
