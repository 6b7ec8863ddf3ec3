#include "write/insert/shard_insert.h"

/*
 * Sends a batch that the first replica has stored to the others. Each keeps its own deduplication
 * log, so it has its own retry state. A rejection is final: the replicas must not diverge.
 */
static chsink_status send_copies(chs_sender *sender, chs_job *job, chs_batch *batch,
                                 const chs_retry_state *initial_retry, chsink_error *error) {
    chs_token token = batch->token;
    chsink_status status = CHSINK_OK;
    sender->is_sending_copy = true;
    for (size_t i = 1; status == CHSINK_OK && i < job->destination->copy_count; i++) {
        const chs_local_table *copy = &job->destination->copies[i];
        chs_retry_state retry = {.token_state = chs_retry_is_in_doubt(initial_retry)
                                                    ? CHS_TOKEN_RESTORED
                                                    : CHS_TOKEN_UNUSED,
                                 .in_doubt_since_ms = initial_retry->in_doubt_since_ms};
        chs_rejection rejection;
        job->has_sent_sub_batches = true;
        chs_session_set_client(sender->session, copy->client);
        status = chs_insert_with_retries(sender, copy->table, batch, CHS_MODE_STORE, &retry,
                                         &rejection, error);
        batch->token = token;
    }
    sender->is_sending_copy = false;
    return status;
}

chsink_status chs_insert_at_destination(chs_sender *sender, chs_job *job, chs_batch *batch,
                                        chs_insert_mode mode, chs_retry_state *retry,
                                        chs_rejection *rejection, chsink_error *error) {
    const chs_destination *destination = job->destination;
    if (destination == NULL)
        return chs_insert_with_retries(sender, job->table, batch, mode, retry, rejection, error);
    chs_destination_inherit_flags(destination, job->table);
    chs_client *own_client = chs_session_get_client(sender->session);
    chs_table *local_table = destination->copies[0].table;
    chs_retry_state initial_retry = *retry;
    chs_session_set_client(sender->session, destination->copies[0].client);
    chsink_status status =
        chs_insert_with_retries(sender, local_table, batch, mode, retry, rejection, error);
    if (status == CHSINK_OK && mode == CHS_MODE_STORE)
        status = send_copies(sender, job, batch, &initial_retry, error);
    chs_session_set_client(sender->session, own_client);

    /* The writer sizes its batches by these. */
    chs_client_lower_max_batch_bytes(own_client,
                                     chs_client_get_max_batch_bytes(destination->copies[0].client));
    if (local_table->too_many_parts_ms > job->table->too_many_parts_ms)
        job->table->too_many_parts_ms = (int64_t)local_table->too_many_parts_ms;
    if (status != CHSINK_OK && rejection->kind == CHS_REJECTION_NONE)
        chs_error_prepend(error, "Shard %s of %s: ", chs_string_list_get(&destination->identity, 0),
                          job->table->qualified_name);
    return status;
}
