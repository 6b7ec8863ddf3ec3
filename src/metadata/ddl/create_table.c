#include "metadata/ddl/create_table.h"

#include <inttypes.h>

#include "metadata/definition/key_elements.h"
#include "metadata/insert_path/deduplication_window.h"
#include "types/sql.h"

#define VERSION_COLUMN "_version"
#define DELETED_COLUMN "_is_deleted"

/* The columns that the sink fills. Each is added if the engine's arguments name it. */
static const chs_column_definition GENERATED_COLUMNS[] = {{VERSION_COLUMN, "UInt64", NULL, false},
                                                          {DELETED_COLUMN, "UInt8", NULL, false},
                                                          {"_sign", "Int8", NULL, false}};

typedef struct table_builder {
    const chsink_config *config;
    chs_column_definitions definitions;
    chs_buffer engine;
    bool is_merge_tree;
    bool has_nullable_key;
    chs_string_list sorting_key; /* SQL expressions */
    chs_string_list partition_key;
    chs_buffer scratch;
} table_builder;

const chs_column_definition *chs_find_generated_column(const char *name) {
    for (size_t i = 0; i < sizeof GENERATED_COLUMNS / sizeof *GENERATED_COLUMNS; i++)
        if (strcmp(name, GENERATED_COLUMNS[i].name) == 0) return &GENERATED_COLUMNS[i];
    return NULL;
}

void chs_append_on_cluster(chs_buffer *sql, const chs_ddl_target *target) {
    if (target->cluster == NULL) return;
    chs_buffer_append_string(sql, " ON CLUSTER ");
    chs_sql_append_literal(sql, target->cluster);
}

/* Returns the column that the lexer's token names exactly, or NULL. */
static chs_column_definition *find_named_column(table_builder *builder, chs_sql_token token) {
    if (token.kind != CHS_SQL_NAME) return NULL;
    const char *name = chs_sql_token_to_string(token, &builder->scratch);
    chs_column_definition *column = chs_column_definitions_find(&builder->definitions, name);
    return column != NULL && strcmp(column->name, name) == 0 ? column : NULL;
}

/* Removes Nullable(...) from the type of a column in a key, a TTL or an engine's arguments. */
static void remove_nullable(table_builder *builder, chs_column_definition *column) {
    size_t start = chs_has_prefix(column->type, "LowCardinality(") ? strlen("LowCardinality(") : 0;
    if (!chs_has_prefix(column->type + start, "Nullable(")) return;
    builder->has_nullable_key |= column->is_user_defined;
    if (column->is_user_defined) return;
    const char *inner = column->type + start + strlen("Nullable(");
    chs_sql_lexer lexer = chs_make_sql_lexer(inner);
    (void)chs_sql_lexer_read_list_item(&lexer);
    size_t inner_size = (size_t)(lexer.cursor - inner);
    (void)chs_sql_lexer_accept_symbol(&lexer, ')');
    /* The list owns the string, and the result is shorter. */
    char *output = (char *)column->type + start;
    memmove(output, inner, inner_size);
    memmove(output + inner_size, lexer.cursor, strlen(lexer.cursor) + 1);
}

static void remove_nullable_in_expression(table_builder *builder, const char *expression) {
    chs_sql_lexer lexer = chs_make_sql_lexer(expression != NULL ? expression : "");
    while (chs_sql_lexer_next(&lexer)) {
        chs_column_definition *column = find_named_column(builder, lexer.token);
        if (column != NULL) remove_nullable(builder, column);
    }
}

static void add_generated_columns(table_builder *builder) {
    chs_sql_lexer lexer = chs_make_sql_lexer(chs_buffer_get_string(&builder->engine));
    while (chs_sql_lexer_next(&lexer)) {
        if (lexer.token.kind != CHS_SQL_NAME || find_named_column(builder, lexer.token) != NULL)
            continue;
        const chs_column_definition *column =
            chs_find_generated_column(chs_buffer_get_string(&builder->scratch));
        if (column != NULL) chs_column_definitions_add(&builder->definitions, *column);
    }
    const char *flag_name = builder->config->delete_column;
    if (flag_name != NULL && chs_column_definitions_find(&builder->definitions, flag_name) == NULL)
        chs_column_definitions_add(&builder->definitions,
                                   (chs_column_definition){.name = flag_name, .type = "UInt8"});
}

static void choose_engine(table_builder *builder, const chs_ddl_target *target) {
    const chsink_config *config = builder->config;
    bool has_primary_key = chs_string_list_get_count(&config->primary_key) > 0;
    if (config->table_engine != NULL)
        chs_buffer_append_string(&builder->engine, config->table_engine);
    else
        chs_buffer_printf(&builder->engine, "%s%sMergeTree",
                          target->is_replicated ? "Replicated" : "",
                          has_primary_key ? "Replacing" : "");
    chs_sql_lexer lexer = chs_make_sql_lexer(chs_buffer_get_string(&builder->engine));
    (void)chs_sql_lexer_next(&lexer);
    builder->is_merge_tree = chs_has_suffix(lexer.token.text, "MergeTree");
    if (has_primary_key && chs_has_suffix(lexer.token.text, "ReplacingMergeTree") &&
        chs_sql_lexer_is_at_end(&lexer))
        chs_buffer_append_string(&builder->engine, config->delete_column != NULL
                                                       ? "(" VERSION_COLUMN ")"
                                                       : "(" VERSION_COLUMN ", " DELETED_COLUMN
                                                         ")");
    add_generated_columns(builder);
    if (builder->is_merge_tree)
        remove_nullable_in_expression(builder, chs_buffer_get_string(&builder->engine));
}

static void split_key(table_builder *builder, const char *key, chs_string_list *items) {
    if (key == NULL) return;
    remove_nullable_in_expression(builder, key);
    chs_split_key(key, items);
}

static void add_sorting_column(table_builder *builder, chs_column_definition *column) {
    remove_nullable(builder, column);
    for (size_t i = 0; i < chs_string_list_get_count(&builder->sorting_key); i++) {
        chs_sql_lexer lexer = chs_make_sql_lexer(chs_string_list_get(&builder->sorting_key, i));
        if (chs_sql_lexer_next(&lexer) && chs_sql_lexer_is_at_end(&lexer) &&
            find_named_column(builder, lexer.token) == column)
            return;
    }
    builder->scratch.size = 0;
    chs_sql_append_identifier(&builder->scratch, column->name);
    chs_string_list_add(&builder->sorting_key, chs_buffer_get_string(&builder->scratch));
}

static chsink_status choose_sorting_key(table_builder *builder, chsink_error *error) {
    const chsink_config *config = builder->config;
    split_key(builder, config->table_order_by, &builder->sorting_key);
    /* Without all of these columns, rows with different primary keys would replace each other. */
    for (size_t i = 0; i < chs_string_list_get_count(&config->primary_key); i++) {
        const char *name = chs_string_list_get(&config->primary_key, i);
        chs_column_definition *column = chs_column_definitions_find(&builder->definitions, name);
        if (column == NULL)
            return chs_fail(error, CHSINK_ERR_CONFIG,
                            "sink.primary-key names %.200s, but the input has no such field.",
                            name);
        add_sorting_column(builder, column);
    }
    if (config->table_order_by != NULL || chs_string_list_get_count(&builder->sorting_key) > 0)
        return CHSINK_OK;
    const char *engine = chs_buffer_get_string(&builder->engine);
    if (!chs_has_prefix(engine, "MergeTree") && !chs_has_prefix(engine, "ReplicatedMergeTree") &&
        !chs_has_prefix(engine, "SharedMergeTree"))
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "The engine %.200s merges rows that have the same sorting key. Declare a "
                        "primary key, or set table.order-by.",
                        engine);
    for (size_t i = 0; i < chs_column_definitions_get_count(&builder->definitions); i++) {
        chs_column_definition *column = &builder->definitions.columns.items[i];
        if (!chs_has_prefix(column->type, "Date") || strstr(column->type, " DEFAULT ") != NULL ||
            strstr(column->type, " MATERIALIZED ") != NULL ||
            strstr(column->type, " ALIAS ") != NULL || strstr(column->type, " EPHEMERAL") != NULL)
            continue;
        add_sorting_column(builder, column);
        break;
    }
    return CHSINK_OK;
}

static void append_key(chs_buffer *sql, const char *keyword, const chs_string_list *items) {
    size_t count = chs_string_list_get_count(items);
    chs_buffer_printf(sql, "\n%s %s", keyword, count == 0 ? "tuple(" : count > 1 ? "(" : "");
    for (size_t i = 0; i < count; i++)
        chs_buffer_printf(sql, "%s%s", i > 0 ? ", " : "", chs_string_list_get(items, i));
    if (count != 1) chs_buffer_append_byte(sql, ')');
}

static void append_settings(table_builder *builder, chs_buffer *sql) {
    const chsink_config *config = builder->config;
    const chs_string_list *settings = &config->table_settings;
    const char *engine = chs_buffer_get_string(&builder->engine);
    const char *window_name =
        chs_has_prefix(engine, "Replicated") || chs_has_prefix(engine, "Shared")
            ? "replicated_deduplication_window"
            : "non_replicated_deduplication_window";
    const char *separator = "\nSETTINGS ";
    if (builder->is_merge_tree && chs_pairs_find_value(settings, window_name) == NULL) {
        chs_buffer_printf(sql, "%s%s = %" PRId64, separator, window_name,
                          chs_get_recommended_window_parts(config));
        separator = ", ";
    }
    if (builder->has_nullable_key && chs_pairs_find_value(settings, "allow_nullable_key") == NULL) {
        chs_buffer_printf(sql, "%sallow_nullable_key = 1", separator);
        separator = ", ";
    }
    for (size_t i = 0; i < chs_string_list_get_count(settings); i += 2, separator = ", ") {
        const char *value = chs_string_list_get(settings, i + 1);
        chs_buffer_printf(sql, "%s%s = ", separator, chs_string_list_get(settings, i));
        if (*value != '\0' && value[strspn(value, "0123456789")] == '\0')
            chs_buffer_append_string(sql, value);
        else
            chs_sql_append_literal(sql, value);
    }
}

static void append_statement(table_builder *builder, const chs_ddl_target *target,
                             chs_buffer *sql) {
    const chsink_config *config = builder->config;
    chs_buffer_append_string(sql, "CREATE TABLE IF NOT EXISTS ");
    chs_sql_append_table(sql, target->database, target->table);
    chs_append_on_cluster(sql, target);
    for (size_t i = 0; i < chs_column_definitions_get_count(&builder->definitions); i++) {
        chs_buffer_append_string(sql, i == 0 ? " (\n    " : ",\n    ");
        chs_append_column_definition(sql, &builder->definitions.columns.items[i]);
    }
    chs_buffer_printf(sql, "\n) ENGINE = %s", chs_buffer_get_string(&builder->engine));
    if (chs_string_list_get_count(&builder->partition_key) > 0)
        append_key(sql, "PARTITION BY", &builder->partition_key);
    if (builder->is_merge_tree) append_key(sql, "ORDER BY", &builder->sorting_key);
    if (config->table_ttl != NULL) chs_buffer_printf(sql, "\nTTL %s", config->table_ttl);
    append_settings(builder, sql);
    if (config->table_comment == NULL) return;
    chs_buffer_append_string(sql, "\nCOMMENT ");
    chs_sql_append_literal(sql, config->table_comment);
}

static chsink_status build_statement(table_builder *builder, const chs_ddl_target *target,
                                     chs_buffer *sql, chsink_error *error) {
    const chsink_config *config = builder->config;
    CHS_TRY(chs_column_definitions_apply_option(&builder->definitions, config->table_columns, true,
                                                error));
    if (chs_column_definitions_get_count(&builder->definitions) == 0)
        return chs_fail(error, CHSINK_ERR_CONFIG,
                        "The table %s.%s cannot be created, because the input does not declare its "
                        "fields. Define at least one column in table.columns, such as `id Int64`.",
                        target->database, target->table);
    choose_engine(builder, target);
    split_key(builder, config->table_partition_by, &builder->partition_key);
    remove_nullable_in_expression(builder, config->table_ttl);
    if (builder->is_merge_tree) CHS_TRY(choose_sorting_key(builder, error));
    append_statement(builder, target, sql);
    return CHSINK_OK;
}

chsink_status chs_append_create_table(const chsink_config *config, const chs_ddl_target *target,
                                      const chs_column_definitions *input, chs_buffer *sql,
                                      chsink_error *error) {
    table_builder builder = {.config = config};
    for (size_t i = 0; i < chs_column_definitions_get_count(input); i++)
        chs_column_definitions_add(&builder.definitions, input->columns.items[i]);
    chsink_status status = build_statement(&builder, target, sql, error);
    if (sql->has_failed || chs_vector_has_failed(&builder.definitions.columns) ||
        builder.engine.has_failed || builder.scratch.has_failed ||
        builder.sorting_key.pointers.has_failed || builder.partition_key.pointers.has_failed)
        status = chs_fail_no_memory(error);
    chs_column_definitions_free(&builder.definitions);
    chs_buffer_free(&builder.engine);
    chs_buffer_free(&builder.scratch);
    chs_string_list_free(&builder.sorting_key);
    chs_string_list_free(&builder.partition_key);
    return status;
}
