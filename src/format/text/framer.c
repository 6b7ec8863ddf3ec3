/* Creates a framer, and answers questions about its format and headers. */
#include "format/text/framer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/result.h"
#include "format/text/framer_internal.h"

static chs_row_scanner *const scanners[] = {
    [CHS_SYNTAX_CSV] = chs_scan_csv_row,
    [CHS_SYNTAX_TSV] = chs_scan_tsv_row,
    [CHS_SYNTAX_TSV_RAW] = chs_scan_line,
    [CHS_SYNTAX_TSKV] = chs_scan_tsv_row,
    [CHS_SYNTAX_LINES] = chs_scan_line,
    [CHS_SYNTAX_JSON_OBJECTS] = chs_scan_json_row,
    [CHS_SYNTAX_JSON_ARRAYS] = chs_scan_json_row,
    [CHS_SYNTAX_VALUES] = chs_scan_values_row,
    [CHS_SYNTAX_ROW_BINARY] = chs_scan_row_binary,
    [CHS_SYNTAX_ROW_BINARY_DEFAULTS] = chs_scan_row_binary,
    [CHS_SYNTAX_BSON] = chs_scan_bson_row,
    [CHS_SYNTAX_PROTOBUF] = chs_scan_protobuf_row,
    [CHS_SYNTAX_MSGPACK] = chs_scan_msgpack_row,
};

/* Returns NULL if the row boundaries cannot be found, so that each record is a document. */
static chs_row_scanner *select_scanner(const chs_dialect *dialect) {
    chs_row_scanner *scan = scanners[dialect->format.syntax];
    for (size_t i = 0; scan == chs_scan_row_binary && i < dialect->column_count; i++)
        if (dialect->columns[i] == NULL ||
            !chs_can_scan_row_binary(dialect, dialect->columns[i]->type))
            return NULL;
    return dialect->column_count > 0 ? scan : NULL;
}

static chs_framing_mode select_mode(const chs_framer *framer) {
    if (framer->scan == NULL) return CHS_FRAMING_DOCUMENT;
    if (framer->json_layout != CHS_JSON_LAYOUT_NONE) return CHS_FRAMING_JSON_DOCUMENT;
    return chs_is_binary_syntax(framer->dialect.format.syntax) ? CHS_FRAMING_BINARY_ROWS
                                                               : CHS_FRAMING_TEXT_ROWS;
}

/*
 * These settings skip lines at the start or end of a request, which would drop arbitrary rows of a
 * batch.
 */
static chsink_status reject_line_skipping_settings(const chs_framer *framer,
                                                   chs_settings_view settings,
                                                   chsink_error *error) {
    const char *format_prefix = framer->dialect.format.syntax == CHS_SYNTAX_CSV ? "csv" : "tsv";
    const char *const suffixes[] = {"first_lines", "trailing_empty_lines"};
    for (size_t i = 0; i < (framer->is_blank_line_data ? 2U : 1U); i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "input_format_%s_skip_%s", format_prefix, suffixes[i]);
        if (chs_is_setting_enabled(settings, name, false))
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "The server setting %s would drop rows from every batch. Set "
                            "clickhouse.server.%s=0, and leave those lines out of the input.",
                            name, name);
    }
    return CHSINK_OK;
}

static chsink_status configure_framer(chs_framer *framer, const char *const *columns,
                                      chs_settings_view settings, chsink_error *error) {
    const chs_dialect *dialect = &framer->dialect;
    chs_syntax syntax = dialect->format.syntax;
    framer->scan = select_scanner(dialect);
    framer->mode = select_mode(framer);
    if (framer->mode == CHS_FRAMING_DOCUMENT) return CHSINK_OK;
    CHS_TRY(chs_header_filter_init(&framer->header_filter, dialect, columns, error));
    framer->is_blank_line_data = framer->is_bom_data = syntax == CHS_SYNTAX_LINES;
    if (!chs_is_delimited_syntax(dialect->format.syntax)) return CHSINK_OK;
    /* The server skips a BOM unless the first column could store one. */
    const char *first_type_name = dialect->columns[0] != NULL ? dialect->columns[0]->type_name : "";
    framer->is_bom_data =
        strstr(first_type_name, "String") != NULL || strstr(first_type_name, "Dynamic") != NULL;
    framer->is_blank_line_data = dialect->column_count == 1 || dialect->allows_variable_field_count;
    return reject_line_skipping_settings(framer, settings, error);
}

static chsink_status create_framer(const char *format, chs_json_layout json_layout,
                                   chs_schema *schema, const char *const *columns,
                                   size_t column_count, chs_settings_view settings,
                                   chs_framer **framer, chsink_error *error) {
    *framer = NULL;
    size_t format_size = strlen(format) + 1;
    chs_framer *created = calloc(1, sizeof *created + format_size);
    if (created == NULL) return chs_fail_no_memory(error);
    memcpy(created->format, format, format_size);
    created->json_layout = json_layout;
    chsink_status status = chs_dialect_init(
        &created->dialect, json_layout != CHS_JSON_LAYOUT_NONE ? "JSONEachRow" : format, schema,
        columns, column_count, settings, error);
    if (status == CHSINK_OK) status = configure_framer(created, columns, settings, error);
    if (status == CHSINK_OK)
        *framer = created;
    else
        chs_framer_free(created);
    return status;
}

chsink_status chs_framer_new(const char *format, chs_schema *schema, const char *const *columns,
                             size_t column_count, chs_settings_view settings, chs_framer **framer,
                             chsink_error *error) {
    return create_framer(format, CHS_JSON_LAYOUT_NONE, schema, columns, column_count, settings,
                         framer, error);
}

chsink_status chs_framer_new_splitting(const char *format, chs_schema *schema,
                                       const char *const *columns, size_t column_count,
                                       chs_settings_view settings, chs_framer **framer,
                                       chsink_error *error) {
    chs_json_layout layout = chs_format_find(format).traits->json_layout;
    /* With this setting, the row keys are column values, so the server must parse the document. */
    if (layout == CHS_JSON_LAYOUT_KEYED_ROWS &&
        *chs_get_setting_text(settings, "format_json_object_each_row_column_for_object_name", "") !=
            '\0')
        layout = CHS_JSON_LAYOUT_NONE;
    return create_framer(format, layout, schema, columns, column_count, settings, framer, error);
}

void chs_framer_free(chs_framer *framer) {
    if (framer == NULL) return;
    chs_dialect_free(&framer->dialect);
    chs_header_filter_free(&framer->header_filter);
    free(framer);
}

const char *chs_framer_get_insert_format(const chs_framer *framer) {
    return chs_framer_is_document(framer) ? framer->format : framer->dialect.format.insert_name;
}

const char *chs_framer_get_record_format(const chs_framer *framer) {
    return framer->mode == CHS_FRAMING_JSON_DOCUMENT ? framer->format
                                                     : chs_framer_get_insert_format(framer);
}

bool chs_framer_is_document(const chs_framer *framer) {
    return framer->mode == CHS_FRAMING_DOCUMENT;
}

bool chs_framer_has_field_names(const chs_framer *framer) {
    return framer->dialect.format.has_field_names;
}

chsink_status chs_framer_check_first_row(const chs_framer *framer, chsink_bytes record,
                                         chsink_error *error) {
    const chs_dialect *dialect = &framer->dialect;
    if (framer->mode != CHS_FRAMING_TEXT_ROWS || dialect->format.has_field_names ||
        record.size == 0)
        return CHSINK_OK;
    const uint8_t *end = (const uint8_t *)record.data + record.size;
    chs_scanned_row row;
    chs_scan_text_row(framer, chs_skip_row_boms(dialect, record.data, end), end, &row);
    if (row.syntax_error != NULL) return CHSINK_OK;
    chs_row_kind kind = CHS_ROW_DATA;
    CHS_TRY(chs_classify_row(dialect, &framer->header_filter, &row, true, &kind, error));
    return kind == CHS_ROW_DATA ? chs_check_partial_header(dialect, &row, error) : CHSINK_OK;
}

bool chs_framer_expects_header(const chs_framer *framer) {
    return framer->dialect.format.has_names_header;
}

chsink_status chs_framer_match_header_fields(const chs_framer *framer, chsink_bytes record,
                                             chsink_result **fields, chsink_error *error) {
    *fields = NULL;
    if (!chs_is_delimited_syntax(framer->dialect.format.syntax))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "chsink_header_fields: the stream's format must be CSV or TSV, but is %s.",
                        framer->format);
    chsink_result *created = chs_result_new(3);
    if (created == NULL) return chs_fail_no_memory(error);
    chsink_status status = record.size > 0
                               ? chs_match_header_fields(&framer->dialect, record, created, error)
                               : CHSINK_OK;
    if (status == CHSINK_OK)
        *fields = created;
    else
        chsink_result_free(created);
    return status;
}
