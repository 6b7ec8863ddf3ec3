/*
 * The SQL lexer, and the analysis of table definitions, keys and view queries on top of it. Tokens
 * stay within the input, quoted text survives a round trip, and keys name only existing columns.
 */
#include <stdlib.h>

#include "metadata/changelog/changelog_ddl.h"
#include "metadata/definition/function_determinism.h"
#include "metadata/definition/key_analysis.h"
#include "metadata/definition/view_analysis.h"
#include "types/sql.h"

/* Each input byte from 0x80 on stands for one of these, so that short inputs reach the parsers. */
// clang-format off
static const char *const fragments[] = {
    "SELECT ", "WITH ", " FROM ", " AS ", " JOIN ", " ARRAY ", " WHERE ", " IN ", " TO ", " DESC",
    " PARTITION BY ", " PRIMARY KEY ", " ORDER BY ", " SAMPLE BY ", " TTL ", " SETTINGS ",
    " ENGINE = ", " COMMENT ", "PROJECTION ", "Engine(", "async_insert = ", "true", "CURRENT_DATE",
    "now(", "toDate(", "udf(", "sumIf(", "id", "`id`", "version", "`_version`",
    "computed", ", ", ")"};
// clang-format on

static const char *const engines[] = {"ReplacingMergeTree", "ReplicatedMergeTree",
                                      "SharedMergeTree", "Log"};

/* NUL bytes separate these SQL texts in the input. */
enum {
    ENGINE_FULL,
    SELECT_QUERY,
    SORTING_KEY,
    CREATE_QUERY,
    PARTITION_KEY,
    DEFAULT_EXPRESSION,
    FUNCTION_BODY,
    TEXT_COUNT
};

static void check_quoting(const char *text, void (*append_quoted)(chs_buffer *, const char *),
                          chs_sql_token_kind expected_kind) {
    chs_buffer sql = {0};
    chs_buffer storage = {0};
    append_quoted(&sql, text);
    chs_sql_lexer lexer = chs_make_sql_lexer(chs_buffer_get_string(&sql));
    if (!chs_sql_lexer_next(&lexer) || lexer.token.kind != expected_kind ||
        !chs_sql_lexer_is_at_end(&lexer) ||
        strcmp(chs_sql_token_to_string(lexer.token, &storage), text) != 0)
        abort();
    chs_buffer_free(&storage);
    chs_buffer_free(&sql);
}

/* A valid list of identifiers is parsed to the same names after they are quoted. */
static void check_identifier_list(const char *text) {
    chs_string_list names = {0};
    chs_string_list reparsed_names = {0};
    chs_buffer sql = {0};
    if (chs_parse_identifier_list(text, ',', &names)) {
        chs_sql_append_identifiers(&sql, &names);
        if (!chs_parse_identifier_list(chs_buffer_get_string(&sql), ',', &reparsed_names) ||
            !chs_string_list_equals(&names, &reparsed_names))
            abort();
    }
    chs_buffer_free(&sql);
    chs_string_list_free(&reparsed_names);
    chs_string_list_free(&names);
}

/* `input` has no terminating NUL, so the sanitizer detects any read past its end. */
static void check_tokens(const char *input, size_t size) {
    chs_sql_lexer lexer = {.cursor = input, .end = input + size};
    chs_buffer storage = {0};
    for (const char *previous_end = input; chs_sql_lexer_next(&lexer);
         previous_end = lexer.cursor) {
        if (lexer.cursor <= previous_end || lexer.cursor > lexer.end) abort();
        const char *text = chs_sql_token_to_string(lexer.token, &storage);
        if (storage.size > lexer.token.text.size) abort();
        check_quoting(text, chs_sql_append_identifier, CHS_SQL_NAME);
        check_quoting(text, chs_sql_append_literal, CHS_SQL_STRING);

        chs_sql_lexer lookahead = lexer;
        int64_t value = 0;
        if (chs_sql_lexer_read_integer(&lookahead, -128, 127, &value) && value != (int8_t)value)
            abort();
    }
    chs_buffer_free(&storage);
}

static chsink_result *build_result(size_t column_count, const char *const *cells,
                                   size_t cell_count) {
    chsink_result *result = chs_result_new(column_count);
    if (result == NULL) abort();
    for (size_t i = 0; i < cell_count; i++)
        chs_result_add_string(result, cells[i] != NULL ? cells[i] : "");
    return result;
}

#define BUILD_RESULT(column_count, cells)                                                          \
    build_result(column_count, cells, sizeof(cells) / sizeof((cells)[0]))

static void build_definition(const char *engine, const char *const *texts, chs_definition *table) {
    const char *const tables[] = {[CHS_TABLES_ENGINE] = engine,
                                  [CHS_TABLES_PARTITION_KEY] = texts[PARTITION_KEY],
                                  [CHS_TABLES_SORTING_KEY] = texts[SORTING_KEY],
                                  [CHS_TABLES_SELECT_QUERY] = texts[SELECT_QUERY],
                                  [CHS_TABLES_ENGINE_FULL] = texts[ENGINE_FULL],
                                  [CHS_TABLES_CREATE_QUERY] = texts[CREATE_QUERY],
                                  [CHS_TABLES_HAS_VIEWS] = "0"};
    // clang-format off
    const char *const columns[] = {
        "id", "Nullable(Int64)", "", "",
        "version", "UInt64", "DEFAULT", texts[DEFAULT_EXPRESSION],
        "computed", "Date", "MATERIALIZED", "toDate(version)"};
    const char *const functions[] = {
        "now", "0", "", "System",
        "sum", "1", "", "System",
        "udf", "0", texts[FUNCTION_BODY], "SQLUserDefined"};
    // clang-format on
    *table = (chs_definition){.ref = {NULL, "db", "t"},
                              .tables = BUILD_RESULT(CHS_TABLES_HAS_VIEWS + 1, tables),
                              .columns = BUILD_RESULT(4, columns),
                              .functions = BUILD_RESULT(4, functions)};
    chsink_error error;
    if (chs_definition_parse_tables(table, &error) != CHSINK_OK) abort();
}

static void check_key(const chs_definition *table, const char *expression) {
    chs_key_analysis key = {0};
    chs_key_analysis_add_expression(&key, table, expression);
    size_t column_count = chs_string_list_get_count(&key.columns);
    if (column_count > chsink_result_rows(table->columns)) abort();
    for (size_t i = 0; i < column_count; i++)
        if (chs_column_list_find(table->columns, chs_string_list_get(&key.columns, i)) == SIZE_MAX)
            abort();
    chs_key_analysis_free(&key);
    (void)chs_needs_function_list(expression);
}

static void analyze_view(const chs_definition *view) {
    chs_string_list names = {0};
    chs_definition_get_view_target(view, &names);
    if (chs_string_list_get_count(&names) > 2) abort();
    chs_string_list_free(&names);
    chs_add_nondeterministic_outputs(view, view, &names);
    chs_add_nondeterministic_columns(view, &names);
    chs_string_list_free(&names);
    (void)chs_view_may_read_other_tables(view);
}

static void check_changelog_ddl(const chs_definition *table) {
    chs_string_list primary_key = {0};
    chs_add_plain_key_columns(table->sorting_key, &primary_key);
    for (chs_key_constraint constraint = 0; constraint < CHS_KEY_CONSTRAINT_COUNT; constraint++) {
        bool is_distributed = constraint != CHS_CONSTRAIN_NO_KEY;
        chs_changelog_tables tables = {table, is_distributed ? table : NULL, &primary_key,
                                       constraint == CHS_CONSTRAIN_ALL_KEYS ? "version" : NULL,
                                       NULL};
        chs_buffer sql = {0};
        chs_append_changelog_ddl(&tables, constraint, &sql);
        /* The table has no is_deleted column, so it always needs a change. */
        if (!chs_has_prefix(chs_buffer_get_string(&sql), "CREATE TABLE `db`.`t` (")) abort();
        chs_buffer_free(&sql);
    }
    chs_string_list_free(&primary_key);
}

/* Expands the fragments. The caller frees each of `texts`. */
static void split_texts(const uint8_t *data, size_t size, char *texts[TEXT_COUNT]) {
    size_t offset = 0;
    for (size_t i = 0; i < TEXT_COUNT; i++, offset++) {
        chs_buffer text = {0};
        for (; offset < size && data[offset] != 0; offset++) {
            if (data[offset] < 0x80)
                chs_buffer_append_byte(&text, data[offset]);
            else
                chs_buffer_append_string(
                    &text, fragments[data[offset] % (sizeof fragments / sizeof fragments[0])]);
        }
        texts[i] = chs_copy_to_string(chs_string_to_bytes(chs_buffer_get_string(&text)));
        if (texts[i] == NULL) abort();
        chs_buffer_free(&text);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_tokens((const char *)data, size);

    char *texts[TEXT_COUNT];
    split_texts(data, size, texts);
    check_identifier_list(texts[SORTING_KEY]);
    chs_definition table;
    build_definition(engines[size % (sizeof engines / sizeof engines[0])],
                     (const char *const *)texts, &table);
    (void)chs_definition_get_setting(&table, "async_insert");
    check_key(&table, table.sorting_key);
    check_key(&table, chs_definition_get_sharding_key(&table));
    analyze_view(&table);
    check_changelog_ddl(&table);
    chs_definition_free(&table);
    for (size_t i = 0; i < TEXT_COUNT; i++) free(texts[i]);
    return 0;
}
