/*
 * The server settings under which results are read. Some make a result complete, and others make it
 * decodable or faster. Only those that a server has, and lets the user change, are sent to it.
 */
#pragma once

#include "client/session.h"

/* Which settings a query gets, as a bit mask. Each gets those that make its result complete. */
typedef enum chs_query_trait {
    CHS_RETURNS_NATIVE = 1 << 0,
    CHS_IS_GENERATED = 1 << 1, /* by a scan or a lookup, so a SETTINGS clause can be appended */
    CHS_SORTS_BY_HASH = 1 << 2,
    CHS_NEEDS_FINAL_SETTING = 1 << 3,
    CHS_LIMITS_REPLICA_DELAY = 1 << 4, /* behind a Distributed table */
    CHS_LOOKS_UP_KEYS = 1 << 5,
    /* Implied, the last two by scan.compression. */
    CHS_IS_ANY_QUERY = 1 << 6,
    CHS_ACCEPTS_LZ4 = 1 << 7,
    CHS_ACCEPTS_ZSTD = 1 << 8
} chs_query_trait;

/* What one endpoint reports. Zero-initialize it before use. */
typedef struct chs_read_settings {
    chsink_result *rows; /* NULL until they are loaded */
    const char *version;
    const char *timezone;
} chs_read_settings;

/* Unless they are loaded already, makes one attempt at the session's endpoint. */
chsink_status chs_read_settings_load(chs_read_settings *settings, chs_session *session,
                                     chsink_error *error);
/* Frees them, so that they are loaded again. */
void chs_read_settings_clear(chs_read_settings *settings);

/*
 * Appends the settings to `url`. For a generated query it also appends a SETTINGS clause to `sql`,
 * since proxies can drop URL parameters. Fails if a locked setting could make the result wrong.
 */
chsink_status chs_read_settings_apply(const chs_read_settings *settings,
                                      const chsink_config *config, unsigned traits,
                                      const char *max_replica_delay, chs_buffer *url,
                                      chs_buffer *sql, chsink_error *error);
