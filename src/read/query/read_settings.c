#include "read/query/read_settings.h"

#include <ctype.h>

typedef struct read_setting {
    const char *name;
    const char *value; /* NULL for the query's `max_replica_delay` */
    chs_query_trait trait;
    bool is_required; /* else the user's option, or a locked value, takes precedence */
} read_setting;

#define REQUIRED(name, value)                                                                      \
    { name, value, CHS_IS_ANY_QUERY, true }

static const read_setting SETTINGS[] = {
    REQUIRED("limit", "0"),
    REQUIRED("offset", "0"),
    REQUIRED("skip_unavailable_shards", "0"),
    /* With 'break' or 'any', exceeding a limit silently gives a partial result. */
    REQUIRED("read_overflow_mode", "throw"),
    REQUIRED("read_overflow_mode_leaf", "throw"),
    REQUIRED("result_overflow_mode", "throw"),
    REQUIRED("timeout_overflow_mode", "throw"),
    REQUIRED("timeout_overflow_mode_leaf", "throw"),
    REQUIRED("sort_overflow_mode", "throw"),
    REQUIRED("set_overflow_mode", "throw"),
    REQUIRED("join_overflow_mode", "throw"),
    REQUIRED("group_by_overflow_mode", "throw"),
    REQUIRED("distinct_overflow_mode", "throw"),
    REQUIRED("transfer_overflow_mode", "throw"),
    {"final", "1", CHS_NEEDS_FINAL_SETTING, true},
    {"max_replica_delay_for_distributed_queries", NULL, CHS_LIMITS_REPLICA_DELAY, false},
    {"fallback_to_stale_replicas_for_distributed_queries", "0", CHS_LIMITS_REPLICA_DELAY, false},
    {"use_query_cache", "0", CHS_IS_GENERATED, false},

    {"enable_http_compression", "1", CHS_IS_ANY_QUERY, false},
    /*
     * From level 3, the default, LZ4 uses its much slower high-compression mode. Below 0 it is
     * faster again: this takes about a third less time than level 1, for 7% more bytes.
     */
    {"http_zlib_compression_level", "-4", CHS_ACCEPTS_LZ4, false},
    {"http_zlib_compression_level", "1", CHS_ACCEPTS_ZSTD, false},
    {"http_write_exception_in_output_format", "0", CHS_IS_ANY_QUERY, false},

    {"output_format_native_encode_types_in_binary_format", "0", CHS_RETURNS_NATIVE, true},
    {"output_format_native_write_json_as_string", "1", CHS_RETURNS_NATIVE, false},
    {"output_format_json_quote_64bit_integers", "0", CHS_RETURNS_NATIVE, false},
    {"output_format_native_use_flattened_dynamic_and_json_serialization", "1", CHS_RETURNS_NATIVE,
     false},
    {"max_block_size", "8192", CHS_IS_GENERATED, false},
    /* The server would read ahead in each part, although a scan needs only the next rows. */
    {"read_in_order_use_buffering", "0", CHS_IS_GENERATED, false},

    /* Each granule yields a block of a row or two, which the server would send by itself. */
    {"http_response_buffer_size", "1048576", CHS_LOOKS_UP_KEYS, false},
    /* By default, a thread takes 20 granules at a time, which leaves the others idle at the end. */
    {"merge_tree_min_rows_for_concurrent_read", "8192", CHS_LOOKS_UP_KEYS, false},
    {"merge_tree_min_bytes_for_concurrent_read", "1", CHS_LOOKS_UP_KEYS, false},

    /* Reading in order would keep all rows with one key in memory, and could not spill them. */
    {"optimize_read_in_order", "0", CHS_SORTS_BY_HASH, false},
    {"max_bytes_before_external_sort", "536870912", CHS_SORTS_BY_HASH, false},
};

enum { SETTING_COUNT = sizeof SETTINGS / sizeof *SETTINGS };
enum { NAME, VALUE, IS_LOCKED, VERSION, TIME_ZONE };

chsink_status chs_read_settings_load(chs_read_settings *settings, chs_session *session,
                                     chsink_error *error) {
    if (settings->rows != NULL) return CHSINK_OK;
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql,
                             "SELECT name, value, readonly OR min IS NOT NULL OR max IS NOT "
                             "NULL, version(), timezone() FROM system.settings WHERE name IN ");
    for (size_t i = 0; i < SETTING_COUNT; i++)
        chs_buffer_printf(&sql, "%c'%s'", i == 0 ? '(' : ',', SETTINGS[i].name);
    chs_buffer_append_byte(&sql, ')');
    chs_query query = {.sql = chs_buffer_get_string(&sql)};
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, &settings->rows, error);
    chs_buffer_free(&sql);
    CHS_TRY(status);
    settings->version = chs_result_get_string(settings->rows, 0, VERSION);
    settings->timezone = chs_result_get_string(settings->rows, 0, TIME_ZONE);
    return CHSINK_OK;
}

void chs_read_settings_clear(chs_read_settings *settings) {
    chsink_result_free(settings->rows);
    *settings = (chs_read_settings){0};
}

/* The query for the settings overrides these, so it does not show the profile's values. */
static bool is_overridden_by_queries(const char *name) {
    static const char *const names[] = {"limit", "offset", "result_overflow_mode",
                                        "read_overflow_mode", "use_query_cache"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(names[i], name) == 0) return true;
    return false;
}

static chsink_status check_should_send(const chs_read_settings *settings,
                                       const chsink_config *config, const read_setting *setting,
                                       bool *should_send, chsink_error *error) {
    size_t row = 0;
    size_t row_count = chsink_result_rows(settings->rows);
    while (row < row_count &&
           strcmp(chs_result_get_string(settings->rows, row, NAME), setting->name) != 0)
        row++;
    const char *value = chs_result_get_string(settings->rows, row, VALUE);
    bool is_set_by_user = chs_pairs_find_value(&config->server_settings, setting->name) != NULL;
    *should_send = row < row_count && (setting->is_required || !is_set_by_user);
    if (!*should_send || is_overridden_by_queries(setting->name)) return CHSINK_OK;
    bool has_other_value = strcmp(value, setting->value) != 0;
    bool is_locked = chs_result_get_int(settings->rows, row, IS_LOCKED) != 0;
    *should_send = has_other_value && !is_locked;
    if (!has_other_value || !is_locked || !setting->is_required) return CHSINK_OK;
    return chs_fail(
        error, CHSINK_ERR_CONFIG,
        "The user's profile locks %s at '%.100s', with which a result can be incomplete "
        "or wrong. Set it to '%s' there, or allow the user to change it.",
        setting->name, value, setting->value);
}

chsink_status chs_read_settings_apply(const chs_read_settings *settings,
                                      const chsink_config *config, unsigned traits,
                                      const char *max_replica_delay, chs_buffer *url,
                                      chs_buffer *sql, chsink_error *error) {
    bool has_clause = (traits & CHS_IS_GENERATED) != 0;
    traits |= CHS_IS_ANY_QUERY | (config->response_codec == CHS_CODEC_LZ4 ? CHS_ACCEPTS_LZ4 : 0) |
              (config->response_codec == CHS_CODEC_ZSTD ? CHS_ACCEPTS_ZSTD : 0);
    if (has_clause) {
        chs_buffer_append_string(sql, " SETTINGS limit=0");
        chs_append_user_settings(config, sql);
    }
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        read_setting setting = SETTINGS[i];
        if (setting.value == NULL) setting.value = max_replica_delay;
        if ((traits & setting.trait) == 0 || setting.value == NULL) continue;
        bool should_send = false;
        CHS_TRY(check_should_send(settings, config, &setting, &should_send, error));
        if (!should_send) continue;
        chs_url_add_parameter(url, setting.name, setting.value);
        /* The server does not accept `limit` as a string. */
        const char *quote = isdigit((unsigned char)*setting.value) ? "" : "'";
        if (has_clause)
            chs_buffer_printf(sql, ",%s=%s%s%s", setting.name, quote, setting.value, quote);
    }
    return CHSINK_OK;
}
