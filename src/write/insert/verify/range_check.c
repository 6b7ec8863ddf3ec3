#include "write/insert/verify/range_check.h"

#include <stdlib.h>

#include "types/sql.h"
#include "types/values/escapes.h"
#include "write/insert/verify/range_sql.h"

/*
 * An INSERT returns no rows, so the check reports a violation as text that toUInt8 fails to parse.
 * The server's error message then quotes that text.
 */
#define VIOLATION_PREFIX "out-of-range:"

enum { MAX_PREVIEW_SIZE = 60 };

void chs_build_range_check(const chs_field_mapping *mapping, chs_buffer *structure,
                           chs_buffer *where_clause) {
    const chs_format_traits *traits = mapping->traits;
    bool reads_all_fields = !chs_declares_types(traits) || traits->flags & CHS_REQUIRES_EQUAL_TYPES;
    chs_buffer field_condition = {0};
    for (size_t i = 0; i < mapping->field_count && !field_condition.has_failed; i++) {
        const chs_mapped_field *field = &mapping->fields[i];
        field_condition.size = 0;
        chs_append_range_condition(traits, field, &field_condition);
        if (field_condition.size == 0 && !reads_all_fields) continue;
        chs_append_field_name(field, structure);
        chs_buffer_append_string(structure, field->type != NULL ? field->type->name
                                                                : field->column->type_name);
        if (field_condition.size == 0) continue;
        chs_buffer_printf(where_clause,
                          "%s%s, concat('" VIOLATION_PREFIX
                          "', '%zu:', toString(rowNumberInAllBlocks() + 1), ':', "
                          "hex(substring(ifNull(toString(",
                          where_clause->size == 0 ? " WHERE toUInt8(multiIf(" : "",
                          chs_buffer_get_string(&field_condition), i);
        chs_sql_append_identifier(where_clause, field->name);
        chs_buffer_printf(where_clause, "), 'NULL'), 1, %d))), ", MAX_PREVIEW_SIZE);
    }
    if (where_clause->size > 0) chs_buffer_append_string(where_clause, "'0'))");
    where_clause->has_failed |= field_condition.has_failed;
    chs_buffer_free(&field_condition);
}

bool chs_explain_range_violation(const chs_field_mapping *mapping, size_t *row_number,
                                 chsink_error *error) {
    static const char start[] = "string '" VIOLATION_PREFIX;
    char *cursor = strstr(error->message, start);
    if (cursor == NULL) return false;
    size_t index = strtoull(cursor + strlen(start), &cursor, 10);
    size_t row = *cursor == ':' ? strtoull(cursor + 1, &cursor, 10) : 0;
    if (index >= mapping->field_count || *cursor++ != ':') return false;
    char preview[MAX_PREVIEW_SIZE + 1] = "";
    const uint8_t *end = (const uint8_t *)cursor + strlen(cursor);
    for (size_t i = 0; i < MAX_PREVIEW_SIZE; i++) {
        int32_t byte = chs_read_hex((const uint8_t *)cursor + 2 * i, end, 2);
        if (byte < 0) break;
        preview[i] = (char)(byte >= ' ' && byte < 0x7f ? byte : '?');
    }
    const chs_schema_column *column = mapping->fields[index].column;
    bool is_document = mapping->traits->syntax == CHS_SYNTAX_DOCUMENT;
    chs_error_set(error, CHSINK_ERR_SERVER, "%s does not fit the column %s %.200s (%s %zu%s).",
                  preview, column->name, column->type_name, is_document ? "row" : "at row", row,
                  is_document ? " of the document" : "");
    *row_number = is_document ? 0 : row;
    return true;
}
