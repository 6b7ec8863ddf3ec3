/*
 * Reading and writing LEB128 varints and length-prefixed strings, as in ClickHouse's binary formats
 * and chsink's own files.
 */
#pragma once

#include "base/buffer.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "chsink needs a little-endian machine"
#endif

enum { CHS_MAX_VARINT_SIZE = 10 };

/* `out` must hold CHS_MAX_VARINT_SIZE bytes. Returns the end of the varint. */
static inline uint8_t *chs_store_varint(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline void chs_write_varint(chs_buffer *buffer, uint64_t value) {
    if (!chs_buffer_reserve(buffer, CHS_MAX_VARINT_SIZE)) return;
    buffer->size = (size_t)(chs_store_varint(buffer->data + buffer->size, value) - buffer->data);
}

static inline void chs_write_string(chs_buffer *buffer, chsink_bytes text) {
    chs_write_varint(buffer, text.size);
    chs_buffer_append(buffer, text.data, text.size);
}

/* Reading past the end sets `has_failed`; from then on, reads return 0 or an empty string. */
typedef struct chs_reader {
    const uint8_t *cursor;
    size_t remaining_bytes;
    bool has_failed;
} chs_reader;

static inline chs_reader chs_make_reader(chsink_bytes bytes) {
    return (chs_reader){bytes.data, bytes.size, false};
}

static inline chsink_bytes chs_read_bytes(chs_reader *reader, uint64_t size) {
    if (size > reader->remaining_bytes) reader->has_failed = true;
    if (reader->has_failed || size == 0) return (chsink_bytes){"", 0};
    chsink_bytes bytes = {reader->cursor, (size_t)size};
    reader->cursor += size;
    reader->remaining_bytes -= (size_t)size;
    return bytes;
}

static inline uint64_t chs_read_varint(chs_reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *(const uint8_t *)chs_read_bytes(reader, 1).data;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return reader->has_failed ? 0 : value;
    }
    reader->has_failed = true;
    return 0;
}

static inline chsink_bytes chs_read_string(chs_reader *reader) {
    return chs_read_bytes(reader, chs_read_varint(reader));
}
