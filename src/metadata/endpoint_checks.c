#include "metadata/endpoint_checks.h"

#include "metadata/table_paths.h"

/* Another endpoint whose table is known to be a different one, or SIZE_MAX. */
static size_t find_mismatched_endpoint(chs_table *table, const chs_session *session,
                                       const chs_insert_path *path, bool should_compare_views) {
    size_t mismatched_index = SIZE_MAX;
    pthread_mutex_lock(&table->path_lock);
    for (size_t i = 0; i < chs_session_get_endpoint_count(session); i++) {
        const chs_insert_path *other = table->paths[i].path;
        if (i != chs_session_get_endpoint_index(session) && other != NULL &&
            (other->table_identity != path->table_identity ||
             (should_compare_views && other->view_identity != path->view_identity)))
            mismatched_index = i;
    }
    pthread_mutex_unlock(&table->path_lock);
    return mismatched_index;
}

static chsink_status fail_on_mismatch(const chs_table *table, const chs_session *session,
                                      size_t other_index, chsink_error *error) {
    bool is_balancer = other_index == chs_session_get_endpoint_index(session);
    return chs_fail(
        error, CHSINK_ERR_SCHEMA,
        "%s cannot hold for %s: %s %s %s do not share its deduplication state. List "
        "one server, replicas of one shard, or servers with the same Distributed "
        "table. To identify replicas, the sink needs GRANT SELECT ON system.replicas.",
        table->is_exactly_once ? "Exactly-once" : "The order of a changelog", table->qualified_name,
        is_balancer ? "the servers" : chs_session_get_url(session), is_balancer ? "behind" : "and",
        chs_string_list_get(&chs_session_get_config(session)->urls, other_index));
}

chsink_status chs_table_check_identity(chs_table *table, const chs_session *session,
                                       const chs_insert_path *path, chsink_error *error) {
    if (!table->is_exactly_once && !table->requires_shared_storage) return CHSINK_OK;
    size_t other_index = find_mismatched_endpoint(table, session, path, false);
    return other_index == SIZE_MAX ? CHSINK_OK
                                   : fail_on_mismatch(table, session, other_index, error);
}

typedef chsink_status (*path_check)(chs_table *table, const chs_session *session,
                                    const chs_insert_path *path, chsink_error *error);

static chsink_status check_each_endpoint(chs_table *table, chs_session *session, path_check check,
                                         chsink_error *error) {
    size_t first_index = chs_session_get_endpoint_index(session);
    chsink_status status = CHSINK_OK;
    for (size_t i = 0; status == CHSINK_OK && i < chs_session_get_endpoint_count(session); i++) {
        chs_session_set_endpoint_index(session,
                                       (first_index + i) % chs_session_get_endpoint_count(session));
        pthread_mutex_lock(&table->path_lock);
        bool is_sampled = table->paths[chs_session_get_endpoint_index(session)].is_sampled ||
                          chs_session_get_endpoint(session)->is_single_server;
        pthread_mutex_unlock(&table->path_lock);
        chs_insert_path path;
        const chs_settings *settings = NULL;
        status = chs_table_get_path(table, session, is_sampled ? CHS_PATH_CACHED : CHS_PATH_SAMPLED,
                                    &path, &settings, error);
        if (status == CHSINK_OK) status = chs_table_check_identity(table, session, &path, error);
        if (status == CHSINK_OK) status = check(table, session, &path, error);
        if (status == CHSINK_ERR_UNAVAILABLE && i > 0) status = CHSINK_OK;
    }
    chs_session_set_endpoint_index(session, first_index);
    return status;
}

static chsink_status check_balancer(chs_table *table, const chs_session *session,
                                    const chs_insert_path *path, chsink_error *error) {
    return path->has_mixed_servers
               ? fail_on_mismatch(table, session, chs_session_get_endpoint_index(session), error)
               : CHSINK_OK;
}

chsink_status chs_table_check_endpoints(chs_table *table, chs_session *session,
                                        chsink_error *error) {
    if (!table->is_exactly_once && !table->requires_shared_storage) return CHSINK_OK;
    return check_each_endpoint(table, session, check_balancer, error);
}

static chsink_status check_exactly_once(chs_table *table, const chs_session *session,
                                        const chs_insert_path *path, chsink_error *error) {
    if (path->exactly_once_errors[0] != '\0')
        return chs_fail(error, CHSINK_ERR_SCHEMA, "Exactly-once cannot hold for %s.%s",
                        table->qualified_name, path->exactly_once_errors);
    CHS_TRY(check_balancer(table, session, path, error));
    size_t other_index = find_mismatched_endpoint(table, session, path, true);
    return other_index == SIZE_MAX ? CHSINK_OK
                                   : fail_on_mismatch(table, session, other_index, error);
}

chsink_status chs_table_check_exactly_once(chs_table *table, chs_session *session,
                                           chsink_error *error) {
    return check_each_endpoint(table, session, check_exactly_once, error);
}
