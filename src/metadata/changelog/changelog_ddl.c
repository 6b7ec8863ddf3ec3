#include "metadata/changelog/changelog_ddl.h"

#include "metadata/definition/key_analysis.h"

/* A longer column list is abbreviated, so that the statement's end fits an error message. */
enum { MAX_COLUMN_LIST_SIZE = 2500 };

typedef enum clause {
    ENGINE,
    PARTITION_BY,
    PRIMARY_KEY,
    ORDER_BY,
    SAMPLE_BY,
    TTL,
    SETTINGS,
    CLAUSE_COUNT
} clause;

static const char *const clause_keywords[] = {"",       "PARTITION", "PRIMARY", "ORDER",
                                              "SAMPLE", "TTL",       "SETTINGS"};

typedef struct ddl_builder {
    const chs_changelog_tables *tables;
    chs_key_constraint constraint;
    const char *version_column;
    const char *deleted_column;
    bool has_nullable_key;
    bool has_projection;
    bool has_changed; /* the statement that is being built differs from the table's */
    chs_buffer *sql;
} ddl_builder;

/* Each clause includes its keyword and the space before that. An absent one is empty. */
static void split_clauses(const char *engine_full, chsink_bytes clauses[CLAUSE_COUNT]) {
    chs_sql_lexer lexer = chs_make_sql_lexer(engine_full);
    clause current = ENGINE;
    const char *start = engine_full;
    for (const char *previous_end = start; chs_sql_lexer_next(&lexer);
         previous_end = lexer.cursor) {
        for (clause next = current + 1; next < CLAUSE_COUNT && lexer.depth == 0; next++) {
            if (!chs_sql_token_is_keyword(lexer.token, clause_keywords[next])) continue;
            current = next;
            start = previous_end;
        }
        clauses[current] = (chsink_bytes){start, (size_t)(lexer.cursor - start)};
    }
}

static void append_bytes(ddl_builder *builder, chsink_bytes text) {
    chs_buffer_append(builder->sql, text.data, text.size);
}

/* Whether `expression` is guaranteed to have the same value for all versions of a row. */
static bool is_valid_key(ddl_builder *builder, const chs_definition *table, const char *expression,
                         bool is_constrained) {
    chs_key_analysis key = {0};
    chs_key_analysis_add_expression(&key, table, expression);
    bool is_valid = key.nondeterminism_reason.size == 0 &&
                    !chs_string_list_contains(&key.columns, builder->version_column) &&
                    !chs_string_list_contains(&key.columns, builder->deleted_column);
    for (size_t i = 0; is_constrained && i < chs_string_list_get_count(&key.columns); i++) {
        const char *name = chs_string_list_get(&key.columns, i);
        is_valid &=
            chs_string_list_contains(builder->tables->primary_key, name) ||
            chs_column_list_is_computed(table->columns, chs_column_list_find(table->columns, name));
    }
    builder->sql->has_failed |=
        key.columns.pointers.has_failed || key.nondeterminism_reason.has_failed;
    chs_key_analysis_free(&key);
    builder->has_changed |= !is_valid;
    return is_valid;
}

/* Whether the table has the column, in a form that the engine accepts. */
static bool has_engine_column(const ddl_builder *builder, const chs_definition *table,
                              const char *name) {
    size_t column = chs_column_list_find(table->columns, name);
    if (column == SIZE_MAX || chs_column_list_is_computed(table->columns, column)) return false;
    const char *type = chs_column_list_get(table->columns, column).type_name;
    if (name == builder->deleted_column)
        return strcmp(type, "UInt8") == 0 || strcmp(type, "Bool") == 0;
    return name == builder->tables->version_column || strcmp(type, "UInt64") == 0;
}

/* `item` is an element of CREATE TABLE. The server quotes a column's name there. */
static bool defines_column(const char *item, const char *name, chs_buffer *storage) {
    chs_sql_lexer lexer = chs_make_sql_lexer(item);
    chs_sql_token token = chs_sql_lexer_peek(&lexer);
    return token.is_quoted && strcmp(chs_sql_token_to_string(token, storage), name) == 0;
}

/* Columns, indexes, projections and constraints, as the table has them. */
static void append_columns(ddl_builder *builder, const chs_definition *table) {
    chs_buffer *sql = builder->sql;
    chs_buffer_append_string(sql, "CREATE TABLE ");
    chs_sql_append_table(sql, table->ref.database, table->ref.table);
    chs_buffer_append_string(sql, " (");
    chs_sql_lexer lexer = chs_make_sql_lexer(table->create_query);
    while (lexer.depth == 0 && chs_sql_lexer_next(&lexer)) continue;
    chs_string_list items = {0};
    chs_buffer storage = {0};
    chs_sql_lexer_read_list(&lexer, &items);

    const char *names[] = {builder->version_column, builder->deleted_column};
    bool is_missing[] = {!has_engine_column(builder, table, names[0]),
                         !has_engine_column(builder, table, names[1])};
    size_t start = sql->size;
    for (size_t i = 0; i < chs_string_list_get_count(&items); i++) {
        const char *item = chs_string_list_get(&items, i);
        lexer = chs_make_sql_lexer(item);
        builder->has_projection |=
            chs_sql_token_is_keyword(chs_sql_lexer_peek(&lexer), "PROJECTION");
        if (!(is_missing[0] && defines_column(item, names[0], &storage)) &&
            !(is_missing[1] && defines_column(item, names[1], &storage)))
            chs_buffer_printf(sql, "%s%s", sql->size > start ? ", " : "", item);
    }
    if (sql->size - start > MAX_COLUMN_LIST_SIZE) {
        sql->size = start;
        chs_buffer_append_string(sql, "<its existing columns and indexes>");
    }
    for (size_t i = 0; i < 2; i++) {
        if (!is_missing[i]) continue;
        if (sql->size > start) chs_buffer_append_string(sql, ", ");
        chs_sql_append_identifier(sql, names[i]);
        chs_buffer_append_string(sql, i == 0 ? " UInt64" : " UInt8");
        builder->has_changed = true;
    }
    chs_buffer_append_string(sql, ") ENGINE = ");
    sql->has_failed |= storage.has_failed || items.pointers.has_failed;
    chs_buffer_free(&storage);
    chs_string_list_free(&items);
}

static void split_arguments(const chs_definition *table, chs_string_list *arguments) {
    chs_sql_lexer lexer = chs_make_sql_lexer(table->engine_full);
    if (chs_sql_lexer_next(&lexer) && chs_sql_lexer_accept_symbol(&lexer, '('))
        chs_sql_lexer_read_list(&lexer, arguments);
}

/* Keeps a replicated engine's path and replica, which are its only string arguments. */
static void append_replacing_engine(ddl_builder *builder) {
    const chs_changelog_tables *tables = builder->tables;
    const chs_definition *table = tables->storage;
    chs_buffer *sql = builder->sql;
    bool is_replicated = chs_engine_is_replicated(table);
    chs_buffer_printf(sql, "%sReplacingMergeTree(",
                      !is_replicated          ? ""
                      : *table->engine == 'S' ? "Shared"
                                              : "Replicated");
    chs_string_list arguments = {0};
    if (is_replicated) split_arguments(table, &arguments);
    for (size_t i = 0; i < 2 && i < chs_string_list_get_count(&arguments); i++)
        if (*chs_string_list_get(&arguments, i) == '\'')
            chs_buffer_printf(sql, "%s, ", chs_string_list_get(&arguments, i));
    sql->has_failed |= arguments.pointers.has_failed;
    chs_string_list_free(&arguments);
    chs_sql_append_identifier(sql, builder->version_column);
    chs_buffer_append_string(sql, ", ");
    chs_sql_append_identifier(sql, builder->deleted_column);
    chs_buffer_append_string(sql, ")");
    builder->has_changed |= builder->version_column != tables->version_column ||
                            builder->deleted_column != tables->deleted_column;
}

/* Appends the primary key columns that `present_columns` lacks, to a list at offset `start`. */
static void append_primary_key(ddl_builder *builder, const chs_string_list *present_columns,
                               size_t start) {
    const chs_changelog_tables *tables = builder->tables;
    chs_buffer *sql = builder->sql;
    for (size_t i = 0; i < chs_string_list_get_count(tables->primary_key); i++) {
        const char *name = chs_string_list_get(tables->primary_key, i);
        if (chs_string_list_contains(present_columns, name)) continue;
        if (sql->size > start) chs_buffer_append_string(sql, ", ");
        chs_sql_append_identifier(sql, name);
        builder->has_changed = true;
    }
    if (sql->size == start) chs_buffer_append_string(sql, "<the primary key>");
}

/* An explicit PRIMARY KEY and SAMPLE BY stay only if the sorting key loses nothing. */
static void append_sorting_key(ddl_builder *builder, const chsink_bytes clauses[CLAUSE_COUNT]) {
    const chs_definition *table = builder->tables->storage;
    chs_buffer *sql = builder->sql;
    chs_string_list items = {0};
    chs_buffer kept_items = {0};
    bool has_kept_all = true;
    /* Newer releases keep the parentheses of ORDER BY (id). */
    const char *key = table->sorting_key;
    const char *first_closing = strchr(key, ')');
    chs_sql_lexer lexer = chs_make_sql_lexer(key);
    if (first_closing != NULL && first_closing[1] == '\0')
        (void)chs_sql_lexer_accept_symbol(&lexer, '(');
    chs_sql_lexer_read_list(&lexer, &items);
    for (size_t i = 0; i < chs_string_list_get_count(&items); i++) {
        const char *item = chs_string_list_get(&items, i);
        if (is_valid_key(builder, table, item, builder->constraint != CHS_CONSTRAIN_NO_KEY))
            chs_buffer_printf(&kept_items, "%s%s", kept_items.size > 0 ? ", " : "", item);
        else
            has_kept_all = false;
    }
    chs_string_list present_columns = {0};
    chs_add_plain_key_columns(chs_buffer_get_string(&kept_items), &present_columns);
    if (has_kept_all) append_bytes(builder, clauses[PRIMARY_KEY]);
    chs_buffer_append_string(sql, " ORDER BY (");
    size_t start = sql->size;
    append_bytes(builder, chs_buffer_get_bytes(&kept_items));
    append_primary_key(builder, &present_columns, start);
    chs_buffer_append_string(sql, ")");
    if (has_kept_all) append_bytes(builder, clauses[SAMPLE_BY]);
    sql->has_failed |=
        items.pointers.has_failed || kept_items.has_failed || present_columns.pointers.has_failed;
    chs_string_list_free(&items);
    chs_string_list_free(&present_columns);
    chs_buffer_free(&kept_items);
}

static void append_settings(ddl_builder *builder, chsink_bytes settings) {
    const char *existing = settings.size > 0 ? settings.data : "";
    const char *separator = settings.size > 0 ? ", " : " SETTINGS ";
    append_bytes(builder, settings);
    if (builder->has_nullable_key && strstr(existing, "allow_nullable_key") == NULL) {
        chs_buffer_printf(builder->sql, "%sallow_nullable_key = 1", separator);
        separator = ", ";
    }
    if (builder->has_projection && strstr(existing, "deduplicate_merge_projection_mode") == NULL)
        chs_buffer_printf(builder->sql, "%sdeduplicate_merge_projection_mode = 'rebuild'",
                          separator);
}

static void append_comment(ddl_builder *builder, const chs_definition *table) {
    const char *engine =
        *table->engine_full != '\0' ? strstr(table->create_query, " ENGINE = ") : NULL;
    const char *suffix = engine != NULL ? strstr(engine, table->engine_full) : NULL;
    if (suffix != NULL) suffix += strlen(table->engine_full);
    if (suffix != NULL && strncmp(suffix, " COMMENT ", strlen(" COMMENT ")) == 0)
        chs_buffer_append_string(builder->sql, suffix);
}

static void append_storage_table(ddl_builder *builder) {
    const chs_definition *table = builder->tables->storage;
    chsink_bytes clauses[CLAUSE_COUNT] = {0};
    if (chs_engine_is(table, "MergeTree")) split_clauses(table->engine_full, clauses);
    append_columns(builder, table);
    append_replacing_engine(builder);
    if (is_valid_key(builder, table, table->partition_key,
                     builder->constraint == CHS_CONSTRAIN_ALL_KEYS))
        append_bytes(builder, clauses[PARTITION_BY]);
    append_sorting_key(builder, clauses);
    append_bytes(builder, clauses[TTL]);
    append_settings(builder, clauses[SETTINGS]);
    append_comment(builder, table);
}

static void append_distributed_table(ddl_builder *builder) {
    enum { SHARDING_KEY_INDEX = 3 };
    const chs_definition *table = builder->tables->distributed;
    chs_buffer *sql = builder->sql;
    chsink_bytes clauses[CLAUSE_COUNT] = {0};
    chs_string_list arguments = {0};
    split_clauses(table->engine_full, clauses);
    split_arguments(table, &arguments);
    append_columns(builder, table);
    for (size_t i = 0; i < chs_string_list_get_count(&arguments); i++) {
        const char *argument = chs_string_list_get(&arguments, i);
        chs_buffer_append_string(sql, i == 0 ? "Distributed(" : ", ");
        if (i != SHARDING_KEY_INDEX ||
            is_valid_key(builder, table, argument, builder->constraint != CHS_CONSTRAIN_NO_KEY)) {
            chs_buffer_append_string(sql, argument);
            continue;
        }
        /* A sharding key cannot be Nullable. */
        chs_buffer_append_string(sql, builder->has_nullable_key ? "cityHash64(toString(tuple("
                                                                : "cityHash64(");
        append_primary_key(builder, &(chs_string_list){0}, sql->size);
        chs_buffer_append_string(sql, builder->has_nullable_key ? ")))" : ")");
    }
    chs_buffer_append_string(sql, ")");
    append_bytes(builder, clauses[SETTINGS]);
    append_comment(builder, table);
    sql->has_failed |= arguments.pointers.has_failed;
    chs_string_list_free(&arguments);
}

void chs_append_changelog_ddl(const chs_changelog_tables *tables, chs_key_constraint constraint,
                              chs_buffer *sql) {
    const chs_definition *storage = tables->storage;
    ddl_builder builder = {
        tables, constraint, tables->version_column != NULL ? tables->version_column : "_version",
        tables->deleted_column != NULL ? tables->deleted_column : "_is_deleted", .sql = sql};
    for (size_t i = 0; i < chs_string_list_get_count(tables->primary_key); i++) {
        size_t column =
            chs_column_list_find(storage->columns, chs_string_list_get(tables->primary_key, i));
        builder.has_nullable_key |=
            strstr(chs_column_list_get(storage->columns, column).type_name, "Nullable(") != NULL;
    }
    size_t start = sql->size;
    append_storage_table(&builder);
    if (tables->distributed == NULL) return;
    if (builder.has_changed)
        start = sql->size;
    else
        sql->size = start;
    if (builder.has_changed) chs_buffer_append_string(sql, "; ");
    builder.has_changed = false;
    append_distributed_table(&builder);
    if (!builder.has_changed) sql->size = start;
}
