#include "infer/text_reader.h"

#include <stdio.h>

#include "format/text/header_reader.h"
#include "types/name_matching.h"
#include "types/sql_lexer.h"
#include "types/values/escapes.h"
#include "types/values/json.h"

bool chs_text_reader_supports(chs_format format) {
    return chs_is_text_syntax(format.syntax) && format.syntax != CHS_SYNTAX_LINES &&
           (format.syntax != CHS_SYNTAX_JSON_OBJECTS || format.has_field_names);
}

void chs_text_reader_free(chs_text_reader *reader) {
    chs_vector_free(&reader->positions);
    chs_vector_free(&reader->row_fields);
    chs_arena_free(&reader->arena);
}

static chsink_bytes trim_end(chsink_bytes text, const char *characters) {
    const char *bytes = text.data;
    while (text.size > 0 && bytes[text.size - 1] != '\0' &&
           strchr(characters, bytes[text.size - 1]) != NULL)
        text.size--;
    return text;
}

static chsink_bytes trim(chsink_bytes text, const char *characters) {
    text = trim_end(text, characters);
    const char *bytes = text.data;
    size_t start = 0;
    while (start < text.size && bytes[start] != '\0' && strchr(characters, bytes[start]) != NULL)
        start++;
    return (chsink_bytes){bytes + start, text.size - start};
}

static chsink_bytes strip_quotes(chsink_bytes text) {
    return (chsink_bytes){(const char *)text.data + 1, text.size - 2};
}

/* ---- Values ---- */

/* Escapes are left in place, since only a string can have any. */
static void add_delimited_value(const chs_text_reader *reader, chs_value_summary *values,
                                chsink_bytes text) {
    bool is_csv = reader->dialect->format.syntax == CHS_SYNTAX_CSV;
    if (is_csv) text = trim(text, " \t");
    const uint8_t *bytes = text.data;
    if (chs_equals_text(text, reader->null_text))
        values->has_null = true;
    else if (is_csv && text.size >= 2 && chs_csv_is_quote(reader->dialect, *bytes) &&
             bytes[text.size - 1] == *bytes)
        chs_summarize_field(values, reader->fields->config, strip_quotes(text));
    else
        chs_summarize_field(values, reader->fields->config, text);
}

static void add_json_value(chs_text_reader *reader, chs_value_summary *values, chsink_value value) {
    bool is_text = value.kind == CHSINK_STRING &&
                   (reader->dialect->format.traits->flags & CHS_QUOTES_ALL_VALUES) != 0;
    if (is_text)
        chs_summarize_field(values, reader->fields->config, value.as.bytes);
    else
        chs_summarize_json(values, reader->fields->config, value, &reader->arena);
}

static chsink_status add_sql_value(const chs_text_reader *reader, chs_value_summary *values,
                                   chsink_bytes text, chsink_error *error) {
    const char *bytes = text.data;
    if (chs_equals_ignore_case(text, "NULL"))
        values->has_null = true;
    else if (text.size >= 2 && *bytes == '\'' && bytes[text.size - 1] == '\'')
        chs_summarize_string(values, reader->fields->config, strip_quotes(text));
    else if (memchr(bytes, '(', text.size) == NULL && memchr(bytes, '[', text.size) == NULL &&
             memchr(bytes, '{', text.size) == NULL)
        chs_summarize_field(values, reader->fields->config, text);
    else
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The type of %.*s cannot be inferred, because it is not a scalar literal. "
                        "Create the table first.",
                        text.size < 100 ? (int)text.size : 100, bytes);
    return CHSINK_OK;
}

/* ---- Positional fields ---- */

static bool is_explicit_column_list(const chs_text_reader *reader) {
    return chs_string_list_get_count(&reader->fields->config->columns) > 0;
}

static chsink_status add_position(chs_text_reader *reader, chsink_bytes name, chsink_error *error) {
    chs_inferred_field *field = NULL;
    size_t count = chs_vector_get_count(&reader->positions);
    if (name.size == 0 && !reader->fields->config->should_ignore_unknown_columns)
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "Field %zu of the header has no name. Name it, or leave it out with "
                        "sink.ignore-unknown-columns=true. If the row is data, name the fields in "
                        "sink.columns.",
                        count + 1);
    if (name.size > 0) CHS_TRY(chs_field_set_get_field(reader->fields, name, &field, error));
    for (size_t i = 0; field != NULL && i < count; i++)
        if (reader->positions.items[i] == field)
            return chs_fail(error, CHSINK_ERR_SCHEMA,
                            "The header has \"%.200s\" twice. Rename one. If the row is data, name "
                            "the fields in sink.columns.",
                            field->name);
    chs_vector_push(&reader->positions, field);
    return chs_vector_get_status(&reader->positions, error);
}

/* Without a header, the names are those of sink.columns, or else c1, c2 and so on. */
static chsink_status name_positions(chs_text_reader *reader, size_t field_count,
                                    chsink_error *error) {
    const chs_string_list *names = &reader->fields->config->columns;
    if (is_explicit_column_list(reader)) field_count = chs_string_list_get_count(names);
    for (size_t i = 0; i < field_count; i++) {
        char generated[24];
        (void)snprintf(generated, sizeof generated, "c%zu", i + 1);
        const char *name =
            is_explicit_column_list(reader) ? chs_string_list_get(names, i) : generated;
        CHS_TRY(add_position(reader, chs_string_to_bytes(name), error));
    }
    return CHSINK_OK;
}

static void start_header(const chs_text_reader *reader, chsink_bytes row,
                         chs_header_reader *header) {
    chs_header_reader_init(header, reader->dialect, row.data, (const uint8_t *)row.data + row.size,
                           0);
}

/* A header repeats sink.columns if that is set. Otherwise it has no number, date or Bool. */
static bool is_header(const chs_text_reader *reader, chsink_bytes row) {
    const chs_string_list *names = &reader->fields->config->columns;
    chs_header_reader header;
    start_header(reader, row, &header);
    for (size_t i = 0; chs_read_header_field(&header); i++) {
        const char *text = header.field.data;
        chs_value_summary value = {0};
        chs_summarize_field(&value, reader->fields->config, header.field);
        bool is_name =
            is_explicit_column_list(reader)
                ? i < chs_string_list_get_count(names) &&
                      chs_compare_normalized_names(chs_string_list_get(names, i), text) == 0
                : chs_value_summary_is_text(&value) &&
                      (*text == '\0' || text[strspn(text, "0123456789+-./: ")] != '\0');
        if (!is_name) return false;
    }
    return true;
}

static chsink_status read_header(chs_text_reader *reader, chsink_bytes row, chsink_error *error) {
    chs_header_reader header;
    start_header(reader, row, &header);
    while (chs_read_header_field(&header)) CHS_TRY(add_position(reader, header.field, error));
    return CHSINK_OK;
}

/* Counts the row, unless the sink would reject it for its `field_count`. */
static chsink_status start_positional_row(chs_text_reader *reader, size_t field_count,
                                          chsink_error *error) {
    if (chs_vector_get_count(&reader->positions) == 0)
        CHS_TRY(name_positions(reader, field_count, error));
    size_t expected_count = chs_vector_get_count(&reader->positions);
    if (field_count != expected_count && !reader->dialect->allows_variable_field_count)
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "The row has %zu fields instead of %zu.",
                        field_count, expected_count);
    reader->fields->row_count++;
    return CHSINK_OK;
}

/* Returns NULL for an ignored field. */
static chs_value_summary *get_values_at(const chs_text_reader *reader, size_t index) {
    chs_inferred_field *field =
        index < chs_vector_get_count(&reader->positions) ? reader->positions.items[index] : NULL;
    if (field != NULL) chs_field_set_mark_present(reader->fields, field);
    return field != NULL ? &field->values : NULL;
}

static chsink_status split_fields(chs_text_reader *reader, const chs_dialect *dialect,
                                  chsink_bytes row, chsink_error *error) {
    const uint8_t *end = (const uint8_t *)row.data + row.size;
    chs_vector_clear(&reader->row_fields);
    for (const uint8_t *cursor = row.data;; cursor++) {
        const uint8_t *start = cursor;
        cursor = chs_find_field_end(dialect, cursor, end);
        chs_vector_push(&reader->row_fields, chs_make_span(start, cursor));
        if (cursor >= end) return chs_vector_get_status(&reader->row_fields, error);
    }
}

static chsink_status add_delimited_row(chs_text_reader *reader, chsink_bytes row,
                                       chsink_error *error) {
    size_t position_count = chs_vector_get_count(&reader->positions);
    if (position_count != 1 && trim(row, " ").size == 0) return CHSINK_OK;
    if (position_count == 0 && reader->dialect->format.has_names_header)
        return read_header(reader, row, error);
    if (position_count == 0 && is_header(reader, row)) {
        reader->has_assumed_header = !is_explicit_column_list(reader);
        return reader->has_assumed_header ? read_header(reader, row, error)
                                          : name_positions(reader, 0, error);
    }
    CHS_TRY(split_fields(reader, reader->dialect, row, error));
    size_t count = chs_vector_get_count(&reader->row_fields);
    /* A CSV row may end in a delimiter. */
    if (reader->dialect->format.syntax == CHS_SYNTAX_CSV && position_count > 0 &&
        count == position_count + 1 && reader->row_fields.items[position_count].size == 0)
        count--;
    CHS_TRY(start_positional_row(reader, count, error));
    for (size_t i = 0; i < count; i++) {
        chs_value_summary *values = get_values_at(reader, i);
        if (values != NULL) add_delimited_value(reader, values, reader->row_fields.items[i]);
    }
    return CHSINK_OK;
}

static chsink_status add_values_row(chs_text_reader *reader, chsink_bytes row,
                                    chsink_error *error) {
    chs_sql_lexer lexer = {.cursor = row.data, .end = (const char *)row.data + row.size};
    bool is_valid = chs_sql_lexer_accept_symbol(&lexer, '(');
    chs_vector_clear(&reader->row_fields);
    do {
        chs_vector_push(&reader->row_fields, chs_sql_lexer_read_list_item(&lexer));
    } while (chs_sql_lexer_accept_symbol(&lexer, ','));
    CHS_TRY(chs_vector_get_status(&reader->row_fields, error));
    if (!is_valid || !chs_sql_lexer_accept_symbol(&lexer, ')'))
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "The row is not a list in parentheses.");
    size_t count = chs_vector_get_count(&reader->row_fields);
    CHS_TRY(start_positional_row(reader, count, error));
    for (size_t i = 0; i < count; i++) {
        chs_value_summary *values = get_values_at(reader, i);
        if (values != NULL)
            CHS_TRY(add_sql_value(reader, values, reader->row_fields.items[i], error));
    }
    return CHSINK_OK;
}

static chsink_status add_json_array(chs_text_reader *reader, chsink_value row,
                                    chsink_error *error) {
    const chsink_value *items = row.as.items.values;
    bool is_names_row =
        reader->dialect->format.has_names_header && chs_vector_get_count(&reader->positions) == 0;
    if (!is_names_row) CHS_TRY(start_positional_row(reader, row.as.items.count, error));
    for (size_t i = 0; i < row.as.items.count; i++) {
        chs_value_summary *values = is_names_row ? NULL : get_values_at(reader, i);
        if (values != NULL) add_json_value(reader, values, items[i]);
        if (is_names_row) CHS_TRY(add_position(reader, items[i].as.bytes, error));
    }
    return CHSINK_OK;
}

/* ---- Named fields ---- */

static chsink_status get_named_values(chs_text_reader *reader, chsink_bytes name,
                                      chs_value_summary **values, chsink_error *error) {
    chs_inferred_field *field = NULL;
    CHS_TRY(chs_field_set_get_field(reader->fields, name, &field, error));
    chs_field_set_mark_present(reader->fields, field);
    *values = &field->values;
    return CHSINK_OK;
}

static chsink_status add_json_row(chs_text_reader *reader, chsink_bytes text, chsink_error *error) {
    bool is_object = reader->dialect->format.has_field_names;
    /* The brackets of an array that encloses the objects. */
    if (is_object) text = trim(text, "[], \t\r\n");
    if (text.size == 0) return CHSINK_OK;
    chsink_value row = {CHSINK_JSON, .as.bytes = text};
    if (!chs_json_split(&row, &reader->arena)) return chs_fail_no_memory(error);
    if (row.kind != (is_object ? CHSINK_MAP : CHSINK_LIST))
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "The row is not a well-formed JSON %s.",
                        is_object ? "object" : "array");
    if (!is_object) return add_json_array(reader, row, error);
    reader->fields->row_count++;
    for (size_t i = 0; i < row.as.items.count; i++) {
        chs_value_summary *values = NULL;
        CHS_TRY(get_named_values(reader, row.as.items.values[2 * i].as.bytes, &values, error));
        add_json_value(reader, values, row.as.items.values[2 * i + 1]);
    }
    return CHSINK_OK;
}

static chsink_status add_tskv_row(chs_text_reader *reader, chsink_bytes row, chsink_error *error) {
    if (row.size == 0) return CHSINK_OK;
    const chs_dialect tsv = {.format = chs_format_find("TSV"), .delimiter = '\t'};
    CHS_TRY(split_fields(reader, &tsv, row, error));
    reader->fields->row_count++;
    for (size_t i = 0; i < chs_vector_get_count(&reader->row_fields); i++) {
        const uint8_t *start = reader->row_fields.items[i].data;
        const uint8_t *end = start + reader->row_fields.items[i].size;
        const uint8_t *equals_sign = start;
        while (equals_sign < end && *equals_sign != '=')
            equals_sign += *equals_sign == '\\' && end - equals_sign > 1 ? 2 : 1;
        if (equals_sign == end) continue;
        uint8_t *name = chs_arena_alloc(&reader->arena, (size_t)(equals_sign - start) + 1, 1);
        if (name == NULL) return chs_fail_no_memory(error);
        const uint8_t *name_end = chs_unescape_backslashes(chs_make_span(start, equals_sign), name);
        chs_value_summary *values = NULL;
        CHS_TRY(get_named_values(reader, chs_make_span(name, name_end != NULL ? name_end : name),
                                 &values, error));
        add_delimited_value(reader, values, chs_make_span(equals_sign + 1, end));
    }
    return CHSINK_OK;
}

chsink_status chs_text_reader_add_record(chs_text_reader *reader, chsink_bytes record,
                                         chsink_error *error) {
    chs_syntax syntax = reader->dialect->format.syntax;
    chs_arena_clear(&reader->arena);
    if (chs_is_delimited_syntax(syntax))
        return add_delimited_row(reader, trim_end(record, "\r\n"), error);
    if (syntax == CHS_SYNTAX_TSKV) return add_tskv_row(reader, trim_end(record, "\r\n"), error);
    chsink_bytes row = trim(record, ",; \t\r\n");
    if (row.size == 0) return CHSINK_OK;
    return (syntax == CHS_SYNTAX_VALUES ? add_values_row : add_json_row)(reader, row, error);
}

void chs_text_reader_check_header(const chs_text_reader *reader) {
    if (!reader->has_assumed_header) return;
    for (size_t i = 0; i < chs_vector_get_count(&reader->positions); i++) {
        const chs_inferred_field *field = reader->positions.items[i];
        if (field != NULL && !chs_value_summary_is_text(&field->values)) return;
    }
    chs_log_warning(reader->report,
                    "The first row is taken as the header, although all rows have only text. If it "
                    "is data, drop the table and name the fields in sink.columns.");
}
