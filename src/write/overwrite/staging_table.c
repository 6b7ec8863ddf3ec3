#include "write/overwrite/staging_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/token.h"
#include "types/sql.h"

enum {
    ID_DIGIT_COUNT = 16,
    JOB_PREFIX_SIZE = sizeof CHS_STAGING_TABLE_PREFIX - 1 + ID_DIGIT_COUNT,
    CODE_TABLE_SIZE_EXCEEDS_DROP_LIMIT = 359
};

static chsink_status generate_name(const chsink_config *config, const char *job_digits,
                                   chs_staging_name *name, chsink_error *error) {
    chs_token random;
    CHS_TRY(chs_token_generate(&random, error));
    (void)snprintf(name->text, sizeof name->text, CHS_STAGING_TABLE_PREFIX "%.*s_%.*s_%" PRId64,
                   ID_DIGIT_COUNT, job_digits, ID_DIGIT_COUNT, random.text,
                   config->staging_table_ttl_ms / 1000);
    return CHSINK_OK;
}

chsink_status chs_staging_name_generate(const chsink_config *config, const char *job_id,
                                        chs_staging_name *name, chsink_error *error) {
    chs_token job = {0};
    if (job_id == NULL)
        CHS_TRY(chs_token_generate(&job, error));
    else
        job = chs_token_derive(&job, chs_string_to_bytes(job_id));
    /* One job can overwrite several tables. */
    job = chs_token_derive(&job, chs_string_to_bytes(config->table));
    return generate_name(config, job.text, name, error);
}

chsink_status chs_staging_name_generate_sibling(const chsink_config *config, const char *sibling,
                                                chs_staging_name *name, chsink_error *error) {
    return generate_name(config, sibling + strlen(CHS_STAGING_TABLE_PREFIX), name, error);
}

chsink_status chs_staging_name_validate(const char *name, chsink_error *error) {
    if (name != NULL && chs_has_prefix(name, CHS_STAGING_TABLE_PREFIX) &&
        strlen(name) > JOB_PREFIX_SIZE && strlen(name) < sizeof(chs_staging_name))
        return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "'%.200s' is not a staging table from chsink_begin_overwrite.",
                    name != NULL ? name : "NULL");
}

chsink_status chs_run_and_free_statement(chs_session *session, chs_buffer *sql,
                                         chsink_error *error) {
    chs_query query = {chs_buffer_get_string(sql), .is_verbatim = true};
    chsink_status status = chs_buffer_get_status(sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, NULL, error);
    chs_buffer_free(sql);
    return status;
}

/* The window makes a retried insert exact, whatever the target's own settings. */
static void append_settings(chs_sql_lexer *lexer, chs_buffer *sql) {
    chs_buffer_append_string(sql, " SETTINGS non_replicated_deduplication_window = 10000");
    do {
        chs_sql_token name = chs_sql_lexer_peek(lexer);
        chsink_bytes setting = chs_sql_lexer_read_list_item(lexer);
        if (setting.size == 0 || chs_sql_token_is_keyword(name, "async_insert") ||
            chs_sql_token_is_keyword(name, "non_replicated_deduplication_window"))
            continue;
        chs_buffer_append_string(sql, ", ");
        chs_buffer_append(sql, setting.data, setting.size);
    } while (chs_sql_lexer_accept_symbol(lexer, ','));
}

/*
 * The target's engine clause without replication. It keeps the kind of MergeTree, because FINAL
 * assumes that a merged part holds each key once.
 */
static void append_engine(const chs_definition *target, chs_buffer *sql) {
    bool is_replicated = chs_engine_is_replicated(target);
    chs_buffer_append_string(sql, target->engine + (is_replicated ? strlen("Replicated") : 0));
    chs_sql_lexer lexer = chs_make_sql_lexer(target->engine_full);
    (void)chs_sql_lexer_next(&lexer);
    if (is_replicated && chs_sql_lexer_accept_symbol(&lexer, '(')) {
        chs_buffer_append_byte(sql, '(');
        /* The first two arguments are the Keeper path and the replica's name. */
        for (int i = 0; i < 2; i++) {
            (void)chs_sql_lexer_read_list_item(&lexer);
            (void)chs_sql_lexer_accept_symbol(&lexer, ',');
        }
    }
    const char *start = lexer.cursor;
    const char *end = lexer.end;
    while (end == lexer.end && chs_sql_lexer_find_keyword(&lexer, "SETTINGS"))
        if (lexer.depth == 0) end = lexer.token.text.data;
    chs_buffer_append(sql, start, (size_t)(end - start));
    append_settings(&lexer, sql);
}

chsink_status chs_staging_table_create(chs_session *session, const chs_definition *target,
                                       const char *name, chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "CREATE TABLE IF NOT EXISTS ");
    chs_sql_append_table(&sql, target->ref.database, name);
    chs_buffer_append_string(&sql, " AS ");
    chs_sql_append_table(&sql, target->ref.database, target->ref.table);
    chs_buffer_append_string(&sql, " ENGINE = ");
    append_engine(target, &sql);
    chsink_status status = chs_run_and_free_statement(session, &sql, error);
    if (status == CHSINK_ERR_SERVER)
        chs_error_prepend(error, "Cannot create the staging table to overwrite %s.%s. ",
                          target->ref.database, target->ref.table);
    return status;
}

static chsink_status drop_table(chs_session *session, const char *name, const char *settings,
                                chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "DROP TABLE IF EXISTS ");
    chs_sql_append_table(&sql, chs_session_get_config(session)->database, name);
    chs_buffer_append_string(&sql, settings);
    return chs_run_and_free_statement(session, &sql, error);
}

chsink_status chs_staging_table_drop(chs_session *session, const char *name, chsink_error *error) {
    chsink_status status = drop_table(session, name, "", error);
    /* Only when it is needed, because a profile may lock the setting. */
    if (status == CHSINK_ERR_SERVER && error->server_code == CODE_TABLE_SIZE_EXCEEDS_DROP_LIMIT)
        return drop_table(session, name, " SETTINGS max_table_size_to_drop = 0", error);
    return status;
}

/* `query` selects the names of tables. */
static void drop_selected_tables(chs_session *session, chs_query query,
                                 const chs_string_list *kept_names) {
    chsink_error error;
    chsink_result *names = NULL;
    chsink_status status = chs_session_query(session, query, &names, &error);
    for (size_t row = 0; status == CHSINK_OK && row < chsink_result_rows(names); row++) {
        const char *name = chs_result_get_string(names, row, 0);
        if (!chs_string_list_contains(kept_names, name))
            status = chs_staging_table_drop(session, name, &error);
    }
    chsink_result_free(names);
    if (status != CHSINK_OK)
        chs_log_warning(chs_session_get_report(session),
                        "Cannot drop the unused staging tables in the database %s. %s",
                        query.parameters[0], error.message);
}

void chs_drop_expired_staging_tables(chs_session *session) {
    chs_query query = {
        "SELECT name FROM (SELECT name, metadata_modification_time AS modified "
        "FROM system.tables WHERE database = {p0:String} AND startsWith(name, {p1:String}) "
        "UNION ALL SELECT table AS name, modification_time AS modified "
        "FROM system.parts WHERE database = {p0:String} AND startsWith(table, {p1:String})) "
        "GROUP BY name HAVING toInt64(now()) - toInt64(max(modified)) > "
        "toInt64OrNull(extract(name, '_[0-9a-f]{16}_[0-9a-f]{16}_([0-9]+)$'))",
        CHS_PARAMETERS(chs_session_get_config(session)->database, CHS_STAGING_TABLE_PREFIX)};
    drop_selected_tables(session, query, &(chs_string_list){0});
}

void chs_drop_other_staging_tables(chs_session *session, const chs_string_list *kept_names) {
    char prefix[JOB_PREFIX_SIZE + 1] = {0};
    memcpy(prefix, chs_string_list_get(kept_names, 0), JOB_PREFIX_SIZE);
    chs_query query = {"SELECT name FROM system.tables "
                       "WHERE database = {p0:String} AND startsWith(name, {p1:String})",
                       CHS_PARAMETERS(chs_session_get_config(session)->database, prefix)};
    drop_selected_tables(session, query, kept_names);
}
