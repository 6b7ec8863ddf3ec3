#include "format/text/settings_view.h"

#include "format/text/ascii.h"

bool chs_is_setting_enabled(chs_settings_view settings, const char *name, bool default_value) {
    chsink_bytes value =
        chs_string_to_bytes(chs_get_setting_text(settings, name, default_value ? "1" : "0"));
    return !chs_equals_ignore_case(value, "0") && !chs_equals_ignore_case(value, "false");
}

const char *chs_get_setting_text(chs_settings_view settings, const char *name,
                                 const char *default_value) {
    const char *value = settings.get(settings.context, name);
    return value != NULL ? value : default_value;
}
