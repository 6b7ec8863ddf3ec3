/*
 * The table of server settings that the sink's inserts require. Defaults differ by release, profile
 * and `compatibility`, and several lose rows with HTTP 200, so each INSERT sets those that it
 * relies on.
 */
#pragma once

#include "config/config.h"

/* The traits of an insert. They decide which settings it carries, and which it depends on. */
enum {
    CHS_INSERT_RAW = 1 << 0,    /* the server parses raw records */
    CHS_INSERT_SELECT = 1 << 1, /* INSERT ... SELECT ... FROM input() */
    CHS_INSERT_VIEWS = 1 << 2,
    CHS_INSERT_SHARDS = 1 << 3,
    CHS_INSERT_QUEUED = 1 << 4, /* a server may put it into its async insert queue */
    CHS_INSERT_DEDUPLICATED = 1 << 5,
    CHS_INSERT_NOT_DEDUPLICATED = 1 << 6,
    CHS_INSERT_FAILS_FAST = 1 << 7, /* the server does not wait for Keeper */
    CHS_INSERT_AVOIDS_LOCAL_REPLICA = 1 << 8,
    CHS_INSERT_CONVERTS_TYPES = 1 << 9, /* the server casts Native columns of another type */
    CHS_INSERT_TYPE_HEADER = 1 << 10,   /* RowBinary with names and types */
    /* The server rejects rows that would pass more than this many Distributed tables. */
    CHS_INSERT_DEPTH_0 = 1 << 11,
    CHS_INSERT_DEPTH_1 = 1 << 12,
    CHS_INSERT_DEPTH_2 = 1 << 13,
    CHS_INSERT_DEPTH_LIMITS = CHS_INSERT_DEPTH_0 | CHS_INSERT_DEPTH_1 | CHS_INSERT_DEPTH_2,
    CHS_INSERT_DEFERS_MERGE = 1 << 14, /* only background merges combine rows with equal keys */
    /* Callers do not pass these. They derive from the options, the server and `max_partitions`. */
    CHS_INSERT_SYNCHRONOUS = 1 << 16,
    CHS_INSERT_OLD_RELEASE = 1 << 17, /* before 26.2 */
    CHS_INSERT_LIMITS_PARTITIONS = 1 << 18
};

/* What a clickhouse.server.* option with another value does. */
typedef enum chs_conflict_policy {
    CHS_CONFLICT_REJECT,
    CHS_CONFLICT_USER_WINS,
    CHS_CONFLICT_SINK_WINS
} chs_conflict_policy;

typedef struct chs_required_setting {
    const char *name;
    const char *value;         /* NULL: see chs_required_setting_get_value */
    unsigned send_traits;      /* sent if the insert has all of these traits */
    unsigned mandatory_traits; /* with all of these, no other value is safe */
    chs_conflict_policy on_conflict;
    const char *reason;
    const char *superseded_by; /* a setting that decides instead, where the server has it */
} chs_required_setting;

/* A name may have several entries. In a setting mask, bit i stands for entry i. */
extern const chs_required_setting chs_required_settings[];
extern const size_t chs_required_setting_count;

/* The settings that are also referred to outside the table. */
#define CHS_SETTING_MAX_PARTITIONS "max_partitions_per_insert_block"
#define CHS_SETTING_THROW_ON_PARTITIONS "throw_on_max_partitions_per_insert_block"
#define CHS_SETTING_PROGRESS_HEADERS "send_progress_in_http_headers"
#define CHS_SETTING_NATIVE_CONVERSION "input_format_native_allow_types_conversion"

#define CHS_REASON_DURABILITY "an acknowledged row must be stored"

/* Returns the entry's `value`, or else the one that `config` implies. */
const char *chs_required_setting_get_value(const chs_required_setting *setting,
                                           const chsink_config *config);

/* Returns the mask of the entries for `name`; 0 if the setting is not required. */
uint64_t chs_get_setting_mask(const char *name);

static inline bool chs_is_in_setting_mask(uint64_t mask, const char *name) {
    return (mask & chs_get_setting_mask(name)) != 0;
}
