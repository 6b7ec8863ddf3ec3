#include "metadata/constant_value.h"

#include "types/sql.h"

void chs_append_constant(chs_buffer *sql, const char *value, const char *type_name) {
    chs_buffer_append_string(sql, "CAST(");
    chs_sql_append_literal(sql, value);
    chs_buffer_append_string(sql, ", ");
    chs_sql_append_literal(sql, type_name);
    chs_buffer_append_byte(sql, ')');
}

chsink_status chs_check_constant(chs_session *session, const char *column_name,
                                 const char *type_name, const char *value, chsink_error *error) {
    chs_buffer sql = {0};
    chs_buffer_append_string(&sql, "WITH {p0:String} AS given, toString(CAST(given, ");
    chs_sql_append_literal(&sql, type_name);
    chs_buffer_append_string(
        &sql, ")) AS stored SELECT lower(stored) = lower(given) OR "
              "replaceRegexpOne(stored, '^(....)-(..)-(..)$', '\\\\1\\\\2\\\\3') = given OR "
              "ifNull(toDecimal256OrNull(stored, 30) = toDecimal256OrNull(given, 30), 0) OR "
              "(startsWith(stored, given) AND "
              "match(substring(stored, length(given) + 1), '^[.]?0*$'))");
    chsink_result *result = NULL;
    chs_query query = {chs_buffer_get_string(&sql), CHS_PARAMETERS(value)};
    chsink_status status = chs_buffer_get_status(&sql, error);
    if (status == CHSINK_OK) status = chs_session_query(session, query, &result, error);
    bool is_exact = status == CHSINK_OK && chs_result_get_int(result, 0, 0) == 1;
    chsink_result_free(result);
    chs_buffer_free(&sql);
    if (is_exact || (status != CHSINK_OK && status != CHSINK_ERR_SERVER)) return status;
    return chs_fail(error, CHSINK_ERR_CONFIG,
                    "The value '%.200s' is not a valid %s for the column %s. Write it as "
                    "ClickHouse prints it.",
                    value, type_name, column_name);
}
