#include "base/base64.h"
#include "base/utf8.h"
#include "types/values/json.h"
#include "types/values/variant_tag.h"
#include "write/dead_letter/row_codec.h"

const char *const chs_annotation_names[] = {[CHSINK_NULL] = "null",
                                            [CHSINK_DEFAULT] = "default",
                                            [CHSINK_BOOL] = "bool",
                                            [CHSINK_INT] = "integer",
                                            [CHSINK_UINT] = "integer",
                                            [CHSINK_FLOAT] = "float",
                                            [CHSINK_DOUBLE] = "double",
                                            [CHSINK_DECIMAL] = "decimal",
                                            [CHSINK_STRING] = "string",
                                            [CHSINK_BINARY] = "binary",
                                            [CHSINK_JSON] = "json",
                                            [CHSINK_UUID] = "uuid",
                                            [CHSINK_IP] = "ip",
                                            [CHSINK_DATE] = "date",
                                            [CHSINK_INSTANT] = "instant",
                                            [CHSINK_DATETIME] = "datetime",
                                            [CHSINK_TIME] = "time",
                                            [CHSINK_LIST] = "list",
                                            [CHSINK_MAP] = "map",
                                            [CHSINK_STRUCT] = "struct",
                                            [CHS_UNKNOWN_KIND] = "invalid"};

static const char NO_ANNOTATION[] = "null";

static void write_annotation(chs_row_writer *writer, chsink_kind kind, const char *suffix) {
    chs_buffer_printf(&writer->annotations, "\"%s%s\"", chs_annotation_names[kind], suffix);
}

/* Appends WTF-8 `text` as a JSON string. Returns false, and appends nothing, if it is not WTF-8. */
static bool write_wtf8(chs_buffer *out, chsink_bytes text) {
    chs_buffer quoted = {0};
    chs_json_write_string(&quoted, text);
    out->has_failed |= quoted.has_failed;
    size_t start = out->size;
    bool is_wtf8 = true;
    for (size_t offset = 0; is_wtf8 && offset < quoted.size; offset += 3) {
        size_t size =
            chsink_measure_utf8_prefix((chsink_bytes){quoted.data + offset, quoted.size - offset});
        chs_buffer_append(out, quoted.data + offset, size);
        offset += size;
        if (offset == quoted.size) break;
        const uint8_t *surrogate = quoted.data + offset;
        is_wtf8 = quoted.size - offset >= 3 && surrogate[0] == 0xed &&
                  (surrogate[1] & 0xe0) == 0xa0 && (surrogate[2] & 0xc0) == 0x80;
        if (is_wtf8)
            chs_buffer_printf(out, "\\ud%03x", (surrogate[1] & 0x3f) << 6 | (surrogate[2] & 0x3f));
    }
    if (!is_wtf8) out->size = start;
    chs_buffer_free(&quoted);
    return is_wtf8;
}

/*
 * Whether the JSON document `text` survives a round trip unquoted. The reader would drop
 * surrounding whitespace, and would convert a top-level string or null.
 */
static bool can_embed_document(chsink_bytes text) {
    const uint8_t *bytes = text.data;
    return chs_json_is_valid(text) && chs_utf8_is_valid(text) && bytes[0] > ' ' &&
           bytes[text.size - 1] > ' ' && bytes[0] != '"' && bytes[0] != 'n';
}

static void write_bytes(chs_row_writer *writer, const chsink_value *value) {
    chs_buffer *record = &writer->record;
    chsink_bytes bytes = value->as.bytes;
    if (value->kind == CHSINK_JSON && can_embed_document(bytes)) {
        chs_buffer_append(record, bytes.data, bytes.size);
    } else if (chs_utf8_is_valid(bytes)) {
        chs_json_write_string(record, bytes);
    } else if (!writer->has_surrogates || value->kind == CHSINK_BINARY ||
               !write_wtf8(record, bytes)) {
        chs_buffer_append_byte(record, '"');
        chs_base64_encode(record, bytes);
        chs_buffer_append_byte(record, '"');
        write_annotation(writer, value->kind, CHS_BASE64_SUFFIX);
        return;
    }
    if (value->kind == CHSINK_STRING)
        chs_buffer_append_string(&writer->annotations, NO_ANNOTATION);
    else
        write_annotation(writer, value->kind, "");
}

static void write_key(chs_row_writer *writer, const chsink_value *key) {
    if (chs_kind_is_in(key->kind, CHS_BYTES_KINDS)) {
        write_bytes(writer, key);
        return;
    }
    chs_buffer_append_byte(&writer->record, '"');
    chs_format_value(&writer->record, key);
    chs_buffer_append_byte(&writer->record, '"');
    write_annotation(writer, key->kind, "");
}

/* Whether every key of `map` can be written as a JSON object key. */
static bool can_be_object(const chsink_value *map) {
    for (size_t i = 0; i < map->as.items.count; i++) {
        const chsink_value *key = &map->as.items.values[2 * i];
        if (!chs_value_is_valid(key) ||
            chs_kind_is_in(key->kind, CHS_ABSENT_KINDS | CHS_CONTAINER_KINDS | CHS_KIND(JSON)))
            return false;
    }
    return true;
}

static void write_value(chs_row_writer *writer, const chsink_value *value, unsigned depth);

static void write_punctuation(chs_row_writer *writer, char record_byte, char annotation_byte) {
    chs_buffer_append_byte(&writer->record, (uint8_t)record_byte);
    chs_buffer_append_byte(&writer->annotations, (uint8_t)annotation_byte);
}

static void write_pair(chs_row_writer *writer, const chsink_value *pair, bool is_object,
                       unsigned depth) {
    if (is_object) {
        write_key(writer, pair);
    } else {
        chs_buffer_append_byte(&writer->record, '[');
        write_value(writer, pair, depth);
    }
    write_punctuation(writer, is_object ? ':' : ',', ',');
    write_value(writer, pair + 1, depth);
    if (!is_object) chs_buffer_append_byte(&writer->record, ']');
}

/* Writes a list, a map or a struct without names. Trailing repeated annotations are omitted. */
static void write_sequence(chs_row_writer *writer, const chsink_value *value, unsigned depth) {
    chs_buffer *annotations = &writer->annotations;
    bool is_object = value->kind == CHSINK_MAP && can_be_object(value);
    write_punctuation(writer, is_object ? '{' : '[', '[');
    size_t run_start = annotations->size; /* the annotation that the latest items share */
    size_t run_end = annotations->size;
    for (size_t i = 0; i < value->as.items.count; i++) {
        if (i > 0) write_punctuation(writer, ',', ',');
        size_t start = annotations->size;
        if (value->kind == CHSINK_MAP)
            write_pair(writer, &value->as.items.values[2 * i], is_object, depth);
        else
            write_value(writer, &value->as.items.values[i], depth);
        size_t size = annotations->size - start;
        if (!annotations->has_failed && size == run_end - run_start &&
            memcmp(annotations->data + start, annotations->data + run_start, size) == 0)
            continue;
        run_start = start;
        run_end = annotations->size;
    }
    annotations->size = run_end;
    write_punctuation(writer, is_object ? '}' : ']', ']');
}

static void write_fields(chs_row_writer *writer, const chsink_value *value, unsigned depth) {
    chs_buffer *annotations = &writer->annotations;
    bool is_row = depth == 0;
    write_punctuation(writer, '{', '{');
    size_t record_start = writer->record.size;
    size_t annotations_start = annotations->size;
    for (size_t i = 0; i < value->as.items.count; i++) {
        const chsink_value *field = &value->as.items.values[i];
        if (is_row && field->kind == CHSINK_DEFAULT) continue;
        size_t previous_size = annotations->size;
        if (writer->record.size > record_start) chs_buffer_append_byte(&writer->record, ',');
        if (annotations->size > annotations_start) chs_buffer_append_byte(annotations, ',');
        chsink_bytes name = chs_string_to_bytes(value->as.items.names[i]);
        chs_json_write_string(&writer->record, name);
        chs_json_write_string(annotations, name);
        write_punctuation(writer, ':', ':');
        size_t annotation_start = annotations->size;
        write_value(writer, field, depth);
        /*
         * Only the row omits null annotations. A nested struct may have duplicate names, so its
         * annotations must keep their indexes.
         */
        if (is_row && !annotations->has_failed &&
            annotations->data[annotation_start] == (uint8_t)*NO_ANNOTATION)
            annotations->size = previous_size;
    }
    write_punctuation(writer, '}', '}');
}

static void write_items(chs_row_writer *writer, const chsink_value *value, unsigned depth) {
    const char *member = chs_value_get_variant_tag(value);
    bool is_struct = value->kind == CHSINK_STRUCT;
    if (member != NULL) {
        chs_buffer_append_string(&writer->annotations, "{\"member\":[");
        chs_json_write_string(&writer->annotations, chs_string_to_bytes(member));
        chs_buffer_append_byte(&writer->annotations, ',');
        write_value(writer, chs_value_untag(value), depth);
        chs_buffer_append_byte(&writer->annotations, ']');
    } else if (is_struct && value->as.items.names != NULL) {
        chs_buffer_append_string(&writer->annotations, "{\"struct\":");
        write_fields(writer, value, depth + 1);
    } else {
        chs_buffer_printf(&writer->annotations,
                          "{\"%s\":", is_struct ? "tuple" : chs_annotation_names[value->kind]);
        write_sequence(writer, value, depth + 1);
    }
    chs_buffer_append_byte(&writer->annotations, '}');
}

static void write_value(chs_row_writer *writer, const chsink_value *value, unsigned depth) {
    bool has_items = chs_kind_is_in(value->kind, CHS_CONTAINER_KINDS);
    if (!chs_value_is_valid(value) || (has_items && depth >= CHS_MAX_NESTING_DEPTH)) {
        chs_buffer_append_string(&writer->record, "null");
        write_annotation(writer, CHS_UNKNOWN_KIND, "");
    } else if (has_items) {
        write_items(writer, value, depth);
    } else if (chs_kind_is_in(value->kind, CHS_BYTES_KINDS)) {
        write_bytes(writer, value);
    } else {
        (void)chs_json_write_value(&writer->record, value);
        if (chs_kind_is_in(value->kind, CHS_KIND(NULL) | CHS_KIND(BOOL) | CHS_INTEGER_KINDS))
            chs_buffer_append_string(&writer->annotations, NO_ANNOTATION);
        else
            write_annotation(writer, value->kind, "");
    }
}

void chs_row_writer_write_row(chs_row_writer *writer, const chsink_value *row) {
    write_fields(writer, row, 0);
}

void chs_row_writer_write_value(chs_row_writer *writer, const chsink_value *value) {
    write_value(writer, value, 0);
}

void chs_row_writer_free(chs_row_writer *writer) {
    chs_buffer_free(&writer->record);
    chs_buffer_free(&writer->annotations);
}
