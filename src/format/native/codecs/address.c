/*
 * Codecs of UUID, IPv4 and IPv6. Native layout, with no prefix:
 *   UUID   for each row, two little-endian UInt64: the high half, then the low half
 *   IPv4   for each row, a little-endian UInt32
 *   IPv6   for each row, 16 bytes in network byte order
 */
#include "format/native/codec.h"
#include "types/values/uuid_ip.h"

static bool convert_uuid(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    bool is_text = value->kind == CHSINK_STRING;
    if (is_text ? !chs_parse_uuid(value->as.bytes, cell) : value->as.bytes.size != type->width)
        return false;
    chs_swap_uuid_bytes(is_text ? cell : value->as.bytes.data, cell);
    return true;
}

static bool parse_uuids(const chs_arrow_view *view, size_t first_row, size_t row_count,
                        uint8_t *cells) {
    const chs_arrow_view input = *view;
    size_t start = chs_arrow_get_offset(&input, first_row);
    for (size_t row = first_row; row < first_row + row_count; row++, cells += 16) {
        size_t end = chs_arrow_get_offset(&input, row + 1);
        uint8_t uuid[16] = {0};
        if (chs_arrow_is_present(&input, row) &&
            !chs_parse_uuid((chsink_bytes){input.values + start, end - start}, uuid))
            return false;
        chs_swap_uuid_bytes(uuid, cells);
        start = end;
    }
    return true;
}

static bool convert_uuids(const chs_type *type, const chs_arrow_view *view, size_t first_row,
                          size_t row_count, uint8_t *cells) {
    if (view->layout == CHS_LAYOUT_BYTES && view->kind == CHSINK_STRING)
        return parse_uuids(view, first_row, row_count, cells);
    if (view->layout != CHS_LAYOUT_FIXED_BYTES || view->width != type->width) return false;
    const uint8_t *values = view->values + 16 * first_row;
    for (size_t i = 0; i < row_count; i++) chs_swap_uuid_bytes(values + 16 * i, cells + 16 * i);
    return true;
}

static chsink_value load_uuid_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    chs_swap_uuid_bytes(cell, storage);
    return (chsink_value){CHSINK_UUID, .as.bytes = {storage, type->width}};
}

const chs_column_codec chs_uuid_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.natural_kinds = CHS_KIND(UUID),
    .append.convertible_kinds = CHS_KIND(STRING),
    .append.convert_value = convert_uuid,
    .append.convert_arrow = convert_uuids,
    .access.load_cell = load_uuid_cell,
};

static bool convert_ip(const chs_type *type, const chsink_value *value, uint8_t *cell) {
    uint8_t parsed[16];
    chsink_bytes address = value->as.bytes;
    if (value->kind == CHSINK_STRING)
        address = (chsink_bytes){parsed, chs_parse_ip(address, parsed)};
    return chs_store_ip(address, type->width, cell);
}

static chsink_value load_ip_cell(const chs_type *type, const uint8_t *cell, uint8_t *storage) {
    /* An IPv4 cell is the address in reverse byte order, so the conversion is its own inverse. */
    (void)chs_store_ip((chsink_bytes){cell, type->width}, type->width, storage);
    return (chsink_value){CHSINK_IP, .as.bytes = {storage, type->width}};
}

const chs_column_codec chs_ip_codec = {
    .codec_class = CHS_FIXED_WIDTH_CODEC,
    .append.natural_kinds = CHS_KIND(IP),
    .append.convertible_kinds = CHS_KIND(STRING),
    .append.convert_value = convert_ip,
    .access.load_cell = load_ip_cell,
};
