/* Converts a rejected row to a dead letter and pushes it onto the dead-letter queue. */
#pragma once

#include "metadata/catalog.h"
#include "write/batch/batch.h"
#include "write/dead_letter/queue.h"
#include "write/dead_letter/replay_metadata.h"

/* A row that the sink or the server rejected. All pointers are borrowed. */
typedef struct chs_rejected_row {
    const char *id;
    const chs_table *table;
    int32_t error_code;
    const char *error_message;
    chs_replay_metadata metadata; /* `annotations` is ignored; it is derived from `values` */

    const char *format;  /* NULL for a typed row */
    const char *columns; /* the column list of a raw record */
    chsink_bytes record; /* used if `values` is NULL */
    const chsink_value *values;
    bool has_surrogates; /* see chs_row_writer */
} chs_rejected_row;

chsink_status chs_enqueue_rejected_row(chs_dead_letter_queue *queue, const chs_rejected_row *row,
                                       chsink_error *error);

/*
 * Enqueues row `row_index` of a batch that chs_batch_decode has decoded. On entry `error` holds the
 * rejection reason; it is overwritten only if the call fails.
 */
chsink_status chs_enqueue_batch_row(chs_dead_letter_queue *queue, const chsink_config *config,
                                    const chs_table *table, chs_batch *batch, size_t row_index,
                                    chsink_error *error);
