/* A stream's open rows: measuring them, sealing them into batches, and reusing their memory. */
#pragma once

#include "write/writer/internal.h"

/* Each but the last is the metric that counts such batches. */
typedef enum chs_seal_reason {
    CHS_SEAL_ROWS = CHSINK_SEALED_BY_ROWS,
    CHS_SEAL_BYTES = CHSINK_SEALED_BY_BYTES,
    CHS_SEAL_TIME = CHSINK_SEALED_BY_TIME,
    CHS_SEAL_FLUSH = CHSINK_METRIC_COUNT
} chs_seal_reason;

typedef enum chs_measure_mode {
    CHS_MEASURE_EXACTLY,
    CHS_MEASURE_LAZILY /* sizes may lag by a few rows, since measuring visits every column */
} chs_measure_mode;

/* Updates the row counts, the sizes and the memory gauge after the open rows have changed. */
void chs_stream_measure(chsink_stream *stream, chs_measure_mode mode);

/* How long a row may wait for its batch to be sealed; it can be CHS_NEVER. */
int64_t chs_stream_get_flush_interval_ms(const chsink_stream *stream);

/*
 * Seals one batch, if there are open rows, and submits it; or moves its rows into groups. Typed
 * rows can need several batches.
 */
chsink_status chs_stream_seal(chsink_stream *stream, chs_seal_reason reason, chsink_error *error);
/* Seals all open rows and all groups. */
chsink_status chs_stream_seal_all(chsink_stream *stream, chs_seal_reason reason,
                                  chsink_error *error);

/* Takes the reusable memory out of one of the stream's finished batches. */
void chs_stream_recycle_batch(chsink_stream *stream, chs_batch *batch);

/* Frees the memory that is only kept for reuse. */
void chs_stream_trim(chsink_stream *stream);

/* Moves the open records to the empty `batch`, without their layout, and to `positions`. */
void chs_raw_stream_take_rows(chs_raw_stream *raw, chs_batch *batch,
                              chs_record_positions *positions);
