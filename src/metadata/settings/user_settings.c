#include "metadata/settings/user_settings.h"

#include <strings.h>

#include "metadata/settings/required_settings.h"

const char *chs_get_user_setting(const chsink_config *config, const char *name,
                                 const char *fallback) {
    const char *value = chs_pairs_find_value(&config->server_settings, name);
    if (value == NULL) return fallback;
    if (strcasecmp(value, "true") == 0) return "1";
    return strcasecmp(value, "false") == 0 ? "0" : value;
}

static bool has_async_option(const chsink_config *config) {
    return strcmp(chs_get_user_setting(config, "async_insert", "0"), "0") != 0;
}

/* The queue merges inserts, so its errors cannot be attributed to one row. */
bool chs_config_uses_async_inserts(const chsink_config *config) {
    return has_async_option(config) && config->on_error == CHS_ON_ERROR_FAIL;
}

chsink_status chs_validate_user_settings(const chsink_config *config, chsink_error *error) {
    if (chs_get_user_setting(config, "insert_deduplication_token", NULL) != NULL)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Remove the server setting insert_deduplication_token: the sink gives each "
                        "batch its own, and under a shared one only the first would be stored.");
    if (has_async_option(config) && config->guarantee == CHS_EXACTLY_ONCE)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Remove the server setting async_insert: exactly-once needs synchronous "
                        "inserts.");
    if (has_async_option(config) &&
        strcmp(chs_get_user_setting(config, "wait_for_async_insert", "1"), "1") != 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "Remove the server setting wait_for_async_insert: the sink sets it to 1, "
                        "because " CHS_REASON_DURABILITY ".");
    for (size_t i = 0; i < chs_required_setting_count; i++) {
        const chs_required_setting *setting = &chs_required_settings[i];
        const char *expected = chs_required_setting_get_value(setting, config);
        if (setting->on_conflict == CHS_CONFLICT_REJECT &&
            strcmp(chs_get_user_setting(config, setting->name, expected), expected) != 0)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "Remove the server setting %s: the sink sets it to %s, because %s.",
                            setting->name, expected, setting->reason);
    }
    return CHSINK_OK;
}
