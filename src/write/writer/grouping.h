/*
 * Gathers a stream's rows into large batches of one shard and one partition, because each
 * insert costs the server a part for each partition.
 *
 * The stream's open rows then are only a chunk, which is moved into groups (group.h). A stream that
 * never fills a chunk has no groups, and its open rows are sealed as one batch.
 */
#pragma once

#include "write/insert/job.h"

/* A zero-initialized one groups nothing. */
typedef struct chs_grouping {
    /* The table's layout when the stream was opened. */
    uint64_t part_layout_hash;
    bool prefers_large_batches; /* a MergeTree, with no constraint that could reject rows */
    bool is_partitioned;
    chs_key_expression *partition_key;     /* or NULL */
    chs_key_expression *sorting_key;       /* NULL unless it is sortable */
    chs_replacement_rule replacement_rule; /* borrows from the stream's changelog */

    CHS_VECTOR(struct chs_group) groups;
    size_t row_count; /* of all groups, like the next */
    size_t memory_bytes;

    /* Learned from earlier chunks and batches. */
    bool has_varying_columns; /* small chunks would then make small batches */
    bool is_limited_by_memory;
    bool is_compressible;
} chs_grouping;

/* One attempt, after the stream was opened. Loads the table's keys. */
chsink_status chs_grouping_open(chsink_stream *stream, chs_session *session, chsink_error *error);
void chs_grouping_free(chsink_stream *stream);

/* Tracking relies on each batch having consecutive records, in their order. */
bool chs_stream_is_tracked(const chsink_stream *stream);

/* Whether there are enough open rows to be moved into groups before a limit applies. */
bool chs_grouping_has_full_chunk(const chsink_stream *stream);

/* Whether the next chunk goes into groups. `is_full` is whether a limit has ended it. */
bool chs_grouping_accepts_chunk(const chsink_stream *stream, bool is_full);

/* Moves the next chunk into groups, and seals those that reach a limit. */
chsink_status chs_grouping_add_chunk(chsink_stream *stream, chsink_error *error);

/* Sets the parts of `assembly` that order the rows, where that is safe and worth the time. */
void chs_grouping_plan_order(const chsink_stream *stream, size_t row_count, bool is_grouped,
                             chs_assembly *assembly);

/* Call it for each finished job of the stream. */
void chs_grouping_on_finish(chs_grouping *grouping, const chs_job *job);

/* Whether the table has recently rejected an insert for having too many parts. */
bool chs_stream_has_too_many_parts(const chsink_stream *stream);
