/* Reports which records each batch holds and how it ended, so that a caller can resume a load. */
#pragma once

#include "write/insert/job.h"

/* An in-doubt batch of an earlier process, which the open batch repeats. */
typedef struct chs_resend {
    bool is_active;
    chs_token token;
    size_t row_count;
    size_t size;
    int64_t sealed_unix_ms;
} chs_resend;

/* Which dead letter each open row comes from. */
typedef struct chs_replay_tracking {
    const char *current_id; /* of the dead letter that is being written, or NULL */
    size_t current_row_count;
    chs_string_list open_ids;
    CHS_VECTOR(const chs_block *) open_blocks; /* parallel to `open_ids`; NULL for raw rows */
} chs_replay_tracking;

/* A zero-initialized one tracks nothing. */
typedef struct chs_batch_tracking {
    chsink_batch_callback callback;
    void *context;
    bool has_partial_record; /* the open batch has only some of a record's rows */
    chs_resend resend;
    chs_replay_tracking replay;
} chs_batch_tracking;

void chs_tracking_free(chs_batch_tracking *tracking);

/* Assigns the rows that were added since the last call to the dead letter being replayed. */
chsink_status chs_tracking_add_replayed_rows(chsink_stream *stream, chsink_error *error);

/* Call it before the job is submitted. It may replace the token. */
chsink_status chs_tracking_on_seal(chsink_stream *stream, chs_job *job, chsink_error *error);

/* Call it after a stream's job has finished, successfully or not. */
chsink_status chs_tracking_on_finish(const chs_job *job, chsink_error *error);
