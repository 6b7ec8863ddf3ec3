#include "format/text/header.h"

#include "base/binary_io.h"
#include "base/result.h"
#include "format/text/header_reader.h"
#include "types/name_matching.h"
#include "types/sql.h"
#include "types/type.h"

/* Returns the table column that `field` names, or NULL. */
static const chs_schema_column *match_column(const chs_dialect *dialect, chsink_bytes field) {
    return strlen(field.data) == field.size ? chs_schema_match_field(dialect->schema, field.data)
                                            : NULL;
}

/*
 * Returns the index in dialect->columns of the column that `field` names, or column_count. Tries
 * `expected_index` first.
 */
static size_t find_column_index(const chs_dialect *dialect, chsink_bytes field,
                                size_t expected_index) {
    const chs_schema_column *column = match_column(dialect, field);
    size_t count = dialect->column_count;
    if (column == NULL) return count;
    if (expected_index < count && dialect->columns[expected_index] == column) return expected_index;
    size_t index = 0;
    while (index < count && dialect->columns[index] != column) index++;
    return index;
}

static bool is_in_word_list(chsink_bytes field, const char *const *words) {
    while (*words != NULL && !chs_equals_ignore_case(field, *words)) words++;
    return *words != NULL;
}

static bool is_numeric(chsink_bytes field) {
    return strspn(field.data, "0123456789+-.:/ ") == field.size;
}

/* Whether the server might parse `field`, a possible column name, as a value of `type`. */
static bool can_parse_as(const chs_type *type, chsink_bytes field) {
    static const char *const float_words[] = {"nan", "inf", "infinity", NULL};
    static const char *const bool_words[] = {"true",   "false",   "t",       "f",        "yes",
                                             "no",     "y",       "n",       "on",       "off",
                                             "enable", "enabled", "disable", "disabled", NULL};
    if (type == NULL || field.size == 0) return true;
    type = chs_type_unwrap(type);
    bool is_number = is_numeric(field);
    switch (type->id) {
    case CHS_TYPE_STRING:
    case CHS_TYPE_DYNAMIC: return true;
    case CHS_TYPE_FIXED_STRING: return field.size <= type->width;
    case CHS_TYPE_FLOAT: return is_number || is_in_word_list(field, float_words);
    case CHS_TYPE_BOOL: return is_number || is_in_word_list(field, bool_words);
    case CHS_TYPE_ENUM: return is_number || chs_enum_find_by_label(type, field) != NULL;
    case CHS_TYPE_VARIANT:
        for (size_t i = 0; i < type->child_count; i++)
            if (can_parse_as(&type->children[i], field)) return true;
        return false;
    default: return is_number;
    }
}

/* The result of matching a row's fields against the column names. */
typedef struct name_match {
    size_t field_count;     /* 0 if the row is not a list of names */
    size_t aligned_count;   /* fields at the index of the column that they name */
    size_t unknown_count;   /* fields that name no column, and that the dialect does not skip */
    bool is_ordered;        /* the named columns are in the dialect's order */
    bool has_renamed_field; /* a skipped field has another name than in sink.columns */
    bool can_be_data;       /* every field could also be a value of its column */
} name_match;

/*
 * A row is a list of names if each field names a column or is skipped, or if it names all columns
 * and has up to `extra_count` further fields before the last of them.
 */
static name_match match_names(const chs_header_filter *filter, chs_header_reader *reader,
                              size_t extra_count) {
    const chs_dialect *dialect = reader->dialect;
    size_t column_count = dialect->column_count;
    name_match match = {.is_ordered = true, .can_be_data = true};
    size_t known_count = 0;
    size_t position_sum = 0;
    size_t previous_position = 0;
    while (chs_read_header_field(reader)) {
        size_t index = match.field_count++;
        size_t column_index = find_column_index(dialect, reader->field, index);
        if (column_index < column_count) {
            known_count++;
            match.aligned_count += column_index == index;
            match.is_ordered &= column_index >= previous_position;
            position_sum += previous_position = column_index + 1;
        } else if (index < column_count && dialect->columns[index] == NULL) {
            match.aligned_count++;
            match.has_renamed_field |=
                chs_compare_normalized_names(reader->field.data,
                                             chs_string_list_get(&filter->names, index)) != 0;
        } else if (++match.unknown_count > extra_count && known_count < filter->known_count) {
            return (name_match){0};
        }
        if (index < column_count && dialect->columns[index] != NULL)
            match.can_be_data &= can_parse_as(dialect->columns[index]->type, reader->field);
    }
    if (match.field_count != column_count && !dialect->allows_variable_field_count)
        match.can_be_data = false;
    /* n distinct positions sum to at least n(n+1)/2, and all of them sum to `position_sum`. */
    bool has_duplicates = known_count >= filter->known_count
                              ? position_sum != filter->position_sum
                              : position_sum < known_count * (known_count + 1) / 2;
    bool lacks_columns = match.unknown_count > 0 && known_count < filter->known_count;
    return known_count == 0 || has_duplicates || lacks_columns ? (name_match){0} : match;
}

static chsink_status reject_names(chs_header_reader *reader, chsink_error *error) {
    const chs_dialect *dialect = reader->dialect;
    chs_buffer column_list = {0};
    bool has_unknown_field = false;
    while (chs_read_header_field(reader)) {
        const chs_schema_column *column = match_column(dialect, reader->field);
        has_unknown_field |= column == NULL;
        if (column_list.size > 0) chs_buffer_append_byte(&column_list, ',');
        chs_sql_append_identifier(&column_list, column != NULL ? column->name : reader->field.data);
    }
    chs_error_set(
        error, CHSINK_ERR_SCHEMA,
        "The header does not match the stream's columns or their order. Set sink.columns to %s",
        chs_buffer_get_string(&column_list));
    if (has_unknown_field && chs_is_binary_syntax(dialect->format.syntax))
        chs_error_append(error, " and add the columns that the table lacks");
    else if (has_unknown_field &&
             !chs_schema_get_rules(dialect->schema)->should_ignore_unknown_fields)
        chs_error_append(error, " and sink.ignore-unknown-columns=true, which leaves out the "
                                "fields that the table lacks");
    bool is_out_of_memory = column_list.has_failed;
    chs_buffer_free(&column_list);
    return is_out_of_memory ? chs_fail_no_memory(error) : CHSINK_ERR_SCHEMA;
}

/* Ignores spaces, because clients format the same type with and without them. */
static bool equals_type_name(chsink_bytes field, const char *name) {
    const char *text = field.data;
    for (size_t i = 0;; i++, name++) {
        while (i < field.size && text[i] == ' ') i++;
        while (*name == ' ') name++;
        if (i == field.size || *name == '\0') return i == field.size && *name == '\0';
        if (text[i] != *name) return false;
    }
}

static bool matches_column_types(chs_header_reader *reader) {
    const chs_dialect *dialect = reader->dialect;
    for (size_t i = 0; i < dialect->column_count; i++) {
        const chs_schema_column *column = dialect->columns[i];
        if (!chs_read_header_field(reader) ||
            (column != NULL && !equals_type_name(reader->field, column->type_name)))
            return false;
    }
    return !chs_read_header_field(reader);
}

static bool is_exact_match(const chs_dialect *dialect, name_match match) {
    return match.field_count == dialect->column_count && match.aligned_count == match.field_count;
}

static bool is_ignored_in_names(char letter) {
    return letter != '\0' && chs_compare_normalized_names((char[]){letter, '\0'}, "") == 0;
}

/* Marks each byte that can start a field that matches `name`. */
static void mark_start_bytes(chs_header_filter *filter, const char *name) {
    while (is_ignored_in_names(*name)) name++;
    for (size_t byte = 0; byte < sizeof filter->is_start_byte; byte++)
        filter->is_start_byte[byte] |=
            is_ignored_in_names((char)byte) ||
            chs_compare_normalized_names((char[]){(char)byte, '\0'}, (char[]){*name, '\0'}) == 0;
}

chsink_status chs_header_filter_init(chs_header_filter *filter, const chs_dialect *dialect,
                                     const char *const *names, chsink_error *error) {
    *filter = (chs_header_filter){0};
    for (size_t i = 0; i < dialect->column_count; i++) {
        const chs_schema_column *column = dialect->columns[i];
        const char *name = column != NULL ? column->name : names[i];
        chs_string_list_add(&filter->names, name);
        filter->known_count += column != NULL;
        filter->position_sum += column != NULL ? i + 1 : 0;
        mark_start_bytes(filter, name);
    }
    /* A type's name starts with a capital letter. */
    if (dialect->format.has_types_header) memset(filter->is_start_byte + 'A', true, 'Z' - 'A' + 1);
    /* Bytes that can precede a name, or escape its first letter. */
    for (const char *prefix = " \t\\\"'"; *prefix != '\0'; prefix++)
        filter->is_start_byte[(uint8_t)*prefix] = true;
    filter->is_start_byte[dialect->delimiter] = true;
    if (!chs_has_text_header(dialect->format.syntax))
        memset(filter->is_start_byte, false, sizeof filter->is_start_byte);
    return chs_string_list_get_status(&filter->names, error);
}

void chs_header_filter_free(chs_header_filter *filter) { chs_string_list_free(&filter->names); }

static void init_row_reader(chs_header_reader *reader, const chs_dialect *dialect,
                            const chs_scanned_row *row) {
    bool has_brackets = dialect->format.syntax == CHS_SYNTAX_JSON_ARRAYS;
    chs_header_reader_init(reader, dialect, row->start + has_brackets, row->stop - has_brackets, 0);
}

chsink_status chs_classify_row(const chs_dialect *dialect, const chs_header_filter *filter,
                               const chs_scanned_row *row, bool is_leading, chs_row_kind *kind,
                               chsink_error *error) {
    *kind = CHS_ROW_DATA;
    bool has_brackets = dialect->format.syntax == CHS_SYNTAX_JSON_ARRAYS;
    const uint8_t *start = row->start + has_brackets;
    const uint8_t *stop = row->stop - has_brackets;
    size_t column_count = dialect->column_count;
    size_t extra_count = row->field_count > column_count && !dialect->allows_variable_field_count
                             ? row->field_count - column_count
                             : 0;
    if (start >= stop ||
        (extra_count == 0 && !filter->is_start_byte[start[*start == '"' && stop - start > 1]]))
        return CHSINK_OK;

    chs_header_reader reader;
    init_row_reader(&reader, dialect, row);
    name_match match = match_names(filter, &reader, extra_count);
    bool is_header_expected =
        is_leading && dialect->format.has_names_header && !match.has_renamed_field;
    init_row_reader(&reader, dialect, row);
    if (match.field_count == 0 || (!is_header_expected && match.can_be_data)) {
        if (is_leading && dialect->format.has_types_header && matches_column_types(&reader))
            *kind = CHS_ROW_HEADER;
    } else if (is_exact_match(dialect, match)) {
        *kind = CHS_ROW_HEADER;
    } else if (is_leading && match.unknown_count > 0 && match.is_ordered &&
               filter->known_count == column_count &&
               chs_is_delimited_syntax(dialect->format.syntax) &&
               chs_schema_get_rules(dialect->schema)->should_ignore_unknown_fields) {
        *kind = CHS_ROW_HEADER_WITH_UNKNOWN_FIELDS;
    } else if (is_header_expected || match.field_count > 1) {
        /* A single field that equals a column name is more likely a malformed row. */
        return reject_names(&reader, error);
    }
    return CHSINK_OK;
}

chsink_status chs_reject_header(const chs_dialect *dialect, const chs_scanned_row *row,
                                chsink_error *error) {
    chs_header_reader reader;
    init_row_reader(&reader, dialect, row);
    return reject_names(&reader, error);
}

void chs_mark_known_fields(const chs_dialect *dialect, const chs_scanned_row *header,
                           chs_buffer *is_known) {
    chs_header_reader reader;
    init_row_reader(&reader, dialect, header);
    while (chs_read_header_field(&reader))
        chs_buffer_append_byte(is_known,
                               find_column_index(dialect, reader.field, 0) < dialect->column_count);
    /* The reader does not return an empty last field. */
    if (reader.cursor != NULL) chs_buffer_append_byte(is_known, false);
}

chsink_status chs_check_partial_header(const chs_dialect *dialect, const chs_scanned_row *row,
                                       chsink_error *error) {
    if (!chs_has_text_header(dialect->format.syntax)) return CHSINK_OK;
    chs_header_reader reader;
    init_row_reader(&reader, dialect, row);
    const char *name = NULL;
    size_t index = 0;
    for (; chs_read_header_field(&reader); index++) {
        size_t column_index = find_column_index(dialect, reader.field, index);
        if (column_index == index && column_index < dialect->column_count)
            name = dialect->columns[column_index]->name;
        else if (reader.field.size > 0 && is_numeric(reader.field))
            return CHSINK_OK;
    }
    if (name == NULL || index < 2) return CHSINK_OK;
    chs_error_set(error, CHSINK_ERR_SCHEMA,
                  "The first row looks like a header, since it has the name of the column %s at "
                  "that column's index. %s",
                  name,
                  dialect->format.has_names_header
                      ? "Its other names are not those of the columns. Correct or remove the "
                        "header; if the row is data, use the format without WithNames."
                      : "It is stored as data. If it is a header, remove it, or use a WithNames "
                        "format and the columns' names.");
    return CHSINK_ERR_SCHEMA;
}

chsink_status chs_match_header_fields(const chs_dialect *dialect, chsink_bytes row,
                                      chsink_result *fields, chsink_error *error) {
    chs_header_reader reader;
    chs_header_reader_init(&reader, dialect, row.data, (const uint8_t *)row.data + row.size, 0);
    chs_buffer quoted_name = {0};
    while (!quoted_name.has_failed && chs_read_header_field(&reader)) {
        const chs_schema_column *column = match_column(dialect, reader.field);
        chs_buffer_clear(&quoted_name);
        chs_sql_append_identifier(&quoted_name, column != NULL ? column->name : reader.field.data);
        chs_result_add_cell(fields, reader.field);
        chs_result_add_cell(fields,
                            column != NULL ? chs_string_to_bytes(column->name) : (chsink_bytes){0});
        chs_result_add_cell(fields, chs_buffer_get_bytes(&quoted_name));
    }
    bool has_failed = quoted_name.has_failed;
    chs_buffer_free(&quoted_name);
    return has_failed ? chs_fail_no_memory(error) : chs_result_get_status(fields, error);
}

chsink_status chs_measure_binary_header(const chs_dialect *dialect, const chs_header_filter *filter,
                                        chsink_bytes bytes, size_t *size, chsink_error *error) {
    *size = 0;
    if (!dialect->format.has_names_header) return CHSINK_OK;
    chs_reader prefix = chs_make_reader(bytes);
    uint64_t field_count = chs_read_varint(&prefix);
    if (field_count == 0 || field_count > prefix.remaining_bytes) return CHSINK_OK;

    chs_header_reader reader;
    chs_header_reader_init(&reader, dialect, prefix.cursor, prefix.cursor + prefix.remaining_bytes,
                           (size_t)field_count);
    name_match match = match_names(filter, &reader, 0);
    if (match.field_count < field_count &&
        match.field_count - match.unknown_count < filter->known_count)
        return CHSINK_OK;
    if (field_count != dialect->column_count || !is_exact_match(dialect, match)) {
        chs_header_reader_init(&reader, dialect, prefix.cursor,
                               prefix.cursor + prefix.remaining_bytes, (size_t)field_count);
        return reject_names(&reader, error);
    }
    reader.remaining_binary_count = (size_t)field_count;
    if (dialect->format.has_types_header && !matches_column_types(&reader))
        return chs_fail(error, CHSINK_ERR_SCHEMA,
                        "The types in a RowBinary header differ from the table's column types. "
                        "Write the records with the table's types.");
    *size = (size_t)(reader.cursor - (const uint8_t *)bytes.data);
    return CHSINK_OK;
}
