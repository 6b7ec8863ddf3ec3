/* Scanners for binary formats with length prefixes: BSONEachRow, Protobuf and MsgPack. */
#include "base/binary_io.h"
#include "format/text/scan/scanner.h"

static chs_reader make_reader(const uint8_t *cursor, const uint8_t *end) {
    return chs_make_reader(chs_make_span(cursor, end));
}

void chs_scan_bson_row(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                       chs_scanned_row *row) {
    (void)dialect;
    uint32_t size = 0;
    if (end - cursor > 4) memcpy(&size, cursor, sizeof size);
    bool is_complete = size > 4 && size <= (size_t)(end - cursor) && cursor[size - 1] == 0;
    chs_init_binary_row(cursor, is_complete ? cursor + size : NULL, end, row);
}

void chs_scan_protobuf_row(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                           chs_scanned_row *row) {
    (void)dialect;
    chs_reader reader = make_reader(cursor, end);
    chs_read_string(&reader);
    chs_init_binary_row(cursor, reader.has_failed ? NULL : reader.cursor, end, row);
}

static uint64_t read_big_endian(chs_reader *reader, unsigned size) {
    chsink_bytes bytes = chs_read_bytes(reader, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++) value = value << 8 | ((const uint8_t *)bytes.data)[i];
    return value;
}

/* Skips one MessagePack object, except for its nested objects, and returns their count. */
static uint64_t skip_msgpack_object(chs_reader *reader) {
    unsigned tag = (unsigned)read_big_endian(reader, 1);
    if (tag >= 0x80 && tag <= 0x8f) return 2 * (uint64_t)(tag - 0x80);
    if (tag >= 0x90 && tag <= 0x9f) return tag - 0x90;
    if (tag == 0xdc || tag == 0xdd) return read_big_endian(reader, 2U << (tag - 0xdc));
    if (tag == 0xde || tag == 0xdf) return 2 * read_big_endian(reader, 2U << (tag - 0xde));
    uint64_t size = 0;
    if (tag >= 0xa0 && tag <= 0xbf) size = tag - 0xa0;
    if (tag >= 0xc4 && tag <= 0xc6) size = read_big_endian(reader, 1U << (tag - 0xc4));
    if (tag >= 0xc7 && tag <= 0xc9) size = read_big_endian(reader, 1U << (tag - 0xc7)) + 1;
    if (tag == 0xca || tag == 0xcb) size = 4U << (tag - 0xca);
    if (tag >= 0xcc && tag <= 0xd3) size = 1U << (tag & 3);
    if (tag >= 0xd4 && tag <= 0xd8) size = (1U << (tag - 0xd4)) + 1;
    if (tag >= 0xd9 && tag <= 0xdb) size = read_big_endian(reader, 1U << (tag - 0xd9));
    chs_read_bytes(reader, size);
    return 0;
}

void chs_scan_msgpack_row(const chs_dialect *dialect, const uint8_t *cursor, const uint8_t *end,
                          chs_scanned_row *row) {
    chs_reader reader = make_reader(cursor, end);
    uint64_t pending_count = dialect->column_count;
    while (pending_count > 0 && pending_count <= reader.remaining_bytes && !reader.has_failed)
        pending_count += skip_msgpack_object(&reader) - 1;
    chs_init_binary_row(cursor, pending_count > 0 || reader.has_failed ? NULL : reader.cursor, end,
                        row);
}
