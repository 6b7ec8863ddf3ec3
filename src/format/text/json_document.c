#include "format/text/json_document.h"

#include "base/vector.h"
#include "format/text/scan/scanner.h"
#include "types/values/json.h"

typedef struct document_splitter {
    const chs_string_list *columns;
    chs_buffer *rows;
    chs_bytes_vector names;   /* quoted column names from the document; they override `columns` */
    const char *syntax_error; /* the first error, which stops all iterators */
} document_splitter;

/* Iterates over an array's items or an object's members. */
typedef struct json_iterator {
    const uint8_t *cursor;
    const uint8_t *end; /* the closing bracket */
    bool is_object;
    chsink_bytes key; /* with its quotes */
    chsink_bytes value;
} json_iterator;

/* Always returns false. */
static bool set_syntax_error(document_splitter *splitter, const char *syntax_error) {
    if (splitter->syntax_error == NULL) splitter->syntax_error = syntax_error;
    return false;
}

/* Consumes one value and the whitespace around it. */
static bool read_value(document_splitter *splitter, const uint8_t **cursor, const uint8_t *end,
                       chsink_bytes *value) {
    const uint8_t *start = chs_skip_whitespace(*cursor, end);
    const uint8_t *stop = start;
    size_t depth = 0;
    for (bool is_closed = false; stop < end && !is_closed; stop++) {
        uint8_t byte = *stop;
        if (depth == 0 && (chs_is_space(byte) || strchr(",:]}", byte) != NULL)) break;
        if (byte == '"' && (stop = chs_find_closing_quote(stop, end)) == end)
            return set_syntax_error(splitter, "a string is never closed");
        depth += byte == '[' || byte == '{';
        depth -= byte == ']' || byte == '}';
        is_closed = depth == 0 && strchr("\"]}", byte) != NULL;
    }
    *value = chs_make_span(start, stop);
    *cursor = chs_skip_whitespace(stop, end);
    if (depth > 0) return set_syntax_error(splitter, "a bracket is never closed");
    return stop > start || set_syntax_error(splitter, "a value is missing");
}

static json_iterator open_container(document_splitter *splitter, chsink_bytes value,
                                    bool is_object) {
    const uint8_t *text = value.data;
    if (value.size >= 2 && text[0] == (is_object ? '{' : '[') &&
        text[value.size - 1] == (is_object ? '}' : ']'))
        return (json_iterator){text + 1, text + value.size - 1, .is_object = is_object};
    (void)set_syntax_error(splitter, is_object ? "an object is expected" : "an array is expected");
    return (json_iterator){0};
}

static bool consume_symbol(document_splitter *splitter, json_iterator *items, uint8_t symbol) {
    return (items->cursor < items->end && *items->cursor++ == symbol) ||
           set_syntax_error(splitter, "a comma or a colon is missing");
}

static bool advance_iterator(document_splitter *splitter, json_iterator *items) {
    if (splitter->syntax_error != NULL ||
        chs_skip_whitespace(items->cursor, items->end) == items->end)
        return false;
    if (items->value.data != NULL && !consume_symbol(splitter, items, ',')) return false;
    if (items->is_object && !(read_value(splitter, &items->cursor, items->end, &items->key) &&
                              consume_symbol(splitter, items, ':')))
        return false;
    return read_value(splitter, &items->cursor, items->end, &items->value);
}

static size_t count_names(const document_splitter *splitter) {
    size_t name_count = chs_vector_get_count(&splitter->names);
    return name_count > 0 ? name_count : chs_string_list_get_count(splitter->columns);
}

static void append_member(document_splitter *splitter, size_t index, chsink_bytes value) {
    if (index >= count_names(splitter)) {
        (void)set_syntax_error(splitter, "a row has more values than there are columns");
        return;
    }
    if (index > 0) chs_buffer_append_byte(splitter->rows, ',');
    if (chs_vector_get_count(&splitter->names) > 0) {
        chsink_bytes name = splitter->names.items[index];
        chs_buffer_append(splitter->rows, name.data, name.size);
    } else {
        chs_json_write_string(splitter->rows,
                              chs_string_to_bytes(chs_string_list_get(splitter->columns, index)));
    }
    chs_buffer_append_byte(splitter->rows, ':');
    chs_buffer_append(splitter->rows, value.data, value.size);
}

static void split_objects(document_splitter *splitter, chsink_bytes container, bool is_keyed) {
    for (json_iterator rows = open_container(splitter, container, is_keyed);
         advance_iterator(splitter, &rows);) {
        (void)open_container(splitter, rows.value, true);
        chs_buffer_append(splitter->rows, rows.value.data, rows.value.size);
        chs_buffer_append_byte(splitter->rows, '\n');
    }
}

static void split_arrays(document_splitter *splitter, chsink_bytes container) {
    for (json_iterator rows = open_container(splitter, container, false);
         advance_iterator(splitter, &rows);) {
        size_t count = 0;
        chs_buffer_append_byte(splitter->rows, '{');
        for (json_iterator cells = open_container(splitter, rows.value, false);
             advance_iterator(splitter, &cells);)
            append_member(splitter, count++, cells.value);
        chs_buffer_append_string(splitter->rows, "}\n");
        if (count < count_names(splitter))
            (void)set_syntax_error(splitter, "a row has fewer values than there are columns");
    }
}

/* Converts one array per column into one object per row. */
static void transpose_columns(document_splitter *splitter, chsink_bytes container, bool is_keyed) {
    CHS_VECTOR(json_iterator) iterators = {0};
    chs_vector_truncate(&splitter->names, 0);
    for (json_iterator columns = open_container(splitter, container, is_keyed);
         advance_iterator(splitter, &columns);) {
        chs_vector_push(&iterators, open_container(splitter, columns.value, false));
        if (is_keyed) chs_vector_push(&splitter->names, columns.key);
    }
    splitter->names.buffer.has_failed |= chs_vector_has_failed(&iterators);
    json_iterator *cells = iterators.items;
    size_t count = chs_vector_has_failed(&splitter->names) ? 0 : chs_vector_get_count(&iterators);
    for (bool has_row = count > 0; has_row;) {
        has_row = advance_iterator(splitter, &cells[0]);
        if (has_row) chs_buffer_append_byte(splitter->rows, '{');
        for (size_t i = 0; i < count; i++) {
            if (i > 0 && advance_iterator(splitter, &cells[i]) != has_row)
                has_row = set_syntax_error(splitter, "its columns differ in length");
            if (has_row) append_member(splitter, i, cells[i].value);
        }
        if (has_row) chs_buffer_append_string(splitter->rows, "}\n");
    }
    chs_vector_free(&iterators);
}

static void read_names(document_splitter *splitter, chsink_bytes meta) {
    chs_vector_truncate(&splitter->names, 0);
    for (json_iterator columns = open_container(splitter, meta, false);
         advance_iterator(splitter, &columns);)
        for (json_iterator members = open_container(splitter, columns.value, true);
             advance_iterator(splitter, &members);)
            if (chs_equals_text(members.key, "\"name\""))
                chs_vector_push(&splitter->names, members.value);
}

/* Splits the "data" member. Ignores others, such as "statistics" and "totals". */
static void split_data(document_splitter *splitter, chs_json_layout layout, chsink_bytes document) {
    bool has_data = false;
    for (json_iterator members = open_container(splitter, document, true);
         advance_iterator(splitter, &members);) {
        if (chs_equals_text(members.key, "\"meta\"")) read_names(splitter, members.value);
        if (!chs_equals_text(members.key, "\"data\"")) continue;
        has_data = true;
        if (layout == CHS_JSON_LAYOUT_ROWS)
            split_objects(splitter, members.value, false);
        else if (layout == CHS_JSON_LAYOUT_COMPACT_ROWS)
            split_arrays(splitter, members.value);
        else
            transpose_columns(splitter, members.value, true);
    }
    if (!has_data) (void)set_syntax_error(splitter, "it has no \"data\"");
}

static bool starts_with_meta(const uint8_t *cursor, const uint8_t *end) {
    static const char key[] = "\"meta\"";
    if (cursor == end || *cursor != '{') return false;
    cursor = chs_skip_whitespace(cursor + 1, end);
    if ((size_t)(end - cursor) <= strlen(key) || memcmp(cursor, key, strlen(key)) != 0)
        return false;
    cursor = chs_skip_whitespace(cursor + strlen(key), end);
    cursor = chs_skip_whitespace(cursor + (cursor < end), end);
    return cursor < end && *cursor == '[';
}

chsink_status chs_split_json_document(chs_json_layout layout, chsink_bytes document,
                                      const chs_string_list *columns, chs_buffer *rows,
                                      chsink_error *error) {
    const uint8_t *end = (const uint8_t *)document.data + document.size;
    const uint8_t *cursor = chs_skip_whitespace(document.data, end);
    /* As on the server, JSON without "meta" is JSONEachRow. */
    if (layout == CHS_JSON_LAYOUT_ROWS && !starts_with_meta(cursor, end)) {
        chs_buffer_append(rows, document.data, document.size);
        return chs_buffer_get_status(rows, error);
    }
    document_splitter splitter = {.columns = columns, .rows = rows};
    for (chsink_bytes value; cursor < end && splitter.syntax_error == NULL &&
                             read_value(&splitter, &cursor, end, &value);) {
        if (layout == CHS_JSON_LAYOUT_KEYED_ROWS)
            split_objects(&splitter, value, true);
        else if (layout == CHS_JSON_LAYOUT_COLUMNS || layout == CHS_JSON_LAYOUT_COMPACT_COLUMNS)
            transpose_columns(&splitter, value, layout == CHS_JSON_LAYOUT_COLUMNS);
        else
            split_data(&splitter, layout, value);
        if (cursor < end && *cursor == ';') cursor = chs_skip_whitespace(cursor + 1, end);
    }
    bool is_out_of_memory = chs_vector_has_failed(&splitter.names) || rows->has_failed;
    chs_vector_free(&splitter.names);
    if (is_out_of_memory) return chs_fail_no_memory(error);
    if (splitter.syntax_error == NULL) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "The record is not a valid document of its JSON format: %s.",
                    splitter.syntax_error);
}
