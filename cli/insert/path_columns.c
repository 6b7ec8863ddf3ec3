/* Makes a loader fill columns from the name=value directories of its file's path. */
#include <stdlib.h>

#include "insert/load.h"

static void remove_nulls(path_values *values) {
    for (size_t i = values->count; i-- > 0;)
        if (values->items[i].text == NULL) path_values_remove(values, i);
}

/*
 * Writes the columns of the file's own fields to `list`, each after a comma, and removes their
 * values. A file without names has the table's columns: all, or all but those of the path.
 */
static exit_code list_file_columns(const file_loader *loader, path_values *values, FILE *list) {
    const char *stream_columns = chsink_stream_columns(loader->session->stream);
    chsink_error error;
    chsink_result *names = NULL;
    TRY(report_status(chsink_parse_names(stream_columns, ',', &names, &error), &error));
    bool omits_path_columns =
        loader->lacks_header && loader->first_field_count < chsink_result_rows(names) &&
        arguments_get_option(loader->session->arguments, "sink.columns") == NULL;
    for (size_t row = 0; row < chsink_result_rows(names); row++) {
        const char *name = get_cell(names, row, 0);
        const path_value *value = path_values_find(values, name);
        if (value != NULL && omits_path_columns) continue;
        if (value != NULL) path_values_remove(values, (size_t)(value - values->items));
        (void)fputc(',', list);
        write_sql_quoted(list, name, '`');
    }
    chsink_result_free(names);
    return EXIT_OK;
}

static exit_code prepend_columns(file_loader *loader, path_values *values) {
    text_builder list;
    text_builder_open(&list);
    exit_code result = list_file_columns(loader, values, list.stream);
    char *file_columns = text_builder_finish(&list);
    remove_nulls(values);
    char *path_columns = path_values_format(values, false);
    char *columns = format_string("%s%s", path_columns, file_columns);
    stream_target target = {.format = loader->format.name,
                            .columns = columns + (*columns == ','),
                            .delimiter = loader->format.syntax == CHSINK_SYNTAX_CSV
                                             ? (char[]){loader->format.delimiter, '\0'}
                                             : NULL};
    if (result == EXIT_OK) result = session_set_target(loader->session, target);
    free(columns);
    free(path_columns);
    free(file_columns);
    return result;
}

static exit_code set_constant_columns(file_loader *loader, const path_values *values) {
    char *constants = path_values_format(values, true);
    exit_code result = session_set_target(
        loader->session, (stream_target){.format = loader->format.name, .constants = constants});
    free(constants);
    return result;
}

static exit_code apply_values(file_loader *loader, path_values *values) {
    const file_format *format = &loader->format;
    if (format->header_mode != HEADER_NONE) TRY(prepend_columns(loader, values));
    remove_nulls(values);
    if (values->count == 0) return EXIT_OK;
    if (record_extender_supports(format)) {
        loader->extender = record_extender_new(format, values, loader->has_single_column);
        return EXIT_OK;
    }
    /* Positional records without sink.columns have a field for each column. */
    bool is_positional = *chsink_stream_columns(loader->session->stream) != '\0';
    if (is_positional && arguments_get_option(loader->session->arguments, "sink.columns") == NULL)
        return EXIT_OK;
    if (format->syntax == CHSINK_SYNTAX_DOCUMENT) return set_constant_columns(loader, values);
    return log_error(EXIT_USAGE,
                     "%s: The value of %s in the path cannot be added to %s records. If they have "
                     "that field, pass --ignore-path-values.",
                     input_get_name(loader->input), values->items[0].name, format->name);
}

exit_code loader_apply_path_values(file_loader *loader) {
    path_values values = path_values_parse(loader->session->arguments, loader->path);
    path_values_match_columns(&values, loader->table_columns, loader->is_first_file);
    exit_code result = values.count > 0 ? apply_values(loader, &values) : EXIT_OK;
    path_values_free(&values);
    return result;
}
