#include "metadata/insert_path/table_identity.h"

#include "base/hash.h"

/* Leaves `*result` NULL if the server rejects the query, as for a missing grant. */
static chsink_status query_identity(chs_session *session, const chs_definition *table,
                                    const char *expression, const char *system_table,
                                    chsink_result **result, chsink_error *error) {
    chsink_status status =
        chs_query_table_rows(session, &table->ref, expression, system_table, NULL, result, error);
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

static chsink_status load_sample(chs_session *session, const chs_definition *table,
                                 chs_table_identity *identity, chsink_error *error) {
    bool is_replicated = chs_engine_is_replicated(table);
    chsink_result *result = NULL;
    if (is_replicated && !identity->is_unverified_replica)
        CHS_TRY(query_identity(session, table, "zookeeper_path", "replicas", &result, error));
    identity->is_unverified_replica = is_replicated && result == NULL;
    /* cluster() picks any replica of a shard, so a shard's server would differ by chance. */
    if (result == NULL && (!is_replicated || table->ref.cluster == NULL))
        CHS_TRY(query_identity(session, table, "(uuid, serverUUID(), hostName(), data_paths)",
                               "tables", &result, error));
    identity->hash = result == NULL ? chs_hash_string(chs_session_get_url(session), 0) : 0;
    for (size_t row = 0; result != NULL && row < chsink_result_rows(result); row++)
        identity->hash = chs_hash_string(chs_result_get_string(result, row, 0), identity->hash);
    chsink_result_free(result);
    return CHSINK_OK;
}

chsink_status chs_table_identity_load(chs_session *session, const chs_definition *table,
                                      bool should_sample_servers, chs_table_identity *identity,
                                      chsink_error *error) {
    *identity = (chs_table_identity){0};
    if (chs_engine_is_shared(table)) {
        identity->hash = chs_hash_string(table->uuid, 0);
        return CHSINK_OK;
    }
    CHS_TRY(load_sample(session, table, identity, error));
    if (!should_sample_servers || (table->ref.cluster != NULL && !chs_engine_is_replicated(table)))
        return CHSINK_OK;
    for (size_t i = 1; i < CHS_BALANCER_SAMPLE_COUNT && !identity->has_mixed_servers; i++) {
        /* A TCP balancer chooses a server only for a new connection. */
        chs_session_disconnect(session);
        chs_table_identity sample = *identity;
        CHS_TRY(load_sample(session, table, &sample, error));
        identity->has_mixed_servers = sample.hash != identity->hash;
    }
    return CHSINK_OK;
}
