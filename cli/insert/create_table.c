#include "insert/create_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "insert/load.h"

typedef struct table_creator {
    cli_arguments *arguments;
    cli_session session; /* has a sink, but no stream */
    chsink_inference *inference;
    path_values partition_keys; /* those of the first path that every path has a value for */
} table_creator;

static exit_code open_sink(table_creator *creator) {
    chsink_close(creator->session.sink);
    creator->session.sink = NULL;
    return open_configured_sink(creator->arguments, (stream_target){0}, NULL,
                                &creator->session.sink);
}

static exit_code check_table_exists(table_creator *creator, bool *exists) {
    const char *names[] = {arguments_get_database(creator->arguments),
                           arguments_get_option(creator->arguments, "table")};
    chsink_error error;
    chsink_result *result = NULL;
    TRY(report_status(chsink_query(creator->session.sink,
                                   "SELECT 1 FROM system.tables "
                                   "WHERE database = {p0:String} AND name = {p1:String}",
                                   names, 2, &result, &error),
                      &error));
    *exists = chsink_result_rows(result) > 0;
    chsink_result_free(result);
    return EXIT_OK;
}

/* Reads the first line of a CSV file, and sets the delimiter that it suggests. */
static exit_code detect_delimiter(table_creator *creator, file_loader *loader) {
    if (loader->format.delimiter != ',' ||
        arguments_get_option(creator->arguments, CSV_DELIMITER_OPTION) != NULL)
        return EXIT_OK;
    input_window window = input_peek(loader->input);
    while (memchr(window.data, '\n', window.size) == NULL && !window.is_last && !is_interrupted()) {
        TRY(loader_read_more(loader));
        window = input_peek(loader->input);
    }
    TRY(loader_check_first_line(loader, window.data, window.size));
    if (loader->candidate_delimiter == 0) return EXIT_OK;
    arguments_set_option(creator->arguments, CSV_DELIMITER_OPTION,
                         (char[]){loader->candidate_delimiter, '\0'});
    return open_sink(creator);
}

static exit_code report_inference_error(file_loader *loader, chsink_status status,
                                        const chsink_error *error) {
    bool has_line = error->record > 0 && !file_format_is_document(&loader->format);
    loader_report_error(loader, has_line ? loader->lines.next_line : 0, "%s", error->message);
    if (has_line && loader->format.delimiter != 0)
        log_message("If a title precedes the header, pass --skip-lines. If another character "
                    "separates the fields, pass --delimiter.");
    return status == CHSINK_ERR_SCHEMA ? EXIT_BAD_INPUT : get_exit_code(status);
}

/* The load would reject the row, but a header in another encoding would already name a column. */
static exit_code check_encoding(file_loader *loader, chsink_bytes records) {
    size_t valid_size = loader->validates_utf8 ? chsink_measure_utf8_prefix(records) : records.size;
    const char *policy = arguments_get_option(loader->session->arguments, "sink.on-error");
    if (valid_size == records.size || (policy != NULL && strcmp(policy, "fail") != 0))
        return EXIT_OK;
    loader_skip_bytes(loader, valid_size);
    return loader_report_error(loader, loader->lines.next_line, NOT_UTF8_MESSAGE);
}

static exit_code infer_from_records(table_creator *creator, file_loader *loader) {
    char *format = format_string("%s%s", loader->format.name,
                                 loader->format.header_mode == HEADER_REQUIRED ? "WithNames" : "");
    exit_code result = EXIT_OK;
    for (bool is_last = false; !is_last && result == EXIT_OK;) {
        input_window window = input_peek(loader->input);
        is_last = window.is_last;
        size_t size = 0;
        chsink_error error;
        chsink_status status = chsink_inference_add_chunk(creator->inference, format,
                                                          (chsink_bytes){window.data, window.size},
                                                          is_last, &size, &error);
        /* A declared schema lets the inference skip a partial record. */
        if (loader->format.header_mode != HEADER_NONE || loader->format.delimiter == 0)
            result = check_encoding(loader, (chsink_bytes){window.data, size});
        if (result != EXIT_OK) break;
        loader_skip_bytes(loader, size);
        if (status != CHSINK_OK)
            result = report_inference_error(loader, status, &error);
        else if (is_interrupted())
            result = log_error(EXIT_INTERRUPTED, "Stopped before the table was created.");
        else if (window.size - size > loader->max_record_bytes)
            result = loader_reject_oversized_record(loader, loader->lines.next_line);
        else if (!is_last)
            result = input_read(loader->input, -1);
    }
    free(format);
    return result;
}

static exit_code infer_from_path(table_creator *creator, const char *path, bool is_first) {
    path_values values = path_values_parse(creator->arguments, path);
    path_values *keys = &creator->partition_keys;
    if (is_first) *keys = path_values_parse(creator->arguments, path);
    for (size_t i = keys->count; i-- > 0;) {
        const path_value *value = path_values_find(&values, keys->items[i].name);
        if (value == NULL || value->text == NULL || *value->text == '\0')
            path_values_remove(keys, i);
    }
    chsink_error error;
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; i < values.count && status == CHSINK_OK; i++)
        status = chsink_inference_add_constant(creator->inference, values.items[i].name,
                                               values.items[i].text, &error);
    path_values_free(&values);
    return report_status(status, &error);
}

static exit_code infer_from_file(table_creator *creator, file_loader *loader, size_t index,
                                 int *copy) {
    const char *path = creator->arguments->paths[index];
    TRY(input_copy_if_pipe(path, copy));
    TRY(loader_open_input(loader, path, *copy));
    if (loader->parquet != NULL) {
        /* The first slice has the file's schema. */
        parquet_slice slice;
        TRY(parquet_file_read_slice(loader->parquet, 0, &slice));
        input_replace_window(loader->input, slice.data, slice.size);
    }
    TRY(loader_skip_to_first_record(loader));
    chsink_error error;
    if (index == 0) {
        TRY(detect_delimiter(creator, loader));
        TRY(report_status(chsink_inference_open(creator->session.sink, &creator->inference, &error),
                          &error));
    }
    TRY(infer_from_records(creator, loader));
    return infer_from_path(creator, path, index == 0);
}

static exit_code infer_columns(table_creator *creator, int *copies, chsink_result **columns) {
    enum { MAX_RECORD_BYTES = 1 << 30 };
    exit_code result = EXIT_OK;
    for (size_t i = 0; i < creator->arguments->path_count && result == EXIT_OK; i++) {
        file_loader loader = {.session = &creator->session, .max_record_bytes = MAX_RECORD_BYTES};
        result = infer_from_file(creator, &loader, i, &copies[i]);
        loader_free(&loader);
    }
    chsink_error error;
    if (result == EXIT_OK)
        result = report_status(chsink_inference_get_columns(creator->inference, columns, &error),
                               &error);
    chsink_inference_close(creator->inference);
    return result;
}

/* Only path columns without a NULL become the partition key. */
static void set_default_partition_key(table_creator *creator, const chsink_result *columns) {
    path_values *keys = &creator->partition_keys;
    for (size_t row = 0; row < chsink_result_rows(columns); row++) {
        const path_value *key = path_values_find(keys, get_cell(columns, row, 0));
        if (key != NULL && strstr(get_cell(columns, row, 1), "Nullable(") != NULL)
            path_values_remove(keys, (size_t)(key - keys->items));
    }
    if (keys->count == 0) return;
    char *list = path_values_format(keys, false);
    arguments_set_default(creator->arguments, "table.partition-by", list);
    free(list);
}

/*
 * A key column loses its Nullable unless table.columns defines it, and the load would then store
 * each NULL as zero. The user's own definitions come last, so they take precedence.
 */
static void define_nullable_columns(cli_arguments *arguments, const chsink_result *columns) {
    text_builder list;
    text_builder_open(&list);
    const char *separator = "";
    for (size_t row = 0; row < chsink_result_rows(columns); row++) {
        if (strstr(get_cell(columns, row, 1), "Nullable(") == NULL) continue;
        (void)fputs(separator, list.stream);
        write_sql_quoted(list.stream, get_cell(columns, row, 0), '`');
        (void)fprintf(list.stream, " %s", get_cell(columns, row, 1));
        separator = ", ";
    }
    const char *definitions = arguments_get_option(arguments, "table.columns");
    if (definitions != NULL && *definitions != '\0')
        (void)fprintf(list.stream, "%s%s", separator, definitions);
    char *text = text_builder_finish(&list);
    if (*text != '\0') arguments_set_option(arguments, "table.columns", text);
    free(text);
}

static exit_code create_table(table_creator *creator, const chsink_result *columns) {
    size_t count = chsink_result_rows(columns);
    if (count == 0)
        return log_error(EXIT_BAD_INPUT, "The input has no fields to infer a table from.");
    set_default_partition_key(creator, columns);
    define_nullable_columns(creator->arguments, columns);
    TRY(open_sink(creator));
    const char **names = (const char **)check_allocation(calloc(2 * count, sizeof *names));
    for (size_t i = 0; i < count; i++) {
        names[i] = get_cell(columns, i, 0);
        names[count + i] = get_cell(columns, i, 1);
    }
    chsink *sink = creator->session.sink;
    chsink_error error;
    chsink_result *statement = NULL;
    chsink_status status = chsink_set_input_columns(sink, names, names + count, count, &error);
    free((void *)names);
    if (status == CHSINK_OK)
        status = chsink_build_ddl(sink, CHSINK_CREATE_TABLE, NULL, &statement, &error);
    if (status == CHSINK_OK) {
        printf("%s;\n", get_cell(statement, 0, 0));
        (void)fflush(stdout);
        if (!creator->arguments->is_dry_run)
            status = chsink_run_ddl(sink, CHSINK_CREATE_TABLE, NULL, &error);
    }
    chsink_result_free(statement);
    return report_status(status, &error);
}

exit_code create_table_from_input(cli_arguments *arguments, int *copies) {
    table_creator creator = {arguments, .session = {.arguments = arguments}};
    chsink_result *columns = NULL;
    bool exists = false;
    exit_code result = open_sink(&creator);
    if (result == EXIT_OK && !arguments->is_dry_run) result = check_table_exists(&creator, &exists);
    if (exists) log_message("The table exists, so it is not created.");
    if (result == EXIT_OK && !exists) result = infer_columns(&creator, copies, &columns);
    if (result == EXIT_OK && !exists) result = create_table(&creator, columns);
    chsink_result_free(columns);
    path_values_free(&creator.partition_keys);
    chsink_close(creator.session.sink);
    return result;
}
