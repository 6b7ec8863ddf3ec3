/*
 * The writer: owns the streams, seals their rows into batches, and has its worker threads insert or
 * stage those. The chsink_stream_* and chsink_write_* functions are implemented in this directory.
 * Calling thread only, unless noted.
 */
#pragma once

#include "write/commit/committer.h"

typedef struct chs_writer chs_writer;

/*
 * Borrows the other components. The writer polls `committer` inside its own calls, and writes no
 * faster than that commits. Call chs_writer_free in any case.
 */
chsink_status chs_writer_new(chs_runtime *runtime, chs_bad_row_policy *policy,
                             chs_publisher *publisher, chs_committer *committer,
                             chs_writer **writer, chsink_error *error);

/* Abandons the rows that are not flushed, and frees the streams. Accepts NULL. */
void chs_writer_free(chs_writer *writer);

void chs_writer_set_layout_callback(chs_writer *writer, chsink_layout_callback callback);

/* As chsink_stream_open. */
chsink_status chs_writer_open_stream(chs_writer *writer, const chsink_stream_options *options,
                                     chsink_stream **stream, chsink_error *error);

/* Handles finished jobs, and the batches and dead letters that are due. It waits for no job. */
chsink_status chs_writer_poll(chs_writer *writer, chsink_error *error);

/* The time until chs_writer_poll has work; -1 if nothing is pending. */
int64_t chs_writer_get_poll_delay_ms(const chs_writer *writer);

/* Polls, and waits for jobs, until `is_done(context)`. */
chsink_status chs_writer_poll_until(chs_writer *writer, bool (*is_done)(const void *context),
                                    const void *context, chsink_error *error);

/* Waits for all sealed batches, but not for commits. */
chsink_status chs_writer_drain(chs_writer *writer, chsink_error *error);

/* As chsink_flush, chsink_prepare and chsink_await_batches. */
chsink_status chs_writer_flush(chs_writer *writer, chsink_error *error);
chsink_status chs_writer_prepare(chs_writer *writer, chsink_bytes *committable,
                                 chsink_error *error);
void chs_writer_await_batches(chs_writer *writer, int64_t timeout_ms);

/* Frees the memory that the streams keep for reuse. */
void chs_writer_trim(chs_writer *writer);

uint64_t chs_writer_get_staged_batch_count(const chs_writer *writer);

/* When the oldest unfinished batch was sealed, or CHS_NEVER. Thread-safe. */
int64_t chs_writer_get_oldest_sealed_ms(const chs_writer *writer);
