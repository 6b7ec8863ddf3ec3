#include "insert/load.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "insert/record_scanner.h"

enum { MAX_RECORDS_PER_WRITE = 4096, MAX_READ_TIMEOUT_MS = 1000 };

size_t measure_span(const char *text, size_t size, const char *bytes) {
    size_t span = 0;
    while (span < size && text[span] != '\0' && strchr(bytes, text[span]) != NULL) span++;
    return span;
}

exit_code loader_open_input(file_loader *loader, const char *path, int copy) {
    const char *encoding = loader->session->arguments->encoding;
    loader->path = path;
    TRY(file_format_detect(loader->session->arguments, path, &loader->format));
    bool needs_conversion = file_format_is_text(&loader->format) && encoding != NULL &&
                            strcasecmp(encoding, "binary") != 0;
    loader->validates_utf8 = file_format_is_text(&loader->format) && encoding == NULL;
    loader->parquet = parquet_file_open(path, &loader->format);
    return input_open_copy(path, copy, needs_conversion ? encoding : NULL, &loader->input);
}

void loader_free(file_loader *loader) {
    load_progress_free(loader->progress);
    journal_close(&loader->journal);
    record_extender_free(loader->extender);
    parquet_file_close(loader->parquet);
    input_close(loader->input);
    line_map_free(&loader->lines);
}

exit_code loader_report_error(const file_loader *loader, uint64_t line, const char *format, ...) {
    char message[sizeof(chsink_error) + 256];
    va_list format_arguments;
    va_start(format_arguments, format);
    (void)vsnprintf(message, sizeof message, format, format_arguments);
    va_end(format_arguments);
    if (line == 0)
        return log_error(EXIT_BAD_INPUT, "%s: %s", input_get_name(loader->input), message);
    return log_error(EXIT_BAD_INPUT, "%s:%" PRIu64 ": %s", input_get_name(loader->input), line,
                     message);
}

static void log_first_line_hint(const file_loader *loader) {
    if (loader->candidate_delimiter == '\t')
        log_message("The first line has tabs. If they separate the fields, pass --format TSV.");
    else if (loader->candidate_delimiter != 0)
        log_message("If '%c' separates the fields, pass --format CSV --delimiter '%c'.",
                    loader->candidate_delimiter, loader->candidate_delimiter);
    else
        log_message("If that line is a title, or a header with other names, pass --skip-lines.");
}

/* Reports a failure with the line or record number of the bad row, if there is one. */
static exit_code report_write_status(const file_loader *loader, chsink_status status,
                                     const chsink_error *error) {
    if (status == CHSINK_OK) return EXIT_OK;
    if (error->record == 0 && status != CHSINK_ERR_BAD_ROW) return report_status(status, error);
    uint64_t line = file_format_is_text(&loader->format)
                        ? line_map_find_line(&loader->lines, error->record)
                        : 0;
    if (line == 0 && error->record >= loader->first_record)
        loader_report_error(loader, 0, "%s %" PRIu64 ": %s",
                            loader->parquet != NULL ? "slice" : "record",
                            error->record - loader->first_record + 1, error->message);
    else
        loader_report_error(loader, line, "%s", error->message);
    if (loader->lacks_header && error->record == loader->first_record) log_first_line_hint(loader);
    return EXIT_BAD_INPUT;
}

static exit_code read_input(file_loader *loader) {
    chsink_error error;
    int64_t next_poll_ms = -1;
    TRY(report_write_status(loader, chsink_poll(loader->session->sink, &next_poll_ms, &error),
                            &error));
    session_print_progress(loader->session);
    return input_read(loader->input, next_poll_ms < 0 || next_poll_ms > MAX_READ_TIMEOUT_MS
                                         ? MAX_READ_TIMEOUT_MS
                                         : (int)next_poll_ms);
}

static exit_code seal_batch(file_loader *loader) {
    chsink_error error;
    TRY(report_write_status(loader, chsink_stream_seal(loader->session->stream, &error), &error));
    if (loader->progress != NULL) load_progress_skip_bytes(loader->progress, 0);
    return EXIT_OK;
}

exit_code loader_reject_oversized_record(const file_loader *loader, uint64_t line) {
    return loader_report_error(
        loader, file_format_is_text(&loader->format) ? line : 0,
        "A record is longer than %zu bytes. %saise sink.buffer-flush.max-bytes, "
        "and sink.memory.max-bytes to four times as much.",
        loader->max_record_bytes,
        file_format_is_text(&loader->format) ? "Check for an unterminated quote or bracket, or r"
                                             : "R");
}

/*
 * A dead letter cannot contain an oversized record. It can only refer to its line, which requires
 * an input that can be read again.
 */
static bool can_drop_oversized_record(const file_loader *loader) {
    const char *policy = arguments_get_option(loader->session->arguments, "sink.on-error");
    return policy != NULL &&
           (strcasecmp(policy, "skip") == 0 ||
            (strcasecmp(policy, "dead-letter") == 0 && input_is_regular_file(loader->input)));
}

static exit_code drop_oversized_record(file_loader *loader) {
    uint64_t line = loader->lines.next_line;
    record_scanner scanner = record_scanner_create(&loader->format);
    if (scanner.state == SCAN_UNSUPPORTED || !can_drop_oversized_record(loader))
        return loader_reject_oversized_record(loader, line);
    TRY(seal_batch(loader));
    uint64_t total_size = 0;
    while (!is_interrupted()) {
        input_window window = input_peek(loader->input);
        size_t size = record_scanner_consume(&scanner, window.data, window.size);
        if (scanner.state == SCAN_MULTILINE) return loader_reject_oversized_record(loader, line);
        total_size += size;
        loader_skip_bytes(loader, size);
        if (loader->progress != NULL) load_progress_skip_bytes(loader->progress, size);
        if (scanner.state == SCAN_ENDED || window.is_last) break;
        TRY(read_input(loader));
    }
    if (is_interrupted()) return EXIT_OK;
    char *reason =
        format_string("The record at %s:%" PRIu64 " has %" PRIu64 " bytes, more than the %zu "
                      "of sink.buffer-flush.max-bytes. Load it from that input.",
                      input_get_name(loader->input), line, total_size, loader->max_record_bytes);
    chsink_error error;
    loader->session->record_count++;
    chsink_status status =
        chsink_write_bad_row(loader->session->stream, (chsink_bytes){"", 0}, reason, &error);
    free(reason);
    /* Flush now, because reading the header may reopen the sink. */
    if (status == CHSINK_OK && loader->progress == NULL)
        status = session_flush(loader->session, &error);
    loader_skip_bytes(loader, 0);
    return report_write_status(loader, status, &error);
}

exit_code loader_read_more(file_loader *loader) {
    bool is_oversized = input_peek(loader->input).size > loader->max_record_bytes;
    return is_oversized ? drop_oversized_record(loader) : read_input(loader);
}

void loader_skip_bytes(file_loader *loader, size_t size) {
    line_map_skip_text(&loader->lines, loader->session->record_count + 1,
                       input_peek(loader->input).data, size);
    input_consume(loader->input, size);
}

static exit_code write_record_range(file_loader *loader, const char *data, const int32_t *offsets,
                                    size_t count) {
    if (count == 0) return EXIT_OK;
    cli_session *session = loader->session;
    if (file_format_is_text(&loader->format))
        line_map_add_records(&loader->lines, session->record_count + 1, data, offsets, count);
    load_progress_begin_write(loader->progress, session->record_count + 1, data, offsets, count);
    session->record_count += count;
    session->declared_record_count += loader->parquet != NULL;
    session->declared_row_count += loader->slice_row_count;
    record_extender_apply(loader->extender, &data, &offsets, count);
    chsink_error error;
    chsink_status status = chsink_write_raw(session->stream, data, offsets, count, &error);
    load_progress_end_write(loader->progress);
    return report_write_status(loader, status, &error);
}

/* Spreadsheets export a blank row as bare delimiters, but so do programs for a row of NULLs. */
static bool is_empty_row(const file_loader *loader, const char *record, size_t size) {
    const char empty_row_bytes[] = {loader->format.delimiter, ' ', '\r', '\n', '\0'};
    return (*record == *empty_row_bytes || loader->has_single_column) && *empty_row_bytes != 0 &&
           loader->session->arguments->empty_rows != EMPTY_ROWS_KEEP &&
           measure_span(record, size, empty_row_bytes) == size;
}

/* In TSKV and LineAsString, the CR of a CR LF would be stored as data. */
static bool needs_cr_removal(const file_loader *loader, const char *record, size_t size) {
    chsink_syntax syntax = loader->format.syntax;
    return (syntax == CHSINK_SYNTAX_TSKV || syntax == CHSINK_SYNTAX_LINES) && size >= 2 &&
           memcmp(record + size - 2, "\r\n", 2) == 0;
}

/* Rejects, skips or trims a record that cannot be written unchanged. */
static exit_code write_special_record(file_loader *loader, const char *record, size_t size,
                                      bool is_utf8) {
    cli_session *session = loader->session;
    const char *rejection_reason = NULL;
    if (!is_utf8)
        rejection_reason = NOT_UTF8_MESSAGE;
    else if (is_empty_row(loader, record, size) &&
             loader->session->arguments->empty_rows == EMPTY_ROWS_REJECT)
        rejection_reason = "The line has no values. Pass --empty-rows skip to skip such lines, or "
                           "--empty-rows keep to store them as rows.";
    chsink_error error;
    chsink_status status = CHSINK_OK;
    const int32_t offsets[] = {0, (int32_t)size};
    load_progress_begin_write(loader->progress, session->record_count + 1, record, offsets, 1);
    const char *data = record;
    const int32_t *data_offsets = offsets;
    record_extender_apply(loader->extender, &data, &data_offsets, 1);
    if (rejection_reason != NULL) {
        session->record_count++;
        status =
            chsink_write_bad_row(session->stream, (chsink_bytes){data, (size_t)data_offsets[1]},
                                 rejection_reason, &error);
    } else if (needs_cr_removal(loader, record, size)) {
        session->record_count++;
        status =
            chsink_write_raw(session->stream, data, (int32_t[]){0, data_offsets[1] - 2}, 1, &error);
    }
    load_progress_end_write(loader->progress);
    line_map_skip_text(&loader->lines, session->record_count + 1, record, size);
    return report_write_status(loader, status, &error);
}

/*
 * Returns the offset of the first invalid UTF-8 byte at or after `start_offset`, or `size` if there
 * is none or validation is off.
 */
static size_t find_invalid_utf8(const file_loader *loader, const char *data, size_t start_offset,
                                size_t size) {
    if (!loader->validates_utf8) return size;
    return start_offset +
           chsink_measure_utf8_prefix((chsink_bytes){data + start_offset, size - start_offset});
}

static bool is_array_end(const char *record, size_t size) {
    return *record == ']' && measure_span(record + 1, size - 1, WHITESPACE) == size - 1;
}

static exit_code write_records(file_loader *loader, const char *data, const int32_t *offsets,
                               size_t count) {
    size_t total_size = (size_t)offsets[count];
    size_t invalid_utf8_offset = find_invalid_utf8(loader, data, 0, total_size);
    size_t range_start = 0;
    for (size_t i = 0; i < count; i++) {
        const char *record = data + offsets[i];
        size_t size = (size_t)(offsets[i + 1] - offsets[i]);
        bool is_utf8 = invalid_utf8_offset >= (size_t)offsets[i + 1];
        bool closes_array = loader->is_in_json_array && is_array_end(record, size);
        if (is_utf8 && !closes_array && !is_empty_row(loader, record, size) &&
            !needs_cr_removal(loader, record, size))
            continue;
        TRY(write_record_range(loader, data, offsets + range_start, i - range_start));
        TRY(write_special_record(loader, record, size, is_utf8));
        loader->is_in_json_array &= !closes_array;
        range_start = i + 1;
        if (!is_utf8)
            invalid_utf8_offset =
                find_invalid_utf8(loader, data, (size_t)offsets[range_start], total_size);
    }
    return write_record_range(loader, data, offsets + range_start, count - range_start);
}

/* Finds the complete records within `size` bytes from the offset `start` of the input window. */
static size_t split_records(const file_loader *loader, size_t start, size_t size,
                            int32_t *offsets) {
    input_window window = input_peek(loader->input);
    size_t count = chsink_split_raw(loader->session->stream,
                                    (chsink_bytes){window.data + start, window.size - start},
                                    window.is_last, offsets, MAX_RECORDS_PER_WRITE);
    while (count > 0 && (size_t)offsets[count] > size) count--;
    return count;
}

/*
 * Whether a record ends after exactly `size` bytes. If not, the last record of the earlier batch
 * has been extended since.
 */
static bool is_record_boundary(const file_loader *loader, size_t size, bool *closes_array) {
    int32_t offsets[MAX_RECORDS_PER_WRITE + 1];
    for (size_t start = 0, count = 0; start < size; start += (size_t)offsets[count]) {
        count = split_records(loader, start, size - start, offsets);
        if (count == 0) return false;
        const char *data = input_peek(loader->input).data + start;
        for (size_t i = 0; loader->is_in_json_array && i < count; i++)
            *closes_array |= is_array_end(data + offsets[i], (size_t)(offsets[i + 1] - offsets[i]));
    }
    return true;
}

static exit_code resend_batch(file_loader *loader, journal_batch batch) {
    if (loader->parquet != NULL) batch.row_count = 1; /* the library counts documents */
    chsink_error error;
    TRY(report_write_status(loader, begin_resend(loader->session, &batch, &error), &error));
    int32_t offsets[MAX_RECORDS_PER_WRITE + 1];
    for (size_t remaining_bytes = batch.input_size, count = 0; remaining_bytes > 0;
         remaining_bytes -= (size_t)offsets[count]) {
        count = split_records(loader, 0, remaining_bytes, offsets);
        TRY(write_records(loader, input_peek(loader->input).data, offsets, count));
        input_consume(loader->input, (size_t)offsets[count]);
    }
    return seal_batch(loader);
}

static exit_code skip_or_resend_batch(file_loader *loader, size_t index, bool closes_array) {
    if (!loader->is_journal_trusted)
        return log_error(EXIT_USAGE,
                         "%s: An earlier, unfinished load stored rows of this input, and the table "
                         "may have changed since. If they are still in it, pass --resume to skip "
                         "them. Pass --restart to store every row again.",
                         input_get_name(loader->input));
    TRY(seal_batch(loader));
    const journal_batch *batch = &loader->journal.batches[index];
    load_progress_accept_batch(loader->progress, batch);
    if (batch->status != BATCH_DONE) return resend_batch(loader, *batch);
    loader_skip_bytes(loader, batch->input_size);
    loader->is_in_json_array &= !closes_array;
    return EXIT_OK;
}

/* Skips or resends the batch of an earlier run that starts at the next record, if one does. */
static exit_code match_earlier_batch(file_loader *loader) {
    for (size_t cursor = 0; !is_interrupted();) {
        input_window window = input_peek(loader->input);
        bool needs_input = false;
        const journal_batch *batch =
            load_progress_find_batch(loader->progress, window, &cursor, &needs_input);
        bool closes_array = false;
        if (needs_input) {
            TRY(read_input(loader));
        } else if (batch == NULL) {
            batch = load_progress_reject_position(loader->progress, window);
            if (batch == NULL || loader->session->arguments->rerun_mode == RERUN_RESUME) break;
            return loader_report_error(
                loader, file_format_is_text(&loader->format) ? loader->lines.next_line : 0,
                "An earlier, unfinished load stored the %zu rows from here, and "
                "some have changed since. Pass --resume to store these again, or "
                "--restart to store every row again.",
                batch->row_count);
        } else if (is_record_boundary(loader, batch->input_size, &closes_array)) {
            return skip_or_resend_batch(loader, (size_t)(batch - loader->journal.batches),
                                        closes_array);
        }
    }
    return EXIT_OK;
}

static void report_earlier_rows(const file_loader *loader) {
    bool counts_documents =
        loader->format.syntax == CHSINK_SYNTAX_DOCUMENT && loader->parquet == NULL;
    const char *unit = counts_documents ? "document" : "row";
    size_t skipped_count = load_progress_count_skipped_rows(loader->progress);
    size_t missing_count = load_progress_count_missing_rows(loader->progress);
    if (skipped_count > 0)
        log_message("%s: Skipped %zu %s%s that an earlier, unfinished load stored.",
                    input_get_name(loader->input), skipped_count, unit,
                    skipped_count == 1 ? "" : "s");
    if (missing_count > 0 && !is_interrupted())
        log_message(
            "warning: %s: An earlier, unfinished load stored %zu %ss that this input no longer "
            "has in that form. They remain in the table.",
            input_get_name(loader->input), missing_count, unit);
}

static exit_code write_remaining_input(file_loader *loader) {
    int32_t offsets[MAX_RECORDS_PER_WRITE + 1];
    while (!is_interrupted()) {
        input_window window = input_peek(loader->input);
        size_t count = split_records(loader, 0, window.size, offsets);
        size_t new_count =
            load_progress_count_new_records(loader->progress, window, offsets, count);
        TRY(write_records(loader, window.data, offsets, new_count));
        input_consume(loader->input, (size_t)offsets[new_count]);
        /* Bound the input range of a batch: a rerun buffers all of it, including bad records. */
        if (load_progress_get_open_size(loader->progress) / 2 > loader->max_record_bytes)
            TRY(seal_batch(loader));
        if (new_count < count) TRY(match_earlier_batch(loader));
        if (new_count < count || count == MAX_RECORDS_PER_WRITE) continue;
        if (window.is_last) break;
        TRY(loader_read_more(loader));
    }
    return EXIT_OK;
}

/* Each slice is one record, so the journal of a rerun identifies it like any other. */
static exit_code write_parquet_slices(file_loader *loader) {
    size_t min_size = parquet_file_get_min_slice_size(loader->parquet);
    if (min_size > loader->max_record_bytes)
        return loader_report_error(
            loader, 0,
            "A row group needs a batch of %zu bytes, but the limit is %zu. Write the file with "
            "smaller row groups, or raise sink.buffer-flush.max-bytes, up to 1 GiB, and "
            "sink.memory.max-bytes to four times as much.",
            min_size, loader->max_record_bytes);
    while (!is_interrupted()) {
        parquet_slice slice;
        TRY(parquet_file_read_slice(loader->parquet, loader->max_record_bytes, &slice));
        if (slice.data == NULL) break;
        loader->slice_row_count = slice.row_count;
        load_progress_set_document_rows(loader->progress, (size_t)slice.row_count);
        input_replace_window(loader->input, slice.data, slice.size);
        TRY(write_remaining_input(loader));
    }
    return EXIT_OK;
}

exit_code loader_write_records(file_loader *loader) {
    TRY(loader->parquet != NULL ? write_parquet_slices(loader) : write_remaining_input(loader));
    if (loader->is_in_json_array && !is_interrupted())
        return loader_report_error(loader, loader->lines.next_line,
                                   "The file ends before the ] of its JSON array.");
    chsink_error error;
    TRY(report_write_status(loader, session_flush(loader->session, &error), &error));
    report_earlier_rows(loader);
    return EXIT_OK;
}
