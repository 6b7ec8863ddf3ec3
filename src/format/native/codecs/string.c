/*
 * Codecs of String and JSON. Native layout:
 *   String   no prefix; for each row, a varint size and the bytes
 *   JSON     the prefix UInt64 1, which selects text serialization; then each document as a String
 */
#include "format/native/codec.h"
#include "format/native/json_paths.h"
#include "types/values/json.h"

enum { FIXED_COPY_SIZE = 32 };

static size_t get_encoded_size(size_t size) {
    size_t total_size = size + 1;
    for (; size >= 0x80; size >>= 7) total_size++;
    return total_size;
}

static bool append_bytes(chs_column *column, chsink_bytes bytes, chs_append_context *context) {
    if (!chs_append_consume_bytes(context, 1, get_encoded_size(bytes.size))) return false;
    chs_column_push_string(column, bytes);
    return chs_append_check_allocation(context, !column->data.has_failed);
}

static bool append_string(chs_column *column, const chsink_value *value,
                          chs_append_context *context) {
    if (chs_kind_is_in(value->kind, CHS_BYTES_KINDS))
        return append_bytes(column, value->as.bytes, context);
    chs_buffer_clear(&context->scratch_text);
    chs_format_value(&context->scratch_text, value);
    return chs_append_check_allocation(context, !context->scratch_text.has_failed) &&
           append_bytes(column, chs_buffer_get_bytes(&context->scratch_text), context);
}

static chs_fast_path_result append_strings(chs_column *column, const chs_arrow_view *view,
                                           size_t first_row, size_t row_count,
                                           chs_append_context *context) {
    if (view->layout != CHS_LAYOUT_BYTES || !chs_kind_is_in(view->kind, CHS_BYTES_KINDS))
        return CHS_FAST_PATH_DECLINED;
    const chs_arrow_view input = *view;
    size_t start = chs_arrow_get_offset(&input, first_row);
    size_t total_size = chs_arrow_get_offset(&input, first_row + row_count) - start;
    if (total_size > context->remaining_bytes) {
        /* The total includes the bytes under nulls, which are not stored. */
        if (input.validity != NULL) return CHS_FAST_PATH_DECLINED;
        return chs_to_fast_path_result(chs_append_fail(context, CHS_APPEND_TOO_LARGE));
    }
    size_t max_encoded_size = total_size + row_count + total_size / 0x80 + FIXED_COPY_SIZE;
    if (!chs_append_check_allocation(context, chs_buffer_reserve(&column->data, max_encoded_size)))
        return CHS_FAST_PATH_FAILED;

    uint8_t *const cells = column->data.data + column->data.size;
    uint8_t *cursor = cells;
    const size_t readable_size = chs_arrow_get_offset(&input, input.length);
    size_t max_string_size = 0;
    for (size_t row = first_row; row < first_row + row_count; row++) {
        size_t end = chs_arrow_get_offset(&input, row + 1);
        size_t size = (end - start) * chs_arrow_is_present(&input, row);
        max_string_size = chs_max_size(max_string_size, size);
        cursor = chs_store_varint(cursor, size);
        /* A constant-size copy needs no call and no branch on the length. */
        if (size <= FIXED_COPY_SIZE && start + FIXED_COPY_SIZE <= readable_size)
            memcpy(cursor, input.values + start, FIXED_COPY_SIZE);
        else
            memcpy(cursor, input.values + start, size);
        cursor += size;
        start = end;
    }
    context->max_row_bytes = get_encoded_size(max_string_size);
    size_t written_size = (size_t)(cursor - cells);
    column->row_count += row_count;
    column->data.size += written_size;
    return chs_to_fast_path_result(chs_append_consume_bytes(context, 1, written_size));
}

/* Skips `row_count` strings, and fills `row_offsets`, which must have the capacity. */
static void index_strings(chs_reader *input, size_t row_count, chs_buffer *row_offsets) {
    chs_reader reader = *input;
    size_t *offsets = (size_t *)(void *)row_offsets->data;
    for (size_t row = 0; row < row_count && !reader.has_failed; row++) {
        offsets[row] = input->remaining_bytes - reader.remaining_bytes;
        /* Fast path: the size has one byte, and the string is complete. */
        size_t size = reader.remaining_bytes > 0x80 ? *reader.cursor : 0x80;
        if (size >= 0x80) {
            (void)chs_read_string(&reader);
            continue;
        }
        reader.cursor += 1 + size;
        reader.remaining_bytes -= 1 + size;
    }
    row_offsets->size = row_count * sizeof *offsets;
    *input = reader;
}

static void build_row_index(chs_column *column) {
    chs_reader reader = chs_make_reader(chs_buffer_get_bytes(&column->data));
    index_strings(&reader, column->row_count, &column->row_offsets);
}

static bool get_value(const chs_column *column, size_t row, chs_arena *arena, chsink_value *value) {
    (void)arena;
    *value = (chsink_value){column->type->id == CHS_TYPE_JSON ? CHSINK_JSON : CHSINK_STRING,
                            .as.bytes = chs_column_get_cell(column, row)};
    return true;
}

static void copy_rows(chs_column *destination, const chs_column *source, size_t first_row,
                      size_t row_count) {
    size_t start = chs_column_get_row_offset(source, first_row);
    size_t end = first_row + row_count < source->row_count
                     ? chs_column_get_row_offset(source, first_row + row_count)
                     : source->data.size;
    chs_buffer_append(&destination->data, source->data.data + start, end - start);
    destination->row_count += row_count;
}

static bool read_data(chs_column *column, size_t row_count, chs_native_reader *reader) {
    if (!chs_native_has_cells(reader, row_count, 1) ||
        !chs_native_check_allocation(
            reader, chs_buffer_reserve(&column->row_offsets, row_count * sizeof(size_t))))
        return false;
    chs_reader lookahead = reader->input;
    index_strings(&lookahead, row_count, &column->row_offsets);
    reader->input.has_failed = lookahead.has_failed;
    if (lookahead.has_failed ||
        !chs_column_decode_cells(column, reader->input.remaining_bytes - lookahead.remaining_bytes,
                                 1, reader))
        return false;
    column->row_count = row_count;
    return true;
}

const chs_column_codec chs_string_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .row_overhead_bytes = 1,
    .append.natural_kinds = CHS_KIND(STRING) | CHS_KIND(BINARY),
    .append.convertible_kinds = CHS_KIND(JSON) | CHS_KIND(UUID) | CHS_KIND(IP) | CHS_KIND(DATE) |
                                CHS_KIND(BOOL) | CHS_NUMBER_KINDS,
    .append.append_value = append_string,
    .append.append_arrow = append_strings,
    .decode.read_data = read_data,
    .access.build_row_index = build_row_index,
    .access.get_value = get_value,
    .access.copy_rows = copy_rows,
};

static const char JSON_STRINGS_DISABLED[] =
    "A JSON column accepts strings only with sink.json-as-string=true.";

/*
 * Validates the document: the server would reject the whole block for a malformed one, without
 * identifying the row.
 */
static bool append_json(chs_column *column, const chsink_value *value,
                        chs_append_context *context) {
    if (value->kind == CHSINK_STRING && !context->rules.should_accept_json_strings)
        return chs_append_reject_value(context, column->type, value, JSON_STRINGS_DISABLED);
    chsink_bytes document = value->as.bytes;
    bool is_valid = true;
    if (chs_kind_is_in(value->kind, CHS_CONTAINER_KINDS)) {
        chs_buffer_clear(&context->scratch_text);
        is_valid = chs_json_write_value(&context->scratch_text, value);
        if (!chs_append_check_allocation(context, !context->scratch_text.has_failed)) return false;
        document = chs_buffer_get_bytes(&context->scratch_text);
    }
    if (is_valid && chs_json_is_object(document))
        return chs_check_typed_paths(column->type, document, context) &&
               append_bytes(column, document, context);
    return chs_append_reject_value(context, column->type, value,
                                   "It must be one well-formed JSON object.");
}

static bool is_json_compatible(const chs_type *type, const chs_arrow_view *view,
                               const chs_value_rules *rules, chs_buffer *message) {
    return view->kind != CHSINK_STRING || rules->should_accept_json_strings ||
           chs_report_incompatible_type(type, view, JSON_STRINGS_DISABLED, message);
}

static void push_empty_objects(chs_column *column, size_t row_count) {
    for (size_t i = 0; i < row_count; i++)
        chs_column_push_string(column, chs_string_to_bytes("{}"));
}

static const uint64_t JSON_TEXT_VERSION = 1;

const chs_column_codec chs_json_codec = {
    .codec_class = CHS_GENERAL_CODEC,
    .row_overhead_bytes = sizeof "{}",
    .prefix_version = &JSON_TEXT_VERSION,
    .append.natural_kinds = CHS_KIND(JSON),
    .append.convertible_kinds = CHS_KIND(STRING) | CHS_KIND(MAP) | CHS_KIND(STRUCT),
    .append.is_compatible = is_json_compatible,
    .append.append_value = append_json,
    .append.push_zeros = push_empty_objects,
    .decode.read_data = read_data,
    .access.build_row_index = build_row_index,
    .access.get_value = get_value,
    .access.copy_rows = copy_rows,
};
