#include "metadata/changelog/summed_columns.h"

#include "metadata/definition/key_analysis.h"
#include "types/type.h"

typedef enum column_class {
    CLASS_EXACT, /* a retraction repeats the value: a key of the table or of a map */
    CLASS_NEGATED,
    CLASS_UNSUMMED,
    CLASS_IRREVERSIBLE
} column_class;

typedef struct classifier {
    const chs_definition *table;
    const chs_string_list *listed_columns;
    chs_string_list plain_sorting_columns;
    chs_string_list key_columns; /* named in the sorting or partition key, so never summed */
    chs_arena arena;
    bool is_out_of_memory;
} classifier;

/* Returns NULL for a type that the sink cannot write. */
static const chs_type *parse_type(classifier *self, const char *name) {
    chs_type *type = NULL;
    chsink_error error;
    chsink_status status = chs_type_parse(chs_string_to_bytes(name), &self->arena, &type, &error);
    self->is_out_of_memory |= status == CHSINK_ERR_NO_MEMORY;
    return status == CHSINK_OK ? type : NULL;
}

static column_class classify_number(const chs_type *type) {
    chs_type_id id = chs_type_unwrap(type)->id;
    if (id == CHS_TYPE_BOOL) return CLASS_IRREVERSIBLE;
    if (id != CHS_TYPE_INT && id != CHS_TYPE_FLOAT && id != CHS_TYPE_DECIMAL) return CLASS_UNSUMMED;
    return type->id == CHS_TYPE_LOW_CARDINALITY ? CLASS_IRREVERSIBLE : CLASS_NEGATED;
}

/* Whether the encoder can negate `type`, the argument of a sum or of a sumMap. */
static bool can_negate(const chs_type *type) {
    if (!chs_type_is_container(type)) return classify_number(type) == CLASS_NEGATED;
    for (size_t i = type->id == CHS_TYPE_ARRAY ? 0 : 1; i < type->child_count; i++)
        if (!can_negate(&type->children[i])) return false;
    return true;
}

/* `function` is the text after "SimpleAggregateFunction(". */
static column_class classify_aggregate(const char *function, const chs_type *type) {
    if (chs_has_prefix(function, "sum"))
        return can_negate(type) ? CLASS_NEGATED : CLASS_IRREVERSIBLE;
    return chs_has_prefix(function, "any") || chs_has_prefix(function, "min") ||
                   chs_has_prefix(function, "max")
               ? CLASS_UNSUMMED
               : CLASS_IRREVERSIBLE;
}

static bool is_map_key_name(const char *name) {
    chsink_bytes text = chs_string_to_bytes(name);
    return chs_has_suffix(text, "ID") || chs_has_suffix(text, "Key") ||
           chs_has_suffix(text, "Type");
}

static bool is_map_key_type(const chs_type *type) {
    chs_type_id id = type->id == CHS_TYPE_LOW_CARDINALITY ? type->children->id : type->id;
    return id < CHS_TYPE_JSON && id != CHS_TYPE_FLOAT && id != CHS_TYPE_DECIMAL;
}

/*
 * The server sums a Nested whose name ends in Map, if all of its fields qualify. The first field
 * is a key, and so is each one whose name ends in ID, Key or Type.
 */
static column_class classify_array(classifier *self, const char *name) {
    const char *dot = strchr(name, '.');
    size_t prefix_size = dot != NULL ? (size_t)(dot + 1 - name) : 0;
    if (prefix_size < 4 || strncmp(dot - 3, "Map", 3) != 0) return CLASS_UNSUMMED;
    column_class result = CLASS_UNSUMMED;
    size_t field_count = 0;
    for (size_t i = 0; i < chsink_result_rows(self->table->columns); i++) {
        chs_schema_column field = chs_column_list_get(self->table->columns, i);
        if (strncmp(field.name, name, prefix_size) != 0) continue;
        const chs_type *type = parse_type(self, field.type_name);
        if (type == NULL || type->id != CHS_TYPE_ARRAY) continue;
        bool is_key = field_count++ == 0 || is_map_key_name(field.name);
        column_class field_class = is_key ? CLASS_EXACT : classify_number(type->children);
        if (field_class == CLASS_UNSUMMED || (is_key && !is_map_key_type(type->children)) ||
            chs_string_list_contains(&self->key_columns, field.name))
            return CLASS_UNSUMMED;
        if (strcmp(field.name, name) == 0) result = field_class;
    }
    return field_count > 1 ? result : CLASS_UNSUMMED;
}

static const char AGGREGATE_PREFIX[] = "SimpleAggregateFunction(";

static column_class classify_column(classifier *self, chs_schema_column column) {
    if (chs_string_list_contains(&self->plain_sorting_columns, column.name)) return CLASS_EXACT;
    if (chs_string_list_contains(&self->key_columns, column.name)) return CLASS_UNSUMMED;
    const chs_type *type = parse_type(self, column.type_name);
    if (type == NULL) return CLASS_IRREVERSIBLE;
    bool is_aggregate = chs_has_prefix(column.type_name, AGGREGATE_PREFIX);
    if (type->id == CHS_TYPE_ARRAY && !is_aggregate) return classify_array(self, column.name);
    if (chs_string_list_get_count(self->listed_columns) > 0 &&
        !chs_string_list_contains(self->listed_columns, column.name))
        return CLASS_UNSUMMED;
    if (is_aggregate) return classify_aggregate(column.type_name + strlen(AGGREGATE_PREFIX), type);
    if (type->id == CHS_TYPE_TUPLE &&
        chs_definition_get_setting(self->table, "allow_tuple_element_aggregation") > 0)
        return CLASS_IRREVERSIBLE;
    return classify_number(type);
}

void chs_summed_columns_find(chs_summed_columns *columns, const chs_definition *table,
                             const chs_string_list *listed_columns) {
    classifier self = {.table = table, .listed_columns = listed_columns};
    chs_add_plain_key_columns(table->sorting_key, &self.plain_sorting_columns);
    chs_add_named_columns(table, table->sorting_key, &self.key_columns);
    chs_add_named_columns(table, table->partition_key, &self.key_columns);
    chs_string_list *lists[] = {NULL, &columns->negated, &columns->unsummed,
                                &columns->irreversible};
    for (size_t i = 0; i < chsink_result_rows(table->columns); i++) {
        chs_schema_column column = chs_column_list_get(table->columns, i);
        if (column.default_kind == CHS_COLUMN_ALIAS || column.default_kind == CHS_COLUMN_EPHEMERAL)
            continue;
        column_class result = classify_column(&self, column);
        if (result != CLASS_EXACT) chs_string_list_add(lists[result], column.name);
        columns->keeps_zero_rows |=
            result == CLASS_NEGATED && (chs_has_prefix(column.type_name, "Nullable(") ||
                                        chs_has_prefix(column.type_name, "Array("));
        columns->keeps_zero_rows |= strstr(column.type_name, "AggregateFunction(") != NULL;
    }
    columns->negated.pointers.has_failed |= self.is_out_of_memory ||
                                            self.plain_sorting_columns.pointers.has_failed ||
                                            self.key_columns.pointers.has_failed;
    chs_string_list_free(&self.plain_sorting_columns);
    chs_string_list_free(&self.key_columns);
    chs_arena_free(&self.arena);
}

chsink_status chs_summed_columns_get_status(const chs_summed_columns *columns,
                                            chsink_error *error) {
    CHS_TRY(chs_string_list_get_status(&columns->negated, error));
    CHS_TRY(chs_string_list_get_status(&columns->unsummed, error));
    return chs_string_list_get_status(&columns->irreversible, error);
}

void chs_summed_columns_free(chs_summed_columns *columns) {
    chs_string_list_free(&columns->negated);
    chs_string_list_free(&columns->unsummed);
    chs_string_list_free(&columns->irreversible);
}
