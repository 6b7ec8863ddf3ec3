/*
 * Drains the dead-letter queue into each configured destination: a table, a directory and the
 * host's callback. Under sink.on-error=skip it only counts and logs. Calling thread only.
 */
#pragma once

#include "runtime/runtime.h"
#include "write/dead_letter/queue.h"

typedef struct chs_publisher chs_publisher;

/* Returns NULL when out of memory. */
chs_publisher *chs_publisher_new(chs_runtime *runtime);
/* Accepts NULL. No worker thread may still use the queue. */
void chs_publisher_free(chs_publisher *publisher);

chs_dead_letter_queue *chs_publisher_get_queue(const chs_publisher *publisher);

/* Checks the options, and creates the dead-letter table if it is missing. Idempotent. */
chsink_status chs_publisher_start(chs_publisher *publisher, chsink_error *error);

/* The monotonic time at which to call chs_publisher_flush, or CHS_NEVER. */
int64_t chs_publisher_get_due_ms(const chs_publisher *publisher);

/* Makes the queued dead letters durable, and only then counts their rows as dropped. */
chsink_status chs_publisher_flush(chs_publisher *publisher, chsink_error *error);

/* For sink.on-error=dead-letter: fails unless there is a destination. */
chsink_status chs_check_dead_letter_options(const chs_runtime *runtime, chsink_error *error);

/* The catalog entry of sink.dead-letter.table, or NULL if that is unset. It sends no request. */
chsink_status chs_find_dead_letter_table(chs_runtime *runtime, chs_table **table,
                                         chsink_error *error);
