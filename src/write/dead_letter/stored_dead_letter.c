#include "write/dead_letter/stored_dead_letter.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "types/name_matching.h"
#include "write/dead_letter/format_1.h"
#include "write/dead_letter/json_tree.h"
#include "write/dead_letter/replay_metadata.h"
#include "write/dead_letter/row_codec.h"
#include "write/dead_letter/serialization.h"

static chsink_status reject_metadata(const char *problem, chsink_error *error) {
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "The dead letter's " CHS_REPLAY_METADATA_COLUMN " %s.", problem);
}

static chsink_status read_options(chs_stored_dead_letter *stored, chsink_value object,
                                  chsink_error *error) {
    chs_arena *arena = &stored->arena;
    if (!chs_json_split(&object, arena)) return chs_fail_no_memory(error);
    if (object.kind != CHSINK_MAP && object.kind != CHSINK_NULL)
        return reject_metadata("has \"options\" that are not an object", error);
    size_t count = object.kind == CHSINK_MAP ? 2 * object.as.items.count : 0;
    /* Three extra entries: the key and value of sink.columns, and the terminating NULL. */
    const char **options = (const char **)chs_arena_alloc(arena, count + 3, sizeof *options);
    if (options == NULL) return chs_fail_no_memory(error);
    stored->exported.options = options;
    for (size_t i = 0; i < count; i++) {
        options[i] = chs_json_copy_string(&object.as.items.values[i], arena);
        if (options[i] == NULL) return reject_metadata("has an option that is not a string", error);
        if (i % 2 == 0 && !chs_is_replay_option(options[i]))
            return chs_fail(error, CHSINK_ERR_BAD_ROW,
                            "A dead letter may not set the option %.100s.", options[i]);
    }
    const chsink_dead_letter *fields = &stored->exported.fields;
    if (fields->typed || *fields->columns == '\0') return CHSINK_OK;
    options[count] = "sink.columns";
    options[count + 1] = fields->columns;
    return CHSINK_OK;
}

static chsink_status read_metadata(chs_stored_dead_letter *stored, chsink_error *error) {
    chsink_value object = {.kind = CHSINK_NULL};
    if (stored->metadata.size > 0 &&
        !chs_json_parse_object(stored->metadata, &stored->arena, &object))
        return reject_metadata("is not a JSON object", error);
    stored->annotations = chs_json_get_member(&object, "types");
    if (!chs_json_split(&stored->annotations, &stored->arena)) return chs_fail_no_memory(error);
    if (stored->annotations.kind != CHSINK_MAP && stored->annotations.kind != CHSINK_NULL)
        return reject_metadata("has \"types\" that are not an object", error);
    chsink_value change = chs_json_get_member(&object, "change");
    stored->change_index = CHS_CHANGE_COUNT - 1;
    while (stored->change_index >= 0 &&
           !chs_json_equals(&change, chs_change_names[stored->change_index]))
        stored->change_index--;
    if (stored->change_index < 0 && change.kind != CHSINK_NULL)
        return reject_metadata("has an unknown \"change\"", error);
    chsink_value is_exact = chs_json_get_member(&object, "exact");
    stored->is_inexact = chs_json_equals(&is_exact, "false");
    return read_options(stored, chs_json_get_member(&object, "options"), error);
}

static chsink_status copy_fields(chs_stored_dead_letter *stored, const chsink_dead_letter *source,
                                 chsink_bytes metadata, chsink_error *error) {
    chs_arena *arena = &stored->arena;
    chsink_bytes message = chs_string_to_bytes(source->error_message);
    if (metadata.size == 0) chs_replay_metadata_detach(source->error_message, &message, &metadata);
    chsink_dead_letter *fields = &stored->exported.fields;
    *fields = *source;
    const char **text_fields[] = {&fields->id, &fields->database, &fields->table, &fields->format,
                                  &fields->columns};
    for (size_t i = 0; i < sizeof text_fields / sizeof *text_fields; i++) {
        *text_fields[i] = chs_arena_copy_string(arena, chs_string_to_bytes(*text_fields[i]));
        if (*text_fields[i] == NULL) return chs_fail_no_memory(error);
    }
    fields->error_message = chs_arena_copy_string(arena, message);
    fields->record.data = chs_arena_copy_string(arena, source->record);
    char *json = chs_arena_copy_string(arena, metadata);
    if (fields->error_message == NULL || fields->record.data == NULL || json == NULL)
        return chs_fail_no_memory(error);
    /* The metadata must remain a single line in case the dead letter is written again. */
    for (char *cursor = json; (cursor = strpbrk(cursor, "\r\n")) != NULL;) *cursor = ' ';
    stored->metadata = (chsink_bytes){json, metadata.size};
    /*
     * Any bit in `changes` opens a changelog stream, which accepts every row kind. `resumed` is set
     * because the record already contains its version column.
     */
    stored->exported.stream =
        (chsink_stream_options){.database = fields->database,
                                .table = fields->table,
                                .format = fields->typed ? NULL : fields->format,
                                .changes = fields->typed ? 1U << CHSINK_INSERT : 0,
                                .resumed = fields->typed};
    return read_metadata(stored, error);
}

chsink_status chsink_load_dead_letter(const chsink_dead_letter *fields, chsink_bytes metadata,
                                      chsink_stored_dead_letter **dead_letter,
                                      chsink_error *error) {
    *dead_letter = NULL;
    chs_stored_dead_letter *stored = calloc(1, sizeof *stored);
    if (stored == NULL) return chs_fail_no_memory(error);
    chsink_status status = copy_fields(stored, fields, metadata, error);
    if (status == CHSINK_OK)
        *dead_letter = &stored->exported;
    else
        chsink_stored_dead_letter_free(&stored->exported);
    return status;
}

chsink_status chsink_parse_dead_letter(chsink_bytes line, chsink_stored_dead_letter **dead_letter,
                                       chsink_error *error) {
    *dead_letter = NULL;
    if (!chs_utf8_is_valid(line))
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "The line is not a dead letter: its text is not UTF-8.");
    chs_arena arena = {0};
    chsink_dead_letter fields;
    chsink_bytes metadata;
    chsink_status status = chs_dead_letter_read_line(line, &arena, &fields, &metadata, error);
    if (status == CHSINK_OK)
        status = chsink_load_dead_letter(&fields, metadata, dead_letter, error);
    chs_arena_free(&arena);
    return status;
}

void chsink_stored_dead_letter_free(chsink_stored_dead_letter *dead_letter) {
    if (dead_letter != NULL) chs_arena_free(&((chs_stored_dead_letter *)dead_letter)->arena);
    free(dead_letter);
}

/* Returns the rest of `text` after `prefix`, or NULL. */
static const char *skip_prefix(const char *text, const char *prefix) {
    return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix)
                                                                      : NULL;
}

/*
 * Returns the reason that the caller passed to chsink_write_bad_row, or "" if the sink or the
 * server rejected the row. The reason follows "database.table: " in the message. The sink's own
 * conversion errors start with "database.table.column" instead, and the id of a row from a sealed
 * batch contains a hyphen.
 */
static const char *get_caller_reason(const chsink_dead_letter *fields) {
    const char *table = skip_prefix(skip_prefix(fields->error_message, fields->database), ".");
    const char *reason = skip_prefix(skip_prefix(table, fields->table), ": ");
    bool is_from_sink = reason == NULL || fields->error_code != 0 ||
                        strchr(fields->id, '-') != NULL ||
                        skip_prefix(reason, "the row alone is larger") != NULL;
    return is_from_sink ? "" : reason;
}

bool chs_dead_letter_is_from_caller(const chs_stored_dead_letter *dead_letter) {
    return dead_letter->annotations.kind == CHSINK_NULL &&
           *get_caller_reason(&dead_letter->exported.fields) != '\0';
}

static bool has_surrogate_escape(chsink_bytes record) {
    const char *text = record.data;
    for (size_t offset = 0; offset + 6 <= record.size; offset++)
        if (memcmp(text + offset, "\\ud", 3) == 0 && strchr("89abcdef", text[offset + 3]) != NULL)
            return true;
    return false;
}

/*
 * Each condition also tests the record, so it no longer applies once the user has corrected it. The
 * matched reasons are in stored dead letters: their producers must keep that wording.
 */
chsink_status chs_dead_letter_check_raw_record(const chs_stored_dead_letter *dead_letter,
                                               chsink_error *error) {
    chsink_bytes record = dead_letter->exported.fields.record;
    const char *reason = get_caller_reason(&dead_letter->exported.fields);
    const char *problem = NULL;
    if (*reason != '\0' && record.size == 0)
        problem = "is not in the dead letter";
    else if (skip_prefix(reason, "the record is null") != NULL && strcmp(record.data, "null") == 0)
        problem = "was null";
    else if (strstr(reason, "half a surrogate pair") != NULL && has_surrogate_escape(record))
        problem = "has half a surrogate pair, which UTF-8 cannot hold";
    else if (skip_prefix(reason, "The text is not UTF-8") != NULL && !chs_utf8_is_valid(record))
        problem = "is not UTF-8";
    return problem == NULL ? CHSINK_OK
                           : chs_fail(error, CHSINK_ERR_BAD_ROW, "the record %s.", problem);
}

static chsink_status parse_record(const chs_stored_dead_letter *dead_letter, chs_arena *arena,
                                  chsink_value *object, chsink_error *error) {
    chsink_bytes record = dead_letter->exported.fields.record;
    if (dead_letter->annotations.kind == CHSINK_NULL) {
        chs_buffer json = {0};
        chs_format_1_quote_keys(&json, record);
        record =
            (chsink_bytes){chs_arena_copy_string(arena, chs_buffer_get_bytes(&json)), json.size};
        bool has_failed = json.has_failed || record.data == NULL;
        chs_buffer_free(&json);
        if (has_failed) return chs_fail_no_memory(error);
    }
    if (chs_json_parse_object(record, arena, object)) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW, "the record is not a JSON object.");
}

chsink_status chs_dead_letter_restore_row(const chs_stored_dead_letter *dead_letter,
                                          const chs_schema *schema, bool allows_inexact,
                                          chs_arena *arena, chsink_value *row,
                                          chsink_error *error) {
    if (dead_letter->is_inexact && !allows_inexact)
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "the record only describes a row that could not be converted.");
    chsink_value object;
    CHS_TRY(parse_record(dead_letter, arena, &object, error));
    if (!chs_convert_map_to_struct(&object, arena, row)) return chs_fail_no_memory(error);
    bool is_annotated = dead_letter->annotations.kind != CHSINK_NULL;
    chs_format_1_reader reader = {arena, chs_dead_letter_is_from_caller(dead_letter),
                                  allows_inexact};
    if (!is_annotated && row->as.items.count == 0)
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "the record has no fields.");
    for (size_t i = 0; i < row->as.items.count; i++) {
        const char *name = row->as.items.names[i];
        chsink_value *value = (chsink_value *)&row->as.items.values[i];
        const chs_schema_column *column =
            is_annotated ? NULL : chs_schema_match_field(schema, name);
        chsink_status status =
            is_annotated
                ? chs_read_annotated_value(
                      value, chs_json_get_member(&dead_letter->annotations, name), arena, error)
                : chs_format_1_read_value(&reader, column != NULL ? column->type : NULL, value,
                                          error);
        if (status == CHSINK_ERR_BAD_ROW) chs_error_prepend(error, "field %.200s: ", name);
        CHS_TRY(status);
    }
    return CHSINK_OK;
}
