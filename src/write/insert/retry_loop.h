/*
 * Inserts one batch, retrying across outages, failovers and changes of the table. A "path" is a
 * chs_insert_path: the views and shards that the inserted rows reach.
 */
#pragma once

#include "write/insert/retry_state.h"
#include "write/insert/sender.h"

/* Why a whole batch was rejected, if some of its rows could still be stored. */
typedef enum chs_rejection_kind {
    CHS_REJECTION_NONE,          /* it succeeded, or would fail with any rows */
    CHS_REJECTION_TOO_LARGE,     /* too many bytes, rows or partitions for one insert */
    CHS_REJECTION_UNPARSED,      /* by the sink's own parser; see the sender's `unsent_result` */
    CHS_REJECTION_ROW_SYNTAX,    /* by the server's parser */
    CHS_REJECTION_ROW_CONSTRAINT /* by a constraint of the table */
} chs_rejection_kind;

typedef struct chs_rejection {
    chs_rejection_kind kind;
    size_t row_number; /* the row that the server names, from 1; else 0 */
} chs_rejection;

/*
 * Retries until the batch is stored or fails permanently. It may convert the batch, or replace its
 * token. CHS_MODE_DRY_RUN stores nothing, and does not modify `retry`. Always sets `*rejection`.
 */
chsink_status chs_insert_with_retries(chs_sender *sender, chs_table *table, chs_batch *batch,
                                      chs_insert_mode mode, chs_retry_state *retry,
                                      chs_rejection *rejection, chsink_error *error);
