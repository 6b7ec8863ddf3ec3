#include "metadata/key_loader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "format/expression/sample_check.h"

static chsink_status check_samples(chs_cached_query_context *context, chs_key_expression *key,
                                   chs_buffer *sql, chsink_error *error) {
    CHS_TRY(chs_append_sample_query(key, sql, error));
    if (sql->size == 0) return CHSINK_OK;
    const char *text = chs_buffer_get_string(sql);
    CHS_TRY(chs_buffer_get_status(sql, error));
    /* The cache is keyed by name, and no time zone has a name like this. */
    char name[32];
    (void)snprintf(name, sizeof name, "key %016" PRIx64, chs_hash_string(text, 0));
    const chsink_result *result = NULL;
    chsink_status status = chs_run_cached_query(context, text, name, &result, error);
    if (status != CHSINK_OK && status != CHSINK_ERR_SERVER) return status;
    return chs_apply_sample_result(key, result, error);
}

chsink_status chs_load_key_expression(chs_catalog *catalog, chs_session *session,
                                      chs_schema *schema, const char *sql, chs_key_expression **key,
                                      chsink_error *error) {
    chs_cached_query_context context = {chs_catalog_get_query_cache(catalog), session};
    CHS_TRY(chs_key_expression_compile(sql, schema, chs_run_cached_query, &context, key, error));
    chs_buffer query = {0};
    chsink_status status = check_samples(&context, *key, &query, error);
    chs_buffer_free(&query);
    if (status == CHSINK_OK) return status;
    chs_key_expression_release(*key);
    *key = NULL;
    return status;
}
