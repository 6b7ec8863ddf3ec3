#include "insert/thrift.h"

enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_BYTE = 3,
    THRIFT_I16 = 4,
    THRIFT_I32 = 5,
    THRIFT_DOUBLE = 7,
    THRIFT_BINARY = 8,
    THRIFT_SET = 10,
    LONG_LIST_MARKER = 15,
    MAX_DEPTH = 32
};

static void skip_bytes(thrift_reader *reader, uint64_t size) {
    reader->has_failed |= size > (uint64_t)(reader->end - reader->cursor);
    reader->cursor = reader->has_failed ? reader->end : reader->cursor + size;
}

static uint8_t read_byte(thrift_reader *reader) {
    skip_bytes(reader, 1);
    return reader->has_failed ? 0 : reader->cursor[-1];
}

static uint64_t read_varint(thrift_reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_byte(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    reader->has_failed = true;
    return 0;
}

int64_t thrift_read_integer(thrift_reader *reader) {
    uint64_t zigzag = read_varint(reader);
    return (int64_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

bool thrift_read_field(thrift_reader *reader, thrift_field *field) {
    uint8_t header = read_byte(reader);
    if (header == 0) return false;
    field->type = header & 15U;
    field->id = header >> 4 != 0 ? field->id + (header >> 4) : (int16_t)thrift_read_integer(reader);
    return !reader->has_failed;
}

static size_t read_list_header(thrift_reader *reader, unsigned *item_type) {
    uint8_t header = read_byte(reader);
    *item_type = header & 15U;
    uint64_t count = header >> 4 == LONG_LIST_MARKER ? read_varint(reader) : header >> 4;
    /* Each item takes at least a byte. */
    reader->has_failed |= count > (uint64_t)(reader->end - reader->cursor);
    return reader->has_failed ? 0 : count;
}

size_t thrift_read_struct_count(thrift_reader *reader) {
    unsigned item_type = 0;
    size_t count = read_list_header(reader, &item_type);
    reader->has_failed |= count > 0 && item_type != THRIFT_STRUCT;
    return reader->has_failed ? 0 : count;
}

static void skip_value(thrift_reader *reader, unsigned type, unsigned depth);

static void skip_list(thrift_reader *reader, unsigned depth) {
    unsigned type = 0;
    /* A boolean field has its value in its header, but a boolean item takes a byte. */
    for (size_t count = read_list_header(reader, &type); count > 0 && !reader->has_failed; count--)
        skip_value(reader, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type, depth);
}

/* Parquet uses no maps. */
static void skip_value(thrift_reader *reader, unsigned type, unsigned depth) {
    switch (depth < MAX_DEPTH ? type : 0) {
    case THRIFT_TRUE:
    case THRIFT_FALSE: break;
    case THRIFT_BYTE: skip_bytes(reader, 1); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: (void)read_varint(reader); break;
    case THRIFT_DOUBLE: skip_bytes(reader, sizeof(double)); break;
    case THRIFT_BINARY: skip_bytes(reader, read_varint(reader)); break;
    case THRIFT_LIST:
    case THRIFT_SET: skip_list(reader, depth + 1); break;
    case THRIFT_STRUCT:
        for (thrift_field field = {0}; thrift_read_field(reader, &field);)
            skip_value(reader, field.type, depth + 1);
        break;
    default: reader->has_failed = true;
    }
}

static void write_byte(FILE *output, unsigned byte) {
    if (output != NULL) (void)fputc((int)byte, output);
}

static void write_varint(FILE *output, uint64_t value) {
    for (; value >= 0x80; value >>= 7) write_byte(output, (unsigned)(value & 0x7f) | 0x80);
    write_byte(output, (unsigned)value);
}

void thrift_write_integer(FILE *output, int64_t value) {
    write_varint(output, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

/* Always with an absolute id, so that fields can be left out. */
void thrift_write_field(FILE *output, thrift_field field) {
    write_byte(output, field.type);
    thrift_write_integer(output, field.id);
}

void thrift_write_struct_count(FILE *output, size_t count) {
    write_byte(output, (count < LONG_LIST_MARKER ? (unsigned)count : LONG_LIST_MARKER) << 4 |
                           THRIFT_STRUCT);
    if (count >= LONG_LIST_MARKER) write_varint(output, count);
}

void thrift_write_struct_end(FILE *output) { write_byte(output, 0); }

void thrift_copy_field(thrift_reader *reader, thrift_field field, FILE *output) {
    const uint8_t *start = reader->cursor;
    skip_value(reader, field.type, 0);
    thrift_write_field(output, field);
    if (output != NULL) (void)fwrite(start, 1, (size_t)(reader->cursor - start), output);
}
