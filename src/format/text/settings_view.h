/* Read-only access to the server settings that apply to the sink's inserts. */
#pragma once

#include "base/string_list.h"

typedef struct chs_settings_view {
    /* Returns the setting's effective value, or NULL if the server does not have the setting. */
    const char *(*get)(const void *context, const char *name);
    const void *context;
    /* The clickhouse.server.* options, as alternating names and values. May be NULL. */
    const chs_string_list *user_settings;
} chs_settings_view;

/* `default_value` describes the behaviour of a server that does not have the setting. */
bool chs_is_setting_enabled(chs_settings_view settings, const char *name, bool default_value);
const char *chs_get_setting_text(chs_settings_view settings, const char *name,
                                 const char *default_value);
