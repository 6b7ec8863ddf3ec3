#include "insert/record_extender.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "insert/load.h"

typedef struct added_field {
    char *key;  /* as a record spells it, such as "dt" or dt=; NULL for a positional field */
    char *text; /* the key and the value, without a separator */
} added_field;

struct record_extender {
    chsink_syntax syntax;
    char separator;
    bool extends_blank_lines;
    added_field *fields;
    size_t field_count;

    char *data;
    size_t size;
    size_t capacity;
    int32_t *offsets;
};

bool record_extender_supports(const file_format *format) {
    return format->header_mode != HEADER_NONE || format->syntax == CHSINK_SYNTAX_TSKV ||
           (format->syntax == CHSINK_SYNTAX_JSON_OBJECTS &&
            strncasecmp(format->name, "JSONAs", strlen("JSONAs")) != 0);
}

static char *encode_text(chsink_syntax syntax, const char *text) {
    bool is_json = syntax == CHSINK_SYNTAX_JSON_OBJECTS;
    bool is_csv = syntax == CHSINK_SYNTAX_CSV;
    bool is_tsv = syntax == CHSINK_SYNTAX_TSV || syntax == CHSINK_SYNTAX_TSKV;
    text_builder output;
    text_builder_open(&output);
    if (is_json || is_csv) (void)fputc('"', output.stream);
    for (const unsigned char *byte = (const unsigned char *)text; *byte != '\0'; byte++) {
        if (is_json && (*byte < ' ' || *byte == '"' || *byte == '\\'))
            (void)fprintf(output.stream, "\\u%04x", *byte);
        else if (is_tsv && (*byte < ' ' || *byte == '=' || *byte == '\\'))
            (void)fprintf(output.stream, "\\x%02x", *byte);
        else
            (void)fprintf(output.stream, "%s%c", is_csv && *byte == '"' ? "\"" : "", *byte);
    }
    if (is_json || is_csv) (void)fputc('"', output.stream);
    return text_builder_finish(&output);
}

record_extender *record_extender_new(const file_format *format, const path_values *values,
                                     bool extends_blank_lines) {
    bool is_json = format->syntax == CHSINK_SYNTAX_JSON_OBJECTS;
    record_extender *extender = check_allocation(malloc(sizeof *extender));
    *extender = (record_extender){
        .syntax = format->syntax,
        .separator = (char)(format->delimiter != 0 ? format->delimiter
                            : is_json              ? ','
                                                   : '\t'),
        .extends_blank_lines = extends_blank_lines,
        .fields = check_allocation(calloc(values->count + 1, sizeof *extender->fields)),
        .field_count = values->count};
    for (size_t i = 0; i < values->count; i++) {
        added_field *field = &extender->fields[i];
        field->text = encode_text(format->syntax, values->items[i].text);
        if (format->delimiter != 0) continue;
        char *name = encode_text(format->syntax, values->items[i].name);
        char *value = field->text;
        field->key = format_string("%s%s", name, is_json ? "" : "=");
        field->text = format_string("%s%s%s", field->key, is_json ? ":" : "", value);
        free(name);
        free(value);
    }
    return extender;
}

void record_extender_free(record_extender *extender) {
    if (extender == NULL) return;
    for (size_t i = 0; i < extender->field_count; i++) {
        free(extender->fields[i].key);
        free(extender->fields[i].text);
    }
    free(extender->fields);
    free(extender->data);
    free(extender->offsets);
    free(extender);
}

static void append_bytes(record_extender *extender, const char *data, size_t size) {
    if (extender->capacity - extender->size <= size) {
        extender->capacity = 2 * (extender->size + size) + 1;
        extender->data = check_allocation(realloc(extender->data, extender->capacity));
    }
    memcpy(extender->data + extender->size, data, size);
    extender->size += size;
}

static bool starts_with(const char *cursor, const char *end, const char *prefix) {
    return (size_t)(end - cursor) >= strlen(prefix) && memcmp(cursor, prefix, strlen(prefix)) == 0;
}

/* `cursor` is after the object's opening brace. Keys of nested objects do not count. */
static bool has_json_key(const char *cursor, const char *end, const char *key) {
    bool expects_key = true;
    for (int depth = 0; cursor < end; cursor++) {
        if (*cursor == '"') {
            if (expects_key && starts_with(cursor, end, key)) return true;
            expects_key = false;
            for (cursor++; end - cursor > 1 && *cursor != '"'; cursor++)
                cursor += *cursor == '\\' && end - cursor > 2;
            if (cursor == end) break;
        } else {
            depth += (*cursor == '{' || *cursor == '[') - (*cursor == '}' || *cursor == ']');
            expects_key |= *cursor == ',' && depth == 0;
        }
    }
    return false;
}

static bool has_tskv_key(const char *cursor, const char *end, const char *key) {
    while (!starts_with(cursor, end, key)) {
        cursor = memchr(cursor, '\t', (size_t)(end - cursor));
        if (cursor++ == NULL) return false;
    }
    return true;
}

static void extend_record(record_extender *extender, const char *record, size_t size) {
    const char *end = record + size;
    bool is_json = extender->syntax == CHSINK_SYNTAX_JSON_OBJECTS;
    size_t blank_size = measure_span(record, size, is_json ? "," WHITESPACE : " \r\n");
    bool is_row = is_json ? blank_size < size && record[blank_size] == '{'
                          : blank_size < size || extender->extends_blank_lines;
    const char *fields = is_json && is_row ? record + blank_size + 1 : record;
    const char *first_token = fields + measure_span(fields, (size_t)(end - fields), WHITESPACE);
    bool is_empty_object = is_json && starts_with(first_token, end, "}");
    append_bytes(extender, record, (size_t)(fields - record));
    for (size_t i = 0; is_row && i < extender->field_count; i++) {
        const added_field *field = &extender->fields[i];
        if (field->key != NULL && (is_json ? has_json_key : has_tskv_key)(fields, end, field->key))
            continue;
        append_bytes(extender, field->text, strlen(field->text));
        if (!is_empty_object || i + 1 < extender->field_count)
            append_bytes(extender, &extender->separator, 1);
    }
    append_bytes(extender, fields, (size_t)(end - fields));
}

void record_extender_apply(record_extender *extender, const char **data, const int32_t **offsets,
                           size_t count) {
    if (extender == NULL) return;
    extender->offsets =
        check_allocation(realloc(extender->offsets, (count + 1) * sizeof *extender->offsets));
    extender->size = 0;
    extender->offsets[0] = 0;
    for (size_t i = 0; i < count; i++) {
        extend_record(extender, *data + (*offsets)[i], (size_t)((*offsets)[i + 1] - (*offsets)[i]));
        extender->offsets[i + 1] = (int32_t)extender->size;
    }
    *data = extender->data;
    *offsets = extender->offsets;
}
