/* Writing a dead letter's row or record to its table again. */
#include "metadata/table_schema.h"
#include "types/values/value.h"
#include "write/dead_letter/replay_metadata.h"
#include "write/dead_letter/stored_dead_letter.h"
#include "write/writer/rejection.h"

static const char INEXACT_REASON_PREFIX[] = " Replay cannot restore it exactly: ";

typedef struct replayed_row {
    const char **names;
    chsink_value *values;
    size_t count;
    chsink_change change;
} replayed_row;

/* Returns NULL if the row has no field for the column, or if `column` is NULL. */
static const chsink_value *find_field(const replayed_row *row, const chs_schema *schema,
                                      const char *column) {
    for (size_t i = 0; column != NULL && i < row->count; i++) {
        const chs_schema_column *match = chs_schema_match_field(schema, row->names[i]);
        if (match != NULL && strcmp(match->name, column) == 0) return &row->values[i];
    }
    return NULL;
}

/* The encoder would fill a missing column itself, with a version above every stored one. */
static void add_default_field(replayed_row *row, const chs_schema *schema, const char *column) {
    const chs_schema_column *found = column != NULL ? chs_schema_find_column(schema, column) : NULL;
    if (found == NULL || chs_schema_column_is_computed(found) ||
        find_field(row, schema, column) != NULL)
        return;
    row->names[row->count] = column;
    row->values[row->count++] = (chsink_value){.kind = CHSINK_DEFAULT};
}

/* Only its original version keeps the change from replacing a newer row. */
static chsink_status check_order(const chs_stored_dead_letter *dead_letter,
                                 const chs_changelog *changelog, bool has_version,
                                 chsink_error *error) {
    if (changelog->engine == CHS_ENGINE_SUMMING ||
        changelog->engine == CHS_ENGINE_VERSIONED_COLLAPSING)
        return CHSINK_OK;
    bool is_changelog_table = changelog->version_column != NULL;
    if (dead_letter->change_index < 0 && is_changelog_table && !has_version &&
        chs_dead_letter_is_from_caller(dead_letter))
        return chs_fail(error, CHSINK_ERR_BAD_ROW,
                        "format 1 recorded neither its row kind nor its version.");
    if (dead_letter->change_index <= CHSINK_INSERT || has_version) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_BAD_ROW,
                    "it is an %s without a version, so it could replace a newer row.",
                    dead_letter->change_index == CHS_CHANGE_UPSERT ? "upsert"
                                                                   : "update or a delete");
}

static chsink_change get_change(const chs_stored_dead_letter *dead_letter,
                                const chsink_value *deleted) {
    if (dead_letter->change_index >= 0 && dead_letter->change_index != CHS_CHANGE_UPSERT)
        return (chsink_change)dead_letter->change_index;
    if (deleted != NULL && deleted->kind == CHSINK_INT && deleted->as.int64 == 1 &&
        (dead_letter->change_index == CHS_CHANGE_UPSERT ||
         dead_letter->annotations.kind == CHSINK_NULL))
        return CHSINK_DELETE;
    return dead_letter->change_index == CHS_CHANGE_UPSERT ? CHSINK_UPDATE_AFTER : CHSINK_INSERT;
}

static chsink_status restore_row(const chsink_stream *stream, const chs_schema *schema,
                                 const chs_stored_dead_letter *dead_letter, bool allows_inexact,
                                 chs_arena *arena, replayed_row *row, chsink_error *error) {
    chsink_value fields;
    CHS_TRY(
        chs_dead_letter_restore_row(dead_letter, schema, allows_inexact, arena, &fields, error));
    size_t count = row->count = fields.as.items.count;
    row->names = (const char **)chs_arena_alloc(arena, count + 3, sizeof *row->names);
    row->values = chs_arena_alloc(arena, count + 3, sizeof *row->values);
    if (row->names == NULL || row->values == NULL) return chs_fail_no_memory(error);
    memcpy((void *)row->names, (const void *)fields.as.items.names, count * sizeof *row->names);
    memcpy(row->values, fields.as.items.values, count * sizeof *row->values);

    const chs_changelog *changelog = &stream->typed.changelog;
    const chsink_value *version = find_field(row, schema, changelog->version_column);
    bool has_version = version != NULL && !chs_kind_is_absent(version->kind);
    if (!allows_inexact) CHS_TRY(check_order(dead_letter, changelog, has_version, error));
    row->change = get_change(dead_letter, find_field(row, schema, changelog->deleted_column));
    if (!chs_engine_kind_is_additive(changelog->engine))
        add_default_field(row, schema, changelog->version_column);
    else if (dead_letter->change_index == CHS_CHANGE_UPSERT)
        row->change = CHSINK_INSERT; /* the server rejected it, after the sink had negated it */
    add_default_field(row, schema, changelog->deleted_column);
    /* A row of defaults has no fields, but chsink_write_row needs one. */
    for (size_t i = 0; row->count == 0 && i < chs_schema_get_column_count(schema); i++)
        add_default_field(row, schema, chs_schema_get_column(schema, i)->name);
    return CHSINK_OK;
}

/* `error` holds the reason. The original message is kept, because format 1 is interpreted by it. */
static chsink_status reject_inexact_dead_letter(chsink_stream *stream,
                                                const chs_stored_dead_letter *dead_letter,
                                                chsink_error *error) {
    chsink_dead_letter fields = dead_letter->exported.fields;
    const char *previous_reason = strstr(fields.error_message, INEXACT_REASON_PREFIX);
    chs_buffer text = {0};
    chs_buffer_append(&text, fields.error_message,
                      previous_reason != NULL ? (size_t)(previous_reason - fields.error_message)
                                              : strlen(fields.error_message));
    chs_buffer_printf(&text, "%s%s", INEXACT_REASON_PREFIX, error->message);
    chs_buffer message = {0};
    chs_replay_metadata_attach(&message, chs_buffer_get_bytes(&text), dead_letter->metadata);
    fields.error_message = chs_buffer_get_string(&message);
    chs_error_prepend(error, "Dead letter %.100s:%s", fields.id, INEXACT_REASON_PREFIX);
    stream->record_count++;
    chsink_status status = text.has_failed || message.has_failed
                               ? chs_fail_no_memory(error)
                               : chs_reject_dead_letter(stream, &fields, error);
    chs_buffer_free(&text);
    chs_buffer_free(&message);
    return status == CHSINK_OK ? chs_writer_poll(stream->writer, error) : status;
}

static chsink_status replay_typed(chsink_stream *stream, const chs_stored_dead_letter *dead_letter,
                                  bool allows_inexact, chsink_error *error) {
    chs_schema *schema = chs_table_acquire_schema(stream->table);
    chs_arena arena = {0};
    replayed_row row = {0};
    chsink_status status =
        restore_row(stream, schema, dead_letter, allows_inexact, &arena, &row, error);
    if (status == CHSINK_ERR_BAD_ROW) {
        status = reject_inexact_dead_letter(stream, dead_letter, error);
    } else if (status == CHSINK_OK) {
        /* The update's old row was stored, or has a dead letter of its own. */
        stream->typed.pairing.has_seen_update_before = true;
        status = chsink_stream_set_fields(stream, row.names, row.count, error);
        if (status == CHSINK_OK) status = chsink_write_row(stream, row.values, row.change, error);
    }
    chs_arena_free(&arena);
    chs_schema_release(schema);
    return status;
}

static chsink_status replay_raw(chsink_stream *stream, const chs_stored_dead_letter *dead_letter,
                                bool allows_inexact, chsink_error *error) {
    chsink_bytes record = dead_letter->exported.fields.record;
    /* Writing an empty record would succeed and store nothing. */
    if ((!allows_inexact || record.size == 0) &&
        chs_dead_letter_check_raw_record(dead_letter, error) != CHSINK_OK)
        return reject_inexact_dead_letter(stream, dead_letter, error);
    if (record.size > INT32_MAX)
        return chs_fail(error, CHSINK_ERR_BAD_ROW, "A dead letter's record exceeds 2 GiB.");
    return chsink_write_raw(stream, record.data, (int32_t[]){0, (int32_t)record.size}, 1, error);
}

static chsink_status replay_dead_letter(chsink_stream *stream,
                                        const chs_stored_dead_letter *dead_letter,
                                        bool allows_inexact, chsink_error *error) {
    const chsink_dead_letter *fields = &dead_letter->exported.fields;
    if (fields->typed != (stream->kind == CHS_STREAM_TYPED) ||
        (fields->typed && stream->typed.accepted_changes == 0))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "chsink_replay_dead_letter: open the stream with dead_letter->stream.");
    if (stream->record_count == 0 && stream->table->summary.order_scope == CHS_ORDER_ALWAYS)
        chs_log_warning(
            &stream->runtime->report,
            "%s may keep the row that arrives last, so a replayed row can replace a newer one.",
            stream->table->qualified_name);
    stream->tracking.replay.current_id = fields->id;
    stream->tracking.replay.current_row_count = 0;
    chsink_status status =
        (fields->typed ? replay_typed : replay_raw)(stream, dead_letter, allows_inexact, error);
    if (status == CHSINK_OK) status = chs_tracking_add_replayed_rows(stream, error);
    stream->tracking.replay.current_id = NULL;
    return status;
}

chsink_status chsink_replay_dead_letter(chsink_stream *stream,
                                        const chsink_stored_dead_letter *dead_letter,
                                        bool allows_inexact, chsink_error *error) {
    return CHS_UNLESS_FAILED(stream->runtime, error,
                             replay_dead_letter(stream, (const chs_stored_dead_letter *)dead_letter,
                                                allows_inexact, error));
}
