/* Loads one file: reads its preamble, and then writes its records to the session's stream. */
#pragma once

#include "common/input.h"
#include "common/session.h"
#include "insert/file_format.h"
#include "insert/line_map.h"
#include "insert/load_progress.h"
#include "insert/parquet_file.h"
#include "insert/record_extender.h"

typedef struct file_loader {
    cli_session *session;
    const chsink_result *table_columns; /* from chsink_describe */
    bool validates_utf8;
    bool is_first_file;

    const char *path;
    input_reader *input;
    parquet_file *parquet; /* if set, `input` gets its slices in turn */
    int64_t slice_row_count;
    record_extender *extender; /* NULL unless text records get values from the path */
    file_format format;
    size_t max_record_bytes;
    line_map lines;
    bool is_in_json_array;    /* the closing ] has not been read yet */
    uint64_t first_record;    /* the stream position of the file's first record */
    bool has_single_column;   /* a blank line could then be a row */
    bool lacks_header;        /* the first line was tested and is not a header */
    size_t first_field_count; /* of the first line */
    char candidate_delimiter; /* found in the first line instead of format.delimiter, or 0 */

    batch_journal journal;
    bool is_journal_trusted; /* see rerun_open_journal */
    load_progress *progress; /* NULL while the preamble is read */
} file_loader;

/* Detects the format, and opens the input. `copy` is as for input_open_copy. */
exit_code loader_open_input(file_loader *loader, const char *path, int copy);
void loader_free(file_loader *loader);

/* Skips the bytes before the first record, and opens the stream for the header's columns. */
exit_code loader_read_preamble(file_loader *loader);
/* Writes the records, and waits until they are stored. */
exit_code loader_write_records(file_loader *loader);

/* Three steps of loader_read_preamble. The first two need no stream. */
exit_code loader_skip_to_first_record(file_loader *loader);
/* Rejects CR line ends, and sets `candidate_delimiter`. */
exit_code loader_check_first_line(file_loader *loader, const char *line, size_t size);
exit_code loader_apply_path_values(file_loader *loader);

/* Waits for more input while polling the sink. Drops a record that exceeds `max_record_bytes`. */
exit_code loader_read_more(file_loader *loader);
/* Consumes `size` bytes that are not written as records. */
void loader_skip_bytes(file_loader *loader, size_t size);
/* Prints an error about `line`, or about the whole file if that is 0. Returns EXIT_BAD_INPUT. */
exit_code loader_report_error(const file_loader *loader, uint64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

exit_code loader_reject_oversized_record(const file_loader *loader, uint64_t line);

/* Like strspn, for `size` bytes of `text`. */
size_t measure_span(const char *text, size_t size, const char *bytes);

#define WHITESPACE " \t\r\n"

/* Replay matches the start of this message in stored dead letters. */
#define NOT_UTF8_MESSAGE                                                                           \
    "The text is not UTF-8. Name its encoding, as in --encoding WINDOWS-1252, or pass "            \
    "--encoding binary to store its bytes."
