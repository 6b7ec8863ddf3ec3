/*
 * What earlier attempts may have done with a batch, and the decision that follows from it: resend
 * the batch under its token, resend it under a new token, or not at all.
 */
#pragma once

#include "metadata/catalog.h"
#include "write/batch/batch.h"

/*
 *   From                        Event                                         To
 *   UNUSED, RESTORED, RENEWED   an attempt fails with an unknown outcome      IN_DOUBT
 *   RESTORED, IN_DOUBT          a resend could route rows differently         RENEWED
 *   RESTORED, IN_DOUBT          the server restarted (CHS_ISSUER_SENDER)      RENEWED
 *   RESTORED, IN_DOUBT          the server restarted (CHS_ISSUER_COMMITTER)   RENEWAL_REQUESTED
 *   RENEWAL_REQUESTED           the committer records a new token             RENEWED
 */
typedef enum chs_token_state {
    CHS_TOKEN_UNUSED,   /* no attempt has had an unknown outcome */
    CHS_TOKEN_RESTORED, /* in doubt since an earlier process, whose endpoint is unknown */
    CHS_TOKEN_IN_DOUBT, /* `last_attempt` may have stored the batch under its current token */
    CHS_TOKEN_RENEWAL_REQUESTED, /* the job returns to the committer for a new token */
    CHS_TOKEN_RENEWED /* only an attempt under a previous token can have stored the batch */
} chs_token_state;

/* Who replaces a token that a restarted server may have kept without its rows. */
typedef enum chs_token_issuer {
    CHS_ISSUER_SENDER,
    CHS_ISSUER_COMMITTER /* it must record each token durably before the token is used */
} chs_token_issuer;

/* Zero-initialized for a batch that was never sent. It belongs to the batch's owner. */
typedef struct chs_retry_state {
    chs_token_state token_state;
    chs_token_issuer token_issuer;
    int64_t in_doubt_since_ms;

    /* The latest attempt of this process whose outcome is unknown. */
    struct {
        size_t endpoint_index;
        uint64_t path_identity;
        bool requires_same_identity; /* the token is recognized only on that path */
        bool may_be_running;         /* it could still overwrite later batches */
        int64_t deadline_ms;         /* after which the server rejects it; 0 if none is pending */
    } last_attempt;

    bool is_from_0_1_0;       /* that release did not derive tokens from the layout of the shards */
    bool has_sampled_servers; /* the path has been loaded with CHS_PATH_SAMPLED */
    bool has_undeduplicated_attempt; /* one may have reached a table that ignores tokens */
    bool should_skip_log_flush; /* system.query_log has every attempt, or one is known to hang */
    bool may_duplicate;         /* it was resent where the server may not recognize it */
} chs_retry_state;

static inline bool chs_retry_is_in_doubt(const chs_retry_state *retry) {
    return retry->token_state == CHS_TOKEN_RESTORED || retry->token_state == CHS_TOKEN_IN_DOUBT;
}

/*
 * Whether an attempt of this process may have stored rows, under any token. An acknowledged batch
 * that is resent because its insert path changed sets only `may_duplicate`.
 */
static inline bool chs_retry_may_have_written(const chs_retry_state *retry) {
    return retry->token_state == CHS_TOKEN_IN_DOUBT || retry->token_state == CHS_TOKEN_RENEWED ||
           retry->may_duplicate;
}

/* Equal for paths that share all deduplication logs. */
static inline uint64_t chs_get_path_identity(const chs_insert_path *path) {
    return path->table_identity + 3 * path->view_identity + path->routing.layout_hash +
           path->routing.hash;
}

/* Records an attempt at the session's endpoint that failed, but may have stored the batch. */
void chs_retry_mark_in_doubt(chs_retry_state *retry, const chs_session *session,
                             const chs_insert_path *path, int64_t started_ms);

/* Logs, once for each batch, why it may be stored twice. */
void chs_report_possible_duplicate(chs_report *report, const chs_table *table,
                                   const chs_batch *batch, chs_retry_state *retry,
                                   const char *reason);

/*
 * Decides how to resend an in-doubt batch at the session's endpoint. A token that could drop rows
 * is replaced, even at the risk of a duplicate. Sets `*is_stored` if system.query_log shows the
 * batch as stored. Returns CHSINK_ERR_CANCELLED on entering CHS_TOKEN_RENEWAL_REQUESTED.
 */
chsink_status chs_review_retry(chs_session *session, const chs_table *table,
                               const chs_insert_path *path, chs_batch *batch,
                               chs_retry_state *retry, bool *is_stored, chsink_error *error);
