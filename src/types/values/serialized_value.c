#include "types/values/serialized_value.h"

#include "base/binary_io.h"
#include "types/values/variant_tag.h"

enum { MEMBER_MARKER = 255 };

static const unsigned VARIABLE_SIZE_KINDS = CHS_BYTES_KINDS | CHS_KIND(UUID) | CHS_KIND(IP);

void chs_serialize_scalar(chs_buffer *output, const chsink_value *value) {
    chs_buffer_append_byte(output, (uint8_t)value->kind);
    if (chs_kind_is_in(value->kind, VARIABLE_SIZE_KINDS)) {
        chs_write_string(output, value->as.bytes);
    } else if (value->kind == CHSINK_DECIMAL) {
        chs_write_string(output, value->as.decimal.unscaled);
        chs_write_varint(output, (uint32_t)value->as.decimal.scale);
    } else if (chs_kind_is_in(value->kind, CHS_TIME_KINDS)) {
        chs_write_varint(output, (uint64_t)value->as.time.seconds);
        chs_write_varint(output, (uint32_t)value->as.time.nanos);
    } else if (value->kind == CHSINK_BOOL) {
        chs_write_varint(output, value->as.boolean);
    } else if (value->kind == CHSINK_FLOAT) {
        uint32_t bits = 0;
        memcpy(&bits, &value->as.float32, sizeof bits);
        chs_write_varint(output, bits);
    } else if (!chs_kind_is_absent(value->kind)) {
        chs_write_varint(output, value->as.uint64);
    }
}

void chs_serialize_container_header(chs_buffer *output, chsink_kind kind, size_t count,
                                    const char *const *names) {
    chs_buffer_append_byte(output, (uint8_t)kind);
    chs_write_varint(output, count);
    if (kind != CHSINK_STRUCT) return;
    chs_buffer_append_byte(output, names != NULL);
    for (size_t i = 0; names != NULL && i < count; i++)
        chs_write_string(output, chs_string_to_bytes(names[i]));
}

void chs_serialize_member_header(chs_buffer *output, const char *type_name) {
    chs_buffer_append_byte(output, MEMBER_MARKER);
    chs_write_string(output, chs_string_to_bytes(type_name));
}

static uint8_t read_byte(chs_reader *reader) {
    return *(const uint8_t *)chs_read_bytes(reader, 1).data;
}

static void read_scalar(chs_reader *reader, chsink_value *value) {
    if (chs_kind_is_in(value->kind, VARIABLE_SIZE_KINDS)) {
        value->as.bytes = chs_read_string(reader);
    } else if (value->kind == CHSINK_DECIMAL) {
        value->as.decimal.unscaled = chs_read_string(reader);
        value->as.decimal.scale = (int32_t)chs_read_varint(reader);
    } else if (chs_kind_is_in(value->kind, CHS_TIME_KINDS)) {
        value->as.time.seconds = (int64_t)chs_read_varint(reader);
        value->as.time.nanos = (int32_t)chs_read_varint(reader);
    } else if (value->kind == CHSINK_BOOL) {
        value->as.boolean = chs_read_varint(reader) != 0;
    } else if (value->kind == CHSINK_FLOAT) {
        uint32_t bits = (uint32_t)chs_read_varint(reader);
        memcpy(&value->as.float32, &bits, sizeof bits);
    } else if (!chs_kind_is_absent(value->kind)) {
        value->as.uint64 = chs_read_varint(reader);
    }
}

/* These return false when out of memory, and set the reader's has_failed for malformed input. */
static bool read_value(chs_reader *reader, chs_arena *arena, unsigned depth, chsink_value *value);

static bool read_container(chs_reader *reader, chs_arena *arena, unsigned depth,
                           chsink_value *value) {
    uint64_t count = chs_read_varint(reader);
    reader->has_failed |= count > reader->remaining_bytes || depth > CHS_MAX_NESTING_DEPTH;
    if (reader->has_failed) return true;
    if (value->kind == CHSINK_STRUCT && read_byte(reader) != 0) {
        const char **names = (const char **)chs_arena_alloc(arena, count, sizeof *names);
        if (names == NULL) return false;
        for (size_t i = 0; i < count; i++) {
            names[i] = chs_arena_copy_string(arena, chs_read_string(reader));
            if (names[i] == NULL) return false;
        }
        value->as.items.names = names;
    }
    size_t item_count = value->kind == CHSINK_MAP ? 2 * count : count;
    chsink_value *items = chs_arena_alloc(arena, item_count, sizeof *items);
    if (items == NULL) return false;
    value->as.items.values = items;
    value->as.items.count = count;
    for (size_t i = 0; i < item_count && !reader->has_failed; i++)
        if (!read_value(reader, arena, depth + 1, &items[i])) return false;
    return true;
}

static bool read_value(chs_reader *reader, chs_arena *arena, unsigned depth, chsink_value *value) {
    uint8_t kind = read_byte(reader);
    const char *type_name = NULL;
    if (kind == MEMBER_MARKER) {
        type_name = chs_arena_copy_string(arena, chs_read_string(reader));
        if (type_name == NULL) return false;
        kind = read_byte(reader);
    }
    reader->has_failed |= kind > CHSINK_STRUCT;
    if (reader->has_failed) return true;
    memset(value, 0, sizeof *value);
    value->kind = (chsink_kind)kind;
    if (!chs_kind_is_in(value->kind, CHS_CONTAINER_KINDS))
        read_scalar(reader, value);
    else if (!read_container(reader, arena, depth, value))
        return false;
    return type_name == NULL || chs_value_set_variant_tag(value, type_name, arena);
}

bool chs_deserialize_value(chsink_bytes bytes, chs_arena *arena, chsink_value *value) {
    chs_reader reader = chs_make_reader(bytes);
    *value = (chsink_value){.kind = CHS_UNKNOWN_KIND};
    if (!read_value(&reader, arena, 0, value)) return false;
    if (reader.has_failed || reader.remaining_bytes > 0)
        *value = (chsink_value){.kind = CHS_UNKNOWN_KIND};
    return true;
}
