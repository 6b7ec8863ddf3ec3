#include "write/insert/statement.h"

#include <inttypes.h>

#include "format/native/mutable_block.h"
#include "metadata/settings/user_settings.h"
#include "types/sql.h"
#include "types/sql_lexer.h"
#include "types/type.h"

/* The server reads enums by number and tuple fields by position, whatever their current names. */
static bool depends_on_names(const chs_type *type) {
    if (type == NULL) return false;
    bool is_dependent = type->id == CHS_TYPE_ENUM || type->field_names != NULL;
    for (size_t i = 0; !is_dependent && i < type->child_count; i++)
        is_dependent = depends_on_names(&type->children[i]);
    return is_dependent;
}

bool chs_is_sent_column(const chs_batch *batch, const chs_schema_column *column) {
    return chs_string_list_get_count(&batch->column_names) > 0
               ? chs_string_list_contains(&batch->column_names, column->name)
               : chs_batch_is_raw(batch) && !chs_schema_column_is_computed(column);
}

bool chs_columns_depend_on_types(const chs_insert_plan *plan, const chs_batch *batch) {
    bool is_dependent = plan->settings->converts_native_types;
    for (size_t i = 0; !is_dependent && i < chs_schema_get_column_count(plan->schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(plan->schema, i);
        is_dependent = depends_on_names(column->type) && chs_is_sent_column(batch, column);
    }
    return is_dependent;
}

bool chs_depends_on_types(const chs_insert_plan *plan, const chs_batch *batch) {
    /* Among raw formats only RowBinary has `column_types`, as its bytes identify no types. */
    return chs_batch_is_raw(batch) ? chs_string_list_get_count(&batch->column_types) > 0
                                   : chs_columns_depend_on_types(plan, batch);
}

bool chs_can_use_input_function(const chs_insert_plan *plan) {
    chsink_error error;
    return !plan->table->is_input_function_denied &&
           chs_settings_check_traits(plan->settings, plan->traits | CHS_INSERT_SELECT, &error) ==
               CHSINK_OK;
}

static bool can_omit_values(const char *format) {
    return format != NULL && strcmp(format, "RowBinary") != 0;
}

static bool may_read_columns(const char *expression) {
    chs_sql_lexer lexer = chs_make_sql_lexer(expression);
    while (chs_sql_lexer_next(&lexer))
        if (lexer.token.kind == CHS_SQL_NAME) return true;
    return false;
}

/* INSERT SELECT replaces a NULL by a DEFAULT, but not by that of an EPHEMERAL column. */
static bool needs_default_in_select(const chs_schema *schema, const chs_schema_column *column) {
    return column->default_kind == CHS_COLUMN_EPHEMERAL &&
           chs_schema_get_null_as_default_type(schema, column) != NULL;
}

static void add_ephemeral_defaults(const chs_schema *schema, const chs_string_list *names,
                                   chs_buffer *sql) {
    size_t count = 0;
    for (size_t i = 0; i < chs_string_list_get_count(names); i++) {
        const chs_schema_column *column =
            chs_schema_find_column(schema, chs_string_list_get(names, i));
        if (!needs_default_in_select(schema, column) ||
            may_read_columns(column->default_expression))
            continue;
        chs_buffer_append_string(sql, count++ == 0 ? " REPLACE (ifNull(" : ",ifNull(");
        chs_sql_append_identifier(sql, column->name);
        chs_buffer_printf(sql, ",CAST((%s),", column->default_expression);
        chs_sql_append_literal(sql, column->type_name);
        chs_buffer_append_string(sql, ")) AS ");
        chs_sql_append_identifier(sql, column->name);
    }
    if (count > 0) chs_buffer_append_string(sql, ")");
}

bool chs_input_keeps_defaults(const chs_schema *schema, const char *format) {
    for (size_t i = 0; i < chs_schema_get_column_count(schema); i++) {
        const chs_schema_column *column = chs_schema_get_column(schema, i);
        if (format == NULL ? needs_default_in_select(schema, column) &&
                                 may_read_columns(column->default_expression)
                           : can_omit_values(format) && chs_schema_column_has_default(column))
            return false;
    }
    return true;
}

bool chs_can_select_columns(const chs_insert_plan *plan) {
    return chs_can_use_input_function(plan) && chs_input_keeps_defaults(plan->schema, NULL);
}

bool chs_can_add_conditions(const chs_insert_plan *plan, const chs_batch *batch) {
    return chs_can_use_input_function(plan) && !chs_has_no_columns(batch) &&
           chs_input_keeps_defaults(plan->schema, batch->format);
}

/* Fails the insert, before it writes, unless the columns have the types of the plan's schema. */
static void add_type_guard(const chs_insert_plan *plan, const chs_batch *batch,
                           const chs_string_list *names, chs_buffer *sql) {
    chs_buffer_append_string(sql, " WHERE NOT throwIf((SELECT countIf(has([");
    for (size_t i = 0; i < chs_string_list_get_count(names); i++) {
        chs_buffer_append_string(sql, i > 0 ? ",(" : "(");
        chs_sql_append_literal(sql, chs_string_list_get(names, i));
        chs_buffer_append_string(sql, ",");
        chs_sql_append_literal(
            sql, chs_schema_find_column(plan->schema, chs_string_list_get(names, i))->type_name);
        chs_buffer_append_string(sql, ")");
    }
    chs_buffer_printf(sql, "], (name, type))) != %zu", chs_string_list_get_count(names));
    /* input() would not fill a new column from the records, nor apply a new DEFAULT. */
    if (chs_string_list_get_count(&batch->column_names) == 0)
        chs_buffer_printf(sql, " OR count() != %zu", chs_schema_get_column_count(plan->schema));
    if (can_omit_values(batch->format) && plan->source == NULL)
        chs_buffer_append_string(sql, " OR max(default_kind IN ('DEFAULT', 'EPHEMERAL'))");
    chs_buffer_append_string(sql, " FROM system.columns WHERE database = ");
    chs_sql_append_literal(sql, plan->table->database);
    chs_buffer_append_string(sql, " AND table = ");
    chs_sql_append_literal(sql, plan->table->name);
    chs_buffer_append_string(sql, "), 'The table has changed')");
}

static void add_conditions(const chs_insert_plan *plan, const chs_batch *batch,
                           const chs_string_list *names, chs_buffer *sql) {
    add_type_guard(plan, batch, names, sql);
    /* nowInBlock() is evaluated once the rows have arrived, and now() before that. */
    if (plan->deadline_seconds != 0)
        chs_buffer_printf(sql,
                          " AND NOT throwIf(toUInt32(nowInBlock()) >= %" PRId64
                          ", '" CHS_DEADLINE_MESSAGE "')",
                          plan->deadline_seconds);
    if (!chs_selects_one_shard(plan)) return;
    chs_buffer_append_string(sql, " AND ");
    chs_shard_routing_append_condition(plan->routing, plan->shard_index, plan->schema, names, sql);
}

/* input() validates types as CREATE TABLE does, even those that the table already has. */
static void add_type_settings(chs_buffer *sql, const char *structure,
                              const chs_settings *settings) {
    static const struct {
        const char *type;
        const char *setting;
        const char *value;
    } gated_types[] = {{"LowCardinality(", "allow_suspicious_low_cardinality_types", "1"},
                       {"FixedString(", "allow_suspicious_fixed_string_types", "1"},
                       {"Variant(", "allow_suspicious_variant_types", "1"},
                       {"Variant(", "allow_experimental_variant_type", "1"},
                       {"Dynamic", "allow_experimental_dynamic_type", "1"},
                       {"JSON", "allow_experimental_json_type", "1"},
                       {"Time", "allow_experimental_time_time64_type", "1"},
                       {"BFloat16", "allow_experimental_bfloat16_type", "1"},
                       {"Nullable(Tuple(", "allow_experimental_nullable_tuple_type", "1"},
                       {"Nested(", "flatten_nested", "0"}};
    chs_settings_view view = chs_settings_get_view(settings);
    for (size_t i = 0; i < sizeof gated_types / sizeof gated_types[0]; i++) {
        const char *found = strstr(structure, gated_types[i].type);
        while (found != NULL && found[-1] != ' ' && found[-1] != '(')
            found = strstr(found + 1, gated_types[i].type);
        if (found == NULL) continue;
        if (strcmp(chs_get_setting_text(view, gated_types[i].setting, gated_types[i].value),
                   gated_types[i].value) != 0)
            chs_buffer_printf(sql, ",%s=%s", gated_types[i].setting, gated_types[i].value);
    }
}

static void format_structure(const chs_schema *schema, const chs_batch *batch,
                             const chs_string_list *names, chs_buffer *structure) {
    const chs_string_list *types =
        !chs_batch_is_raw(batch) ? &batch->sent_types : &batch->column_types;
    for (size_t i = 0; i < chs_string_list_get_count(names); i++) {
        const char *name = chs_string_list_get(names, i);
        if (i > 0) chs_buffer_append_string(structure, ",");
        chs_sql_append_identifier(structure, name);
        chs_buffer_printf(structure, " %s",
                          i < chs_string_list_get_count(types)
                              ? chs_string_list_get(types, i)
                              : chs_schema_find_column(schema, name)->type_name);
    }
}

/* For RowBinary that was written for other types. A cast fails if it would change a value. */
static void add_casts(chs_buffer *sql, const chs_schema *schema, const chs_batch *batch) {
    for (size_t i = 0; i < chs_string_list_get_count(&batch->column_names); i++) {
        const char *name = chs_string_list_get(&batch->column_names, i);
        const char *current_type = chs_schema_find_column(schema, name)->type_name;
        bool has_changed = strcmp(current_type, chs_string_list_get(&batch->column_types, i)) != 0;
        bool is_enum =
            strncmp(chs_string_list_get(&batch->column_types, i), "Enum", strlen("Enum")) == 0;
        chs_buffer_append_string(sql, i > 0 ? "," : " SELECT ");
        if (has_changed)
            chs_buffer_append_string(sql, is_enum ? "accurateCast(toString(" : "accurateCast((");
        chs_sql_append_identifier(sql, name);
        if (!has_changed) continue;
        chs_buffer_append_string(sql, "), ");
        chs_sql_append_literal(sql, current_type);
        chs_buffer_append_string(sql, ")");
    }
}

/* Unlike typed rows, raw records cannot be converted after every change of the table. */
static chsink_status check_raw_columns(const chs_table *table, const chs_schema *schema,
                                       const chs_batch *batch, chsink_error *error) {
    for (size_t i = 0; i < chs_string_list_get_count(&batch->column_names); i++)
        if (chs_schema_find_column(schema, chs_string_list_get(&batch->column_names, i)) == NULL)
            return chs_fail(error, CHSINK_ERR_SCHEMA,
                            "%s has no column %s any more, but the records do. Add it again.%s",
                            table->qualified_name, chs_string_list_get(&batch->column_names, i),
                            chs_schema_get_rules(schema)->should_ignore_unknown_fields
                                ? " sink.ignore-unknown-columns does not apply, because the "
                                  "server parses these records and cannot skip a listed field."
                                : "");
    size_t changed_index = chs_batch_find_changed_column(batch, schema);
    if (changed_index == SIZE_MAX || strcmp(batch->format, "RowBinary") == 0) return CHSINK_OK;
    return chs_fail(error, CHSINK_ERR_SCHEMA,
                    "%s.%s has changed its type, but the %s records were written for %s. Change "
                    "it back until the sink has drained.",
                    table->qualified_name, chs_string_list_get(&batch->column_names, changed_index),
                    batch->format, chs_string_list_get(&batch->column_types, changed_index));
}

/* In the statement, because proxies such as chproxy drop URL parameters. */
static void add_settings(const chs_insert_plan *plan, const chs_batch *batch, unsigned traits,
                         chs_buffer *sql) {
    /* system.query_log must not show a successful dry run under the token of the real insert. */
    chs_token token = plan->mode == CHS_MODE_STORE
                          ? batch->token
                          : chs_token_derive(&batch->token, chs_string_to_bytes("dry run"));
    if (plan->routing != NULL)
        token = chs_shard_routing_get_token(plan->routing, plan->shard_index, &token);
    /* The async queue only merges equal statements. */
    bool is_merged = (traits & CHS_INSERT_QUEUED) != 0 && plan->settings->requests_async_inserts;
    chs_buffer_printf(sql, " SETTINGS insert_deduplication_token='%s'",
                      is_merged ? "" : token.text);
    chs_settings_append(plan->settings, traits, plan->max_partitions, sql);
}

static void add_select(const chs_insert_plan *plan, const chs_batch *batch,
                       const chs_string_list *names, bool has_casts, chs_buffer *sql) {
    chs_buffer structure = {0};
    if (plan->source != NULL)
        chs_buffer_append_string(&structure, plan->source->structure);
    else
        format_structure(plan->schema, batch, names, &structure);
    add_type_settings(sql, chs_buffer_get_string(&structure), plan->settings);
    if (has_casts)
        add_casts(sql, plan->schema, batch);
    else
        chs_buffer_append_string(sql, " SELECT *");
    if (!has_casts) add_ephemeral_defaults(plan->schema, names, sql);
    if (plan->source != NULL) {
        chs_buffer_printf(sql, " FROM %s", plan->source->subquery);
    } else {
        chs_buffer_append_string(sql, " FROM input(");
        chs_sql_append_literal(sql, chs_buffer_get_string(&structure));
        chs_buffer_append_string(sql, ")");
    }
    /* A constant condition would let some releases skip the parsing. */
    if (plan->mode == CHS_MODE_STORE)
        add_conditions(plan, batch, names, sql);
    else
        chs_buffer_append_string(sql, " WHERE blockSize() = 0");
    sql->has_failed |= structure.has_failed;
    chs_buffer_free(&structure);
}

/* A NULL that stands for the DEFAULT would stay NULL in a column that has become Nullable. */
static bool may_have_default_markers(const chs_batch *batch) {
    for (size_t i = 0; i < chs_string_list_get_count(&batch->sent_types); i++)
        if (strstr(chs_string_list_get(&batch->sent_types, i), "Nullable(") != NULL &&
            strstr(chs_string_list_get(&batch->column_types, i), "Nullable(") == NULL &&
            (batch->block == NULL || chs_column_has_null(&chs_block_get_columns(batch->block)[i])))
            return true;
    return false;
}

/* The parser reads a type that the sink cannot write as a String, which the INSERT must cast. */
static bool has_string_for_unknown_type(const chs_insert_plan *plan, const chs_batch *batch) {
    for (size_t i = 0; !chs_batch_is_raw(batch) && i < chs_schema_get_column_count(plan->schema);
         i++) {
        const chs_schema_column *column = chs_schema_get_column(plan->schema, i);
        if (column->type == NULL && chs_is_sent_column(batch, column)) return true;
    }
    return false;
}

chsink_status chs_statement_build(const chs_insert_plan *plan, const chs_batch *batch,
                                  chs_buffer *sql, chsink_error *error) {
    bool is_raw = chs_batch_is_raw(batch);
    if (is_raw) CHS_TRY(check_raw_columns(plan->table, plan->schema, batch, error));
    bool is_dry_run = plan->mode != CHS_MODE_STORE;
    bool has_casts = is_raw && chs_batch_find_changed_column(batch, plan->schema) != SIZE_MAX;
    bool depends_on_types = chs_depends_on_types(plan, batch);
    /* INSERT SELECT would bypass the async insert queue that the user asked for. */
    bool benefits_from_conditions =
        !chs_config_uses_async_inserts(plan->settings->config) &&
        (plan->deadline_seconds != 0 || may_have_default_markers(batch));
    bool has_select =
        is_dry_run || has_casts || has_string_for_unknown_type(plan, batch) ||
        chs_selects_one_shard(plan) || plan->source != NULL ||
        ((depends_on_types || benefits_from_conditions) && chs_can_add_conditions(plan, batch));
    unsigned traits =
        plan->traits | (is_raw ? CHS_INSERT_RAW : 0U) | (has_select ? CHS_INSERT_SELECT : 0U);
    if (depends_on_types && !has_select && !is_raw) traits |= CHS_INSERT_CONVERTS_TYPES;
    if (!is_dry_run) CHS_TRY(chs_settings_check_traits(plan->settings, traits, error));

    chs_string_list stored_columns = {0};
    const chs_string_list *names = &batch->column_names;
    if (has_select && chs_string_list_get_count(names) == 0) {
        chs_schema_list_stored_columns(plan->schema, &stored_columns);
        names = &stored_columns;
    }
    chs_buffer_append_string(sql, "INSERT INTO ");
    chs_sql_append_table(sql, plan->table->database, plan->table->name);
    if (chs_string_list_get_count(names) > 0) {
        chs_buffer_append_string(sql, " (");
        chs_sql_append_identifiers(sql, names);
        chs_buffer_append_string(sql, ")");
    }
    add_settings(plan, batch, traits, sql);
    if (has_select) add_select(plan, batch, names, has_casts, sql);
    chs_buffer_printf(sql, " FORMAT %s", is_raw ? batch->format : "Native");
    (void)chs_buffer_get_string(sql);
    bool has_failed = sql->has_failed || stored_columns.pointers.has_failed;
    chs_string_list_free(&stored_columns);
    return has_failed ? chs_fail_no_memory(error) : CHSINK_OK;
}
