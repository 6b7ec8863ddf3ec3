/* The parsed and validated options. A string option that is not set is NULL. */
#pragma once

#include "base/string_list.h"
#include "types/values/date_text.h"

/* The value of a numeric option that has no default and is not set. */
enum { CHS_UNSET = -1 };

/* The constants of each enum are in the order of the option's choices in option_table.c. */
typedef enum chs_guarantee {
    CHS_AT_LEAST_ONCE,
    CHS_EXACTLY_ONCE,
    CHS_AFTER_CHECKPOINT /* staged like exactly-once, without requiring deduplication */
} chs_guarantee;
typedef enum chs_on_error {
    CHS_ON_ERROR_FAIL,
    CHS_ON_ERROR_DEAD_LETTER,
    CHS_ON_ERROR_SKIP
} chs_on_error;
typedef enum chs_codec { CHS_CODEC_NONE, CHS_CODEC_LZ4, CHS_CODEC_ZSTD } chs_codec;
typedef enum chs_final_mode { CHS_FINAL_AUTO, CHS_FINAL_ALWAYS, CHS_FINAL_NEVER } chs_final_mode;
typedef enum chs_overwrite_mode {
    CHS_OVERWRITE_NONE,
    CHS_OVERWRITE_TABLE,
    CHS_OVERWRITE_PARTITIONS
} chs_overwrite_mode;
typedef enum chs_routing_mode { CHS_ROUTING_SERVER, CHS_ROUTING_CLIENT } chs_routing_mode;
typedef enum chs_proxy_type { CHS_PROXY_DIRECT, CHS_PROXY_HTTP, CHS_PROXY_SOCKS } chs_proxy_type;

/* Starts the name of each table in which an overwrite stages its rows. */
#define CHS_STAGING_TABLE_PREFIX "_chsink_overwrite_"

struct chsink_config {
    /* Alternating keys and values, as they were set. Owns the strings that the fields point to. */
    chs_string_list explicit_options;

    chs_string_list urls;
    const char *username;
    const char *password;
    const char *password_file;
    const char *password_env;
    const char *access_token;
    const char *access_token_file;
    const char *database;
    const char *table;

    int64_t max_batch_rows;
    int64_t max_batch_bytes;
    bool is_max_batch_bytes_explicit;
    int64_t flush_interval_ms;
    bool is_flush_interval_explicit;
    int64_t max_in_flight;
    int64_t max_buffered_rows;
    int64_t max_record_bytes;
    int64_t max_retries;
    int64_t retry_timeout_ms;
    int64_t max_memory_bytes;
    bool is_max_memory_explicit;
    const char *memory_group;
    int64_t writer_count;
    int64_t parallelism;

    int routing_mode;           /* a chs_routing_mode */
    chs_string_list shard_urls; /* for each shard, a list of URLs in the syntax of `url` */
    bool should_shuffle_by_shard;

    int guarantee; /* a chs_guarantee */
    const char *staging_dir;
    bool should_skip_missing_files;
    int on_error; /* a chs_on_error */
    double max_bad_row_ratio;
    chs_string_list dead_letter_table; /* [table] or [database, table] */
    const char *dead_letter_path;

    int codec; /* a chs_codec */
    const char *timezone;
    chs_date_order date_order;
    bool has_decimal_comma;
    chs_string_list columns;
    const char *column_types;
    const char *constant_columns;
    chs_string_list primary_key;
    bool has_immutable_key_columns;
    const char *delete_column;
    bool should_ignore_deletes;
    bool should_replace_null_with_zero;
    bool should_ignore_unknown_columns;
    bool is_json_as_string;
    bool should_parse_text;
    const char *user_agent;

    int overwrite_mode; /* a chs_overwrite_mode */
    const char *overwrite_partition;
    const char *staging_table;
    int64_t staging_table_ttl_ms;
    bool should_create_overwritten_table; /* instead of `should_create_table` */
    bool has_unused_urls;                 /* an overwrite uses only the first */

    const char *scan_query;
    int final_mode; /* a chs_final_mode */
    bool allows_stale_replicas;
    int64_t max_split_rows;
    int64_t scan_parallelism;
    int response_codec; /* a chs_codec */
    bool is_lookup_async;
    int64_t lookup_batch_size;
    int64_t lookup_max_retries;

    bool should_create_table;
    bool should_add_columns;
    int64_t max_table_columns;
    const char *table_columns; /* SQL, like the next four */
    const char *table_engine;
    const char *table_order_by;
    const char *table_partition_by;
    const char *table_ttl;
    const char *table_comment;
    const char *table_cluster;
    chs_string_list table_settings; /* alternating names and values */

    const char *ca_file;
    const char *certificate_file;
    const char *key_file;
    const char *key_password;
    bool has_certificate_auth;
    int64_t upload_buffer_bytes;
    int64_t max_connections;
    int64_t connect_timeout_ms;
    int64_t socket_timeout_ms;
    int proxy_type; /* a chs_proxy_type */
    const char *proxy_host;
    int64_t proxy_port;
    const char *proxy_user;
    const char *proxy_password;
    bool should_compress_requests;
    bool should_compress_responses;
    const char *client_name;
    chs_string_list headers;         /* alternating names and values */
    chs_string_list server_settings; /* alternating names and values */
};

/* Whether batches are staged in files, and inserted by a commit. */
static inline bool chs_config_is_staged(const chsink_config *config) {
    return config->guarantee != CHS_AT_LEAST_ONCE;
}

/*
 * Copies `config` into `*resolved`, computes the derived options and rejects conflicting ones. Free
 * the copy with chsink_config_free.
 */
chsink_status chs_config_resolve(const chsink_config *config, chsink_config **resolved,
                                 chsink_error *error);

/* Returns the last value for `name` in a list of alternating names and values, or NULL. */
const char *chs_pairs_find_value(const chs_string_list *pairs, const char *name);
