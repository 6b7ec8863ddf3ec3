#include "write/dead_letter/serialization.h"

#include <inttypes.h>

#include "base/base64.h"
#include "base/utf8.h"
#include "types/sql.h"
#include "write/dead_letter/json_tree.h"
#include "write/dead_letter/replay_metadata.h"

/*
 * An error message may quote a binary record or be truncated inside a character, but the file must
 * be valid UTF-8.
 */
static void replace_invalid_utf8(chs_buffer *out, size_t start) {
    for (size_t offset = start; offset < out->size; offset++) {
        offset +=
            chsink_measure_utf8_prefix((chsink_bytes){out->data + offset, out->size - offset});
        if (offset < out->size) out->data[offset] = '?';
    }
}

static void write_text_field(chs_buffer *out, const char *name, chsink_bytes text) {
    chs_buffer_printf(out, ",\"%s\":", name);
    chs_json_write_string(out, text);
}

void chs_dead_letter_write_line(chs_buffer *out, const chsink_dead_letter *dead_letter) {
    size_t start = out->size;
    chsink_bytes message;
    chsink_bytes metadata;
    chs_replay_metadata_detach(dead_letter->error_message, &message, &metadata);
    /*
     * Version 2 marks a line with metadata, so that release 0.1.0 rejects it instead of ignoring
     * the metadata.
     */
    chs_buffer_printf(out, "{\"version\":%d", metadata.size > 0 ? 2 : 1);
    write_text_field(out, "id", chs_string_to_bytes(dead_letter->id));
    int64_t time_ms = dead_letter->time_ms;
    chs_buffer_append_string(out, ",\"time\":");
    (void)chs_json_write_value(
        out, &(chsink_value){CHSINK_INSTANT,
                             .as.time = {time_ms / 1000, (int32_t)(time_ms % 1000) * 1000000}});
    write_text_field(out, "database", chs_string_to_bytes(dead_letter->database));
    write_text_field(out, "table", chs_string_to_bytes(dead_letter->table));
    write_text_field(out, "format", chs_string_to_bytes(dead_letter->format));
    write_text_field(out, "columns", chs_string_to_bytes(dead_letter->columns));
    if (chs_utf8_is_valid(dead_letter->record)) {
        write_text_field(out, "record", dead_letter->record);
    } else {
        chs_buffer_append_string(out, ",\"record_base64\":\"");
        chs_base64_encode(out, dead_letter->record);
        chs_buffer_append_byte(out, '"');
    }
    chs_buffer_printf(out, ",\"error_code\":%" PRId32, dead_letter->error_code);
    write_text_field(out, "error_message", message);
    chs_buffer_printf(out, ",\"typed\":%s", dead_letter->typed ? "true" : "false");
    if (metadata.size > 0) chs_buffer_append_string(out, ",\"" CHS_REPLAY_METADATA_COLUMN "\":");
    chs_buffer_append(out, metadata.data, metadata.size);
    chs_buffer_append_string(out, "}\n");
    replace_invalid_utf8(out, start);
}

static chsink_status reject_field(const char *name, const char *expected, chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_BAD_ROW, "The line is not a dead letter: \"%s\" must be %s.",
                    name, expected);
}

static chsink_status read_record(const chsink_value *object, chs_arena *arena, chsink_bytes *record,
                                 chsink_error *error) {
    chsink_value text = chs_json_get_member(object, "record");
    if (text.kind != CHSINK_NULL) {
        *record = text.as.bytes;
        return text.kind == CHSINK_STRING ? CHSINK_OK : reject_field("record", "a string", error);
    }
    text = chs_json_get_member(object, "record_base64");
    if (text.kind == CHSINK_NULL) return reject_field("record", "a string", error);
    if (text.kind != CHSINK_STRING || !chs_base64_is_valid(text.as.bytes))
        return reject_field("record_base64", "Base64", error);
    uint8_t *bytes = chs_arena_alloc(arena, text.as.bytes.size, 1);
    if (bytes == NULL) return chs_fail_no_memory(error);
    *record = (chsink_bytes){bytes, chs_base64_decode(text.as.bytes, bytes)};
    return CHSINK_OK;
}

static chsink_status read_text_fields(const chsink_value *object, chs_arena *arena,
                                      chsink_dead_letter *dead_letter, chsink_error *error) {
    const char *const names[] = {"id", "database", "table", "format", "columns"};
    const char **fields[] = {&dead_letter->id, &dead_letter->database, &dead_letter->table,
                             &dead_letter->format, &dead_letter->columns};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        chsink_value text = chs_json_get_member(object, names[i]);
        *fields[i] = chs_json_copy_string(&text, arena);
        if (*fields[i] == NULL) return reject_field(names[i], "a string", error);
    }
    chsink_value message = chs_json_get_member(object, "error_message");
    dead_letter->error_message =
        message.kind == CHSINK_STRING ? chs_arena_copy_string(arena, message.as.bytes) : "";
    return dead_letter->error_message != NULL ? CHSINK_OK : chs_fail_no_memory(error);
}

chsink_status chs_dead_letter_read_line(chsink_bytes line, chs_arena *arena,
                                        chsink_dead_letter *dead_letter, chsink_bytes *metadata,
                                        chsink_error *error) {
    chsink_value object;
    if (!chs_json_parse_object(line, arena, &object))
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "The line is not a dead letter: it is not one JSON object in UTF-8.");
    /* A line exported from the dead-letter table has no version, and its metadata is a string. */
    chsink_value version = chs_json_get_member(&object, "version");
    if (version.kind != CHSINK_NULL && !chs_json_equals(&version, "1") &&
        !chs_json_equals(&version, "2"))
        return reject_field("version", "1 or 2", error);
    *dead_letter = (chsink_dead_letter){0};
    CHS_TRY(read_text_fields(&object, arena, dead_letter, error));
    CHS_TRY(read_record(&object, arena, &dead_letter->record, error));

    chsink_value error_code = chs_json_get_member(&object, "error_code");
    if (!chs_json_decode(&error_code, arena)) return chs_fail_no_memory(error);
    if (error_code.kind != CHSINK_UINT && error_code.kind != CHSINK_INT)
        return reject_field("error_code", "an integer", error);
    dead_letter->error_code = (int32_t)error_code.as.int64;
    chsink_value typed = chs_json_get_member(&object, "typed");
    dead_letter->typed = chs_json_equals(&typed, "true");
    if (!dead_letter->typed && typed.kind != CHSINK_NULL && !chs_json_equals(&typed, "false"))
        return reject_field("typed", "true or false", error);
    chsink_value json = chs_json_get_member(&object, CHS_REPLAY_METADATA_COLUMN);
    *metadata = json.kind != CHSINK_NULL ? json.as.bytes : (chsink_bytes){0};
    return CHSINK_OK;
}

static const struct {
    const char *name;
    const char *type;
} REQUIRED_COLUMNS[] = {{"id", "String"},
                        {"time", "DateTime64(3, 'UTC')"},
                        {"database", "String"},
                        {"table", "String"},
                        {"format", "String"},
                        {"columns", "String"},
                        {"record", "String"},
                        {"error_code", "Int32"},
                        {"error_message", "String"},
                        {"typed", "Bool"}};
enum { REQUIRED_COLUMN_COUNT = sizeof REQUIRED_COLUMNS / sizeof *REQUIRED_COLUMNS };

void chs_dead_letter_write_ddl(chs_buffer *sql, const char *database, const char *table) {
    chs_buffer_append_string(sql, "CREATE TABLE IF NOT EXISTS ");
    chs_sql_append_table(sql, database, table);
    for (size_t i = 0; i < REQUIRED_COLUMN_COUNT; i++)
        chs_buffer_printf(sql, "%s`%s` %s", i == 0 ? " (" : ", ", REQUIRED_COLUMNS[i].name,
                          REQUIRED_COLUMNS[i].type);
    chs_buffer_append_string(sql, ", `" CHS_REPLAY_METADATA_COLUMN "` String) ENGINE = MergeTree "
                                  "ORDER BY (`time`, `id`) "
                                  "SETTINGS non_replicated_deduplication_window = 1000");
}

void chs_dead_letter_list_required_columns(chs_string_list *names) {
    for (size_t i = 0; i < REQUIRED_COLUMN_COUNT; i++)
        chs_string_list_add(names, REQUIRED_COLUMNS[i].name);
}

void chs_dead_letter_write_row(chs_buffer *out, const chsink_dead_letter *dead_letter,
                               bool has_metadata_column) {
    chs_tsv_append_field(out, chs_string_to_bytes(dead_letter->id));
    chs_buffer_printf(out, "\t%" PRId64 ".%03d", dead_letter->time_ms / 1000,
                      (int)(dead_letter->time_ms % 1000));
    chsink_bytes text_fields[] = {chs_string_to_bytes(dead_letter->database),
                                  chs_string_to_bytes(dead_letter->table),
                                  chs_string_to_bytes(dead_letter->format),
                                  chs_string_to_bytes(dead_letter->columns), dead_letter->record};
    for (size_t i = 0; i < sizeof text_fields / sizeof *text_fields; i++) {
        chs_buffer_append_byte(out, '\t');
        chs_tsv_append_field(out, text_fields[i]);
    }
    chsink_bytes message = chs_string_to_bytes(dead_letter->error_message);
    chsink_bytes metadata = {0};
    if (has_metadata_column)
        chs_replay_metadata_detach(dead_letter->error_message, &message, &metadata);
    chs_buffer_printf(out, "\t%" PRId32 "\t", dead_letter->error_code);
    chs_tsv_append_field(out, message);
    chs_buffer_printf(out, "\t%d", dead_letter->typed);
    if (has_metadata_column) {
        chs_buffer_append_byte(out, '\t');
        chs_tsv_append_field(out, metadata);
    }
    chs_buffer_append_byte(out, '\n');
}
