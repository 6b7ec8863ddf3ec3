/* chsink insert: sets the default options, and loads each file in turn. */
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "insert/create_table.h"
#include "insert/input_paths.h"
#include "insert/load.h"
#include "insert/overwrite.h"
#include "insert/rerun.h"

/* A row group cannot be divided, so a large one raises the default limits. */
static void fit_limits_to_slices(cli_arguments *arguments, size_t min_slice_size) {
    enum { MEGABYTE = 1 << 20, MAX_BATCH_MEGABYTES = 1024 };
    size_t megabytes = min_slice_size / MEGABYTE + 1;
    if (megabytes <= 256 || megabytes > MAX_BATCH_MEGABYTES) return;
    char *batch_size = format_string("%zumb", megabytes);
    char *memory_size = format_string("%zumb", 4 * megabytes + 8);
    arguments_set_default(arguments, "sink.buffer-flush.max-bytes", batch_size);
    arguments_set_default(arguments, "sink.memory.max-bytes", memory_size);
    free(batch_size);
    free(memory_size);
}

/* Detects all formats first, so that an unknown one is not reported after half of a load. */
static exit_code set_default_options(cli_arguments *arguments, cli_session *session) {
    size_t document_count = 0;
    bool has_text_format = false;
    size_t min_slice_size = 0;
    for (size_t i = 0; i < arguments->path_count; i++) {
        const char *path = arguments->paths[i];
        file_format format;
        TRY(file_format_detect(arguments, path, &format));
        if (format.delimiter == '\t')
            arguments_set_default(arguments, "clickhouse.server.input_format_tsv_crlf_end_of_line",
                                  "1");
        parquet_file *parquet = parquet_file_open(path, &format);
        if (parquet != NULL && parquet_file_get_min_slice_size(parquet) > min_slice_size)
            min_slice_size = parquet_file_get_min_slice_size(parquet);
        parquet_file_close(parquet);
        document_count += file_format_is_document(&format);
        /* The library splits JSON documents into rows. */
        has_text_format |= file_format_is_text(&format);
    }
    fit_limits_to_slices(arguments, min_slice_size);
    if (document_count > 0) session->unit = "record";
    if (document_count == arguments->path_count) {
        if (!has_text_format) session->unit = "document";
        arguments_set_default(arguments, "sink.buffer-flush.max-bytes", "256mb");
    }
    /* The command has the process to itself, so it uses large batches that need few merges. */
    arguments_set_default(arguments, "sink.buffer-flush.max-bytes", "128mb");
    bool has_few_cores = sysconf(_SC_NPROCESSORS_ONLN) <= 2;
    arguments_set_default(arguments, "sink.max-in-flight-requests", has_few_cores ? "2" : "3");
    arguments_set_default(arguments, "sink.memory.max-bytes", "1400mb");
    return EXIT_OK;
}

/* Whether `url` names exactly one server, and that is on this host. */
static bool is_loopback_url(const char *url) {
    if (url == NULL || strchr(url, ',') != NULL) return false;
    CURLU *parsed_url = check_allocation(curl_url());
    char *host = NULL;
    bool is_loopback = curl_url_set(parsed_url, CURLUPART_URL, url, 0) == CURLUE_OK &&
                       curl_url_get(parsed_url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                       (strcmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0 ||
                        strcmp(host, "[::1]") == 0);
    curl_free(host);
    curl_url_cleanup(parsed_url);
    return is_loopback;
}

static exit_code load_file(file_loader *loader, size_t index, int copy, rerun_state *rerun,
                           chsink_result **table_columns) {
    cli_session *session = loader->session;
    TRY(loader_open_input(loader, session->arguments->paths[index], copy));
    TRY(session_set_target(session, (stream_target){.format = loader->format.name}));
    chsink_error error;
    if (*table_columns == NULL)
        TRY(report_status(chsink_describe(session->sink, NULL, table_columns, &error), &error));
    loader->table_columns = *table_columns;
    size_t remaining_rows = 0;
    chsink_stream_room(session->stream, &remaining_rows, &loader->max_record_bytes);
    TRY(loader_read_preamble(loader));
    /* A failed overwrite stores nothing, so there is nothing to resume. */
    if (!is_overwrite_requested(session->arguments))
        TRY(rerun_open_journal(rerun, session, index, &loader->journal,
                               &loader->is_journal_trusted));
    TRY(load_progress_new(session, &loader->journal, &loader->progress));
    return loader_write_records(loader);
}

static exit_code load_files(cli_session *session, const int *copies) {
    const cli_arguments *arguments = session->arguments;
    chsink_result *table_columns = NULL;
    rerun_state rerun = {0};
    exit_code result = EXIT_OK;
    for (size_t i = 0; i < arguments->path_count && result == EXIT_OK && !is_interrupted(); i++) {
        file_loader loader = {.session = session, .is_first_file = i == 0};
        result = load_file(&loader, i, copies[i], &rerun, &table_columns);
        session_wait_for_batches(session, result);
        loader_free(&loader);
    }
    chsink_result_free(table_columns);
    result = session_finish(session, result);
    rerun_finish(&rerun, arguments, result == EXIT_OK);
    return result;
}

static exit_code run_steps(cli_arguments *arguments, cli_session *session, int *copies) {
    if (arguments->should_create_table) TRY(create_table_from_input(arguments, copies));
    if (arguments->is_dry_run) return EXIT_OK;
    if (!is_overwrite_requested(arguments)) return load_files(session, copies);
    TRY(overwrite_begin(arguments));
    return overwrite_finish(arguments, load_files(session, copies));
}

exit_code run_insert(cli_arguments *arguments) {
    cli_session session = {.arguments = arguments, .unit = "row"};
    if (arguments_get_option(arguments, "table") == NULL)
        return log_error(EXIT_USAGE, "--table is required.");
    if (arguments->is_dry_run && !arguments->should_create_table)
        return log_error(EXIT_USAGE, "--dry-run requires --create-table.");
    TRY(expand_input_paths(arguments));
    TRY(set_default_options(arguments, &session));
    /* Over loopback, compression saves no bandwidth and takes a quarter of the time. */
    if (is_loopback_url(arguments_get_option(arguments, "url")))
        arguments_set_default(arguments, "sink.compression", "none");
    install_interrupt_handlers();
    size_t path_count = arguments->path_count;
    int *copies = check_allocation(calloc(path_count, sizeof *copies));
    for (size_t i = 0; i < path_count; i++) copies[i] = -1;
    exit_code result = run_steps(arguments, &session, copies);
    for (size_t i = 0; i < path_count; i++)
        if (copies[i] >= 0) close(copies[i]);
    free(copies);
    return result;
}
