/* A group: an open batch of rows with the same shard, partition and columns. */
#pragma once

#include "write/insert/job.h"

/* The partition id of a group that may have rows of several partitions. */
enum { CHS_ANY_PARTITION = 0 };

typedef struct chs_group_key {
    uint64_t partition_id;
    uint32_t shard_index;
} chs_group_key;

/* One with only a key is empty. Groups are empty only until chs_stream_measure_groups runs. */
typedef struct chs_group {
    chs_group_key key;
    int64_t first_row_ms;

    /* Typed rows. */
    chs_compressed_rows earlier_rows;
    chs_block *block; /* the later rows; NULL if there are no typed rows */
    bool should_compress;

    /* Raw records. */
    chs_batch records;
    chs_record_positions positions;

    /* Of all of its rows. */
    size_t row_count;
    size_t size; /* as text, or in Native; an upper bound if some are compressed */
    size_t memory_bytes;
} chs_group;

typedef struct chs_chunk_rows {
    chs_block *block; /* NULL if the next two hold raw records */
    const chs_batch *records;
    const chs_record_positions *positions;
    const uint32_t *row_indexes; /* NULL selects the first rows */
    size_t row_count;
    int64_t first_row_ms;
} chs_chunk_rows;

bool chs_group_accepts_rows(const chs_group *group, chs_group_key key, const chs_block *block);

/* Appends nothing if the group has rows already, and would exceed `max_bytes`. */
chsink_status chs_group_try_append_rows(chs_group *group, chs_chunk_rows rows, size_t max_bytes,
                                        bool *is_appended, chsink_error *error);

/*
 * Moves a large enough block to `earlier_rows` if the group `should_compress`, unless the upper
 * bound of its size would then exceed `max_bytes`.
 */
chsink_status chs_group_compress_block(chs_group *group, size_t max_bytes, chsink_error *error);

/* As chs_estimate_workspace; 0 for raw records. */
size_t chs_group_estimate_workspace(const chs_group *group, bool is_sorted);

/* Both leave the group empty. */
chsink_status chs_group_move_rows_to_job(chs_group *group, chs_job *job, chsink_error *error);
void chs_group_clear(chs_group *group);
