#include "metadata/settings/required_settings.h"

/* Abbreviations for the table. */
enum {
    ALWAYS = 0,
    RAW = CHS_INSERT_RAW,
    SELECT = CHS_INSERT_SELECT,
    VIEWS = CHS_INSERT_VIEWS,
    SHARDS = CHS_INSERT_SHARDS,
    QUEUED = CHS_INSERT_QUEUED,
    DEDUP = CHS_INSERT_DEDUPLICATED,
    NO_DEDUP = CHS_INSERT_NOT_DEDUPLICATED,
    TYPE_HEADER = CHS_INSERT_TYPE_HEADER,
    SYNC = CHS_INSERT_SYNCHRONOUS,
    OLD_RELEASE = CHS_INSERT_OLD_RELEASE,
    PARTITION_LIMIT = CHS_INSERT_LIMITS_PARTITIONS,
    NEVER = 1 << 30 /* no insert has this trait */
};
#define REJECT CHS_CONFLICT_REJECT
#define USER_WINS CHS_CONFLICT_USER_WINS
#define SINK_WINS CHS_CONFLICT_SINK_WINS

#define REASON_DURABILITY CHS_REASON_DURABILITY
#define REASON_IDEMPOTENCE "a retry must not store rows twice"
#define REASON_FALSE_DUPLICATES "deduplication could drop rows of this table"
#define REASON_ONE_BLOCK "a batch must reach the table as one block"
#define REASON_NO_DATA_LOSS "no row or value may be dropped or changed silently"
#define REASON_DEFAULTS "missing values must take the column's DEFAULT"
#define REASON_HEADERS "a data row must not be taken for a header"
#define REASON_FAILOVER "a read-only replica must not delay the insert"
#define UNLIMITED_ROWS "2147483648"

// clang-format off
const chs_required_setting chs_required_settings[] = {
    {"async_insert", "0", SYNC, NEVER, SINK_WINS, REASON_DURABILITY, NULL},
    /* A table or a locked profile can still ask for the queue, which only takes smaller inserts. */
    {"async_insert_max_data_size", "1", SYNC, NEVER, SINK_WINS, REASON_DURABILITY, NULL},
    {"throw_if_deduplication_in_dependent_materialized_views_enabled_with_async_insert", "0",
        OLD_RELEASE, NEVER, SINK_WINS, REASON_DURABILITY, NULL},
    {"async_insert_select_as_async_insert", "0", SYNC | SELECT, NEVER, SINK_WINS,
        REASON_DURABILITY, NULL},
    {"wait_for_async_insert", "1", ALWAYS, QUEUED, SINK_WINS, REASON_DURABILITY, NULL},
    {"distributed_foreground_insert", "1", ALWAYS, SHARDS, REJECT, REASON_DURABILITY, NULL},
    /* An alias of the previous setting. */
    {"insert_distributed_sync", "1", NEVER, NEVER, REJECT, REASON_DURABILITY, NULL},
    {"skip_unavailable_shards", "0", ALWAYS, SHARDS, REJECT, REASON_DURABILITY, NULL},
    {CHS_SETTING_PROGRESS_HEADERS, "0", NEVER, NEVER, REJECT, REASON_DURABILITY, NULL},

    {"insert_keeper_max_retries", "0", CHS_INSERT_FAILS_FAST, NEVER, USER_WINS,
        REASON_FAILOVER, NULL},
    {"prefer_localhost_replica", "0", CHS_INSERT_AVOIDS_LOCAL_REPLICA, NEVER, SINK_WINS,
        REASON_FAILOVER, NULL},
    {"distributed_insert_skip_read_only_replicas", "1", SHARDS, NEVER, USER_WINS,
        REASON_FAILOVER, NULL},
    {"optimize_on_insert", "0", CHS_INSERT_DEFERS_MERGE, NEVER, USER_WINS,
        "coalescing rows twice is expensive", NULL},

    {"insert_deduplicate", "1", DEDUP, DEDUP, REJECT, REASON_IDEMPOTENCE, "deduplicate_insert"},
    {"deduplicate_insert", "enable", DEDUP, DEDUP, REJECT, REASON_IDEMPOTENCE, NULL},
    {"deduplicate_insert_select", "enable_even_for_bad_queries", DEDUP | SELECT, DEDUP | SELECT,
        REJECT, REASON_IDEMPOTENCE, NULL},
    {"deduplicate_blocks_in_dependent_materialized_views", "1", DEDUP, DEDUP | VIEWS, REJECT,
        REASON_IDEMPOTENCE, NULL},
    {"insert_distributed_one_random_shard", "0", ALWAYS, DEDUP | SHARDS, REJECT,
        REASON_IDEMPOTENCE, NULL},

    {"insert_deduplicate", "0", NO_DEDUP, NO_DEDUP, SINK_WINS,
        REASON_FALSE_DUPLICATES, "deduplicate_insert"},
    {"deduplicate_insert", "disable", NO_DEDUP, NO_DEDUP, SINK_WINS, REASON_FALSE_DUPLICATES, NULL},
    {"deduplicate_insert_select", "disable", NO_DEDUP | SELECT, NEVER, SINK_WINS,
        REASON_FALSE_DUPLICATES, NULL},
    /* Makes a newer server behind the same URL obey insert_deduplicate too. */
    {"compatibility", "26.1", NO_DEDUP | OLD_RELEASE, NEVER, USER_WINS,
        REASON_FALSE_DUPLICATES, NULL},
    /* A max_distributed_depth of 0 is no limit, but no cluster has this shard. */
    {"insert_shard_id", "4294967295", CHS_INSERT_DEPTH_0, NEVER, SINK_WINS,
        REASON_FALSE_DUPLICATES, NULL},
    {"max_distributed_depth", "1", CHS_INSERT_DEPTH_1, NEVER, SINK_WINS,
        REASON_FALSE_DUPLICATES, NULL},
    {"max_distributed_depth", "2", CHS_INSERT_DEPTH_2, NEVER, SINK_WINS,
        REASON_FALSE_DUPLICATES, NULL},

    /* Where these are locked, smaller batches have the same effect; see settings_loader.c. */
    {"input_format_parallel_parsing", "0", RAW, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {"input_format_max_block_size_bytes", "0", RAW, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {"max_insert_block_size", UNLIMITED_ROWS, RAW, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {"max_insert_block_size_rows", UNLIMITED_ROWS, NEVER, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {"max_insert_block_size_bytes", "0", RAW, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {"min_insert_block_size_rows", UNLIMITED_ROWS, ALWAYS, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {"min_insert_block_size_bytes", "68719476736", ALWAYS, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {CHS_SETTING_MAX_PARTITIONS, "0", ALWAYS, NEVER, REJECT, REASON_ONE_BLOCK, NULL},
    {CHS_SETTING_THROW_ON_PARTITIONS, "1", PARTITION_LIMIT, NEVER, SINK_WINS,
        REASON_IDEMPOTENCE, NULL},
    {"input_format_max_block_wait_ms", "0", RAW, RAW, REJECT, REASON_ONE_BLOCK, NULL},
    {"use_strict_insert_block_limits", "0", ALWAYS, ALWAYS, REJECT, REASON_ONE_BLOCK, NULL},
    {"max_insert_threads", "1", ALWAYS, DEDUP | VIEWS | SHARDS, REJECT, REASON_ONE_BLOCK, NULL},

    {"materialized_views_ignore_errors", "0", ALWAYS, VIEWS, REJECT, REASON_NO_DATA_LOSS, NULL},
    {"input_format_allow_errors_num", "0", RAW, RAW, REJECT, REASON_NO_DATA_LOSS, NULL},
    {"input_format_allow_errors_ratio", "0", RAW, RAW, REJECT, REASON_NO_DATA_LOSS, NULL},
    /* Where this is locked, each insert checks the column types itself. */
    {CHS_SETTING_NATIVE_CONVERSION, "0", ALWAYS, RAW, REJECT, REASON_NO_DATA_LOSS, NULL},
    /* Without conversion, the server takes enums by number and tuple fields by position. */
    {CHS_SETTING_NATIVE_CONVERSION, "1", CHS_INSERT_CONVERTS_TYPES, NEVER, SINK_WINS,
        REASON_NO_DATA_LOSS, NULL},
    {"input_format_with_types_use_header", "1", TYPE_HEADER, TYPE_HEADER, SINK_WINS,
        REASON_NO_DATA_LOSS, NULL},
    {"input_format_binary_decode_types_in_binary_format", "0", TYPE_HEADER, TYPE_HEADER,
        SINK_WINS, REASON_NO_DATA_LOSS, NULL},
    {"read_overflow_mode", "throw", ALWAYS, ALWAYS, REJECT, REASON_NO_DATA_LOSS, NULL},
    {"timeout_overflow_mode", "throw", ALWAYS, ALWAYS, REJECT, REASON_NO_DATA_LOSS, NULL},
    {"limit", "0", ALWAYS, ALWAYS, REJECT, REASON_NO_DATA_LOSS, NULL},
    {"offset", "0", ALWAYS, ALWAYS, REJECT, REASON_NO_DATA_LOSS, NULL},
    {"input_format_null_as_default", "1", ALWAYS, ALWAYS, REJECT, REASON_DEFAULTS, NULL},
    {"input_format_defaults_for_omitted_fields", "1", ALWAYS, ALWAYS, REJECT,
        REASON_DEFAULTS, NULL},
    {"insert_null_as_default", "1", SELECT, SELECT, REJECT, REASON_DEFAULTS, NULL},
    {"input_format_csv_detect_header", "0", RAW, RAW, REJECT, REASON_HEADERS, NULL},
    {"input_format_tsv_detect_header", "0", RAW, RAW, REJECT, REASON_HEADERS, NULL},
    {"input_format_custom_detect_header", "0", RAW, RAW, REJECT, REASON_HEADERS, NULL},
    {"input_format_skip_unknown_fields", NULL, ALWAYS, RAW, REJECT,
        "it follows sink.ignore-unknown-columns", NULL},
    {"input_format_binary_read_json_as_string", NULL, RAW, RAW, REJECT,
        "it follows sink.json-as-string", NULL},
};
// clang-format on
enum { REQUIRED_COUNT = sizeof chs_required_settings / sizeof chs_required_settings[0] };
_Static_assert(REQUIRED_COUNT <= 64, "each required setting has a bit in a uint64_t");
const size_t chs_required_setting_count = REQUIRED_COUNT;

const char *chs_required_setting_get_value(const chs_required_setting *setting,
                                           const chsink_config *config) {
    if (setting->value != NULL) return setting->value;
    bool is_enabled = strstr(setting->name, "json") != NULL ? config->is_json_as_string
                                                            : config->should_ignore_unknown_columns;
    return is_enabled ? "1" : "0";
}

uint64_t chs_get_setting_mask(const char *name) {
    uint64_t mask = 0;
    for (size_t i = 0; i < REQUIRED_COUNT; i++)
        if (strcmp(chs_required_settings[i].name, name) == 0) mask |= UINT64_C(1) << i;
    return mask;
}
