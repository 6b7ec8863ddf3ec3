#include "metadata/definition/function_determinism.h"

#include "metadata/definition/system_tables.h"
#include "types/sql_lexer.h"

/* The columns of chs_load_function_list's result. Releases before 26 lack the last. */
enum { NAME, IS_AGGREGATE, CREATE_QUERY, ORIGIN, DETERMINISTIC };

enum { MAX_UDF_DEPTH = 8 };

/*
 * Most keys call only these, which avoids the query. The server does not list the last three as
 * deterministic, but a retry gets the same rows from them.
 */
static const char *const common_functions[] = {
    "toYYYYMM",       "toYYYYMMDD",    "toDate",       "toDateTime",    "toYear",     "toMonday",
    "toStartOfMonth", "toStartOfWeek", "toStartOfDay", "toStartOfHour", "cityHash64", "sipHash64",
    "xxHash32",       "xxHash64",      "intHash32",    "intHash64",     "intDiv",     "tuple",
    "CAST",           "arrayJoin",     "unnest",       "timezone"};

/* For releases without system.functions.deterministic. A test checks the list against 26. */
static const char *const nondeterministic_prefixes[] = {"__applyFilter",
                                                        "aiClassify",
                                                        "aiEmbed",
                                                        "aiExtract",
                                                        "aiGenerate",
                                                        "aiTranslate",
                                                        "arrayPartial",
                                                        "arrayRand",
                                                        "arrayShuffle",
                                                        "auth",
                                                        "blockNum",
                                                        "blockS",
                                                        "buildId",
                                                        "catboost",
                                                        "chdb",
                                                        "connection",
                                                        "curdate",
                                                        "current",
                                                        "database",
                                                        "dateTimeToUUIDv7",
                                                        "defaultProfiles",
                                                        "defaultRoles",
                                                        "dict",
                                                        "displayName",
                                                        "dumpColumn",
                                                        "enabled",
                                                        "file",
                                                        "financialNetPresentValueExtended",
                                                        "FQDN",
                                                        "fullHostName",
                                                        "fuzz",
                                                        "generate",
                                                        "getClient",
                                                        "getMacro",
                                                        "getMergeTree",
                                                        "getOS",
                                                        "getServer",
                                                        "getSetting",
                                                        "hasColumnInTable",
                                                        "hostName",
                                                        "initialQuery",
                                                        "initial_query",
                                                        "isConstant",
                                                        "joinGet",
                                                        "localtime",
                                                        "lowCardinality",
                                                        "naiveBayes",
                                                        "neighbor",
                                                        "now",
                                                        "obfuscate",
                                                        "queryID",
                                                        "query_id",
                                                        "rand",
                                                        "region",
                                                        "revision",
                                                        "rowNumberIn",
                                                        "running",
                                                        "schema",
                                                        "server",
                                                        "session_user",
                                                        "shard",
                                                        "tcpPort",
                                                        "timeSeries",
                                                        "toColumnTypeName",
                                                        "today",
                                                        "transaction",
                                                        "uptime",
                                                        "user",
                                                        "UTCTimestamp",
                                                        "UTC_time",
                                                        "version",
                                                        "yesterday",
                                                        "zookeeper"};

static bool is_common_function(chsink_bytes name) {
    for (size_t i = 0; i < sizeof common_functions / sizeof common_functions[0]; i++)
        if (name.size == strlen(common_functions[i]) &&
            chs_has_prefix_ignoring_case(name, common_functions[i]))
            return true;
    return false;
}

static bool has_nondeterministic_prefix(const char *name) {
    for (size_t i = 0; i < sizeof nondeterministic_prefixes / sizeof(char *); i++)
        if (chs_has_prefix_ignoring_case(chs_string_to_bytes(name), nondeterministic_prefixes[i]))
            return true;
    return false;
}

bool chs_is_nondeterministic_keyword(const char *name) {
    return chs_has_prefix_ignoring_case(chs_string_to_bytes(name), "current_") ||
           chs_has_prefix_ignoring_case(chs_string_to_bytes(name), "localtime");
}

bool chs_needs_function_list(const char *sql) {
    chs_sql_lexer lexer = chs_make_sql_lexer(sql);
    while (chs_sql_lexer_next(&lexer))
        if (lexer.token.kind == CHS_SQL_FUNCTION && !is_common_function(lexer.token.text))
            return true;
    return false;
}

chsink_status chs_load_function_list(chs_session *session, chsink_result **functions,
                                     chsink_error *error) {
    const char *sql = "SELECT name, is_aggregate, create_query, "
                      "COLUMNS('^(origin|deterministic)$') FROM system.functions";
    *functions = NULL;
    chsink_status status = chs_query_server_rows(session, sql, functions, error);
    return status == CHSINK_ERR_SERVER && error->server_code == CHS_CODE_ACCESS_DENIED ? CHSINK_OK
                                                                                       : status;
}

/*
 * Returns the row of an exact match, else of a case-insensitive one, else of the aggregate function
 * that `name` extends with a combinator; else SIZE_MAX.
 */
static size_t find_function(const chsink_result *functions, const char *name) {
    size_t case_insensitive_row = SIZE_MAX;
    size_t aggregate_row = SIZE_MAX;
    for (size_t row = 0; row < chsink_result_rows(functions); row++) {
        const char *candidate = chs_result_get_string(functions, row, NAME);
        if (!chs_has_prefix_ignoring_case(chs_string_to_bytes(name), candidate)) continue;
        char next_byte = name[strlen(candidate)];
        if (strcmp(name, candidate) == 0) return row;
        if (next_byte == '\0') case_insensitive_row = row;
        if (next_byte >= 'A' && next_byte <= 'Z' &&
            chs_result_get_int(functions, row, IS_AGGREGATE) != 0)
            aggregate_row = row;
    }
    return case_insensitive_row != SIZE_MAX ? case_insensitive_row : aggregate_row;
}

static bool is_function_deterministic(const chsink_result *functions, const char *name, int depth);

/* `create_query` is "CREATE FUNCTION name AS x -> body". A subquery in it can read any table. */
static bool has_deterministic_body(const chsink_result *functions, const char *create_query,
                                   int depth) {
    chs_sql_lexer lexer = chs_make_sql_lexer(create_query);
    chs_buffer storage = {0};
    bool is_deterministic = depth < MAX_UDF_DEPTH;
    while (is_deterministic && chs_sql_lexer_next(&lexer)) {
        const char *text = chs_sql_token_to_string(lexer.token, &storage);
        if (lexer.token.kind == CHS_SQL_FUNCTION)
            is_deterministic = is_function_deterministic(functions, text, depth + 1);
        else if (lexer.token.kind == CHS_SQL_NAME)
            is_deterministic =
                !chs_is_nondeterministic_keyword(text) && strcmp(text, "SELECT") != 0;
    }
    is_deterministic &= !storage.has_failed;
    chs_buffer_free(&storage);
    return is_deterministic;
}

static bool is_function_deterministic(const chsink_result *functions, const char *name, int depth) {
    if (is_common_function(chs_string_to_bytes(name))) return true;
    size_t row = functions != NULL ? find_function(functions, name) : SIZE_MAX;
    if (row == SIZE_MAX) return false;
    const char *origin = chs_result_get_string(functions, row, ORIGIN);
    if (strcmp(origin, "SQLUserDefined") == 0)
        return has_deterministic_body(functions,
                                      chs_result_get_string(functions, row, CREATE_QUERY), depth);
    if (strcmp(origin, "System") != 0) return false;
    if (chs_result_get_int(functions, row, IS_AGGREGATE) != 0) return true;
    return chsink_result_columns(functions) > DETERMINISTIC
               ? chs_result_get_int(functions, row, DETERMINISTIC) != 0
               : !has_nondeterministic_prefix(name);
}

bool chs_is_deterministic_function(const chsink_result *functions, const char *name) {
    return is_function_deterministic(functions, name, 0);
}
