#include "metadata/insert_path/shard_routing.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "metadata/definition/key_analysis.h"
#include "metadata/shards/topology.h"

static void append_shards_query(const char *cluster, const char *other_columns, chs_buffer *sql) {
    chs_buffer_printf(sql,
                      "SELECT any(shard_weight) AS weight%s FROM system.clusters WHERE cluster = ",
                      other_columns);
    chs_append_cluster_name(cluster, sql);
    chs_buffer_append_string(sql, " GROUP BY shard_num ORDER BY shard_num");
}

enum { WEIGHT, WRITES_EACH_REPLICA };

/* A row for each shard. Sets `*shards` to NULL if system.clusters does not show the cluster. */
static chsink_status query_shards(chs_session *session, const char *cluster, chsink_result **shards,
                                  chsink_error *error) {
    chs_buffer sql = {0};
    append_shards_query(cluster, ", count() > 1 AND NOT any(internal_replication)", &sql);
    chs_query query = {.sql = chs_buffer_get_string(&sql)};
    *shards = NULL;
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, shards, error);
    chs_buffer_free(&sql);
    if (status == CHSINK_OK && chsink_result_rows(*shards) == 0) {
        chsink_result_free(*shards);
        *shards = NULL;
    }
    return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
}

chsink_status chs_shard_routing_add_layout(chs_session *session, const chs_definition *table,
                                           chs_shard_routing *routing, chsink_error *error) {
    bool is_first = routing->layout_hash == 0;
    routing->layout_hash =
        chs_hash_string(chs_definition_get_sharding_key(table), routing->layout_hash);
    if (!is_first) return CHSINK_OK; /* a path has only one cluster */
    chs_table_ref ref = chs_definition_get_shard_table(table);
    chsink_result *shards = NULL;
    CHS_TRY(query_shards(session, ref.cluster, &shards, error));
    /* Without the grant, only the number of shards is known. */
    if (shards == NULL)
        CHS_TRY(
            chs_query_system_table(session, &ref, "1, 0, _shard_num", "one", "", &shards, error));
    for (size_t row = 0; row < chsink_result_rows(shards); row++) {
        routing->layout_hash =
            chs_hash_string(chs_result_get_string(shards, row, WEIGHT), routing->layout_hash);
        routing->writes_each_replica |= chs_result_get_int(shards, row, WRITES_EACH_REPLICA) != 0;
    }
    chsink_result_free(shards);
    return CHSINK_OK;
}

static chsink_status load_weights(chs_session *session, const char *cluster,
                                  chs_shard_routing *routing, const char **unsupported_reason,
                                  chsink_error *error) {
    chsink_result *weights = NULL;
    CHS_TRY(query_shards(session, cluster, &weights, error));
    size_t shard_count = weights != NULL ? chsink_result_rows(weights) : 0;
    if (shard_count == 0)
        *unsupported_reason = "the cluster's weights: GRANT SELECT ON system.clusters";
    else if (shard_count > CHS_MAX_ROUTED_SHARDS)
        *unsupported_reason = "a cluster of at most 128 shards";
    else
        routing->shard_count = shard_count;
    for (size_t i = 0; i < routing->shard_count; i++)
        routing->weights[i] = (uint32_t)chs_result_get_int(weights, i, WEIGHT);
    routing->hash = XXH3_64bits_withSeed(routing->weights, sizeof routing->weights, routing->hash);
    chsink_result_free(weights);
    return CHSINK_OK;
}

/* input() only works inside an INSERT, but the server checks the grant before that. */
static chsink_status check_input_grant(chs_session *session, const char **unsupported_reason,
                                       chsink_error *error) {
    chs_query query = {.sql = "SELECT * FROM input('x UInt8') LIMIT 0"};
    chsink_status status = chs_session_query(session, query, NULL, error);
    if (status != CHSINK_ERR_SERVER) return status;
    if (error->server_code == CHS_CODE_ACCESS_DENIED)
        *unsupported_reason = "input(): GRANT CREATE TEMPORARY TABLE ON *.*";
    return CHSINK_OK;
}

static chsink_status load_key(const chs_definition *table, chs_shard_routing *routing,
                              const char **unsupported_reason, chsink_error *error) {
    const char *expression = chs_definition_get_sharding_key(table);
    chs_key_analysis key = {0};
    chs_buffer sql = {0};
    chs_buffer names = {0};
    chs_key_analysis_add_expression(&key, table, expression);
    chs_append_sharding_key(table, &sql);
    chs_sql_append_identifiers(&names, &key.columns);

    bool is_supported = key.nondeterminism_reason.size == 0 && names.size > 0 &&
                        sql.size < sizeof routing->key && names.size < sizeof routing->key_columns;
    routing->hash = XXH3_64bits(sql.data, sql.size);
    for (size_t i = 0; i < chs_string_list_get_count(&key.columns); i++) {
        size_t row = chs_column_list_find(table->columns, chs_string_list_get(&key.columns, i));
        chs_schema_column column = chs_column_list_get(table->columns, row);
        routing->hash = chs_hash_string(column.type_name, routing->hash);
        is_supported &= column.default_kind == CHS_COLUMN_ORDINARY;
    }
    if (!is_supported)
        *unsupported_reason = "a deterministic sharding key over columns without a DEFAULT";
    (void)snprintf(routing->key, sizeof routing->key, "%s", chs_buffer_get_string(&sql));
    (void)snprintf(routing->key_columns, sizeof routing->key_columns, "%s",
                   chs_buffer_get_string(&names));
    chsink_status status = sql.has_failed || names.has_failed
                               ? chs_fail_no_memory(error)
                               : chs_key_analysis_get_status(&key, error);
    chs_key_analysis_free(&key);
    chs_buffer_free(&sql);
    chs_buffer_free(&names);
    return status;
}

chsink_status chs_shard_routing_load(chs_session *session, const chs_definition *table,
                                     chs_shard_routing *routing, const char **unsupported_reason,
                                     chsink_error *error) {
    *unsupported_reason = NULL;
    chs_sql_lexer lexer = chs_make_sql_lexer(table->create_query);
    /* A row that violates a constraint would be rejected after other shards' rows are stored. */
    if (chs_sql_lexer_find_keyword(&lexer, "CONSTRAINT"))
        *unsupported_reason = "a Distributed table without constraints of its own";
    if (*unsupported_reason == NULL) CHS_TRY(load_key(table, routing, unsupported_reason, error));
    if (*unsupported_reason == NULL) CHS_TRY(check_input_grant(session, unsupported_reason, error));
    if (*unsupported_reason != NULL) return CHSINK_OK;
    return load_weights(session, chs_definition_get_shard_table(table).cluster, routing,
                        unsupported_reason, error);
}

void chs_shard_routing_append_change_query(const chs_shard_routing *routing, const char *cluster,
                                           chs_buffer *sql) {
    chs_buffer_append_string(sql, "SELECT 1 FROM (");
    append_shards_query(cluster, "", sql);
    chs_buffer_append_string(sql, ") HAVING groupArray(weight) != [");
    for (size_t i = 0; i < routing->shard_count; i++)
        chs_buffer_printf(sql, "%s%" PRIu32, i > 0 ? "," : "", routing->weights[i]);
    chs_buffer_append_string(sql, "]");
}

/* Appends the stored value: the type's zero for an omitted column, or for a NULL it cannot hold. */
static void append_stored_value(const chs_schema *schema, const char *name, bool is_in_input,
                                chs_buffer *sql) {
    const chs_schema_column *column = chs_schema_find_column(schema, name);
    if (column == NULL) { /* the server rejects it, and the schema is read again */
        chs_sql_append_identifier(sql, name);
        return;
    }
    chs_buffer_append_string(sql, "CAST(ifNull(");
    if (is_in_input)
        chs_sql_append_identifier(sql, name);
    else
        chs_buffer_append_string(sql, "NULL");
    chs_buffer_append_string(sql, ",defaultValueOfTypeName(");
    chs_sql_append_literal(sql, column->type_name);
    chs_buffer_append_string(sql, ")),");
    chs_sql_append_literal(sql, column->type_name);
    chs_buffer_append_string(sql, ")");
}

/*
 * Each shard owns as many consecutive slots as its weight. A row's slot is its key as an unsigned
 * number of 32 or 64 bits, modulo the total weight.
 */
void chs_shard_routing_append_condition(const chs_shard_routing *routing, size_t shard_index,
                                        const chs_schema *schema, const chs_string_list *names,
                                        chs_buffer *sql) {
    chs_string_list columns = {0};
    (void)chs_parse_identifier_list(routing->key_columns, ',', &columns);
    chs_buffer_printf(sql,
                      "arrayMap((%s) -> if(toTypeName(%s) LIKE '%%64%%',toUInt64(%s),toUInt32(%s))",
                      routing->key_columns, routing->key, routing->key, routing->key);
    for (size_t i = 0; i < chs_string_list_get_count(&columns); i++) {
        const char *name = chs_string_list_get(&columns, i);
        chs_buffer_append_string(sql, ",[");
        append_stored_value(schema, name, chs_string_list_contains(names, name), sql);
        chs_buffer_append_string(sql, "]");
    }
    uint64_t first_slot = 0;
    uint64_t total_weight = 0;
    for (size_t i = 0; i < routing->shard_count; i++) {
        if (i < shard_index) first_slot += routing->weights[i];
        total_weight += routing->weights[i];
    }
    chs_buffer_printf(sql, ")[1] %% %" PRIu64 " BETWEEN %" PRIu64 " AND %" PRIu64 " - 1",
                      total_weight, first_slot, first_slot + routing->weights[shard_index]);
    sql->has_failed |= columns.pointers.has_failed;
    chs_string_list_free(&columns);
}

chs_token chs_shard_routing_get_token(const chs_shard_routing *routing, size_t shard_index,
                                      const chs_token *token) {
    if (routing->layout_hash == 0) return *token;
    uint64_t salt[] = {routing->layout_hash, routing->hash, shard_index};
    return chs_token_derive(token, (chsink_bytes){salt, sizeof salt});
}
