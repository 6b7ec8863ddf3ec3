#include "format/text/parse/keys.h"

static bool skip_unknown_key(chs_row_builder *row_builder, const char *key, const char *cause) {
    return row_builder->value_parser.append.rules.should_ignore_unknown_fields ||
           chs_row_builder_reject_row(
               row_builder,
               "Unknown field \"%.200s\": %s. Change the table or the records, "
               "or set sink.ignore-unknown-columns.",
               key, cause) != NULL;
}

const char *chs_find_nested_column(const chs_schema *schema, const char *key) {
    size_t size = strlen(key);
    size_t count =
        chs_schema_find_column(schema, key) == NULL ? chs_schema_get_column_count(schema) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = chs_schema_get_column(schema, i)->name;
        if (strncmp(name, key, size) == 0 && name[size] == '.') return name;
    }
    return NULL;
}

bool chs_match_key(chs_row_builder *row_builder, chs_key_pass *pass, const char *key,
                   chs_target_column **target) {
    const chs_schema *schema = row_builder->value_parser.dialect->schema;
    const chs_schema_column *column = chs_schema_match_field(schema, key);
    *target = NULL;
    pass->has_unknown_keys |= column == NULL;
    if (column == NULL) {
        const char *nested_name =
            row_builder->value_parser.append.rules.should_ignore_unknown_fields
                ? NULL
                : chs_find_nested_column(schema, key);
        if (nested_name != NULL)
            return chs_row_builder_reject_row(
                       row_builder,
                       "Unknown field \"%.200s\": each array of a Nested needs a "
                       "key of its own, such as \"%.200s\".",
                       key, nested_name) != NULL;
        const chs_schema_column *const *similar_columns = NULL;
        return skip_unknown_key(row_builder, key,
                                chs_schema_find_similar_columns(schema, key, &similar_columns) > 0
                                    ? "it matches several columns"
                                    : "the table has no such column");
    }
    chs_target_column *matched =
        &row_builder->targets_by_column[chs_schema_get_column_index(schema, column)];
    if (!matched->is_writable)
        return skip_unknown_key(row_builder, key,
                                chs_schema_column_is_computed(column)
                                    ? "the server computes that column"
                                    : "sink.columns does not list it");
    bool is_exact = strcmp(column->name, key) == 0;
    pass->has_inexact_keys |= !is_exact;
    if (is_exact != (pass->phase == CHS_PHASE_EXACT_KEYS)) return true;
    if (!is_exact && matched->last_row_id == row_builder->row_id)
        return skip_unknown_key(row_builder, key, "another key matches the same column");
    *target = matched;
    return chs_mark_column_present(row_builder, matched);
}

static bool has_matching_key(const chs_row_builder *row_builder) {
    for (size_t i = 0; i < chs_schema_get_column_count(row_builder->value_parser.dialect->schema);
         i++)
        if (row_builder->targets_by_column[i].last_row_id == row_builder->row_id) return true;
    return false;
}

bool chs_finish_keyed_row(chs_row_builder *row_builder, const chs_key_pass *pass) {
    if (pass->has_unknown_keys && !has_matching_key(row_builder))
        return chs_row_builder_reject_row(row_builder,
                                          "None of the row's keys matches a column.") != NULL;
    for (size_t i = 0; i < row_builder->block_column_count; i++) {
        chs_target_column *target = row_builder->block_targets[i];
        if (target->builder->row_count == row_builder->row_count &&
            !chs_row_builder_push_missing(row_builder, target))
            return false;
    }
    return true;
}
