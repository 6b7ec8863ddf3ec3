/* The steps of one attempt to insert a batch. Only retry_loop.c calls them. */
#pragma once

#include "write/insert/deadline.h"
#include "write/insert/retry_loop.h"

/* What keeps a concurrent ALTER from changing values without an error. */
typedef enum chs_type_protection {
    CHS_PROTECTED_BY_STATEMENT, /* also where the server rejects other types by itself */
    CHS_PROTECTED_BY_HEADER,
    CHS_PROTECTED_BY_SCHEMA_QUERIES /* before and after the insert */
} chs_type_protection;

typedef enum chs_insert_phase {
    CHS_INSERT_PHASE_SEND,
    CHS_INSERT_PHASE_VERIFY /* the server has acknowledged the batch */
} chs_insert_phase;

/* The state of one chs_insert_with_retries call. */
typedef struct chs_insert_operation {
    chs_sender *sender;
    chs_table *table;
    chs_batch *batch;
    chs_retry_state *retry;
    chs_insert_phase phase;
    chs_rejection rejection; /* of the final attempt */
    bool has_attempted;      /* later attempts count in CHSINK_RETRIES */
    bool has_hidden_shards;  /* the rows reach a Distributed table that the system tables omit */

    /* Of the current attempt. */
    chs_insert_path path;
    chs_insert_plan plan;
    chs_deadline deadline;
    chs_type_protection protection;
    bool was_input_function_denied; /* the table's flag, before the attempt was planned */
} chs_insert_operation;

/* Sets the path, and the plan's schema and settings. It may change the session's endpoint. */
chsink_status chs_load_attempt_metadata(chs_insert_operation *operation, chs_session *session,
                                        chsink_error *error);

/* Waits until no abandoned attempt, of this batch or of a previous sink, can still be stored. */
chsink_status chs_wait_for_late_attempts(chs_insert_operation *operation, chs_session *session,
                                         chsink_error *error);

/* Plans the insert and sends it. Marks the batch as in doubt if a failure may have stored it. */
chsink_status chs_send_attempt(chs_insert_operation *operation, chs_session *session,
                               chsink_error *error);

/* Doubles the table's partition limit, after the server rejected the plan's `max_partitions`. */
void chs_raise_max_partitions(const chs_insert_operation *operation);
