/* The effective settings of one server, and the SETTINGS clause that inserts send there. */
#pragma once

#include "client/session.h"
#include "format/text/framer.h"
#include "metadata/settings/required_settings.h"

/* Required settings that inserts must omit, as setting masks. */
typedef struct chs_setting_exclusions {
    uint64_t unknown; /* a release behind the endpoint lacks them */
    uint64_t locked;  /* the user's profile forbids the change */
} chs_setting_exclusions;

/* The effective settings of one server. Immutable once loaded. */
typedef struct chs_settings {
    const chsink_config *config;
    /* Each setting's name and its effective value. */
    chsink_result *values;
    chs_setting_exclusions exclusions;
    uint64_t unsatisfied_mask; /* required settings with a different effective value */

    bool requests_async_inserts;
    bool bypasses_async_queue; /* async_insert_max_data_size is below any batch */
    bool converts_native_types;
    bool sends_progress_headers;   /* which makes failed inserts answer with HTTP 200 */
    int64_t locked_max_partitions; /* 0 for none; CHS_UNSET if an insert may choose its limit */
    size_t max_raw_rows;           /* a larger raw batch would become several blocks */
    size_t max_raw_bytes;
} chs_settings;

void chs_settings_free(chs_settings *settings); /* accepts NULL */

/* If `failure` rejects a required setting, adds that to `exclusions` and returns true. */
bool chs_exclude_rejected_setting(chs_setting_exclusions *exclusions, const chs_failure *failure);

/* Fails if the profile locks a setting at a value that is unsafe for an insert with `traits`. */
chsink_status chs_settings_check_traits(const chs_settings *settings, unsigned traits,
                                        chsink_error *error);

/* Whether an insert with `traits` carries chs_required_settings[index]. */
bool chs_settings_is_sent(const chs_settings *settings, size_t index, unsigned traits);

/* Whether inserts can carry the setting that is sent for exactly `trait`. */
bool chs_settings_supports_trait(const chs_settings *settings, unsigned trait);

/*
 * Appends ",name=value" for the user's and the required settings. A `max_partitions` of 0 is no
 * limit.
 */
void chs_settings_append(const chs_settings *settings, unsigned traits, int64_t max_partitions,
                         chs_buffer *sql);

/* Like chs_settings_append, without the user's settings. */
void chs_settings_append_required(const chs_settings *settings, unsigned traits,
                                  int64_t max_partitions, chs_buffer *sql);

/* `values` has a name and a value in each row. Returns NULL if it lacks `name`. */
const char *chs_find_setting_value(const chsink_result *values, const char *name);

/* The effective value of a numeric setting; 0 if the server lacks it. */
int64_t chs_settings_get_number(const chs_settings *settings, const char *name);

chs_settings_view chs_settings_get_view(const chs_settings *settings);
