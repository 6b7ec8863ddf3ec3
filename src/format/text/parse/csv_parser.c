/* The CSV row parser. */
#include "format/text/parse/convert.h"
#include "format/text/parse/row_builder.h"
#include "format/text/scan/scanner.h"
#include "types/values/escapes.h"

typedef struct csv_field {
    chsink_bytes text;
    bool is_quoted;
} csv_field;

static bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\t'; }

static const uint8_t *skip_blanks(const chs_dialect *dialect, const uint8_t *cursor) {
    while (dialect->skips_blanks && is_blank(*cursor) && *cursor != dialect->delimiter) cursor++;
    return cursor;
}

/*
 * Reads a quoted or unquoted field, and returns the position after it. Unless `is_string`, both
 * quote characters open a quoted field, whatever the settings.
 */
static const uint8_t *read_field(chs_row_builder *row_builder, bool is_string,
                                 const uint8_t *cursor, const uint8_t *end, csv_field *field) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    bool is_trimmed = !is_string || dialect->trims_strings;
    if (is_trimmed) cursor = skip_blanks(dialect, cursor);
    field->is_quoted =
        chs_csv_is_quote(dialect, *cursor) || (!is_string && (*cursor == '\'' || *cursor == '"'));
    if (!field->is_quoted) {
        const uint8_t *stop = chs_find_any_padded(cursor, end, dialect->delimiter, '\n', '\r');
        field->text = chs_make_span(cursor, stop);
        while (is_trimmed && field->text.size > 0 && is_blank(cursor[field->text.size - 1]))
            field->text.size--;
        return stop;
    }
    const uint8_t *stop = chs_csv_find_closing_quote(cursor, end);
    uint8_t *output =
        chs_reserve_scratch(&row_builder->value_parser.field_buffer, (size_t)(stop - cursor));
    if (stop == end || output == NULL)
        return chs_row_builder_reject_row(row_builder, "A quote is never closed.");
    field->text = chs_make_span(
        output, chs_unescape_csv_quotes(chs_make_span(cursor + 1, stop), *cursor, output));
    return skip_blanks(dialect, stop + 1);
}

static bool is_null(const chs_row_builder *row_builder, csv_field field) {
    return !field.is_quoted &&
           chs_equals_text(field.text, row_builder->value_parser.settings.null_text.data);
}

static bool is_flattened_tuple(const chs_row_builder *row_builder, const chs_type *type) {
    return type->id == CHS_TYPE_TUPLE && type->child_count > 0 &&
           row_builder->value_parser.settings.flattens_tuples;
}

/* A flattened tuple takes one field for each element. */
static const uint8_t *push_tuple_elements(chs_row_builder *row_builder, chs_column *column,
                                          const uint8_t *cursor, const uint8_t *end) {
    chs_value_parser *value_parser = &row_builder->value_parser;
    if (!is_flattened_tuple(row_builder, column->type)) {
        csv_field field = {0};
        bool is_string = chs_accepts_empty_string(column->type);
        if ((cursor = read_field(row_builder, is_string, cursor, end, &field)) == NULL) return NULL;
        bool is_missing = is_null(row_builder, field) ||
                          (field.text.size == 0 && !(is_string && field.is_quoted));
        bool is_stored =
            is_missing ? chs_push_zero(value_parser, column)
                       : chs_push_text(value_parser, column, field.text,
                                       field.is_quoted ? CHS_TEXT_QUOTED_FIELD : CHS_TEXT_FIELD);
        return is_stored ? cursor : NULL;
    }
    for (size_t i = 0; i < column->child_count; i++) {
        if (i > 0 && *cursor++ != value_parser->dialect->delimiter)
            return chs_row_builder_reject_row(
                row_builder, "%.200s needs one CSV field for each element.", column->type->name);
        if ((cursor = push_tuple_elements(row_builder, &column->children[i], cursor, end)) == NULL)
            return NULL;
    }
    chs_column_push_tuple(column);
    return cursor;
}

/*
 * As on the server, one empty or NULL field stands for the whole tuple, unless it is a valid first
 * element.
 */
static const uint8_t *push_tuple(chs_row_builder *row_builder, chs_target_column *target,
                                 const uint8_t *cursor, const uint8_t *end) {
    const chs_type *first_type = target->column->type;
    while (is_flattened_tuple(row_builder, first_type)) first_type = first_type->children;
    csv_field first_field = {0};
    const uint8_t *stop = read_field(row_builder, true, cursor, end, &first_field);
    if (stop == NULL) return NULL;
    if (is_null(row_builder, first_field) ? !chs_type_is_nullable(first_type)
                                          : first_field.text.size == 0 && !first_field.is_quoted)
        return chs_row_builder_push_missing(row_builder, target) ? stop : NULL;
    if (!chs_row_builder_require_column(row_builder, target)) return NULL;
    stop = push_tuple_elements(row_builder, target->builder, cursor, end);
    if (stop == NULL) row_builder->failed_column = target->column->name;
    return stop;
}

__attribute__((noinline)) static const uint8_t *push_field_slow_path(chs_row_builder *row_builder,
                                                                     chs_target_column *target,
                                                                     const uint8_t *cursor,
                                                                     const uint8_t *end) {
    const chs_type *type = target != NULL ? target->column->type : NULL;
    if (type != NULL && is_flattened_tuple(row_builder, type))
        return push_tuple(row_builder, target, cursor, end);
    csv_field field = {0};
    cursor = read_field(row_builder,
                        type == NULL || target->accepts_empty_string || target->is_container,
                        cursor, end, &field);
    if (cursor == NULL || target == NULL || target->is_skipped) return cursor;
    bool is_stored =
        is_null(row_builder, field)
            ? chs_row_builder_push_null(row_builder, target)
            : chs_row_builder_push_text(row_builder, target, field.text,
                                        field.is_quoted ? CHS_TEXT_QUOTED_FIELD : CHS_TEXT_FIELD);
    return is_stored ? cursor : NULL;
}

/* Fast path for a field that needs no trimming or unescaping. */
static inline const uint8_t *push_field(chs_row_builder *row_builder, chs_target_column *target,
                                        const uint8_t *cursor, const uint8_t *end,
                                        uint8_t delimiter, uint8_t null_first_byte) {
    if (target == NULL || target->plain_csv_builder == NULL)
        return push_field_slow_path(row_builder, target, cursor, end);
    bool is_quoted = *cursor == '"';
    const uint8_t *stop = NULL;
    chsink_bytes text;
    if (is_quoted) {
        stop = chs_find_any_padded(cursor + 1, end, '"', '"', '"');
        text = chs_make_span(cursor + 1, stop);
        if (stop >= end || text.size == 0 || (*++stop != delimiter && *stop != '\n'))
            return push_field_slow_path(row_builder, target, cursor, end);
    } else {
        stop = chs_find_any_padded(cursor, end, delimiter, '\n', '\r');
        text = chs_make_span(cursor, stop);
        if (*cursor <= '\'' || *cursor == null_first_byte || stop == cursor || stop[-1] <= ' ')
            return push_field_slow_path(row_builder, target, cursor, end);
    }
    if (chs_push_text(&row_builder->value_parser, target->plain_csv_builder, text,
                      is_quoted ? CHS_TEXT_QUOTED_FIELD : CHS_TEXT_FIELD))
        return stop;
    return chs_row_builder_reject_value(row_builder, target, text);
}

static inline bool is_row_end(const uint8_t *cursor, const uint8_t *end) {
    return cursor + (*cursor == '\r') + 1 == end;
}

/* Handles a row that, after `field_count` fields, does not continue as the column list expects. */
static bool finish_irregular_row(chs_row_builder *row_builder, size_t field_count,
                                 const uint8_t *cursor, const uint8_t *end) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    if (is_row_end(cursor, end)) return chs_row_builder_finish_short_row(row_builder, field_count);
    if (*cursor == dialect->delimiter) /* The server allows a trailing delimiter. */
        return is_row_end(skip_blanks(dialect, cursor + 1), end) ||
               chs_row_builder_accept_long_row(row_builder);
    return chs_row_builder_reject_row(row_builder, "Field %zu has %s.", field_count,
                                      *cursor == '\r' ? "a carriage return outside quotes"
                                                      : "text after its closing quote") != NULL;
}

bool chs_parse_csv_row(chs_row_builder *row_builder, const uint8_t *cursor, const uint8_t *end) {
    const chs_dialect *dialect = row_builder->value_parser.dialect;
    uint8_t delimiter = dialect->delimiter;
    uint8_t null_first_byte = *(const uint8_t *)row_builder->value_parser.settings.null_text.data;
    chs_target_column **targets = row_builder->targets_by_position;
    size_t last_field_number = row_builder->last_field_number;
    for (size_t field_count = 1;; field_count++, cursor++) {
        cursor = push_field(row_builder, targets[field_count - 1], cursor, end, delimiter,
                            null_first_byte);
        if (cursor == NULL) return false;
        if (field_count == last_field_number)
            return is_row_end(cursor, end) ||
                   finish_irregular_row(row_builder, field_count, cursor, end);
        if (*cursor != delimiter)
            return finish_irregular_row(row_builder, field_count, cursor, end);
    }
}
