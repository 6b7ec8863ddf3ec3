#include "replay/dead_letter_reader.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "common/input.h"
#include "common/session.h"

static bool is_blank(chsink_bytes line) {
    const char *text = line.data;
    for (size_t i = 0; i < line.size; i++)
        if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r' && text[i] != '\n') return false;
    return true;
}

/* Editors add a byte-order mark, and concatenating files moves it to the start of any line. */
static chsink_bytes strip_byte_order_mark(const char *line, size_t size) {
    size_t mark_size = size >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return (chsink_bytes){line + mark_size, size - mark_size};
}

static exit_code read_lines(input_reader *reader, dead_letter_handler *handler, void *context) {
    for (size_t line_number = 1; !is_interrupted();) {
        input_window window = input_peek(reader);
        const char *line_feed = memchr(window.data, '\n', window.size);
        if (line_feed == NULL && !window.is_last) {
            TRY(input_read(reader, -1));
            continue;
        }
        if (window.size == 0) break;
        size_t size = line_feed != NULL ? (size_t)(line_feed - window.data) + 1 : window.size;
        chsink_bytes line = strip_byte_order_mark(window.data, size);
        if (!is_blank(line)) {
            chsink_error error;
            chsink_stored_dead_letter *dead_letter = NULL;
            chsink_status status = chsink_parse_dead_letter(line, &dead_letter, &error);
            if (status != CHSINK_OK)
                return log_error(get_exit_code(status), "%s:%zu: %s", input_get_name(reader),
                                 line_number, error.message);
            TRY(handler(context, dead_letter));
        }
        input_consume(reader, size);
        line_number++;
    }
    return EXIT_OK;
}

static exit_code read_file(const char *path, dead_letter_handler *handler, void *context) {
    input_reader *reader = NULL;
    exit_code result = input_open(path, NULL, &reader);
    if (result == EXIT_OK) result = read_lines(reader, handler, context);
    input_close(reader);
    return result;
}

static int is_dead_letter_file(const struct dirent *entry) {
    const char *extension = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && extension != NULL && strcmp(extension, ".jsonl") == 0;
}

exit_code read_dead_letter_path(const char *path, dead_letter_handler *handler, void *context) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_dead_letter_file, alphasort);
    if (count < 0) return read_file(path, handler, context);
    exit_code result = EXIT_OK;
    for (int i = 0; i < count; i++) {
        char *file = format_string("%s/%s", path, entries[i]->d_name);
        if (result == EXIT_OK) result = read_file(file, handler, context);
        free(file);
        free(entries[i]);
    }
    free((void *)entries);
    return result;
}

/* clang-format off */
#define TABLE_NAME "{p0:Identifier}.{p1:Identifier}"
#define TIME_OF(parameter) "toDateTime64({" parameter ":String}, 3, 'UTC')"

/*
 * Keyset pagination: each page starts after the time (p3) and id (p4) of the previous one, and ends
 * at 1,000 rows or about 16 MB. p2 is the latest time to read.
 */
static const char PAGE_SQL[] =
    "SELECT id, database, table, format, columns, record, error_code, toString(time, 'UTC'), "
    "toUInt8(typed), error_message, COLUMNS('^replay_metadata$') FROM ("
    "SELECT *, sum(length(record)) OVER (ORDER BY time, id) - length(record) AS before FROM ("
    "SELECT * FROM " TABLE_NAME " WHERE time BETWEEN " TIME_OF("p3") " AND " TIME_OF("p2")
    " AND (time > " TIME_OF("p3") " OR id > {p4:String}) ORDER BY time, id LIMIT 1000)) "
    "WHERE before < 16000000 ORDER BY time, id";

static const char MAX_TIME_SQL[] = "SELECT toString(max(time), 'UTC') FROM " TABLE_NAME;
/* clang-format on */

/* The parameters of the queries. MAX_TIME_SQL takes the first two. */
enum {
    DATABASE_PARAMETER,
    TABLE_PARAMETER,
    MAX_TIME_PARAMETER,
    AFTER_TIME_PARAMETER,
    AFTER_ID_PARAMETER,
    PARAMETER_COUNT
};

/* The columns of PAGE_SQL. A table from release 0.1.0 lacks the last, whose cell is then empty. */
enum {
    ID_CELL,
    DATABASE_CELL,
    TABLE_CELL,
    FORMAT_CELL,
    COLUMNS_CELL,
    RECORD_CELL,
    ERROR_CODE_CELL,
    TIME_CELL,
    TYPED_CELL,
    ERROR_MESSAGE_CELL,
    METADATA_CELL
};

static exit_code read_row(const chsink_result *page, size_t row, dead_letter_handler *handler,
                          void *context) {
    chsink_dead_letter fields = {
        .id = get_cell(page, row, ID_CELL),
        .database = get_cell(page, row, DATABASE_CELL),
        .table = get_cell(page, row, TABLE_CELL),
        .format = get_cell(page, row, FORMAT_CELL),
        .columns = get_cell(page, row, COLUMNS_CELL),
        .record = chsink_result_cell(page, row, RECORD_CELL),
        .error_code = (int32_t)strtol(get_cell(page, row, ERROR_CODE_CELL), NULL, 10),
        .typed = *get_cell(page, row, TYPED_CELL) == '1',
        .error_message = get_cell(page, row, ERROR_MESSAGE_CELL)};
    chsink_error error;
    chsink_stored_dead_letter *dead_letter = NULL;
    chsink_status status = chsink_load_dead_letter(
        &fields, chsink_result_cell(page, row, METADATA_CELL), &dead_letter, &error);
    if (status == CHSINK_OK) return handler(context, dead_letter);
    return log_error(get_exit_code(status), "Dead letter %s: %s", fields.id, error.message);
}

static exit_code read_pages(chsink *sink, const char **parameters, dead_letter_handler *handler,
                            void *context) {
    chsink_error error;
    chsink_result *page = NULL;
    exit_code result = EXIT_OK;
    for (size_t row_count = 1; row_count > 0 && result == EXIT_OK && !is_interrupted();) {
        chsink_result *previous_page = page;
        page = NULL;
        result = report_status(
            chsink_query(sink, PAGE_SQL, parameters, PARAMETER_COUNT, &page, &error), &error);
        chsink_result_free(previous_page);
        row_count = result == EXIT_OK ? chsink_result_rows(page) : 0;
        for (size_t row = 0; row < row_count && result == EXIT_OK; row++) {
            parameters[AFTER_TIME_PARAMETER] = get_cell(page, row, TIME_CELL);
            parameters[AFTER_ID_PARAMETER] = get_cell(page, row, ID_CELL);
            result = read_row(page, row, handler, context);
        }
    }
    chsink_result_free(page);
    return result;
}

exit_code read_dead_letter_table(const cli_arguments *arguments, const char *name,
                                 dead_letter_handler *handler, void *context) {
    table_name source = table_name_parse(name);
    const char *parameters[PARAMETER_COUNT] = {
        [DATABASE_PARAMETER] =
            source.database != NULL ? source.database : arguments_get_database(arguments),
        [TABLE_PARAMETER] = source.table,
        [AFTER_TIME_PARAMETER] = "1970-01-01",
        [AFTER_ID_PARAMETER] = ""};
    chsink *sink = NULL;
    chsink_result *max_time = NULL;
    chsink_error error;
    exit_code result = open_configured_sink(arguments, (stream_target){0}, NULL, &sink);
    /* Dead letters that fail again may be added to the same table, and must not be read again. */
    if (result == EXIT_OK)
        result = report_status(chsink_query(sink, MAX_TIME_SQL, parameters, 2, &max_time, &error),
                               &error);
    if (result == EXIT_OK) {
        parameters[MAX_TIME_PARAMETER] = get_cell(max_time, 0, 0);
        result = read_pages(sink, parameters, handler, context);
    }
    chsink_result_free(max_time);
    chsink_close(sink);
    table_name_free(&source);
    return result;
}
