/* The state of a writer and its streams. It is private to this directory and the calling thread. */
#pragma once

#include "format/text/framer.h"
#include "metadata/changelog/changelog.h"
#include "metadata/table_paths.h"
#include "write/commit/stager.h"
#include "write/encode/encoder.h"
#include "write/writer/batch_tracking.h"
#include "write/writer/grouping.h"
#include "write/writer/layout.h"
#include "write/writer/raw_keys.h"
#include "write/writer/shard_router.h"
#include "write/writer/writer.h"

/* Whether an UPDATE_AFTER can be relied on to follow its UPDATE_BEFORE. */
typedef struct chs_update_pairing {
    bool has_seen_update_before;
    size_t remaining_unpaired_count; /* UPDATE_AFTER rows that are tolerated until then */
} chs_update_pairing;

typedef struct chs_typed_stream {
    chs_encoder *encoder;
    chs_encoder_options options;
    chs_string_list order_key; /* which `options` borrows */
    uint64_t table_generation; /* when the encoder was created */
    int64_t schema_checked_ms; /* when a rejected input last caused a schema query */

    chs_string_list field_names; /* of chsink_write_row */
    uint64_t field_names_id;
    chs_buffer named_fields; /* copies of Arrow fields that came without names */

    chs_changelog changelog;
    unsigned accepted_changes; /* bits 1 << chsink_change; 0 for a stream of plain appends */
    uint64_t next_version;     /* 0 until an input leaves the version column to the sink */
    chs_update_pairing pairing;
    uint64_t checked_binding_id; /* the encoder's binding that can express changes; or 0 */
} chs_typed_stream;

typedef struct chs_raw_stream {
    chs_framer *framer;
    chs_batch batch_layout; /* the format and the columns of each batch */
    bool is_parsed;         /* by the sink, not by the server */
    chs_key_parser key_parser;

    /* The open batch. */
    chs_buffer body;
    chs_buffer row_ends; /* as in chs_batch */
    chs_record_positions positions;

    chs_buffer free_body; /* of a finished batch, for reuse */
} chs_raw_stream;

typedef enum chs_stream_kind { CHS_STREAM_TYPED, CHS_STREAM_RAW } chs_stream_kind;

struct chsink_stream {
    chsink_stream *next;
    chs_writer *writer;
    chs_runtime *runtime;
    chs_table *table;
    chs_stream_kind kind; /* which of the next two is used; the other stays zero-initialized */
    chs_typed_stream typed;
    chs_raw_stream raw;
    chs_layout layout;
    chs_batch_tracking tracking;
    chs_shard_router shard_router;
    chs_grouping grouping;
    uint64_t record_count; /* bad ones included; also the number of the latest record */
    int64_t backdate_ms;   /* see chsink_stream_backdate */

    /* The open rows: those that are neither sealed nor in a group yet. */
    size_t open_row_count;
    size_t open_bytes;
    size_t unmeasured_row_count; /* open rows that `open_bytes` does not include yet */
    int64_t first_row_ms;
    size_t reported_memory_bytes;
    size_t trimmed_memory_bytes; /* that value after the last trim; 0 once a job has finished */

    size_t in_flight_count; /* sealed batches whose job has not been collected */
    size_t last_batch_memory_bytes;
};

struct chs_writer {
    /* Borrowed. */
    chs_runtime *runtime;
    chs_bad_row_policy *policy;
    chs_publisher *publisher;
    chs_committer *committer;

    chs_pool *pool;
    chs_stager *stager;                     /* exists if chs_config_is_staged */
    chsink_layout_callback layout_callback; /* or NULL */

    chsink_stream *streams;
    chs_job_queue deferred_jobs; /* see submit.h */
    size_t open_row_count;       /* of all streams, with their groups */
    size_t open_bytes;           /* without the groups */
    size_t group_memory_bytes;
    int64_t seal_due_ms; /* no stream's flush interval ends before this */
};

static inline size_t chs_raw_stream_get_row_count(const chs_raw_stream *raw) {
    return raw->row_ends.size / sizeof(uint32_t);
}

/* The exact number of open rows, which chs_stream_measure copies to `open_row_count`. */
static inline size_t chs_stream_count_open_rows(const chsink_stream *stream) {
    return stream->kind == CHS_STREAM_RAW ? chs_raw_stream_get_row_count(&stream->raw)
                                          : chs_encoder_get_row_count(stream->typed.encoder);
}
