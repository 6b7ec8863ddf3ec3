/* Queries whose small results are read as TabSeparated. */
#include <stdio.h>

#include "base/token.h"
#include "client/session.h"
#include "types/sql.h"

/* The server reads a query parameter as a TabSeparated field. */
static void add_query_parameter(chs_buffer *url, size_t index, const char *text) {
    chs_buffer field = {0};
    chs_tsv_append_field(&field, chs_string_to_bytes(text));
    char name[32];
    (void)snprintf(name, sizeof name, "param_p%zu", index);
    chs_url_add_parameter(url, name, chs_buffer_get_string(&field));
    url->has_failed |= field.has_failed;
    chs_buffer_free(&field);
}

void chs_append_query_parameters(const chs_query *query, chs_buffer *url) {
    if (query->query_id != NULL) chs_url_add_parameter(url, "query_id", query->query_id);
    if (query->database != NULL) chs_url_add_parameter(url, "database", query->database);
    if (query->max_query_size > 0)
        chs_buffer_printf(url, "&max_query_size=%zu", query->max_query_size);
    for (size_t i = 0; i < query->parameter_count; i++)
        add_query_parameter(url, i, query->parameters[i]);
}

/* The first five are HTTP parameters, not settings. The sink itself sets the last two to 0. */
static bool is_url_parameter(const char *name) {
    static const char *const names[] = {
        "role", "quota_key", "stacktrace", "client_protocol_version", "param_", "limit", "offset"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        size_t size = strlen(names[i]);
        if (strncmp(name, names[i], size) == 0 && (name[size] == '\0' || name[size - 1] == '_'))
            return true;
    }
    return false;
}

void chs_append_user_settings(const chsink_config *config, chs_buffer *sql) {
    const chs_string_list *settings = &config->server_settings;
    for (size_t i = 0; i < chs_string_list_get_count(settings); i += 2) {
        if (is_url_parameter(chs_string_list_get(settings, i))) continue;
        chs_buffer_printf(sql, ",%s=", chs_string_list_get(settings, i));
        chs_sql_append_literal(sql, chs_string_list_get(settings, i + 1));
    }
}

/*
 * A profile's `limit` would truncate a list of columns or views, and the query cache would return a
 * stale one. The nonce also bypasses the caches of proxies.
 */
static chsink_status append_query_settings(const chs_session *session, const char *settings,
                                           chs_buffer *sql, chsink_error *error) {
    chs_token nonce;
    CHS_TRY(chs_token_generate(&nonce, error));
    chs_buffer_printf(sql, " /* %s */ SETTINGS limit=0,offset=0", nonce.text);
    chs_append_user_settings(chs_session_get_config(session), sql);
    chs_buffer_printf(sql,
                      ",result_overflow_mode='throw',read_overflow_mode='throw',use_query_cache=0"
                      "%s FORMAT TabSeparated",
                      settings != NULL ? settings : "");
    return CHSINK_OK;
}

chsink_status chs_session_query(chs_session *session, chs_query query, chsink_result **result,
                                chsink_error *error) {
    chs_buffer parameters = {0};
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, query.sql);
    chsink_status status = CHSINK_OK;
    if (query.is_verbatim)
        chs_buffer_append_string(&parameters,
                                 "&default_format=TabSeparated&limit=0&offset=0"
                                 "&result_overflow_mode=throw&read_overflow_mode=throw");
    else
        status = append_query_settings(session, query.settings, &sql, error);
    chs_append_query_parameters(&query, &parameters);
    chsink_bytes body = chs_buffer_get_bytes(&sql);
    chs_request request = {chs_buffer_get_string(&parameters), &body, 1, CHS_CODEC_NONE,
                           .expects_rows = true};
    chsink_bytes response = {0};
    if (parameters.has_failed || sql.has_failed) status = chs_fail_no_memory(error);
    if (status == CHSINK_OK) status = chs_session_post(session, &request, &response, error);
    chs_buffer_free(&parameters);
    chs_buffer_free(&sql);
    if (status != CHSINK_OK || result == NULL) return status;
    return chs_result_parse_tsv(response, result, error);
}
