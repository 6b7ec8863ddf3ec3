#include "write/dead_letter/replay_metadata.h"

#include <fnmatch.h>

#include "types/sql.h"
#include "types/values/json.h"

const char *const chs_change_names[] = {"insert", "update_before", "update_after", "delete",
                                        "upsert"};

static const char LINE_PREFIX[] = "\nreplay_metadata: ";
static const char COLUMN_TYPES_OPTION[] = "sink.column-types";

static bool matches_any(const char *const *patterns, const char *key) {
    while (*patterns != NULL && fnmatch(*patterns, key, 0) != 0) patterns++;
    return *patterns != NULL;
}

bool chs_is_replay_option(const char *key) {
    static const char *const allowed_patterns[] = {"sink.timezone",
                                                   "sink.date-format",
                                                   "sink.decimal-separator",
                                                   "sink.support-default",
                                                   "sink.ignore-unknown-columns",
                                                   "sink.json-as-string",
                                                   "sink.parse-text",
                                                   "sink.constant-columns",
                                                   COLUMN_TYPES_OPTION,
                                                   "clickhouse.server.format_*",
                                                   "clickhouse.server.input_format_*",
                                                   "clickhouse.server.date_time_input_format",
                                                   "clickhouse.server.session_timezone",
                                                   NULL};
    /* These may hold credentials, or make the server access a file, a host or a query. */
    static const char *const denied_patterns[] = {"*_url", "*_path", "*_source", NULL};
    return matches_any(allowed_patterns, key) && !matches_any(denied_patterns, key);
}

/* Appends `"key":` to a JSON object whose first member is at the offset `start`. */
static void write_key(chs_buffer *out, size_t start, const char *key) {
    if (out->size > start) chs_buffer_append_byte(out, ',');
    chs_json_write_string(out, chs_string_to_bytes(key));
    chs_buffer_append_byte(out, ':');
}

static void write_column_types(chs_buffer *out, const chs_replay_metadata *metadata) {
    chs_buffer column_list = {0};
    for (size_t i = 0; i < chs_string_list_get_count(metadata->column_types); i++) {
        if (i > 0) chs_buffer_append_byte(&column_list, ',');
        chs_sql_append_identifier(&column_list, chs_string_list_get(metadata->column_names, i));
        chs_buffer_printf(&column_list, " %s", chs_string_list_get(metadata->column_types, i));
    }
    chs_json_write_string(out, chs_buffer_get_bytes(&column_list));
    out->has_failed |= column_list.has_failed;
    chs_buffer_free(&column_list);
}

/* Appends the members of "options". */
static void write_options(chs_buffer *out, const chs_replay_metadata *metadata) {
    const chs_string_list *user_options = &metadata->config->explicit_options;
    size_t start = out->size;
    for (size_t i = 0; i < chs_string_list_get_count(user_options); i += 2) {
        const char *key = chs_string_list_get(user_options, i);
        if (!chs_is_replay_option(key) || strcmp(key, COLUMN_TYPES_OPTION) == 0) continue;
        write_key(out, start, key);
        chs_json_write_string(out, chs_string_to_bytes(chs_string_list_get(user_options, i + 1)));
    }
    if (metadata->column_types == NULL || chs_string_list_get_count(metadata->column_types) == 0)
        return;
    write_key(out, start, COLUMN_TYPES_OPTION);
    write_column_types(out, metadata);
}

void chs_replay_metadata_write(chs_buffer *out, const chs_replay_metadata *metadata) {
    size_t original_size = out->size;
    chs_buffer_append_byte(out, '{');
    size_t start = out->size;
    if (metadata->is_inexact) chs_buffer_append_string(out, "\"exact\":false");
    if (metadata->change != NULL) {
        write_key(out, start, "change");
        chs_json_write_string(out, chs_string_to_bytes(metadata->change));
    }
    if (metadata->annotations.size > 0) {
        write_key(out, start, "types");
        chs_buffer_append(out, metadata->annotations.data, metadata->annotations.size);
    }
    size_t size_without_options = out->size;
    write_key(out, start, "options");
    chs_buffer_append_byte(out, '{');
    size_t options_start = out->size;
    write_options(out, metadata);
    if (out->size > options_start)
        chs_buffer_append_byte(out, '}');
    else
        out->size = size_without_options;
    if (out->size > start)
        chs_buffer_append_byte(out, '}');
    else
        out->size = original_size;
}

void chs_replay_metadata_attach(chs_buffer *out, chsink_bytes message, chsink_bytes metadata) {
    size_t start = out->size;
    chs_buffer_append(out, message.data, message.size);
    /*
     * A message can quote a record that contains LINE_PREFIX. Appending empty metadata then keeps
     * that text from being parsed as metadata.
     */
    bool has_prefix =
        strstr(chs_buffer_get_string(out) + (out->has_failed ? 0 : start), LINE_PREFIX);
    if (metadata.size == 0 && !has_prefix) return;
    chs_buffer_append_string(out, LINE_PREFIX);
    if (metadata.size == 0) metadata = chs_string_to_bytes("{}");
    chs_buffer_append(out, metadata.data, metadata.size);
}

void chs_replay_metadata_detach(const char *text, chsink_bytes *message, chsink_bytes *metadata) {
    const char *last_line = strrchr(text, '\n');
    bool has_metadata =
        last_line != NULL && strncmp(last_line, LINE_PREFIX, strlen(LINE_PREFIX)) == 0;
    *message = (chsink_bytes){text, has_metadata ? (size_t)(last_line - text) : strlen(text)};
    *metadata = chs_string_to_bytes(has_metadata ? last_line + strlen(LINE_PREFIX) : "");
}
