#include "metadata/settings/settings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "metadata/settings/user_settings.h"

static size_t find_row(const chsink_result *values, const char *name) {
    size_t row = 0;
    while (row < chsink_result_rows(values) &&
           strcmp(chs_result_get_string(values, row, 0), name) != 0)
        row++;
    return row;
}

const char *chs_find_setting_value(const chsink_result *values, const char *name) {
    return chsink_result_cell(values, find_row(values, name), 1).data;
}

int64_t chs_settings_get_number(const chs_settings *settings, const char *name) {
    return chs_result_get_int(settings->values, find_row(settings->values, name), 1);
}

static const char *look_up_value(const void *values, const char *name) {
    return chs_find_setting_value(values, name);
}

chs_settings_view chs_settings_get_view(const chs_settings *settings) {
    return (chs_settings_view){look_up_value, settings->values, &settings->config->server_settings};
}

bool chs_settings_is_sent(const chs_settings *settings, size_t index, unsigned traits) {
    const chs_required_setting *setting = &chs_required_settings[index];
    chs_setting_exclusions exclusions = settings->exclusions;
    if (!chs_config_uses_async_inserts(settings->config)) traits |= CHS_INSERT_SYNCHRONOUS;
    if ((setting->send_traits & CHS_INSERT_OLD_RELEASE) != 0 &&
        chs_is_in_setting_mask(exclusions.unknown, "deduplicate_insert"))
        traits |= CHS_INSERT_OLD_RELEASE;
    return (setting->send_traits & ~traits) == 0 &&
           ((exclusions.unknown | exclusions.locked) >> index & 1) == 0 &&
           (setting->on_conflict != CHS_CONFLICT_USER_WINS ||
            chs_get_user_setting(settings->config, setting->name, NULL) == NULL);
}

bool chs_settings_supports_trait(const chs_settings *settings, unsigned trait) {
    for (size_t i = 0; i < chs_required_setting_count; i++)
        if (chs_required_settings[i].send_traits == trait)
            return chs_settings_is_sent(settings, i, trait);
    return false;
}

void chs_settings_append_required(const chs_settings *settings, unsigned traits,
                                  int64_t max_partitions, chs_buffer *sql) {
    for (size_t i = 0; i < chs_required_setting_count; i++) {
        if (!chs_settings_is_sent(settings, i, traits)) continue;
        const char *name = chs_required_settings[i].name;
        const char *value =
            chs_required_setting_get_value(&chs_required_settings[i], settings->config);
        bool is_number = value[strspn(value, "0123456789")] == '\0';
        if (strcmp(name, CHS_SETTING_MAX_PARTITIONS) == 0)
            chs_buffer_printf(sql, ",%s=%" PRId64, name, max_partitions);
        else
            chs_buffer_printf(sql, is_number ? ",%s=%s" : ",%s='%s'", name, value);
    }
}

/* If a name appears twice, the server uses the later value. */
void chs_settings_append(const chs_settings *settings, unsigned traits, int64_t max_partitions,
                         chs_buffer *sql) {
    chs_append_user_settings(settings->config, sql);
    chs_settings_append_required(settings,
                                 traits | (max_partitions > 0 ? CHS_INSERT_LIMITS_PARTITIONS : 0U),
                                 max_partitions, sql);
}

bool chs_exclude_rejected_setting(chs_setting_exclusions *exclusions, const chs_failure *failure) {
    bool is_unknown = failure->cause == CHS_CAUSE_UNKNOWN_SETTING;
    if (!is_unknown && failure->cause != CHS_CAUSE_LOCKED_SETTING) return false;
    uint64_t mask = chs_get_setting_mask(failure->setting_name);
    *(is_unknown ? &exclusions->unknown : &exclusions->locked) |= mask;
    return mask != 0;
}

chsink_status chs_settings_check_traits(const chs_settings *settings, unsigned traits,
                                        chsink_error *error) {
    for (size_t i = 0; i < chs_required_setting_count; i++) {
        const chs_required_setting *setting = &chs_required_settings[i];
        if ((settings->unsatisfied_mask >> i & 1) == 0 ||
            (setting->mandatory_traits & ~traits) != 0)
            continue;
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "The user's profile locks the setting %s at %s, but the sink needs %s, "
                        "because %s. Lift that constraint, or use another user.",
                        setting->name, chs_find_setting_value(settings->values, setting->name),
                        chs_required_setting_get_value(setting, settings->config), setting->reason);
    }
    return CHSINK_OK;
}

void chs_settings_free(chs_settings *settings) {
    if (settings == NULL) return;
    chsink_result_free(settings->values);
    free(settings);
}
