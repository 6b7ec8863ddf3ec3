/* The settings of a MergeTree table that affect deduplication. */
#pragma once

#include "metadata/definition/table_definition.h"

/* Each is the table's own value, else the server's; CHS_UNSET if the user may not read that. */
typedef struct chs_merge_tree_settings {
    int64_t window_parts;
    int64_t window_seconds; /* applies only to replicated engines */
    int64_t async_insert;
} chs_merge_tree_settings;

/* The name of the setting that holds `window_parts` for the engine of `table`. */
const char *chs_get_window_setting_name(const chs_definition *table);

/* One attempt, at the session's endpoint. */
chsink_status chs_merge_tree_settings_load(chs_session *session, const chs_definition *table,
                                           chs_merge_tree_settings *settings, chsink_error *error);
