/*
 * Fuzzes dead-letter parsing. Every input must be either rejected or restored. A restored row can
 * be appended to a column and encoded again, and every record survives a round trip through a JSON
 * Lines file.
 *
 * The first byte selects the table and the second holds the mode flags. The rest is a whole line,
 * or else a record, a line feed and its metadata.
 */
#include "format/native/append.h"
#include "text_table.h"
#include "types/values/json.h"
#include "write/dead_letter/row_codec.h"
#include "write/dead_letter/serialization.h"
#include "write/dead_letter/stored_dead_letter.h"

enum { WHOLE_LINE = 1, FROM_JAVA = 2, ALLOWS_INEXACT = 4, ONE_VALUE = 8 };

/* With ONE_VALUE, the two parts are only the value of the field "a" and its annotation. */
static chsink_status load_record_and_metadata(chsink_bytes input, uint8_t mode,
                                              chsink_stored_dead_letter **dead_letter) {
    const char *text = input.data;
    const char *line_feed = memchr(text, '\n', input.size);
    size_t record_size = line_feed != NULL ? (size_t)(line_feed - text) : input.size;
    bool is_one_value = mode & ONE_VALUE;
    chs_buffer record = {0};
    chs_buffer metadata = {0};
    chs_buffer_append_string(&record, is_one_value ? "{\"a\":" : "");
    chs_buffer_append(&record, text, record_size);
    chs_buffer_append_string(&record, is_one_value ? "}" : "");
    if (line_feed != NULL) {
        chs_buffer_append_string(&metadata, is_one_value ? "{\"types\":{\"a\":" : "");
        chs_buffer_append(&metadata, line_feed + 1, input.size - record_size - 1);
        chs_buffer_append_string(&metadata, is_one_value ? "}}" : "");
    }
    chsink_dead_letter fields = {.id = "1",
                                 .database = "d",
                                 .table = "t",
                                 .format = "JSONEachRow",
                                 .columns = "",
                                 .record = chs_buffer_get_bytes(&record),
                                 .error_message = mode & FROM_JAVA ? "d.t: field a" : "",
                                 .typed = true};
    chsink_error error;
    chsink_status status =
        chsink_load_dead_letter(&fields, chs_buffer_get_bytes(&metadata), dead_letter, &error);
    chs_buffer_free(&record);
    chs_buffer_free(&metadata);
    return status;
}

static void require_record_round_trip(const chsink_dead_letter *fields) {
    chs_buffer line = {0};
    chs_dead_letter_write_line(&line, fields);
    chsink_stored_dead_letter *copy = NULL;
    chsink_error error;
    /* The message of a parsed line may end in text that parses as malformed metadata. */
    if (chsink_parse_dead_letter(chs_buffer_get_bytes(&line), &copy, &error) == CHSINK_OK)
        REQUIRE(copy->fields.record.size == fields->record.size &&
                memcmp(copy->fields.record.data, fields->record.data, fields->record.size) == 0);
    else
        REQUIRE(strstr(fields->error_message, "replay_metadata") != NULL);
    chsink_stored_dead_letter_free(copy);
    chs_buffer_free(&line);
}

static void encode_and_append_row(const chsink_value *row, const chs_schema *schema) {
    chs_row_writer writer = {0};
    chs_row_writer_write_row(&writer, row);
    REQUIRE(chs_json_is_object(chs_buffer_get_bytes(&writer.annotations)));
    chs_row_writer_free(&writer);
    const chs_type *type = chs_schema_get_column(schema, 0)->type;
    if (type == NULL || row->as.items.count == 0) return;
    chs_column column;
    chs_append_context append = {.rules = *chs_schema_get_rules(schema),
                                 .remaining_bytes = 1 << 20};
    REQUIRE(chs_column_init(&column, type));
    (void)chs_column_append(&column, row->as.items.values, &append);
    chs_column_free(&column);
    chs_append_context_free(&append);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    uint8_t mode = data[1];
    chsink_bytes input = {data + 2, size - 2};
    chsink_stored_dead_letter *dead_letter = NULL;
    chsink_error error;
    if ((mode & WHOLE_LINE ? chsink_parse_dead_letter(input, &dead_letter, &error)
                           : load_record_and_metadata(input, mode, &dead_letter)) != CHSINK_OK)
        return 0;
    require_record_round_trip(&dead_letter->fields);
    const chs_stored_dead_letter *stored = (const chs_stored_dead_letter *)dead_letter;
    (void)chs_dead_letter_check_raw_record(stored, &error);
    chs_schema *schema = create_fuzz_schema(data[0]);
    chs_arena arena = {0};
    chsink_value row;
    if (chs_dead_letter_restore_row(stored, schema, mode & ALLOWS_INEXACT, &arena, &row, &error) ==
        CHSINK_OK)
        encode_and_append_row(&row, schema);
    chs_arena_free(&arena);
    chs_schema_release(schema);
    chsink_stored_dead_letter_free(dead_letter);
    return 0;
}
