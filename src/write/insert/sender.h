/* Turns a batch into one INSERT request: parses raw text where it can, and compresses the body. */
#pragma once

#include "format/text/parser.h"
#include "metadata/table_paths.h"
#include "write/batch/batch.h"
#include "write/insert/replica_monitor.h"
#include "write/insert/statement.h"

typedef enum chs_sender_role {
    CHS_SENDS_USER_ROWS,
    CHS_SENDS_DEAD_LETTERS /* the sink's own rows: not parsed, verified or counted in metrics */
} chs_sender_role;

/* Belongs to the thread of its session. Set `session` and `role`, and zero-initialize the rest. */
typedef struct chs_sender {
    chs_session *session; /* borrowed */
    chs_sender_role role;
    uint64_t request_count;    /* without the requests that only verify records */
    bool has_sent_raw_records; /* in the last request, instead of Native columns */
    bool is_sending_copy;      /* to a further replica, so its rows are not counted again */
    bool has_logged_unverified_batch;
    /* If the last call sent nothing because the parser produced no block: its result. Else NULL. */
    const chs_parse_result *unsent_result;

    /* Scratch memory, reused from batch to batch. */
    chs_buffer compressed_body;
    chs_parser *parser;
    struct {
        chs_schema *schema;
        const chs_settings *settings;
        chs_batch layout;
    } parser_key; /* what `parser` was created for */
    size_t reported_memory_bytes;
} chs_sender;

/* Frees the scratch memory. The sender remains usable, and needs no other cleanup. */
void chs_sender_trim(chs_sender *sender);

/*
 * One attempt, at the session's endpoint. Typed rows are converted first if the schema has changed.
 * If raw text has invalid rows or needs several blocks, nothing is sent, and the status is
 * CHSINK_ERR_SCHEMA, because a newer schema may accept it.
 */
chsink_status chs_sender_send(chs_sender *sender, const chs_insert_plan *plan,
                              chs_replica_monitor *monitor, chs_batch *batch, chsink_error *error);
