#include "write/writer/layout.h"

#include "metadata/table_schema.h"
#include "types/sql.h"
#include "write/writer/internal.h"

static const char ROW_BINARY_PREFIX[] = "RowBinary:";

static chsink_status parse_layout(const char *text, chs_string_list *names, chs_column_types *types,
                                  chsink_error *error) {
    if (text == NULL || *text == '\0') return CHSINK_OK;
    bool has_types = strncmp(text, ROW_BINARY_PREFIX, strlen(ROW_BINARY_PREFIX)) == 0;
    bool is_valid = has_types ? chs_column_types_parse(text + strlen(ROW_BINARY_PREFIX), types)
                              : chs_parse_identifier_list(text, ',', names);
    chs_string_list_add_all(names, &types->names);
    CHS_TRY(chs_column_types_get_status(types, error));
    CHS_TRY(chs_string_list_get_status(names, error));
    if (is_valid) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG, "The stream's saved columns are malformed: %.200s",
                    text);
}

/* `types` is NULL unless the records are RowBinary. */
static chsink_status format_layout(const chs_string_list *names, const chs_string_list *types,
                                   chs_buffer *text, chsink_error *error) {
    chs_buffer_clear(text);
    if (types != NULL) chs_buffer_append_string(text, ROW_BINARY_PREFIX);
    for (size_t i = 0; i < chs_string_list_get_count(names); i++) {
        if (i > 0) chs_buffer_append_byte(text, ',');
        chs_sql_append_identifier(text, chs_string_list_get(names, i));
        if (types != NULL) chs_buffer_printf(text, " %s", chs_string_list_get(types, i));
    }
    (void)chs_buffer_get_string(text);
    if (text->has_failed) text->size = 0;
    return chs_buffer_get_status(text, error);
}

/* Names in sink.columns match columns as field names do. */
static void add_configured_names(const chs_string_list *configured, const chs_schema *schema,
                                 chs_string_list *columns) {
    for (size_t i = 0; i < chs_string_list_get_count(configured); i++) {
        const char *name = chs_string_list_get(configured, i);
        const chs_schema_column *column = chs_schema_match_field(schema, name);
        bool is_match = column != NULL && !chs_string_list_contains(configured, column->name);
        chs_string_list_add(columns, is_match ? column->name : name);
    }
}

/* Returns why the stream cannot skip a positional field, or NULL if it can. */
static const char *explain_unskippable(const chsink_stream *stream) {
    const chsink_config *config = stream->runtime->config;
    chs_syntax syntax = stream->layout.syntax;
    if (stream->kind == CHS_STREAM_RAW && syntax != CHS_SYNTAX_CSV && syntax != CHS_SYNTAX_TSV &&
        syntax != CHS_SYNTAX_TSV_RAW && syntax != CHS_SYNTAX_JSON_ARRAYS)
        return " The sink can skip fields by position only in CSV, TSV and JSONCompactEachRow.";
    if (!config->should_ignore_unknown_columns)
        return " To leave the field out, set sink.ignore-unknown-columns=true.";
    return stream->kind == CHS_STREAM_TYPED || config->should_parse_text
               ? NULL
               : " Under sink.parse-text=false the server parses the records, and it cannot skip a "
                 "field by position.";
}

static chsink_status check_names(const chsink_stream *stream, const chs_schema *schema,
                                 chsink_error *error) {
    const chsink_config *config = stream->runtime->config;
    const char *reason = explain_unskippable(stream);
    bool has_known_name = false;
    for (size_t i = 0; i < chs_string_list_get_count(&stream->layout.columns); i++) {
        const char *name = chs_string_list_get(&stream->layout.columns, i);
        bool is_known = chs_schema_find_column(schema, name) != NULL;
        has_known_name |= is_known;
        if (is_known || reason == NULL) continue;
        return chs_fail(error, CHSINK_ERR_SCHEMA, "%s has no column %s, which %s.%s",
                        stream->table->qualified_name, *name != '\0' ? name : "``",
                        chs_string_list_get_count(&config->columns) > 0
                            ? "sink.columns names"
                            : "the records had before the restart. Add it again, or list "
                              "the records' present columns in sink.columns",
                        reason);
    }
    if (has_known_name || chs_string_list_get_count(&stream->layout.columns) == 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s has none of the records' columns, such as %s. Correct sink.columns.",
                    stream->table->qualified_name, chs_string_list_get(&stream->layout.columns, 0));
}

chsink_status chs_layout_open(chsink_stream *stream, const char *saved, const chs_schema *schema,
                              chsink_error *error) {
    chs_string_list *columns = &stream->layout.columns;
    chs_string_list_free(columns);
    chs_column_types_free(&stream->layout.saved_types);
    CHS_TRY(parse_layout(saved, columns, &stream->layout.saved_types, error));
    const chs_string_list *configured = &stream->runtime->config->columns;
    if (chs_string_list_get_count(configured) > 0) {
        chs_string_list_free(columns);
        add_configured_names(configured, schema, columns);
    } else if (chs_string_list_get_count(columns) == 0) {
        chs_schema_list_stored_columns(schema, columns);
    }
    CHS_TRY(chs_string_list_get_status(columns, error));
    return check_names(stream, schema, error);
}

void chs_layout_free(chs_layout *layout) {
    chs_column_types_free(&layout->saved_types);
    chs_string_list_free(&layout->columns);
    chs_buffer_free(&layout->text);
    chs_buffer_free(&layout->columns_text);
}

static chsink_status select_type(const chsink_stream *stream, const chs_schema_column *column,
                                 const char **type, chsink_error *error) {
    const char *saved = chs_column_types_find(&stream->layout.saved_types, column->name);
    bool is_compatible = true;
    if (saved != NULL)
        CHS_TRY(chs_check_binary_compatibility(saved, column, &is_compatible, error));
    *type = is_compatible ? column->type_name : saved;
    if (is_compatible || !stream->layout.is_from_other_deployment) return CHSINK_OK;
    return chs_fail(
        error, CHSINK_ERR_SCHEMA,
        "%s.%s is %s, but the restored job's RowBinary records were written for %s, and "
        "a record does not show its types. Declare the type that this job writes: set "
        "sink.column-types to \"`%s` %s\" or to \"`%s` %s\".",
        stream->table->qualified_name, column->name, column->type_name, saved, column->name, saved,
        column->name, column->type_name);
}

static chsink_status parse_declared_types(const chsink_stream *stream, chs_column_types *declared,
                                          chsink_error *error) {
    const chsink_config *config = stream->runtime->config;
    if (config->column_types == NULL) return CHSINK_OK;
    bool is_valid = chs_column_types_parse(config->column_types, declared);
    CHS_TRY(chs_column_types_get_status(declared, error));
    if (is_valid) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "sink.column-types must be like \"n Int32, v Float32\", but is \"%.200s\".",
                    config->column_types);
}

/* sink.column-types applies to all tables, so only the default table must have each column. */
static chsink_status check_declared_names(const chsink_stream *stream, const chs_string_list *names,
                                          chsink_error *error) {
    const char *default_table = stream->runtime->config->table;
    if (default_table == NULL || strcmp(default_table, stream->table->name) != 0) return CHSINK_OK;
    for (size_t i = 0; i < chs_string_list_get_count(names); i++)
        if (!chs_string_list_contains(&stream->layout.columns, chs_string_list_get(names, i)))
            return chs_fail(
                error, CHSINK_ERR_CONFIG,
                "sink.column-types names %s, but the records for %s have no such column.",
                chs_string_list_get(names, i), stream->table->qualified_name);
    return CHSINK_OK;
}

/* sink.column-types takes precedence over the saved types, and those over the table's. */
static chsink_status select_types(const chsink_stream *stream, const chs_schema *schema,
                                  chs_string_list *types, chsink_error *error) {
    chs_string_list_free(types);
    chs_column_types declared = {0};
    chsink_status status = parse_declared_types(stream, &declared, error);
    if (status == CHSINK_OK) status = check_declared_names(stream, &declared.names, error);
    for (size_t i = 0;
         status == CHSINK_OK && i < chs_string_list_get_count(&stream->layout.columns); i++) {
        const char *name = chs_string_list_get(&stream->layout.columns, i);
        const char *type = chs_column_types_find(&declared, name);
        if (type == NULL)
            status = select_type(stream, chs_schema_find_column(schema, name), &type, error);
        if (status == CHSINK_OK) chs_string_list_add(types, type);
    }
    chs_column_types_free(&declared);
    return status == CHSINK_OK ? chs_string_list_get_status(types, error) : status;
}

static chsink_status update_text(chsink_stream *stream, const chs_schema *schema,
                                 chs_string_list *types, chsink_error *error) {
    if (types != NULL) CHS_TRY(select_types(stream, schema, types, error));
    CHS_TRY(format_layout(&stream->layout.columns, NULL, &stream->layout.columns_text, error));
    return format_layout(&stream->layout.columns, types, &stream->layout.text, error);
}

chsink_status chs_layout_resolve(chsink_stream *stream, const chs_schema *schema,
                                 chs_string_list *types, chsink_error *error) {
    chsink_layout_callback callback = stream->writer->layout_callback;
    CHS_TRY(update_text(stream, schema, types, error));
    if (callback == NULL) return CHSINK_OK;
    chs_buffer agreed = {0};
    chs_error_set(error, CHSINK_ERR_IO, "The layout callback failed.");
    chsink_status status =
        callback(stream->runtime->host.context, stream->table->database, stream->table->name,
                 chsink_stream_get_layout(stream), chs_receive_into_buffer, &agreed,
                 &stream->layout.is_from_other_deployment, error);
    const char *text = chs_buffer_get_string(&agreed);
    if (status == CHSINK_OK) status = chs_buffer_get_status(&agreed, error);
    if (status == CHSINK_OK && *text != '\0') status = chs_layout_open(stream, text, schema, error);
    chs_buffer_free(&agreed);
    if (status != CHSINK_OK) return error->status = status;
    return update_text(stream, schema, types, error);
}

chsink_status chs_layout_resolve_typed(chsink_stream *stream, chsink_error *error) {
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    chsink_status status = chs_layout_resolve(stream, schema, NULL, error);
    chs_schema_release(schema);
    return status;
}

const char *chsink_stream_columns(const chsink_stream *stream) {
    return stream->layout.columns_text.size > 0 ? (const char *)stream->layout.columns_text.data
                                                : "";
}

const char *chsink_stream_get_layout(const chsink_stream *stream) {
    return stream->layout.text.size > 0 ? (const char *)stream->layout.text.data : "";
}
