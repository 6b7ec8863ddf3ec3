/*
 * A snapshot of a table's columns, with their parsed types, their time zones and the conversion
 * rules. It is immutable and reference-counted, so threads may share it.
 */
#pragma once

#include "base/string_list.h"
#include "types/values/date_text.h"

typedef struct chs_type chs_type;
typedef struct chs_schema chs_schema;

/* system.columns.default_kind. */
typedef enum chs_column_default_kind {
    CHS_COLUMN_ORDINARY,
    CHS_COLUMN_DEFAULT,
    CHS_COLUMN_EPHEMERAL,
    CHS_COLUMN_MATERIALIZED,
    CHS_COLUMN_ALIAS
} chs_column_default_kind;

typedef struct chs_schema_column {
    const char *name;
    const char *type_name; /* as system.columns prints it */
    chs_column_default_kind default_kind;
    const chs_type *type; /* set by chs_schema_new; NULL if the sink cannot write the type */
    const char *default_expression; /* of a DEFAULT column; may be NULL */
    bool is_widenable;              /* its comment is CHS_WIDENABLE_COMMENT */
} chs_schema_column;

/* The options and server properties that determine how input values are converted. */
typedef struct chs_value_rules {
    const char *server_timezone;
    const char *server_version;        /* the result of version(); NULL means the latest release */
    const char *timezone;              /* sink.timezone, or NULL */
    bool should_store_null_as_zero;    /* sink.support-default */
    bool should_accept_json_strings;   /* sink.json-as-string */
    bool should_ignore_unknown_fields; /* sink.ignore-unknown-columns */
    bool are_columns_added;      /* sink.add-columns: a field without a column has only NULLs */
    bool has_independent_arrays; /* share_nested_offsets=0: n.x and n.y may differ in length */
    chs_date_order date_order;   /* sink.date-format */
    bool has_decimal_comma;      /* sink.decimal-separator */
} chs_value_rules;

/*
 * Runs `query_text` with the parameter {p0:String} set to `zone`. Time zone rules come from the
 * server, so they are those that it parses text with, whatever tzdata this machine has. The callee
 * owns `*result`.
 */
typedef chsink_status (*chs_zone_query)(void *context, const char *query_text, const char *zone,
                                        const chsink_result **result, chsink_error *error);

/* Copies its arguments. `table_name` is used in messages. */
chsink_status chs_schema_new(const char *table_name, const chs_schema_column *columns,
                             size_t column_count, const chs_value_rules *rules,
                             chs_zone_query zone_query, void *context, chs_schema **schema,
                             chsink_error *error);
chs_schema *chs_schema_retain(chs_schema *schema);
void chs_schema_release(chs_schema *schema); /* accepts NULL */

size_t chs_schema_get_column_count(const chs_schema *schema);
const chs_schema_column *chs_schema_get_column(const chs_schema *schema, size_t column_index);
/* Finds a column by its exact name. Returns NULL if there is none. */
const chs_schema_column *chs_schema_find_column(const chs_schema *schema, const char *name);

/* In the functions below, `column` must belong to `schema`. */
size_t chs_schema_get_column_index(const chs_schema *schema, const chs_schema_column *column);

/*
 * The column's type made Nullable, in which the server replaces NULL with the DEFAULT. Returns NULL
 * unless the column has a DEFAULT or is EPHEMERAL, and its type is a non-Nullable scalar or
 * LowCardinality.
 */
const chs_type *chs_schema_get_null_as_default_type(const chs_schema *schema,
                                                    const chs_schema_column *column);

/*
 * Arrays named n.x, n.y and so on are the fields of a flattened Nested, and must have equal lengths
 * in each row. Returns the same column, the head, for every field of one Nested, or NULL if
 * `column` is not such a field.
 */
const chs_schema_column *chs_schema_get_nested_head(const chs_schema *schema,
                                                    const chs_schema_column *column);

/*
 * Sets `*columns` to the columns that equal `name` under chs_compare_normalized_names, and returns
 * their count.
 */
size_t chs_schema_find_similar_columns(const chs_schema *schema, const char *name,
                                       const chs_schema_column *const **columns);

/* The column with exactly this name, else the only similar one, else NULL. */
const chs_schema_column *chs_schema_match_field(const chs_schema *schema, const char *field_name);

/* Adds the names of the columns that an INSERT without a column list fills. */
void chs_schema_list_stored_columns(const chs_schema *schema, chs_string_list *names);

const char *chs_schema_get_table_name(const chs_schema *schema);
const chs_value_rules *chs_schema_get_rules(const chs_schema *schema);

static inline bool chs_schema_column_has_default(const chs_schema_column *column) {
    return column->default_kind == CHS_COLUMN_DEFAULT ||
           column->default_kind == CHS_COLUMN_EPHEMERAL;
}

/* Whether the server computes the column, so that an INSERT must not name it. */
static inline bool chs_schema_column_is_computed(const chs_schema_column *column) {
    return column->default_kind == CHS_COLUMN_MATERIALIZED ||
           column->default_kind == CHS_COLUMN_ALIAS;
}
