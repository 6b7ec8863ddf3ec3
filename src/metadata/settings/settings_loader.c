#include "metadata/settings/settings_loader.h"

#include <stdlib.h>

/* The traits under which the effective values are read back. */
enum {
    VERIFIED_TRAITS =
        CHS_INSERT_RAW | CHS_INSERT_SELECT | CHS_INSERT_SHARDS | CHS_INSERT_DEDUPLICATED
};

/* Avoids one failed query for each setting that this server lacks or locks. */
static chsink_status find_exclusions(chs_session *session, chs_setting_exclusions *exclusions,
                                     chsink_error *error) {
    /* A profile's own `compatibility` is older than the sink's, and must stay. */
    chs_query query = {.sql = "SELECT name, readonly OR (name = 'compatibility' AND value != '') "
                              "FROM system.settings"};
    chsink_result *server_settings = NULL;
    CHS_TRY(chs_session_query(session, query, &server_settings, error));
    for (size_t i = 0; i < chs_required_setting_count; i++) {
        const char *is_locked =
            chs_find_setting_value(server_settings, chs_required_settings[i].name);
        if (is_locked == NULL)
            exclusions->unknown |= UINT64_C(1) << i;
        else if (*is_locked == '1')
            exclusions->locked |= UINT64_C(1) << i;
    }
    chsink_result_free(server_settings);
    return CHSINK_OK;
}

/* The query may reach another release than the previous one, or violate a min or max constraint. */
static chsink_status read_effective_values(chs_session *session, chs_settings *settings,
                                           chsink_error *error) {
    chs_query query = {.sql = "SELECT name, value FROM system.settings"};
    chs_buffer clause = {0};
    chsink_status status = CHSINK_OK;
    size_t attempt_count = 0;
    do {
        chs_buffer_clear(&clause);
        chs_settings_append_required(settings, VERIFIED_TRAITS, 0, &clause);
        query.settings = chs_buffer_get_string(&clause);
        status = chs_buffer_get_status(&clause, error);
        if (status == CHSINK_OK)
            status = chs_session_query(session, query, &settings->values, error);
    } while (status == CHSINK_ERR_SERVER && attempt_count++ < chs_required_setting_count &&
             chs_exclude_rejected_setting(&settings->exclusions, chs_session_get_failure(session)));
    chs_buffer_free(&clause);
    if (status != CHSINK_ERR_SERVER) return status;
    chs_error_prepend(error, "The server rejected the settings that the sink requires. ");
    return error->status = CHSINK_ERR_CONFIG;
}

static bool is_unsatisfied(const chs_settings *settings, size_t index) {
    const chs_required_setting *setting = &chs_required_settings[index];
    chs_setting_exclusions exclusions = settings->exclusions;
    const char *actual = chs_find_setting_value(settings->values, setting->name);
    bool was_read_back = (exclusions.locked >> index & 1) != 0 ||
                         chs_settings_is_sent(settings, index, VERIFIED_TRAITS);
    bool is_superseded = setting->superseded_by != NULL &&
                         !chs_is_in_setting_mask(exclusions.unknown, setting->superseded_by);
    return actual != NULL && was_read_back && !is_superseded &&
           strcmp(actual, chs_required_setting_get_value(setting, settings->config)) != 0;
}

/* Returns SIZE_MAX for the value 0, which means no limit. */
static size_t get_limit(const chs_settings *settings, const char *name) {
    int64_t limit = chs_settings_get_number(settings, name);
    return limit > 0 ? (size_t)limit : SIZE_MAX;
}

static size_t get_minimum(size_t a, size_t b) { return a < b ? a : b; }

/* A block's memory can be several times its text. */
enum { BLOCK_BYTES_PER_RAW_BYTE = 8 };

static void set_block_limits(chs_settings *settings) {
    settings->max_raw_rows = get_limit(settings, "max_insert_block_size");
    size_t max_bytes = get_minimum(get_limit(settings, "max_insert_block_size_bytes"),
                                   get_limit(settings, "input_format_max_block_size_bytes"));
    /* The parallel parser emits several blocks, which the server joins up to these sizes. */
    if (chs_settings_get_number(settings, "input_format_parallel_parsing") != 0) {
        settings->max_raw_rows =
            get_minimum(settings->max_raw_rows, get_limit(settings, "min_insert_block_size_rows"));
        max_bytes = get_minimum(max_bytes, get_limit(settings, "min_insert_block_size_bytes"));
    }
    settings->max_raw_bytes = max_bytes / BLOCK_BYTES_PER_RAW_BYTE;
    settings->locked_max_partitions =
        chs_is_in_setting_mask(settings->exclusions.locked, CHS_SETTING_MAX_PARTITIONS)
            ? chs_settings_get_number(settings, CHS_SETTING_MAX_PARTITIONS)
            : CHS_UNSET;
    if (chs_is_in_setting_mask(settings->exclusions.locked, CHS_SETTING_THROW_ON_PARTITIONS) &&
        chs_settings_get_number(settings, CHS_SETTING_THROW_ON_PARTITIONS) == 0)
        settings->locked_max_partitions = 0;
}

static chsink_status load_settings(chs_session *session, chs_settings *settings,
                                   chsink_error *error) {
    CHS_TRY(find_exclusions(session, &settings->exclusions, error));
    CHS_TRY(read_effective_values(session, settings, error));
    for (size_t i = 0; i < chs_required_setting_count; i++)
        if (is_unsatisfied(settings, i)) settings->unsatisfied_mask |= UINT64_C(1) << i;
    settings->requests_async_inserts = chs_settings_get_number(settings, "async_insert") != 0;
    settings->bypasses_async_queue =
        chs_settings_get_number(settings, "async_insert_max_data_size") <= 1;
    settings->converts_native_types =
        chs_settings_get_number(settings, CHS_SETTING_NATIVE_CONVERSION) != 0;
    settings->sends_progress_headers =
        chs_settings_get_number(settings, CHS_SETTING_PROGRESS_HEADERS) != 0 &&
        !chs_is_in_setting_mask(settings->exclusions.locked, CHS_SETTING_PROGRESS_HEADERS);
    set_block_limits(settings);
    return CHSINK_OK;
}

chsink_status chs_settings_load(chs_session *session, chs_setting_exclusions exclusions,
                                chs_settings **settings, chsink_error *error) {
    chs_settings *loaded = malloc(sizeof *loaded);
    if (loaded == NULL) return chs_fail_no_memory(error);
    *loaded = (chs_settings){.config = chs_session_get_config(session), .exclusions = exclusions};
    chsink_status status = load_settings(session, loaded, error);
    if (status != CHSINK_OK) chs_settings_free(loaded);
    *settings = status == CHSINK_OK ? loaded : NULL;
    return status;
}
