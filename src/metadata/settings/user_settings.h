/* Interprets the user's clickhouse.server.* options, without a request to the server. */
#pragma once

#include "config/config.h"

/* Normalizes booleans to "0" or "1". Returns `fallback` if the option is not set. */
const char *chs_get_user_setting(const chsink_config *config, const char *name,
                                 const char *fallback);

/* Whether the options ask for async inserts, and the sink can honor that. */
bool chs_config_uses_async_inserts(const chsink_config *config);

/* Rejects an option that contradicts a required setting. */
chsink_status chs_validate_user_settings(const chsink_config *config, chsink_error *error);
