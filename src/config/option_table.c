#include "config/option_table.h"

#include "config/option_parsers.h"

#define FIELD_OFFSET(field) offsetof(chsink_config, field)

#define OPTION(key, type, parser, field, default_value, min, max, description)                     \
    {                                                                                              \
        {key, type, default_value, description}, chs_parse_##parser##_option, FIELD_OFFSET(field), \
            min, max                                                                               \
    }
#define TYPED(key, type, parser, field, default_value, description)                                \
    OPTION(key, type, parser, field, default_value, 0, 0, description)
#define TEXT(key, field, default_value, description)                                               \
    TYPED(key, "text", string, field, default_value, description)
#define HEADER_VALUE(key, field, description)                                                      \
    TYPED(key, "text", header_value, field, NULL, description)
#define BOOLEAN(key, field, default_value, description)                                            \
    TYPED(key, "boolean", boolean, field, default_value, description)
#define INTEGER(key, field, default_value, min, max, description)                                  \
    OPTION(key, "integer", integer, field, default_value, min, max, description)
#define SIZE(key, field, default_value, min, description)                                          \
    OPTION(key, "size", size, field, default_value, min, INT64_MAX, description)
#define DURATION(key, field, default_value, min, description)                                      \
    OPTION(key, "duration", duration, field, default_value, min, INT64_MAX, description)

static const chs_option options[] = {
    TYPED("url", "URLs", urls, urls, NULL,
          "Comma-separated HTTP(S) endpoints that serve the same table."),
    TEXT("username", username, "default", "The ClickHouse user."),
    TEXT("password", password, NULL, "The user's password."),
    TEXT("password-file", password_file, NULL,
         "The path of a local file that contains the password."),
    TEXT("password-env", password_env, NULL,
         "The name of an environment variable that contains the password."),
    HEADER_VALUE("access-token", access_token,
                 "A bearer token, used instead of username and password."),
    TEXT("access-token-file", access_token_file, NULL,
         "The path of a local file that contains the bearer token."),
    TEXT("database", database, "default", "The table's database."),
    TEXT("table", table, NULL, "The target table."),

    INTEGER("sink.buffer-flush.max-rows", max_batch_rows, "500000", 1, INT32_MAX,
            "Maximum number of rows in a batch (maxBatchSize)."),
    /*
     * From 10 MiB of in-memory size, the server writes a Wide part, with a file per column, which
     * costs more.
     */
    SIZE("sink.buffer-flush.max-bytes", max_batch_bytes, "7mb", 1,
         "Maximum uncompressed size of a batch (maxBatchSizeInBytes), capped at 1 GiB and at half "
         "of the writer's memory. If unset, compressed batches of raw records are sealed at two "
         "thirds of the default, and batches grow up to 64 MiB where that saves the server work."),
    DURATION("sink.buffer-flush.interval", flush_interval_ms, "1s", 0,
             "Maximum time that a row is buffered before its batch is sealed (maxTimeInBufferMS). "
             "If unset, staged rows wait for their checkpoint, and the default is five times as "
             "long while a table has too many parts."),
    INTEGER(
        "sink.max-in-flight-requests", max_in_flight, "4", 1, INT32_MAX,
        "Maximum number of concurrent inserts per writer (maxInFlightRequests), capped at 256."),
    INTEGER("sink.max-buffered-requests", max_buffered_rows, NULL, 1, INT32_MAX,
            "Maximum number of rows queued for sending before the sink applies backpressure "
            "(maxBufferedRequests). If unset, backpressure starts when one full batch is queued."),
    SIZE("sink.record.max-bytes", max_record_bytes, NULL, 1,
         "Maximum size of a record (maxRecordSizeInBytes); a larger one is a bad row. If unset, it "
         "is the maximum batch size."),
    INTEGER("sink.max-retries", max_retries, NULL, 0, INT32_MAX,
            "Maximum number of retries of a failed request. If unset, only sink.retry-timeout "
            "limits retries."),
    DURATION("sink.retry-timeout", retry_timeout_ms, "5min", 0,
             "Maximum time to retry a failed request, or forever. The default applies only if "
             "sink.max-retries is unset."),
    SIZE("sink.memory.max-bytes", max_memory_bytes, "128mb", 1 << 20,
         "Native memory budget, shared by a job's writers in one process. Each writer gets an "
         "equal share, of at most half the budget if this option is set. If unset, Flink raises it "
         "where the TaskManager's configuration grants more."),
    TEXT("sink.memory.group", memory_group, NULL,
         "Sinks in one process that have the same group share one memory budget. Flink sets it to "
         "the job ID."),

    TYPED("sink.shard-routing", "server, client", choice, routing_mode, "server",
          "Who assigns the rows of a Distributed table to shards. With client, the sink writes to "
          "the shards' local tables."),
    TYPED("sink.shard-urls", "URLs", shard_urls, shard_urls, NULL,
          "The shards' HTTP(S) endpoints in shard order, with ; between shards and , between "
          "replicas. If unset, they are the hosts of system.clusters with the scheme and port of "
          "url."),
    BOOLEAN("sink.shard-shuffle", should_shuffle_by_shard, "false",
            "In Flink, send each row to a writer of its shard, so that a writer fills batches for "
            "few shards. Requires sink.shard-routing=client."),

    TYPED("sink.delivery-guarantee", "at-least-once, exactly-once, after-checkpoint", choice,
          guarantee, "at-least-once",
          "The delivery guarantee across failures. after-checkpoint stages rows like exactly-once, "
          "but does not require a deduplication window."),
    TEXT("sink.staging-dir", staging_dir, NULL,
         "The directory in which batches are staged until their checkpoint completes. In Flink, "
         "the default is next to the job's checkpoints."),
    BOOLEAN("sink.staging.skip-missing", should_skip_missing_files, "false",
            "Skip and count a staged batch whose file is missing or corrupt, instead of failing. "
            "Its rows are lost."),
    TYPED("sink.on-error", "fail, dead-letter, skip", choice, on_error, "fail",
          "How a bad row is handled."),
    TYPED("sink.max-bad-row-share", "0 to 1", ratio, max_bad_row_ratio, "0.9",
          "The sink fails when the fraction of bad rows among the recent rows exceeds this value. "
          "1 disables the check."),
    TYPED("sink.dead-letter.table", "table name", table_name, dead_letter_table, NULL,
          "The table for dead letters, as name or database.name. It is created if it does not "
          "exist."),
    TEXT("sink.dead-letter.path", dead_letter_path, NULL,
         "The directory for dead letters, which are written as JSON Lines files."),

    TYPED("sink.compression", "none, lz4, zstd", choice, codec, "lz4",
          "The compression codec for requests and staged batches."),
    TEXT("sink.timezone", timezone, NULL,
         "The time zone of typed local date-time values. If unset, the column's zone applies, or "
         "else the server's."),
    TYPED("sink.date-format", "pattern", date_format, date_order, NULL,
          "The order of day, month and year in ambiguous text such as 01/12/2024, given as a "
          "pattern such as MM/dd/yyyy or dd/MM/yyyy. If unset, an ambiguous date is a bad row."),
    TYPED("sink.decimal-separator", "`.` or `,`", decimal_separator, has_decimal_comma, ".",
          "The decimal separator of numbers in text fields and strings."),
    TYPED("sink.columns", "names", names, columns, NULL,
          "The target columns of positional records: comma-separated, in backquotes where needed. "
          "If unset, the table's columns at startup are used."),
    TEXT("sink.column-types", column_types, NULL,
         "For RowBinary records: the types in which they are encoded, where those differ from the "
         "table's, as in `n Int32, v Float32`."),
    TEXT("sink.constant-columns", constant_columns, NULL,
         "Values for columns that Parquet, ORC, Arrow, Avro or Native records lack, as in "
         "dt='2024-01-02'."),
    TYPED("sink.primary-key", "names", names, primary_key, NULL,
          "The columns that identify a row of a changelog. If unset, the sorting key's columns are "
          "used."),
    BOOLEAN("sink.immutable-key-columns", has_immutable_key_columns, "false",
            "Declares that sorting and sharding key columns outside the primary key never change "
            "for a given primary key. The sink then accepts tables in which it could not delete "
            "the old row after such a change."),
    TEXT("sink.delete-column", delete_column, NULL,
         "An ordinary column that the sink sets to 1 or true in a delete, and to 0 or false in "
         "other rows. Queries must filter on it."),
    BOOLEAN("sink.ignore-delete", should_ignore_deletes, "false",
            "Discard the deletes of a changelog, so that the table keeps each key's last row."),
    BOOLEAN("sink.support-default", should_replace_null_with_zero, "false",
            "Store the type's zero value for a NULL in a column that is not Nullable and has no "
            "DEFAULT, instead of rejecting the row."),
    BOOLEAN("sink.ignore-unknown-columns", should_ignore_unknown_columns, "false",
            "Ignore input fields that match no column, instead of failing."),
    BOOLEAN("sink.json-as-string", is_json_as_string, "true",
            "JSON columns accept strings, also in RowBinary (enableJsonSupportAsString)."),
    BOOLEAN("sink.parse-text", should_parse_text, "true",
            "Parse and validate CSV, TSV and the JSON row formats in the sink. If false, the "
            "server parses them, and wraps or clamps values that are out of range."),
    INTEGER("sink.parallelism", parallelism, NULL, 1, INT32_MAX,
            "The sink's parallelism in Flink SQL."),
    INTEGER("sink.writers", writer_count, "1", 1, INT32_MAX,
            "The number of writers that share the table's deduplication window. Flink sets it to "
            "the sink's parallelism."),
    HEADER_VALUE("sink.user-agent", user_agent, "Text to append to the User-Agent header."),

    TYPED("sink.overwrite", "none, table, partitions", choice, overwrite_mode, "none",
          "What the rows of a batch job replace: nothing, the whole table, or the partitions that "
          "get a row. INSERT OVERWRITE sets it."),
    TEXT("sink.overwrite.partition", overwrite_partition, NULL,
         "The columns that identify a partition for sink.overwrite=partitions, with the values of "
         "static ones, as in dt='2024-01-02', hour. If unset, the table's partition key applies."),
    TEXT("sink.overwrite.staging-table", staging_table, NULL,
         "The staging table from another sink's chsink_begin_overwrite, to write to."),
    DURATION("sink.overwrite.staging-ttl", staging_table_ttl_ms, "24h", 1000,
             "The time without a write after which a later overwrite drops a staging table. It "
             "must exceed the job's duration."),

    TEXT("scan.query", scan_query, NULL, "A SELECT query to read instead of the table."),
    TYPED("scan.final", "auto, true, false", choice, final_mode, "auto",
          "Whether scans and lookups use FINAL. auto uses it for engines that replace or collapse "
          "rows."),
    BOOLEAN("scan.allow-stale-replicas", allows_stale_replicas, "false",
            "Let a scan read a replica that is read-only or has not fetched earlier inserts."),
    INTEGER("scan.split.max-rows", max_split_rows, "5000000", 1, INT64_MAX,
            "The approximate maximum number of rows in a split."),
    INTEGER("scan.parallelism", scan_parallelism, NULL, 1, INT32_MAX,
            "The scan's parallelism in Flink SQL."),
    TYPED("scan.compression", "none, lz4, zstd", choice, response_codec, "lz4",
          "The compression codec for the results of scans, lookups and selects."),
    BOOLEAN("lookup.async", is_lookup_async, "true",
            "Run Flink's lookups asynchronously, so that waiting keys share one query."),
    INTEGER("lookup.batch-size", lookup_batch_size, "10000", 1, INT32_MAX,
            "Maximum number of keys in one lookup query."),
    INTEGER("lookup.max-retries", lookup_max_retries, NULL, 0, INT32_MAX,
            "Maximum number of retries of a failed lookup. If unset, sink.max-retries and "
            "sink.retry-timeout apply."),

    BOOLEAN("sink.create-table", should_create_table, "false",
            "Create a missing table, and its database, from the input's schema and the table.* "
            "options."),
    BOOLEAN("sink.add-columns", should_add_columns, "false",
            "Add a column for each input field that matches none."),
    INTEGER("sink.add-columns-limit", max_table_columns, "500", 1, 10000,
            "The number of columns beyond which sink.add-columns does not extend a table."),
    TYPED("table.columns", "SQL", sql, table_columns, NULL,
          "Column definitions that replace or extend the inferred ones, as in `country "
          "LowCardinality(String), loaded_at DateTime DEFAULT now()`."),
    TYPED("table.engine", "SQL", sql, table_engine, NULL,
          "The engine of a created table. If unset, it is MergeTree, or ReplacingMergeTree for a "
          "primary key, and Replicated on a cluster."),
    TYPED("table.order-by", "SQL", sql, table_order_by, NULL,
          "The sorting key of a created table. The primary key's other columns are appended."),
    TYPED("table.partition-by", "SQL", sql, table_partition_by, NULL,
          "The partition key of a created table, such as `toYYYYMM(created_at)`."),
    TYPED("table.ttl", "SQL", sql, table_ttl, NULL,
          "The TTL of a created table, such as `toDate(created_at) + INTERVAL 30 DAY`."),
    TYPED("table.settings.*", "text", setting, table_settings, NULL,
          "A MergeTree setting of a created table."),
    TEXT("table.comment", table_comment, NULL, "The comment of a created table."),
    TEXT("table.cluster", table_cluster, NULL, "The cluster on which DDL statements run."),

    TYPED("clickhouse.server.*", "text", setting, server_settings, NULL,
          "A ClickHouse setting for the sink's requests (serverSettings)."),
    TEXT("clickhouse.client.sslrootcert", ca_file, NULL,
         "A PEM file with the CA certificates to trust instead of the system's."),
    TEXT("clickhouse.client.sslcert", certificate_file, NULL,
         "A PEM file with the client's certificate."),
    TEXT("clickhouse.client.ssl_key", key_file, NULL, "A PEM file with the client's private key."),
    TEXT("clickhouse.client.key_store_password", key_password, NULL,
         "The password of the private key."),
    BOOLEAN("clickhouse.client.ssl_authentication", has_certificate_auth, "false",
            "Authenticate with the client certificate instead of a password."),
    SIZE("clickhouse.client.client_network_buffer_size", upload_buffer_bytes, "256kb", 1,
         "The upload buffer size per connection. libcurl clamps it to between 16 KiB and 2 MiB."),
    INTEGER("clickhouse.client.max_open_connections", max_connections, NULL, 1, INT32_MAX,
            "An upper bound on sink.max-in-flight-requests, since each insert uses its own "
            "connection."),
    DURATION("clickhouse.client.connection_timeout", connect_timeout_ms, "10s", 0,
             "The connect timeout; 0 disables it."),
    DURATION("clickhouse.client.socket_timeout", socket_timeout_ms, "150s", 0,
             "The timeout for a request that makes no progress; 0 disables it. An idle cloud "
             "service can take two minutes to resume."),
    TYPED("clickhouse.client.proxy_type", "direct, http, socks", choice, proxy_type, "http",
          "The protocol of the proxy at proxy_host."),
    TEXT("clickhouse.client.proxy_host", proxy_host, NULL,
         "The proxy's host. Environment variables such as http_proxy are ignored."),
    INTEGER("clickhouse.client.proxy_port", proxy_port, NULL, 1, 65535, "The proxy's port."),
    TEXT("clickhouse.client.proxy_user", proxy_user, NULL, "The user for proxy authentication."),
    TEXT("clickhouse.client.proxy_password", proxy_password, NULL,
         "The password for proxy authentication."),
    BOOLEAN("clickhouse.client.decompress", should_compress_requests, "true",
            "Compress requests. false is equivalent to sink.compression=none."),
    BOOLEAN("clickhouse.client.compress", should_compress_responses, "false",
            "Accept compressed responses."),
    HEADER_VALUE("clickhouse.client.client_name", client_name,
                 "Text to prepend to the User-Agent header."),
    TYPED("clickhouse.client.http_header_*", "text", header, headers, NULL,
          "An HTTP header to send with each request."),
};

const chs_option *chs_get_option(size_t index) {
    return index < sizeof options / sizeof options[0] ? &options[index] : NULL;
}

const chsink_option *chsink_option_at(size_t index) {
    const chs_option *option = chs_get_option(index);
    return option != NULL ? &option->info : NULL;
}
