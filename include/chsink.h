/*
 * libchsink writes streams of rows into ClickHouse, and reads tables and query results from it.
 *
 * Ownership. A function borrows its arguments until it returns and copies what it keeps; that
 * includes Arrow structures, which it never releases. An object returned through a `**` parameter
 * belongs to the caller, who frees it with the matching function. Streams belong to their sink.
 *
 * Threads. One thread at a time may use a sink and its streams, except that any thread may call
 * chsink_metric_value until chsink_close starts. Separate sinks are independent. A sink compresses
 * and sends on threads of its own; every callback runs on the calling thread, inside a chsink call,
 * and must not call chsink on the same sink, except chsink_metric_value.
 *
 * Errors. A function that can fail returns a status and fills `error`, which must not be NULL.
 * A row is durable only after chsink_flush has returned CHSINK_OK. Once a write, poll, flush,
 * prepare or commit has failed, each later one returns the same error: close the sink and write the
 * rows since the last flush again. The library never aborts, exits or installs a signal handler.
 */
#ifndef CHSINK_H
#define CHSINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHSINK_VERSION "0.1.0"

/* The version of the library that is loaded. */
const char *chsink_version(void);

/* ---- Errors ---- */

typedef enum chsink_status {
    CHSINK_OK = 0,
    CHSINK_ERR_CONFIG,      /* an option, an argument or a server setting is wrong */
    CHSINK_ERR_SCHEMA,      /* the table does not support the input or the requested guarantee */
    CHSINK_ERR_BAD_ROW,     /* a row cannot be stored as it is */
    CHSINK_ERR_SERVER,      /* the server returned a non-retriable error */
    CHSINK_ERR_UNAVAILABLE, /* the retries are exhausted */
    CHSINK_ERR_IO,          /* a file cannot be written or read, or is corrupt */
    CHSINK_ERR_NOT_FOUND,   /* a file does not exist */
    CHSINK_ERR_NO_MEMORY,
    CHSINK_ERR_CANCELLED /* keep_waiting returned false */
} chsink_status;

typedef struct chsink_error {
    chsink_status status;
    int32_t server_code; /* ClickHouse's error code, or 0 */
    uint64_t record;     /* for a bad row, its position in its stream, from 1; 0 if unknown */
    char message[4096];  /* never holds a secret */
} chsink_error;

typedef struct chsink_bytes {
    const void *data;
    size_t size;
} chsink_bytes;

/* ---- Options ---- */

typedef struct chsink_config chsink_config;

/* Returns NULL when out of memory. */
chsink_config *chsink_config_new(void);
void chsink_config_free(chsink_config *config);

/* Validates and sets one option. An unknown key is an error that suggests a known one. */
chsink_status chsink_config_set(chsink_config *config, const char *key, const char *value,
                                chsink_error *error);

typedef struct chsink_option {
    const char *key; /* a trailing '*' matches any name */
    const char *type;
    const char *default_value; /* NULL if there is none */
    const char *help;
} chsink_option;

/* The table of options, by index; NULL past its end. */
const chsink_option *chsink_option_at(size_t index);

/* ---- Metrics ---- */

typedef enum chsink_metric {
    CHSINK_BYTES_SENT,   /* acknowledged, before compression */
    CHSINK_RECORDS_SENT, /* acknowledged */
    CHSINK_REQUESTS,     /* insert requests, retries included */
    CHSINK_DROPPED_BATCHES,
    CHSINK_DROPPED_RECORDS, /* skipped or dead-lettered */
    CHSINK_RETRIES,
    CHSINK_SEALED_BY_ROWS,
    CHSINK_SEALED_BY_BYTES,
    CHSINK_SEALED_BY_TIME,
    CHSINK_POSSIBLE_DUPLICATES, /* records resent where the server may not deduplicate them */
    CHSINK_PARSED_RECORDS,      /* raw records that were sent as columns */
    CHSINK_MEMORY_BYTES,        /* this one and those below are gauges */
    CHSINK_PEAK_MEMORY_BYTES,
    CHSINK_OLDEST_BATCH_MS, /* the age of the oldest sealed batch that is not acknowledged */
    CHSINK_COMMIT_BACKLOG,  /* batches that are staged and not yet committed */
    CHSINK_DEGRADED_TABLES, /* tables that were altered so that exactly-once no longer holds */
    CHSINK_METRIC_COUNT
} chsink_metric;

typedef enum chsink_sample {
    CHSINK_WRITE_MS,
    CHSINK_FAILED_WRITE_MS,
    CHSINK_BATCH_RECORDS,
    CHSINK_BATCH_BYTES,
    CHSINK_BATCH_BUFFERED_MS,
    CHSINK_SAMPLE_COUNT
} chsink_sample;

/* ---- The host: callbacks into the program that embeds the sink. Each may be NULL. ---- */

typedef struct chsink_dead_letter {
    const char *id; /* the same when a staged batch is committed again */
    int64_t time_ms;
    const char *database;
    const char *table;
    const char *format;  /* the raw record's; "JSONEachRow" for a typed row */
    const char *columns; /* as sink.columns takes them; empty for a typed row */
    chsink_bytes record;
    int32_t error_code; /* ClickHouse's, or 0 if the sink rejected the row */
    /* Its last line may be "replay_metadata: {...}". Keep that: an exact replay needs it. */
    const char *error_message;
    bool typed; /* `record` is the JSON form of a typed row, not a raw record */
} chsink_dead_letter;

/* Receives the next chunk of a file or name in a directory. Returns false when out of memory. */
typedef bool (*chsink_receiver)(void *receiver_context, const void *data, size_t size);

/* Whole-file operations without rename or append, so that an object store can implement them. */
typedef struct chsink_filesystem {
    /* Creates or replaces the file and its parents, and returns once it is durable. */
    chsink_status (*write)(void *context, const char *path, const chsink_bytes *parts, size_t count,
                           chsink_error *error);
    /* Returns CHSINK_ERR_NOT_FOUND only when the file is certainly missing. */
    chsink_status (*read)(void *context, const char *path, chsink_receiver receive,
                          void *receiver_context, chsink_error *error);
    /* Passes each entry's base name to `receive`. A missing directory is empty. */
    chsink_status (*list)(void *context, const char *path, chsink_receiver receive,
                          void *receiver_context, chsink_error *error);
    /* Removing a missing file succeeds. */
    chsink_status (*remove)(void *context, const char *path, chsink_error *error);
} chsink_filesystem;

typedef struct chsink_host {
    void *context;
    /* Called at least every 100 ms while a call blocks. Returning false cancels the call. */
    bool (*keep_waiting)(void *context);
    void (*warn)(void *context, const char *message);
    void (*sample)(void *context, chsink_sample sample, int64_t value);
    /* For sink.on-error=dead-letter. They must be durable when it returns CHSINK_OK. */
    chsink_status (*dead_letters)(void *context, const chsink_dead_letter *dead_letters,
                                  size_t count, chsink_error *error);
    /* NULL: local files. Paths that start with "file:/" are local in any case. */
    const chsink_filesystem *filesystem;
} chsink_host;

/* ---- Sinks ---- */

typedef struct chsink chsink;

/* Validates the options. It opens no connection yet. `host` may be NULL. */
chsink_status chsink_open(const chsink_config *config, const chsink_host *host, chsink **sink,
                          chsink_error *error);

/*
 * Sets the callback for informational messages, such as the end of an outage. Like the host's
 * callbacks, it runs on the calling thread and receives the host's context. NULL removes it.
 */
void chsink_set_info_callback(chsink *sink, void (*info)(void *context, const char *message));

/* Passes one line to the info callback: the table, guarantee, endpoints and staging directory. */
void chsink_log_configuration(chsink *sink);

/*
 * Sends the batches whose flush interval has elapsed, runs the callbacks that are due and reports
 * failures, without waiting for the server. Writes do the same. Call it again after `*next_ms`;
 * -1 means that nothing is pending.
 */
chsink_status chsink_poll(chsink *sink, int64_t *next_ms, chsink_error *error);

/* Blocks until each row written so far is stored, dead-lettered, skipped or staged. */
chsink_status chsink_flush(chsink *sink, chsink_error *error);

/* Discards unflushed rows, joins the sink's threads and frees it. Accepts NULL. */
void chsink_close(chsink *sink);

int64_t chsink_metric_value(const chsink *sink, chsink_metric metric);

/*
 * CHSINK_RECORDS_SENT with each document, such as a Parquet file, counted as its rows. Returns -1
 * if the server did not report those apart from the rows of views and shards.
 */
int64_t chsink_get_sent_row_count(const chsink *sink);

/* ---- Streams: one table and one kind of input each. A sink may have many. ---- */

typedef struct chsink_stream chsink_stream;

/* The numbers are those of Flink's RowKind. */
typedef enum chsink_change {
    CHSINK_INSERT = 0,
    CHSINK_UPDATE_BEFORE = 1,
    CHSINK_UPDATE_AFTER = 2,
    CHSINK_DELETE = 3
} chsink_change;

typedef struct chsink_stream_options {
    const char *database; /* NULL: the `database` option */
    const char *table;    /* NULL: the `table` option */
    const char *format;   /* a ClickHouse input format for raw records; NULL for typed rows */
    /*
     * The bits, 1 << chsink_change, of the changes that are known to occur. A table that cannot
     * express them is rejected at once; others are checked on arrival. With any bit set, the
     * sink fills the engine's version, is_deleted and sign columns. 0: plain appends.
     */
    unsigned changes;
    /* The chsink_stream_get_layout from before a restart. sink.columns overrides its columns. */
    const char *columns;
    /*
     * The stream continues from a checkpoint. A changelog may then be in the middle of an update;
     * otherwise a table whose sorting or sharding key goes beyond sink.primary-key must be empty.
     * If exactly-once held for the table before and does not now, the sink warns instead of
     * refusing.
     */
    bool resumed;
} chsink_stream_options;

/* Reads the table's schema and runs the start-up checks. `options` may be NULL. */
chsink_status chsink_stream_open(chsink *sink, const chsink_stream_options *options,
                                 chsink_stream **stream, chsink_error *error);

/*
 * Blocks until the stream's rows are stored or staged, and frees it. The handle is invalid
 * afterwards, whatever the status; a failure is that of a write. Dead letters may stay queued until
 * the next flush. To continue later, open a stream with `resumed` set and the same layout.
 * chsink_close frees the streams that are still open.
 */
chsink_status chsink_stream_close(chsink_stream *stream, chsink_error *error);

/*
 * The columns that the stream's positional values go to, as sink.columns takes them, or "" while it
 * has used none.
 */
const char *chsink_stream_columns(const chsink_stream *stream);

/*
 * The same columns and, for RowBinary, the types that the records were written for, as opaque text.
 * Keep it with your checkpoint and pass it as chsink_stream_options.columns after a restart, so
 * that records keep their meaning when the table is altered.
 */
const char *chsink_stream_get_layout(const chsink_stream *stream);

/*
 * Lets the writers of one job agree on a layout. It is called with the host's context when a stream
 * first uses positional values. To replace `proposed`, pass another layout to `receive`. Set
 * `*is_from_other_deployment` if the program that wrote those records may differ from this one; a
 * RowBinary column whose type has changed since must then be in sink.column-types.
 */
typedef chsink_status (*chsink_layout_callback)(void *context, const char *database,
                                                const char *table, const char *proposed,
                                                chsink_receiver receive, void *receiver_context,
                                                bool *is_from_other_deployment,
                                                chsink_error *error);
void chsink_set_layout_callback(chsink *sink, chsink_layout_callback callback);

/*
 * Raw records: record i is data[offsets[i]] up to data[offsets[i + 1]], as in an Arrow binary
 * array. A record is one row, with or without its line end, or one document of a format such as
 * Parquet. Like every write, it waits while the buffer is full.
 */
chsink_status chsink_write_raw(chsink_stream *stream, const void *data, const int32_t *offsets,
                               size_t count, chsink_error *error);

/*
 * Finds up to `max_records` complete records at the start of `chunk`, a part of a file in the
 * stream's format, and returns their count. `offsets` gets one entry more, as chsink_write_raw
 * takes them. Unless `is_last` is set, prepend the bytes after the last offset to the next chunk.
 */
size_t chsink_split_raw(const chsink_stream *stream, chsink_bytes chunk, bool is_last,
                        int32_t *offsets, size_t max_records);

/* How the rows of a ClickHouse input format are delimited. */
typedef enum chsink_syntax {
    CHSINK_SYNTAX_DOCUMENT,      /* a whole file is one record: Parquet, or any unknown name */
    CHSINK_SYNTAX_JSON_DOCUMENT, /* the same, for JSON, JSONColumns and similar formats */
    CHSINK_SYNTAX_CSV,
    CHSINK_SYNTAX_TSV,
    CHSINK_SYNTAX_TSV_RAW,
    CHSINK_SYNTAX_TSKV,
    CHSINK_SYNTAX_LINES,        /* LineAsString, Regexp */
    CHSINK_SYNTAX_JSON_OBJECTS, /* JSONEachRow and its variants */
    CHSINK_SYNTAX_JSON_ARRAYS,  /* JSONCompactEachRow and its variants */
    CHSINK_SYNTAX_VALUES,
    CHSINK_SYNTAX_BINARY_ROWS /* RowBinary, BSONEachRow, Protobuf, MsgPack */
} chsink_syntax;

/*
 * Returns the syntax of `format`, in any letter case. Unless `header_row_count` is NULL, sets it to
 * 1 for a WithNames format, to 2 for WithNamesAndTypes, and to 0 for others and for documents.
 */
chsink_syntax chsink_get_format_syntax(const char *format, size_t *header_row_count);

/*
 * Returns the size of the longest prefix of `text` that is well-formed UTF-8. chsink_write_raw
 * stores any bytes, so a caller that expects UTF-8 checks its records with this.
 */
size_t chsink_measure_utf8_prefix(chsink_bytes text);

/*
 * Typed rows, as a struct array (a record batch) of the Arrow C Data Interface. Fields match
 * columns by name, and may differ from call to call; an array of no rows checks them against the
 * table. If no field has a name, they map by position to sink.columns, or else to the table's
 * columns. `changes` is NULL or holds a chsink_change for each row.
 *
 * Besides Arrow's own types and its arrow.uuid, arrow.json and arrow.bool8 extensions, these
 * extension types carry what Arrow's cannot hold exactly:
 *   chsink.instant, chsink.datetime  w:16  int64 seconds, then int64 nanoseconds (0 to 999999999)
 *   chsink.decimal                   z     int32 scale, then the unscaled value in two's
 *                                          complement, little-endian, of any length
 *   chsink.ip                        z     4 or 16 bytes in network order
 *   chsink.default                   n     as a union's child: the row leaves this column out
 * A union lets the rows of one field differ in type.
 */
struct ArrowSchema;
struct ArrowArray;
chsink_status chsink_write_arrow(chsink_stream *stream, const struct ArrowSchema *schema,
                                 const struct ArrowArray *array, const uint8_t *changes,
                                 chsink_error *error);

typedef enum chsink_kind {
    CHSINK_NULL = 0,
    CHSINK_DEFAULT,  /* the row leaves this column out */
    CHSINK_BOOL,     /* boolean */
    CHSINK_INT,      /* int64 */
    CHSINK_UINT,     /* uint64 */
    CHSINK_FLOAT,    /* float32 */
    CHSINK_DOUBLE,   /* float64 */
    CHSINK_DECIMAL,  /* decimal; also for integers beyond 64 bits */
    CHSINK_STRING,   /* bytes: text, read as the column's type where that is not a string */
    CHSINK_BINARY,   /* bytes */
    CHSINK_JSON,     /* bytes: a JSON document */
    CHSINK_UUID,     /* bytes: 16, in the order in which they are printed */
    CHSINK_IP,       /* bytes: 4 or 16, in network order */
    CHSINK_DATE,     /* int64: days since 1970-01-01 */
    CHSINK_INSTANT,  /* time: since 1970-01-01 00:00:00 UTC */
    CHSINK_DATETIME, /* time: a local date-time, counted as if its zone were UTC */
    CHSINK_TIME,     /* time: a time of day or a duration */
    CHSINK_LIST,     /* items */
    CHSINK_MAP,      /* items: key, value, key, value; `count` is the number of pairs */
    CHSINK_STRUCT    /* items, with names or by position */
} chsink_kind;

typedef struct chsink_value {
    chsink_kind kind;
    union {
        bool boolean;
        int64_t int64;
        uint64_t uint64;
        float float32;
        double float64;
        chsink_bytes bytes;
        struct {
            chsink_bytes unscaled; /* two's complement, little-endian, of any length */
            int32_t scale;
        } decimal;
        struct {
            int64_t seconds;
            int32_t nanos; /* 0 to 999999999, also before 1970 */
        } time;
        struct {
            const struct chsink_value *values;
            const char *const *names; /* a struct's; may be NULL */
            size_t count;
        } items;
    } as;
} chsink_value;

/* Names the fields of chsink_write_row's rows, and checks them against the table. */
chsink_status chsink_stream_set_fields(chsink_stream *stream, const char *const *names,
                                       size_t count, chsink_error *error);

/* One typed row: a value for each field. */
chsink_status chsink_write_row(chsink_stream *stream, const chsink_value *values,
                               chsink_change change, chsink_error *error);

/* Handles a row that the caller could not read or convert, according to sink.on-error. */
chsink_status chsink_write_bad_row(chsink_stream *stream, chsink_bytes record, const char *reason,
                                   chsink_error *error);

/*
 * The same for typed rows, which keep their types, kinds and versions in their dead letters. Their
 * strings may be WTF-8: replay refuses an unpaired surrogate until the record is corrected.
 *
 * If the batch itself has the extension type chsink.description, it has one field of any type,
 * which is not matched with a column. Each value is passed as JSON to chsink_write_bad_row.
 */
chsink_status chsink_write_bad_arrow(chsink_stream *stream, const struct ArrowSchema *schema,
                                     const struct ArrowArray *array, const uint8_t *changes,
                                     const char *reason, chsink_error *error);

/*
 * For callers that buffer rows before they write them, so that the limits cover those rows too.
 * chsink_stream_room returns how many rows and bytes may be buffered before the next write (at
 * least one of each). chsink_stream_backdate sets how long the first row of the next write has
 * waited.
 */
void chsink_stream_room(const chsink_stream *stream, size_t *row_count, size_t *size);
void chsink_stream_backdate(chsink_stream *stream, int64_t waited_ms);
int64_t chsink_flush_interval_ms(const chsink *sink);

/* ---- Replaying dead letters ---- */

/* A dead letter that was read back. Only the library allocates it. */
typedef struct chsink_stored_dead_letter {
    chsink_dead_letter fields;    /* `error_message` is without the metadata */
    const char *const *options;   /* key, value, ..., NULL: set these on the sink that replays it */
    chsink_stream_options stream; /* and open its stream with these */
} chsink_stored_dead_letter;

/* Reads one line of a dead-letter file, except for its time. A malformed line is
 * CHSINK_ERR_BAD_ROW. */
chsink_status chsink_parse_dead_letter(chsink_bytes line, chsink_stored_dead_letter **dead_letter,
                                       chsink_error *error);

/* The same from a table's row or from the callback. `metadata` is replay_metadata, or empty. */
chsink_status chsink_load_dead_letter(const chsink_dead_letter *fields, chsink_bytes metadata,
                                      chsink_stored_dead_letter **dead_letter, chsink_error *error);
void chsink_stored_dead_letter_free(chsink_stored_dead_letter *dead_letter); /* accepts NULL */

/*
 * Writes the original row or record, to a stream that takes nothing else. It is a bad row if it
 * cannot be restored exactly, unless `allows_inexact`. A dead letter that fails again keeps its id.
 */
chsink_status chsink_replay_dead_letter(chsink_stream *stream,
                                        const chsink_stored_dead_letter *dead_letter,
                                        bool allows_inexact, chsink_error *error);

/* ---- Resuming a load, for callers without checkpoints, under at-least-once ---- */

typedef enum chsink_batch_event {
    CHSINK_BATCH_SEALED,    /* it is about to be sent; if no other event follows, it is in doubt */
    CHSINK_BATCH_DONE,      /* each of its rows is stored, dead-lettered or skipped */
    CHSINK_BATCH_NOT_STORED /* it failed, and none of its rows is stored */
} chsink_batch_event;

typedef struct chsink_batch_info {
    const char *token;
    size_t row_count;
    size_t size;
    size_t bad_row_count;    /* once it is done */
    uint64_t last_record;    /* the position in the stream of its last raw record */
    bool has_partial_record; /* when sealed: another batch may have rows of one of its records */
    const char *const *dead_letter_ids; /* one for each row in a replay; else NULL */
    uint64_t tag; /* the callback may set it when the batch is sealed, and gets it back later */
} chsink_batch_info;

typedef void (*chsink_batch_callback)(void *context, chsink_batch_event event,
                                      chsink_batch_info *info);

/* NULL removes the callback. */
chsink_status chsink_stream_set_batch_callback(chsink_stream *stream,
                                               chsink_batch_callback callback, void *context,
                                               chsink_error *error);

/* Sends the stream's rows without waiting for them, so that the next row starts a new batch. */
chsink_status chsink_stream_seal(chsink_stream *stream, chsink_error *error);

/*
 * Repeats an in-doubt batch of an earlier process. Write exactly its rows next, and then call
 * chsink_stream_seal. The batch is retried under its token wherever that cannot lose rows.
 */
chsink_status chsink_stream_begin_resend(chsink_stream *stream, const char *token, size_t row_count,
                                         size_t size, int64_t sealed_unix_ms, chsink_error *error);

/*
 * Before closing a sink whose load has failed: starts no further insert, and waits for those in
 * flight, so that the batch callback gets their outcome. Every later write fails.
 */
void chsink_await_batches(chsink *sink, int64_t timeout_ms);

/* ---- Exactly-once: with sink.delivery-guarantee=exactly-once, batches are staged in files ---- */

/*
 * Flushes, and returns a committable: a small reference to the batches staged since the last call,
 * or 0 bytes if there are none. It is valid until the next call on the sink. Store it with your
 * checkpoint.
 */
chsink_status chsink_prepare(chsink *sink, chsink_bytes *committable, chsink_error *error);

/*
 * Inserts the staged batches once, however often it is called with the same committable. Any sink
 * for the same server may do so. It also finishes the pending commits, even if `committable` is
 * empty.
 */
chsink_status chsink_commit(chsink *sink, chsink_bytes committable, chsink_error *error);

/*
 * Starts a commit that continues inside later writes, polls and flushes, which also report its
 * failure. Writes are throttled to its speed. It waits for the pending commits only if
 * `committable` is not the one that chsink_prepare returned directly after theirs.
 */
chsink_status chsink_start_commit(chsink *sink, chsink_bytes committable, chsink_error *error);

/* How many started commits are unfinished. They are the latest; keep them with your checkpoint. */
size_t chsink_pending_commits(const chsink *sink);

/* Reads from the staging directory whether any sink has committed all of these batches. */
chsink_status chsink_is_committed(chsink *sink, chsink_bytes committable, bool *is_committed,
                                  chsink_error *error);

/*
 * For a job without checkpoints, whose writers start over when their output is lost. Call it before
 * committing the only committable of writer `writer_index`, even an empty one. `job_id` is unique
 * to the job and the same across its restarts. Under exactly-once it returns CHSINK_ERR_CONFIG if
 * the commit of an earlier run of that writer has begun, since this one would repeat its rows.
 */
chsink_status chsink_claim_commit(chsink *sink, const char *job_id, unsigned writer_index,
                                  unsigned writer_count, chsink_bytes committable,
                                  chsink_error *error);

/* ---- Queries and checks ---- */

typedef struct chsink_result chsink_result;

size_t chsink_result_rows(const chsink_result *result);
size_t chsink_result_columns(const chsink_result *result);
/* A cell as text, with a NUL after it; `data` is NULL for SQL's NULL or out of range. */
chsink_bytes chsink_result_cell(const chsink_result *result, size_t row, size_t column);
void chsink_result_free(chsink_result *result);

/*
 * Reads a CSV or TSV record as a header. Each field is a row of three cells:
 *   0 its text
 *   1 the name of the table's column that it matches, or NULL
 *   2 that name, or else its text, quoted as an item of sink.columns
 */
chsink_status chsink_header_fields(const chsink_stream *stream, chsink_bytes record,
                                   chsink_result **fields, chsink_error *error);

/*
 * Parses a list of names as the options spell it, into one row per name. `separator` is ',' for
 * sink.columns and '.' for db.table. Returns CHSINK_ERR_CONFIG if `text` is empty or malformed.
 */
chsink_status chsink_parse_names(const char *text, char separator, chsink_result **names,
                                 chsink_error *error);

/*
 * Returns the index of the column that the input field `field_name` matches: the one with exactly
 * that name, else the only one that differs in ASCII case, underscores and spaces. Returns -1 if
 * there is none, or if the name is ambiguous.
 */
ptrdiff_t chsink_find_column(const char *const *column_names, size_t column_count,
                             const char *field_name);

/* Runs a query with a small result. `parameters[i]` is the text of {p<i>:String} in `sql`. */
chsink_status chsink_query(chsink *sink, const char *sql, const char *const *parameters,
                           size_t parameter_count, chsink_result **result, chsink_error *error);

/*
 * One row for each column of the table that `options` names, in order:
 *   0 name   1 ClickHouse type   2 "", DEFAULT, EPHEMERAL, MATERIALIZED or ALIAS
 *   3 its role in a changelog: "", "key" (part of the sorting, partition or sharding key),
 *     "version", "deleted" or "sign"
 *   4 the SQL type that holds its values, such as ARRAY<BIGINT>; "" if it is not writable
 *   5 comment
 *   6 "primary" if it is one of the columns that identify a changelog's row; "inferred" if it is a
 *     plain column of a sorting key whose expressions read other columns; else ""
 *   7 "moving" if it is the first sorting or sharding key column outside the primary key, else ""
 *   8 its default expression
 *   9 how the table stores a changelog: "replacing", "coalescing", "collapsing",
 *     "versioned-collapsing", "summing", or "" if it cannot
 *  10 "partition" if no partition holds two of its values, else ""
 */
chsink_status chsink_describe(chsink *sink, const chsink_stream_options *options,
                              chsink_result **result, chsink_error *error);

/*
 * Whether a table is ready, without writing a row. One row for each check that could run:
 *   0 "login", "table", "settings", "grants", "types", "exactly-once", "proxy", "views",
 *     "partitions" or "dead-letters";
 *     "shards" under sink.shard-routing=client
 *   1 "ok", "warning" (it works, with weaker delivery) or "failed"
 *   2 the finding, with the statement that fixes it
 */
chsink_status chsink_check(chsink *sink, const chsink_stream_options *options,
                           chsink_result **result, chsink_error *error);

/* ---- Shuffling by shard ---- */

/*
 * Assigns rows to parallel writers so that each writer gets the rows of few shards, and therefore
 * fills large batches under sink.shard-routing=client. A wrong assignment misplaces no row. One
 * thread at a time may use it.
 */
typedef struct chsink_shard_shuffle chsink_shard_shuffle;

/* Reads the table's shards and key once. `*shuffle` may outlive `sink`. */
chsink_status chsink_shard_shuffle_open(chsink *sink, const chsink_stream_options *options,
                                        chsink_shard_shuffle **shuffle, chsink_error *error);
void chsink_shard_shuffle_close(chsink_shard_shuffle *shuffle); /* accepts NULL */

/* The name of a column that the sharding key reads; NULL past the last of at most 256. */
const char *chsink_shard_shuffle_column(const chsink_shard_shuffle *shuffle, size_t index);

/*
 * Returns the writer's index for a row with `values` in those columns. Equal keys get the same
 * writer. Rows whose shard is unknown or random are assigned round-robin.
 */
size_t chsink_shard_shuffle_select(chsink_shard_shuffle *shuffle, const chsink_value *values,
                                   size_t writer_count);

/* ---- Reading: queries ---- */

/*
 * Streams the result of `sql` through the Arrow C Stream Interface, in the default types of
 * docs/c.md. `parameters[i]` is the text of {p<i>:Type}. The response is read only inside get_next,
 * which counts as a call on `sink`. A truncated response or a late exception makes get_next fail.
 * Release `batches` before closing the sink; each batch is independent of both.
 */
struct ArrowArrayStream;
chsink_status chsink_select(chsink *sink, const char *sql, const char *const *parameters,
                            size_t parameter_count, struct ArrowArrayStream *batches,
                            chsink_error *error);

/*
 * The same as bytes in a ClickHouse output format, unless `sql` names one. If `receive` returns
 * false, the status is CHSINK_ERR_CANCELLED. After a failure, the output is incomplete.
 */
chsink_status chsink_select_raw(chsink *sink, const char *sql, const char *const *parameters,
                                size_t parameter_count, const char *format, chsink_receiver receive,
                                void *receiver_context, chsink_error *error);

/* ---- Reading: scans and lookups ---- */

/* A table or a query, and the types to read it as. Its calls count as calls on its sink. */
typedef struct chsink_source chsink_source;

typedef struct chsink_source_options {
    const char *database; /* NULL: the `database` option */
    const char *table;    /* NULL: the `scan.query` option if it is set, else the `table` option */
    /*
     * A struct whose fields match columns by name, and give the types to convert them to. A field
     * of the null type takes its column's default type. NULL: the columns of SELECT *.
     */
    const struct ArrowSchema *schema;
    const size_t *projection; /* the indexes of the fields to read, in order; NULL: all */
    size_t projection_count;  /* may be 0, for batches that have only a row count */
    uint64_t limit;           /* a scan returns at most this many rows; 0: no limit */
} chsink_source_options;

/* Reads the columns and checks the conversions. `options` may be NULL. */
chsink_status chsink_source_open(chsink *sink, const chsink_source_options *options,
                                 chsink_source **source, chsink_error *error);
/* Call it after closing the source's scans, and before closing the sink. Accepts NULL. */
void chsink_source_close(chsink_source *source);

/* The type of a scan's batches. The caller releases it. */
chsink_status chsink_source_get_schema(const chsink_source *source, struct ArrowSchema *schema,
                                       chsink_error *error);

/* One row for each projected field: 0 the column's name, 1 its ClickHouse type, 2 its SQL type. */
chsink_status chsink_source_describe(const chsink_source *source, chsink_result **result,
                                     chsink_error *error);

typedef enum chsink_operator {
    CHSINK_AND,
    CHSINK_OR,
    CHSINK_NOT, /* one operand */
    CHSINK_IS_NULL,
    CHSINK_EQUAL, /* this one and the next five: the field on the left, one value on the right */
    CHSINK_NOT_EQUAL,
    CHSINK_LESS,
    CHSINK_LESS_OR_EQUAL,
    CHSINK_GREATER,
    CHSINK_GREATER_OR_EQUAL,
    CHSINK_IN,         /* any number of values */
    CHSINK_STARTS_WITH /* one string */
} chsink_operator;

/* A predicate on converted values, with SQL's three-valued logic and IEEE 754 comparisons. */
typedef struct chsink_filter {
    chsink_operator op;
    const struct chsink_filter *operands; /* of AND, OR and NOT */
    size_t operand_count;
    size_t field_index; /* in the source's schema; the field need not be in the projection */
    const chsink_value *values;
    size_t value_count;
} chsink_filter;

/*
 * Restricts later plans, scans and lookups to the rows for which `filter` is true. If the server
 * cannot evaluate it with exactly that result, `*is_pushed` is false and nothing changes.
 */
chsink_status chsink_source_add_filter(chsink_source *source, const chsink_filter *filter,
                                       bool *is_pushed, chsink_error *error);

/*
 * Divides the rows into at least one split, and into `parallelism` or more if there are enough:
 *   0 the split, as versioned bytes for a source with the same table and filters in any process
 *   1 its estimated row count, or 0 if that is unknown
 */
chsink_status chsink_source_plan_splits(chsink_source *source, size_t parallelism,
                                        chsink_result **splits, chsink_error *error);

typedef struct chsink_scan chsink_scan;

typedef struct chsink_scan_options {
    chsink_bytes split; /* 0 bytes: all rows */
    /* The target size of a batch; 0: 8192. Rows with equal sorting keys can add up to 8192. */
    size_t batch_row_count;
    /* Saves the server's sort. The scan cannot resume or retry once it has returned a row. */
    bool is_unordered;
} chsink_scan_options;

/* Sends no request yet. `options` may be NULL. */
chsink_status chsink_scan_open(chsink_source *source, const chsink_scan_options *options,
                               chsink_scan **scan, chsink_error *error);
/* Abandons the query if it is still running. Accepts NULL. */
void chsink_scan_close(chsink_scan *scan);

/*
 * Blocks for the next batch, with retries and failover. At the end, `batch->release` is NULL.
 * A batch has rows, is independent of the scan, and may be released on any thread.
 *
 * Unless it is NULL, `*remainder` becomes a split of exactly the rows after this batch, valid until
 * the next call. Store it with your checkpoint. An unordered scan gives its whole split.
 */
chsink_status chsink_scan_read_batch(chsink_scan *scan, struct ArrowArray *batch,
                                     chsink_bytes *remainder, chsink_error *error);

/*
 * Finds the rows whose fields `key_field_indexes` equal a row of `keys`, a struct array with one
 * child for each of those fields. `*rows` has the projected fields and then an int32 child with the
 * index of the matching key; it is in no order. A row is repeated for each key that it matches, and
 * a key with a NULL matches nothing. The caller releases `*rows`, which may have no rows.
 */
chsink_status chsink_source_look_up_keys(chsink_source *source, const size_t *key_field_indexes,
                                         const struct ArrowSchema *key_schema,
                                         const struct ArrowArray *keys, struct ArrowArray *rows,
                                         chsink_error *error);

/* The response bytes that the source has received, before decompression. Any thread may call it. */
uint64_t chsink_source_get_received_bytes(const chsink_source *source);

/* ---- Creating and altering tables ---- */

/*
 * Declares the input's columns, for the statements below and for sink.create-table, under which
 * chsink_stream_open creates a missing table. Each call replaces the previous columns. `types` are
 * ClickHouse types such as Nullable(Int64); a column of a key loses its Nullable.
 */
chsink_status chsink_set_input_columns(chsink *sink, const char *const *names,
                                       const char *const *types, size_t count, chsink_error *error);

/*
 * The same from the schema of a record batch. ARROW_FLAG_NULLABLE selects Nullable, and a field's
 * metadata key "comment" becomes the column's comment.
 */
chsink_status chsink_set_input_schema(chsink *sink, const struct ArrowSchema *schema,
                                      chsink_error *error);

/* Each statement is idempotent, and has ON CLUSTER if table.cluster is set. */
typedef enum chsink_ddl {
    CHSINK_CREATE_DATABASE,
    CHSINK_CREATE_TABLE, /* from the input's columns, sink.primary-key and the table.* options */
    CHSINK_ADD_COLUMNS,  /* the input's columns that the table lacks */
    CHSINK_DROP_COLUMNS, /* the input's columns */
    CHSINK_TRUNCATE_TABLE,
    CHSINK_DROP_TABLE,
    CHSINK_DROP_DATABASE /* with its tables */
} chsink_ddl;

/*
 * Returns the statement for the database or table that `options`, which may be NULL, names. The
 * result has one cell, which is empty if there is no column to add or drop.
 */
chsink_status chsink_build_ddl(chsink *sink, chsink_ddl kind, const chsink_stream_options *options,
                               chsink_result **statement, chsink_error *error);

/*
 * Runs that statement, and passes it to the info callback. CHSINK_CREATE_TABLE also creates a
 * missing database, and runs nothing if the table exists.
 */
chsink_status chsink_run_ddl(chsink *sink, chsink_ddl kind, const chsink_stream_options *options,
                             chsink_error *error);

/* ---- Inferring columns from files ---- */

/* Finds, for each field of some files, a type that stores all of its values unchanged. */
typedef struct chsink_inference chsink_inference;

/* It reads with the options of `sink`, and its calls count as calls on that. */
chsink_status chsink_inference_open(chsink *sink, chsink_inference **inference,
                                    chsink_error *error);
void chsink_inference_close(chsink_inference *inference); /* accepts NULL */

/*
 * Reads the complete records at the start of `chunk`, a part of a file, and sets `*consumed_size`.
 * Prepend the other bytes to the next chunk. `is_last` ends the file; another one may follow.
 */
chsink_status chsink_inference_add_chunk(chsink_inference *inference, const char *format,
                                         chsink_bytes chunk, bool is_last, size_t *consumed_size,
                                         chsink_error *error);

/* Adds a field with one value to the file that has just ended, unless it has it. NULL is NULL. */
chsink_status chsink_inference_add_constant(chsink_inference *inference, const char *name,
                                            const char *text, chsink_error *error);

/* One row for each field: 0 its name, 1 its type, as chsink_set_input_columns takes them. */
chsink_status chsink_inference_get_columns(chsink_inference *inference, chsink_result **columns,
                                           chsink_error *error);

/* ---- Overwriting: with sink.overwrite, streams write to a staging table ---- */

/*
 * Checks that the table of the options can be overwritten, and creates an empty staging table for
 * the streams of `sink`, which owns the returned name. Each writer, and each retry of one, needs
 * its own. `job_id` is unique to the overwrite and shared by its writers; it may be NULL.
 */
chsink_status chsink_begin_overwrite(chsink *sink, const char *job_id, const char **staging_table,
                                     chsink_error *error);

/*
 * Flushes, and replaces the table's partitions with the rows of the staging tables, whose writers
 * must all have flushed. Each partition changes atomically. Any sink with the same options may
 * call it, and repeat it. It drops the job's other staging tables, which failed writers left.
 */
chsink_status chsink_commit_overwrite(chsink *sink, const char *const *staging_tables, size_t count,
                                      chsink_error *error);

/* Call it after the commit, or to abandon the overwrite. It works on a sink that has failed. */
chsink_status chsink_drop_staging_tables(chsink *sink, const char *const *staging_tables,
                                         size_t count, chsink_error *error);

/* ---- Cleaning a staging directory ---- */

typedef enum chsink_sweep_flag {
    CHSINK_SWEEP_DELETE = 1,  /* remove the files; otherwise they are only listed */
    CHSINK_SWEEP_PROGRESS = 2 /* also the records of what was committed, not only the batches */
} chsink_sweep_flag;

/* Receives the host's context. Returns CHSINK_ERR_NOT_FOUND if the path does not exist. */
typedef chsink_status (*chsink_modified_time_callback)(void *context, const char *path,
                                                       int64_t *unix_ms, chsink_error *error);

/*
 * Finds the files of the writers that have modified none for `older_than`, which is a number with
 * the unit s, min, h or d. A committable that needs a removed file fails. `host` may be NULL, and
 * `get_modified_time` is needed only with its file system; its `remove` also gets empty
 * directories.
 * `*paths` has one row for each file; free it after a failure too.
 */
chsink_status chsink_sweep(const char *directory, const char *older_than, unsigned flags,
                           const chsink_host *host, chsink_modified_time_callback get_modified_time,
                           chsink_result **paths, chsink_error *error);

#ifdef __cplusplus
}
#endif

#endif
