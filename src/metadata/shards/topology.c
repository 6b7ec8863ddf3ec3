#include "metadata/shards/topology.h"

#include <curl/curl.h>

#include "base/hash.h"
#include "types/sql.h"

/* The fields of the query for a cluster, which has a row for each replica. */
enum { CLUSTER, SHARD_NUMBER, WEIGHT, INTERNAL_REPLICATION, HOST, ADDRESS, DATABASE, FIELD_COUNT };

void chs_append_cluster_name(const char *cluster, chs_buffer *sql) {
    size_t size = strlen(cluster);
    bool is_macro = size > 2 && cluster[0] == '{' && strchr(cluster, '}') == cluster + size - 1;
    if (is_macro) chs_buffer_append_string(sql, "getMacro(substring(");
    chs_sql_append_literal(sql, cluster);
    if (is_macro) chs_buffer_printf(sql, ", 2, %zu))", size - 2);
}

void chs_append_sharding_key(const chs_definition *table, chs_buffer *sql) {
    const char *key = chs_definition_get_sharding_key(table);
    if (chs_column_list_find(table->columns, key) != SIZE_MAX)
        chs_sql_append_identifier(sql, key);
    else
        chs_buffer_append_string(sql, key);
}

static chsink_status query_replicas(chs_session *session, const char *cluster,
                                    chsink_result **replicas, chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "SELECT cluster, shard_num, shard_weight, internal_replication, "
                                   "host_name, concat(host_name, ':', toString(port)), "
                                   "default_database FROM system.clusters WHERE cluster = ");
    chs_append_cluster_name(cluster, &sql);
    chs_buffer_append_string(&sql, " ORDER BY shard_num, replica_num");
    chs_query query = {.sql = chs_buffer_get_string(&sql)};
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, replicas, error);
    chs_buffer_free(&sql);
    if (status == CHSINK_ERR_SERVER) {
        chs_error_prepend(error,
                          "Reading the shards of the cluster %s needs GRANT SELECT ON "
                          "system.clusters. ",
                          cluster);
        return error->status = CHSINK_ERR_CONFIG;
    }
    if (status != CHSINK_OK || chsink_result_rows(*replicas) > 0) return status;
    return chs_fail(error, CHSINK_ERR_CONFIG, "system.clusters at %s does not list the cluster %s.",
                    chs_session_get_url(session), cluster);
}

/* Adds `base_url` with its host replaced, unless `urls` has it already. */
static chsink_status add_derived_url(const char *base_url, const char *host, chs_string_list *urls,
                                     chsink_error *error) {
    chs_buffer bracketed_host = {0};
    chs_buffer_printf(&bracketed_host, strchr(host, ':') != NULL && *host != '[' ? "[%s]" : "%s",
                      host);
    const char *host_text = chs_buffer_get_string(&bracketed_host);
    CURLU *url = bracketed_host.has_failed ? NULL : curl_url();
    char *text = NULL;
    CURLUcode code =
        url != NULL ? curl_url_set(url, CURLUPART_URL, base_url, 0) : CURLUE_OUT_OF_MEMORY;
    if (code == CURLUE_OK) code = curl_url_set(url, CURLUPART_HOST, host_text, 0);
    if (code == CURLUE_OK) code = curl_url_get(url, CURLUPART_URL, &text, 0);
    /* Older releases of libcurl accept URL delimiters in a host. */
    bool is_valid = code == CURLUE_OK && *host != '\0' && strpbrk(host, "/?#@\\") == NULL;
    if (is_valid && !chs_string_list_contains(urls, text)) chs_string_list_add(urls, text);
    curl_free(text);
    curl_url_cleanup(url);
    chs_buffer_free(&bracketed_host);
    if (code == CURLUE_OUT_OF_MEMORY) return chs_fail_no_memory(error);
    if (is_valid) return CHSINK_OK;
    return chs_fail(
        error, CHSINK_ERR_CONFIG,
        "The host '%.200s' in system.clusters is not valid in a URL. Set sink.shard-urls.", host);
}

static const char *copy_string(chs_topology *topology, const char *text) {
    return chs_arena_copy_string(&topology->arena, chs_string_to_bytes(text));
}

/* Adds the replica in `row` to the last shard. `database` is the engine's argument. */
static chsink_status add_replica(const chsink_config *config, const chsink_result *replicas,
                                 size_t row, const char *database, chs_topology *topology,
                                 chsink_error *error) {
    chs_shard *shard = &topology->shards[topology->shard_count - 1];
    if (*database == '\0') database = chs_result_get_string(replicas, row, DATABASE);
    if (shard->database == NULL) shard->database = copy_string(topology, database);
    if (shard->database == NULL) return chs_fail_no_memory(error);
    if (*database == '\0' || strcmp(database, shard->database) != 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "The Distributed table's engine has no database argument, and the replicas "
                        "of shard %zu of %s share no default_database. Set one of the two.",
                        topology->shard_count, topology->cluster);
    chs_string_list_add(&shard->addresses, chs_result_get_string(replicas, row, ADDRESS));
    if (chs_string_list_get_count(&config->shard_urls) == 0)
        CHS_TRY(add_derived_url(chs_string_list_get(&config->urls, 0),
                                chs_result_get_string(replicas, row, HOST), &shard->urls, error));
    return chs_string_list_get_status(&shard->addresses, error);
}

static chsink_status add_shards(const chsink_config *config, const chsink_result *replicas,
                                chs_table_ref ref, chs_topology *topology, chsink_error *error) {
    size_t row_count = chsink_result_rows(replicas);
    topology->cluster = copy_string(topology, chs_result_get_string(replicas, 0, CLUSTER));
    topology->table = copy_string(topology, ref.table);
    topology->shards = chs_arena_alloc(&topology->arena, row_count, sizeof *topology->shards);
    if (topology->cluster == NULL || topology->table == NULL || topology->shards == NULL)
        return chs_fail_no_memory(error);
    topology->hash = chs_hash_string(ref.table, chs_hash_string(ref.database, 0));
    uint64_t total_weight = 0;
    for (size_t row = 0; row < row_count; row++) {
        if (row == 0 || chs_result_get_int(replicas, row, SHARD_NUMBER) !=
                            chs_result_get_int(replicas, row - 1, SHARD_NUMBER)) {
            total_weight += (uint32_t)chs_result_get_int(replicas, row, WEIGHT);
            topology->shards[topology->shard_count++] =
                (chs_shard){.end_slot = total_weight,
                            .has_internal_replication =
                                chs_result_get_int(replicas, row, INTERNAL_REPLICATION) != 0};
        }
        CHS_TRY(add_replica(config, replicas, row, ref.database, topology, error));
        for (size_t field = 0; field < FIELD_COUNT; field++)
            topology->hash =
                chs_hash_string(chs_result_get_string(replicas, row, field), topology->hash);
    }
    return CHSINK_OK;
}

static chsink_status add_configured_urls(const chsink_config *config, chs_topology *topology,
                                         chsink_error *error) {
    size_t configured_count = chs_string_list_get_count(&config->shard_urls);
    if (configured_count > 0 && configured_count != topology->shard_count)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "sink.shard-urls lists %zu shards, but the cluster %s has %zu. Separate "
                        "shards with ; and replicas with a comma.",
                        configured_count, topology->cluster, topology->shard_count);
    for (size_t i = 0; i < topology->shard_count; i++) {
        chs_string_list *urls = &topology->shards[i].urls;
        if (configured_count > 0)
            (void)chs_parse_identifier_list(chs_string_list_get(&config->shard_urls, i), ',', urls);
        CHS_TRY(chs_string_list_get_status(urls, error));
    }
    return CHSINK_OK;
}

/* Returns a URL at which both shards have the same local table, or NULL. */
static const char *find_shared_url(const chs_shard *a, const chs_shard *b) {
    if (strcmp(a->database, b->database) != 0) return NULL;
    for (size_t i = 0; i < chs_string_list_get_count(&a->urls); i++)
        if (chs_string_list_contains(&b->urls, chs_string_list_get(&a->urls, i)))
            return chs_string_list_get(&a->urls, i);
    return NULL;
}

static chsink_status check_distinct_urls(const chs_topology *topology, chsink_error *error) {
    for (size_t second = 1; second < topology->shard_count; second++)
        for (size_t first = 0; first < second; first++) {
            const char *url = find_shared_url(&topology->shards[first], &topology->shards[second]);
            if (url != NULL)
                return chs_fail(error, CHSINK_ERR_CONFIG,
                                "The shards %zu and %zu of %s have the same endpoint %s. List each "
                                "shard's own endpoints in sink.shard-urls.",
                                first + 1, second + 1, topology->cluster, url);
        }
    return CHSINK_OK;
}

chsink_status chs_topology_load(chs_session *session, const chs_definition *table,
                                chs_topology *topology, chsink_error *error) {
    *topology = (chs_topology){0};
    const chsink_config *config = chs_session_get_config(session);
    chs_table_ref ref = chs_definition_get_shard_table(table);
    chsink_result *replicas = NULL;
    chsink_status status = query_replicas(session, ref.cluster, &replicas, error);
    if (status == CHSINK_OK) status = add_shards(config, replicas, ref, topology, error);
    chsink_result_free(replicas);
    CHS_TRY(status);
    CHS_TRY(add_configured_urls(config, topology, error));
    return check_distinct_urls(topology, error);
}

void chs_topology_free(chs_topology *topology) {
    for (size_t i = 0; i < topology->shard_count; i++) {
        chs_string_list_free(&topology->shards[i].addresses);
        chs_string_list_free(&topology->shards[i].urls);
    }
    chs_arena_free(&topology->arena);
    *topology = (chs_topology){0};
}

chsink_status chs_check_shard_membership(chs_session *session, const char *cluster,
                                         size_t shard_index, chsink_error *error) {
    chs_query query = {"SELECT shard_num FROM system.clusters "
                       "WHERE cluster = {p0:String} AND is_local ORDER BY shard_num",
                       CHS_PARAMETERS(cluster)};
    chsink_result *numbers = NULL;
    chsink_status status = chs_session_query(session, query, &numbers, error);
    if (status != CHSINK_OK) return status == CHSINK_ERR_SERVER ? CHSINK_OK : status;
    bool is_member = chsink_result_rows(numbers) == 0;
    for (size_t row = 0; row < chsink_result_rows(numbers); row++)
        is_member |= chs_result_get_int(numbers, row, 0) == (int64_t)shard_index + 1;
    if (!is_member)
        status = chs_fail(error, CHSINK_ERR_CONFIG,
                          "%s serves shard %s of %s, not shard %zu. List the endpoints in "
                          "sink.shard-urls in the order of shard_num in system.clusters.",
                          chs_session_get_url(session), chs_result_get_string(numbers, 0, 0),
                          cluster, shard_index + 1);
    chsink_result_free(numbers);
    return status;
}
